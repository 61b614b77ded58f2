"""DMOD and CRMOD: k-means with an error term per row, tied across views."""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import normalize

from pyod_ncmod._base.parameters import make_rng
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._views.reading.specs import ViewsSpec

from ._algebra import in_row_span, shrink_rows
from ._base import Transductive

# The schedule of the augmented Lagrangian, which ends once no residual exceeds the tolerance.
_FIRST_PENALTY = 0.1
_PENALTY_GROWTH = 1.2
_MAX_PENALTY = 1e6
_TOLERANCE = 1e-6


class DMOD(Transductive):
    """Dual-regularised outlier detection (Zhao and Fu, IJCAI 2015); a reimplementation.

    It rests on a third-party program and on memory of the paper. The views' cluster numbers are
    aligned once at the start, not learnt. Training rows only; linear in their number.

    Parameters
    ----------
    n_clusters : int, default=10
        The number of clusters; at least the number of classes.
    beta : float, default=0.6
        How strongly the views' assignments are tied.
    gamma : float, default=0.1
        The weight of the error terms in the score.
    max_iter : int, default=200
        The most rounds.
    views, preprocessing, contamination, random_state
        As for :class:`~pyod_ncmod.NCMOD`.
    """

    _counts = ("n_clusters", "max_iter")
    _amounts = ("beta", "gamma")

    def __init__(
        self,
        contamination: Any = 0.1,
        *,
        views: ViewsSpec = None,
        n_clusters: int = 10,
        beta: float = 0.6,
        gamma: float = 0.1,
        max_iter: int = 200,
        preprocessing: bool = True,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(contamination=contamination)
        self.views = views
        self.n_clusters = n_clusters
        self.beta = beta
        self.gamma = gamma
        self.max_iter = max_iter
        self.preprocessing = preprocessing
        self.random_state = random_state

    def _votes(self, members: list[Array], view: int, consensus: Array) -> Array:
        """Return how strongly the other views draw each row of one view to each cluster."""
        return 4 * (sum(members) - members[view])

    def _solve(self, views: list[Array]) -> Array:
        views = [normalize(in_row_span(view)) for view in views]
        consensus, members = self._start(views)
        one_hot = np.eye(consensus.shape[1])
        centres = [_means(view, member) for view, member in zip(views, members, strict=True)]
        errors = [np.zeros_like(view) for view in views]
        multipliers = [np.zeros_like(view) for view in views]
        penalty = _FIRST_PENALTY
        for _ in range(self.max_iter):
            worst = 0.0
            for v, view in enumerate(views):
                shifted = view + multipliers[v] / penalty
                errors[v] = shrink_rows(shifted - members[v] @ centres[v], 1 / penalty)
                target = shifted - errors[v]
                cost = penalty / 2 * euclidean_distances(target, centres[v], squared=True)
                cost -= self.beta * self._votes(members, v, consensus)
                members[v] = one_hot[cost.argmin(axis=1)]
                centres[v] = _means(target, members[v])
                residual = view - members[v] @ centres[v] - errors[v]
                multipliers[v] += penalty * residual
                worst = max(worst, np.abs(residual).max())
            consensus = one_hot[(sum(members) + consensus / 2).argmax(axis=1)]  # ties stay
            penalty = min(_PENALTY_GROWTH * penalty, _MAX_PENALTY)
            if worst < _TOLERANCE:
                break
        sizes = [np.linalg.norm(error, axis=1) for error in errors]
        terms = [
            self.gamma * sizes[v] * sizes[w] - (members[v] * members[w]).sum(axis=1)
            for v, w in combinations(range(len(views)), 2)
        ]
        return np.sum(terms, axis=0)

    def _start(self, views: list[Array]) -> tuple[Array, list[Array]]:
        """Return one-hot clusters of the joined views, and of each view, numbered to match."""
        count = min(self.n_clusters, len(views[0]))
        kmeans = KMeans(count, n_init=3, random_state=make_rng(self.random_state))
        one_hot = np.eye(count)
        consensus = one_hot[kmeans.fit_predict(np.hstack(views))]
        members = []
        for view in views:
            own = one_hot[kmeans.fit_predict(view)]
            _, order = linear_sum_assignment(consensus.T @ own, maximize=True)
            members.append(own[:, order])
        return consensus, members


class CRMOD(DMOD):
    """Consensus-regularised outlier detection (Zhao et al., IEEE TIP 27(1)); a reimplementation.

    :class:`DMOD`, with the same parameters and limits, but each view is tied to one consensus
    assignment. Its objective is inferred from a third-party program's updates.
    """

    def _votes(self, members: list[Array], view: int, consensus: Array) -> Array:
        """Return how strongly the consensus draws each row to each cluster."""
        return 2 * consensus


def _means(rows: Array, members: Array) -> Array:
    """Return each cluster's mean row, given one-hot memberships."""
    return members.T @ rows / np.maximum(members.sum(axis=0), 1)[:, None]
