"""The ridge regressions of every block of columns on all the others, from one matrix inverse."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.linalg import dot, gram, inverse

_BAND = 64  # columns; see ``_bands``


@stored("columnwise ridge", "weights blocks mean precision covariances min_kept")
@dataclass(frozen=True)
class ColumnwiseRidge:
    """Weighted ridge regressions, one for each block of columns on all other columns.

    With ``P`` the inverse of ``X'WX + ridge``, the error of a block ``S`` is ``(XP)[:, S] / P[S,
    S]``.
    """

    weights: Array  # (n_fitted,)
    blocks: list[slice]
    mean: Array  # (n_columns,)
    precision: Array  # (n_columns, n_columns): P
    covariances: list[Array]  # by block: the inverse of P[S, S]
    min_kept: float = 0.01  # of 1 minus the leverage, by which leaving a row out divides

    @classmethod
    def fit(
        cls, design: Array, weights: Array, blocks: list[slice], ridge: float
    ) -> ColumnwiseRidge:
        """Solve all regressions on a ``design`` of shape (n_fitted, n_columns)."""
        mean = dot(weights, design) / weights.sum()
        rooted = (design - mean) * np.sqrt(weights)[:, None]
        precision = inverse(gram(rooted), ridge)
        covariances = [inverse(precision[block, block]) for block in blocks]
        return cls(weights, blocks, mean, precision, covariances)

    def predict(
        self, design: Array, self_index: Array, originals: Array | None = None
    ) -> tuple[Array, Array]:
        """Return the predicted design, and the leverages, of shape (n_rows, n_blocks).

        Where ``self_index`` names a fitted row, and is not -1, both are as if that row had been
        left out. If any row differs from the one that it names, give those as ``originals``.
        """
        weights = np.where(self_index >= 0, self.weights[self_index], 0)[:, None]
        centred = design - self.mean
        solved = dot(centred, self.precision)
        residual = self._times_covariances(solved)
        leverage = np.maximum(self._influence(solved, centred, residual, solved), 0)
        if not weights.any():
            return design - residual, leverage
        if originals is None:
            kept = np.maximum(1 - weights * leverage, self.min_kept)
            return design - residual / kept.take(self._owners, 1), leverage / kept
        # Sherman and Morrison's formula takes the original row out of the regression.
        original_centred = originals - self.mean
        original_solved = dot(original_centred, self.precision)
        error = self._times_covariances(original_solved)
        own = self._influence(original_solved, original_centred, error, original_solved)
        between = self._influence(original_solved, centred, error, solved)
        pull = weights * between / np.maximum(1 - weights * own, self.min_kept)
        return design - residual - pull.take(self._owners, 1) * error, leverage + pull * between

    def _influence(
        self, solved: Array, other: Array, residual: Array, other_solved: Array
    ) -> Array:
        """Return the entry of each block's hat matrix that links a row with another."""
        whole = np.einsum("ij,ij->i", solved, other) + self._intercept_leverage
        return whole[:, None] - np.add.reduceat(residual * other_solved, self._starts, axis=1)

    def _times_covariances(self, solved: Array) -> Array:
        """Return each block's residuals, from centred rows times the precision."""
        result = np.zeros_like(solved)
        for span, band in self._bands:
            result[:, span] = dot(solved[:, span], band)
        return result

    @cached_property
    def _bands(self) -> list[tuple[slice, Array]]:
        """The covariances as block-diagonal matrices, each with the columns that it spans.

        Adjacent narrow blocks share one matrix, and so one product.
        """
        bands: list[tuple[slice, Array]] = []
        for block, covariance in zip(self.blocks, self.covariances, strict=True):
            if bands and block.stop - bands[-1][0].start <= _BAND:
                span, earlier = bands.pop()
                block = slice(span.start, block.stop)
                # Columns that lie in no block may leave a gap, which ``block_diag`` would close.
                band = np.zeros((block.stop - block.start, block.stop - block.start))
                band[: len(earlier), : len(earlier)] = earlier
                band[-len(covariance) :, -len(covariance) :] = covariance
                covariance = band
            bands.append((block, covariance))
        return bands

    @cached_property
    def _starts(self) -> Array:
        return np.array([block.start for block in self.blocks])

    @cached_property
    def _owners(self) -> Array:
        """The block of each column. One that lies in none has no residual, and may take any."""
        return np.searchsorted(self._starts, np.arange(len(self.mean)), "right") - 1

    @cached_property
    def _intercept_leverage(self) -> float:
        return 1 / self.weights.sum()
