"""AP: compare the affinity-propagation structure of the views."""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.cluster import affinity_propagation

from pyod_ncmod._base.parameters import make_rng
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._views.reading.specs import ViewsSpec

from ._algebra import gaussian_similarity
from ._base import Transductive


class AP(Transductive):
    """Affinity propagation with HSIC (Marcos Alvarez et al., CIKM 2013); a reconstruction.

    The outline is from third parties, and the formulas from memory. It aims at class outliers.
    Training rows only; quadratic, so at most 3,000.

    Parameters
    ----------
    damping : float, default=0.9
        Of affinity propagation, from 0.5 to below 1.
    max_iter : int, default=200
        The most rounds of message passing.
    views, preprocessing, contamination, random_state
        As for :class:`~pyod_ncmod.NCMOD`.
    """

    _max_rows = 3000
    _counts = ("max_iter",)
    _amounts = ("damping",)

    def __init__(
        self,
        contamination: Any = 0.1,
        *,
        views: ViewsSpec = None,
        damping: float = 0.9,
        max_iter: int = 200,
        preprocessing: bool = True,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(contamination=contamination)
        self.views = views
        self.damping = damping
        self.max_iter = max_iter
        self.preprocessing = preprocessing
        self.random_state = random_state

    def _solve(self, views: list[Array]) -> Array:
        rng = make_rng(self.random_state)
        centred = []
        for similarity in map(gaussian_similarity, views):
            np.fill_diagonal(similarity, 1)
            centres, clusters = affinity_propagation(
                similarity, damping=self.damping, max_iter=self.max_iter, random_state=rng
            )
            # Without convergence there may be no exemplar, and each row stands for itself.
            to_exemplar = similarity[:, np.take(centres, clusters)] if len(centres) else similarity
            logits = to_exemplar + to_exemplar.T
            np.fill_diagonal(logits, -np.inf)
            affinity = softmax(logits, axis=1)
            affinity = affinity + affinity.T
            centred.append(affinity - affinity.mean(axis=0))
        return -np.sum([(a * b.T).sum(axis=1) for a, b in combinations(centred, 2)], axis=0)
