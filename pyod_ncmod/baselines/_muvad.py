"""MUVAD: similarity to the normal neighbours that other views name."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._views.reading.specs import ViewsSpec

from ._algebra import gaussian_similarity, top_mask
from ._base import Transductive

_POWER_ITERATIONS = 50


class MUVAD(Transductive):
    """Multi-view anomaly detection (Sheng et al., AAAI 2019); a reconstruction.

    This is the fast spectral relaxation. The outline is from third parties, and the formulas and
    defaults from memory. Training rows only; quadratic, so at most 5,000.

    Parameters
    ----------
    n_neighbors : int, default=7
        Normal neighbours per row and view.
    gamma : float, default=2000.0
        How firmly the rows' weights are held near uniform.
    max_iter : int, default=10
        The most rounds.
    views, preprocessing, contamination
        As for :class:`~pyod_ncmod.NCMOD`.
    """

    _max_rows = 5000
    _counts = ("n_neighbors", "max_iter")
    _amounts = ("gamma",)

    def __init__(
        self,
        contamination: Any = 0.1,
        *,
        views: ViewsSpec = None,
        n_neighbors: int = 7,
        gamma: float = 2000.0,
        max_iter: int = 10,
        preprocessing: bool = True,
    ) -> None:
        super().__init__(contamination=contamination)
        self.views = views
        self.n_neighbors = n_neighbors
        self.gamma = gamma
        self.max_iter = max_iter
        self.preprocessing = preprocessing

    def _solve(self, views: list[Array]) -> Array:
        kernels = [gaussian_similarity(view) for view in views]
        total = sum(kernels)
        normality = np.full(len(views[0]), len(views[0]) ** -0.5)
        previous: list[Array] = []
        for _ in range(self.max_iter):
            masks = [top_mask(kernel * normality, self.n_neighbors) for kernel in kernels]
            if np.array_equal(masks, previous):
                break
            previous = masks
            # How similar a row is, in the other views, to the neighbours that each view names.
            pairs = zip(masks, kernels, strict=True)
            support = sparse.csr_array(sum(mask * (total - kernel) for mask, kernel in pairs))
            for _ in range(_POWER_ITERATIONS):
                pull = (support @ normality + support.T @ normality) / 2
                normality = pull + self.gamma * normality.sum()
                normality /= np.linalg.norm(normality)
        return -(support @ normality)
