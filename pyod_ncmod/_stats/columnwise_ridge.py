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

    def predict(
        self, design: Array, self_index: Array, originals: Array | None = None
    ) -> Iterator[tuple[Array, Array]]:
        """Yield each block's prediction, of shape (n_rows, width), and leverage, (n_rows,).

        Where ``self_index`` names a fitted row, and is not -1, both are as if that row had been
        left out. If any row differs from the one that it names, give those as ``originals``.
        """
        weights = np.where(self_index >= 0, self._weights[self_index], 0)
        centred = design - self._mean
        solved, prior = dot(centred, self._precision), 1 / self._weights.sum()
        whole = np.einsum("ij,ij->i", solved, centred) + prior
        if originals is not None:
            theirs = dot(originals - self._mean, self._precision)
            shared = np.einsum("ij,ij->i", theirs, centred) + prior
            their_whole = np.einsum("ij,ij->i", theirs, originals - self._mean) + prior
        for block, covariance in zip(self._blocks, self._covariances, strict=True):
            residual = dot(solved[:, block], covariance)
            leverage = np.maximum(whole - np.einsum("ij,ij->i", residual, solved[:, block]), 0)
            if originals is None:
                kept = np.maximum(1 - weights * leverage, 0.01)
                yield design[:, block] - residual / kept[:, None], leverage / kept
                continue
            # Sherman and Morrison's formula takes the original row out of the regression.
            error = dot(theirs[:, block], covariance)
            own = their_whole - np.einsum("ij,ij->i", error, theirs[:, block])
            between = shared - np.einsum("ij,ij->i", error, solved[:, block])
            pull = weights * between / np.maximum(1 - weights * own, 0.01)
            yield design[:, block] - residual - pull[:, None] * error, leverage + pull * between

    def imputation_variances(self, targets: list[Array]) -> Array:
        """How much a blank in one block, once imputed, moves the prediction of another.

        ``targets`` weighs the leading columns of each block. The shape is (n_blank, n_predicted).
        """
        triples = zip(self._blocks, self._covariances, targets, strict=True)
        slopes = np.column_stack(
            [dot(self._precision[:, b], dot(c[:, : len(t)], t)) for b, c, t in triples]
        )
        pairs = zip(self._blocks, self._covariances, strict=True)
        variances = np.array([(dot(c, slopes[b]) * slopes[b]).sum(axis=0) for b, c in pairs])
        return variances / self._weights.sum()
