"""The ridge regressions of every block of columns on all the others, from one matrix inverse."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .._data.views import Array
from .._linalg import dot, inverse


class ColumnwiseRidge:
    """With ``P`` the inverse of ``X'WX + ridge``, a block's residual is ``(XP)[:, S] / P[S, S]``.

    Parameters
    ----------
    design : ndarray of shape (n_fitted, n_columns)
    weights : ndarray of shape (n_fitted,)
    blocks : list of slices
    ridge : float
    """

    def __init__(self, design: Array, weights: Array, blocks: list[slice], ridge: float) -> None:
        self._weights, self._blocks = weights, blocks
        self._mean = dot(weights, design) / weights.sum()
        rooted = (design - self._mean) * np.sqrt(weights)[:, None]
        self._precision = inverse(dot(rooted.T, rooted), ridge)
        self._covariances = [inverse(self._precision[block, block]) for block in blocks]

    def predict(self, design: Array, self_index: Array) -> Iterator[tuple[Array, Array]]:
        """Yield each block's prediction, of shape (n_rows, width), and leverage, (n_rows,).

        Both are exact leave-one-out values where ``self_index`` names a fitted row, and is not -1.
        """
        centred = design - self._mean
        solved = dot(centred, self._precision)
        whole = np.einsum("ij,ij->i", solved, centred) + 1 / self._weights.sum()
        weights = np.where(self_index >= 0, self._weights[self_index], 0)
        for block, covariance in zip(self._blocks, self._covariances, strict=True):
            residual = dot(solved[:, block], covariance)
            leverage = np.maximum(whole - np.einsum("ij,ij->i", residual, solved[:, block]), 0)
            kept = np.maximum(1 - weights * leverage, 0.01)
            yield design[:, block] - residual / kept[:, None], leverage / kept
