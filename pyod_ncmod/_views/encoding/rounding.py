"""Fewer decimals are no fault: a rounded cell is moved to the likeliest value that rounds to it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array

from .imputation import GaussianImputer, count_rounds
from .stacking import edges_of

_MAX_DECIMALS = 12  # float64 cannot tell many more
_DECIMALS_ROWS = 256  # are enough to show how a column is written
_RIDGE = 1e-3  # in rows, so that an exact sum stays nearly exact


@stored("rounding", "columns centres sizes decimals normal usual_steps least_lost smallest_step")
@dataclass(frozen=True)
class Rounding:
    """The decimals of the training rows' numbers, and a normal distribution of those numbers."""

    columns: Array  # (n_numbers,): the positions of the numbers among all fields
    centres: Array
    sizes: Array
    decimals: Array  # 0 for a column in which rounding cannot be told
    normal: GaussianImputer  # of the standardised numbers
    usual_steps: Array  # the coarsest rounding among the training rows, which is part of a column
    smallest_step: float = 0.1  # of a cell's deviation given its row; a finer one is lost in that
    least_lost: int = 3  # so many zeros end a row's numbers by chance once in a thousand rows

    @classmethod
    def fit(cls, values: Array, columns: Array) -> Rounding | None:
        """Learn how the numbers are written. Return ``None`` if none has decimals.

        ``values``, of shape (n_rows, n_fields), are those of the training rows.
        """
        numbers = np.where(np.isfinite(values[:, columns]), values[:, columns], np.nan)
        shown = _shown_decimals(numbers[:_DECIMALS_ROWS], _MAX_DECIMALS)
        is_known = ~np.isnan(numbers[:_DECIMALS_ROWS])
        pairs = zip(shown.T, is_known.T, strict=True)
        decimals = np.array([int(np.median(own[has])) if has.any() else 0 for own, has in pairs])
        if not decimals.any():
            return None
        centres, sizes, standard = _standardised(numbers)
        n_blanks = np.isnan(standard).sum(axis=1)
        standard = standard[n_blanks <= np.median(n_blanks)]  # blanks blur an exact relation
        edges = edges_of([1] * len(columns))
        n_rounds = count_rounds(np.isnan(standard).mean(axis=0).max())
        groups = np.column_stack([edges[:-1], edges[1:]])
        normal = GaussianImputer.fit(standard, groups, _RIDGE, n_rounds)
        result = cls(columns, centres, sizes, decimals, normal, np.zeros(len(columns)))
        return replace(result, usual_steps=result._rounded(numbers)[1].max(axis=0, initial=0))

    def apply(self, values: Array) -> Array:
        """Return the values of all fields. No cell moves by more than half of its step."""
        numbers = values.take(self.columns, 1)
        rows, steps = self._rounded(numbers)
        is_rounded = steps.any(axis=1)
        if not is_rounded.any():
            return values
        rows = rows[is_rounded]
        standard = (numbers[rows] - self.centres) / self.sizes
        moves = self._moves(standard, steps[is_rounded] / self.sizes)
        values = values.copy()
        values[np.ix_(rows, self.columns)] += moves * self.sizes
        return values

    def _rounded(self, numbers: Array) -> tuple[Array, Array]:
        """Return the rows in which rounding could matter, and the step of each cell in those."""
        could_matter = _is_round(numbers, self._finest) & (self._finest >= 0)
        rows = np.flatnonzero(could_matter.any(axis=1))
        if not len(rows):
            return rows, numbers[rows]
        steps = self._steps(numbers[rows]) * could_matter[rows]
        return rows, steps * (steps > self.usual_steps)

    def _steps(self, numbers: Array) -> Array:
        """Return the step to which each cell was rounded, or 0 if it is written as at ``fit``."""
        is_judged = np.isfinite(numbers) & (self.decimals > 0)
        own = _shown_decimals(numbers, self.decimals.max())
        of_row = (own * is_judged).max(axis=1, keepdims=True)
        # A cell may have been rounded alone. But a whole number among decimals is a slip.
        is_alone = (own > 0) & (self.decimals - own >= self.least_lost)
        shown = np.where(is_alone, own, of_row)
        lost = np.maximum(self.decimals - shown, 0) * is_judged
        is_rounded = (lost > 0) & (lost.sum(axis=1, keepdims=True) >= self.least_lost)
        return is_rounded * 10.0**-shown

    def _moves(self, standard: Array, steps: Array) -> Array:
        """Seek the posterior mode a column at a time, with rounding as noise on each cell."""
        normal = self.normal
        centred = normal.fill(np.where(np.abs(standard) < 1e15, standard, np.nan)) - normal.mean
        moves = np.zeros_like(centred)
        noise = steps**2 / 12  # the variance of a uniform error
        for _ in range(normal.n_sweeps):
            for column in np.flatnonzero(steps.any(axis=0)):
                weights = normal.precision[column]
                pull = noise[:, column] * np.einsum("ij,j->i", centred, weights) + moves[:, column]
                wanted = moves[:, column] - pull / (noise[:, column] * weights[column] + 1)
                move = wanted.clip(-steps[:, column] / 2, steps[:, column] / 2)
                centred[:, column] += move - moves[:, column]
                moves[:, column] = move
        return moves

    @cached_property
    def _finest(self) -> Array:
        """The most decimals at which rounding matters in each column; negative if at none."""
        deviations = self.sizes / np.sqrt(np.diag(self.normal.precision))
        mattering = np.floor(-np.log10(self.smallest_step * deviations))
        return np.minimum(mattering, self.decimals - 1).clip(min=-1)


def _standardised(numbers: Array) -> tuple[Array, Array, Array]:
    """Return centres, sizes, and the standardised numbers with NaN for the gross errors."""
    ordered = np.sort(numbers, axis=0)
    counts = (~np.isnan(numbers)).sum(axis=0)
    places = (np.array([[0.05], [0.5], [0.95]]) * counts).astype(int)
    low, centres, high = np.nan_to_num(np.take_along_axis(ordered, places, axis=0))
    sizes = np.where(high > low, high - low, 1.0)
    with np.errstate(over="ignore"):
        standard = (numbers - centres) / sizes
    return centres, sizes, np.where(np.abs(standard) < 2, standard, np.nan)


def _shown_decimals(numbers: Array, most: int) -> Array:
    """Return how many decimals each number has, up to ``most``."""
    shown = np.full(numbers.shape, most)
    for decimals in reversed(range(most)):
        shown[_is_round(numbers, decimals)] = decimals
    return shown


def _is_round(numbers: Array, decimals: Array | int) -> Array:
    """Whether the numbers have at most these decimals, in float64 or in float32."""
    with np.errstate(over="ignore"):
        rounded = np.rint(numbers * 10.0**decimals) / 10.0**decimals
        return (rounded == numbers) | (rounded.astype(np.float32) == numbers)
