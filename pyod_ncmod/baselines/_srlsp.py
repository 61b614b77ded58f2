"""SRLSP: rebuild each row from its neighbours, with one set of weights for all views."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._views.reading.specs import ViewsSpec

from ._base import Transductive

_TOLERANCE = 1e-4  # a row is done once no weight moves this far


class SRLSP(Transductive):
    """Self-representation with local similarity preserving (Wang et al., ACM TKDD 17(1), 2023).

    It follows the authors' program, not the paper, but stops row by row. That program gives no
    defaults, so they are ours. Training rows only; the search is quadratic, so at most 20,000.

    Parameters
    ----------
    n_neighbors : int, default=7
        Neighbours per view.
    consistency : float, default=1.0
        How closely the weights follow each view's similarities (lambda).
    locality : float, default=1.0
        The preference for near neighbours (mu).
    ridge : float, default=0.1
        The penalty on the weights (gamma).
    max_iter : int, default=100
        The most rounds for a row.
    views, preprocessing, contamination
        As for :class:`~pyod_ncmod.NCMOD`.
    """

    _max_rows = 20000
    _counts = ("n_neighbors", "max_iter")
    _amounts = ("consistency", "locality", "ridge")

    def __init__(
        self,
        contamination: Any = 0.1,
        *,
        views: ViewsSpec = None,
        n_neighbors: int = 7,
        consistency: float = 1.0,
        locality: float = 1.0,
        ridge: float = 0.1,
        max_iter: int = 100,
        preprocessing: bool = True,
    ) -> None:
        super().__init__(contamination=contamination)
        self.views = views
        self.n_neighbors = n_neighbors
        self.consistency = consistency
        self.locality = locality
        self.ridge = ridge
        self.max_iter = max_iter
        self.preprocessing = preprocessing

    def _solve(self, views: list[Array]) -> Array:
        search = NearestNeighbors(n_neighbors=min(self.n_neighbors, len(views[0]) - 1))
        lists = np.hstack([search.fit(view).kneighbors(return_distance=False) for view in views])
        scores = [self._score_row(views, row, np.unique(near)) for row, near in enumerate(lists)]
        return np.array(scores)

    def _score_row(self, views: list[Array], row: int, neighbors: Array) -> float:
        """Return the error of rebuilding a row, plus how far the views disagree on the weights."""
        pairs = [(view[row], view[neighbors]) for view in views]
        distances = np.array([np.linalg.norm(basis - x, axis=1) for x, basis in pairs])
        diagonal = (self.consistency * len(views) + self.ridge) * np.eye(len(neighbors))
        inverse = np.linalg.inv(sum(basis @ basis.T for _, basis in pairs) + diagonal)
        fit = sum(basis @ x for x, basis in pairs)
        weights = np.zeros(len(neighbors))
        for _ in range(self.max_iter):
            similar = onto_simplex(weights - self.locality * distances / (2 * self.consistency))
            before = weights
            weights = inverse @ (fit + self.consistency * similar.sum(axis=0))
            if np.abs(weights - before).max() < _TOLERANCE:
                break
        error = sum(np.square(x - weights @ basis).sum() for x, basis in pairs)
        return float(error + self.consistency * np.square(weights - similar).sum())


def onto_simplex(rows: Array) -> Array:
    """Return, for each row, the nearest point that is non-negative and sums to 1."""
    sums = np.sort(rows, axis=1)[:, ::-1].cumsum(axis=1)
    shifts = (sums - 1) / np.arange(1, rows.shape[1] + 1)
    return np.maximum(rows - shifts.max(axis=1, keepdims=True), 0)
