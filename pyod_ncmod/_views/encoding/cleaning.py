"""What a column of numbers holds beside its signal: rounding noise, and codes such as -999999."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array

_COMMON_CODE = 0.125  # of the rows; a rarer code is a fault
_CODE_GAP = 10  # in ranges of the other values


@stored("cleaner", "digits codes stand_ins")
@dataclass(frozen=True)
class Cleaner:
    """Removes the rounding noise from a column of numbers, and moves its codes near the rest."""

    digits: int | None  # the significant ones, where the others are rounding noise
    codes: Array  # values that recur far outside all others, and would set the column's scale
    stand_ins: Array  # for a common code, a value just outside; NaN for a rare one

    @classmethod
    def fit(cls, values: Array) -> Cleaner:
        """Find the noise and the codes among finite values."""
        digits = _true_digits(np.unique(values))
        return cls(digits, *_find_codes(_rounded(values, digits)))

    @property
    def is_idle(self) -> bool:
        return self.digits is None and not len(self.codes)

    def apply(self, values: Array) -> Array:
        """Return the values without noise, and with a stand-in for each common code."""
        values = _rounded(values, self.digits)
        for code, stand_in in zip(self.codes, self.stand_ins, strict=True):
            values = values if np.isnan(stand_in) else np.where(values == code, stand_in, values)
        return values

    def mark_rare_codes(self, values: Array) -> Array:
        """Make them stray cells: evidence against their rows, and no part of the column."""
        for code in self.codes[np.isnan(self.stand_ins)]:
            values = np.where(values == code, np.inf, values)
        return values

    def undo(self, values: Array, tolerance: float) -> Array:
        """Return estimates with a code in the place of each stand-in."""
        for code, stand_in in zip(self.codes, self.stand_ins, strict=True):
            values = np.where(np.abs(values - stand_in) <= tolerance, code, values)
        return values


def _rounded(values: Array, digits: int | None) -> Array:
    """Return the values at so many significant digits, or as they are for ``None``."""
    if digits is None:
        return values
    distinct, inverse = np.unique(values, return_inverse=True)
    return np.array([float(f"{value:.{digits}g}") for value in distinct])[inverse]


def _true_digits(distinct: Array) -> int | None:
    """Return how many significant digits are no rounding noise, or ``None`` if all are.

    Sums and ratios that should be equal differ in their last bits, of float64 or float32.
    """
    if not 1 < len(distinct) <= 256 or not (distinct % 1).any():
        return None
    with np.errstate(over="ignore"):
        steps = np.diff(distinct) / np.maximum(np.abs(distinct[1:]), np.abs(distinct[:-1]))
        could_be_single = bool(np.diff(distinct.astype(np.float32)).all())
    if steps.min() > 1e-6 * len(distinct):  # no two values are close enough to merge
        return None
    for digits, noise in (5, 1e-6 * could_be_single), (12, 1e-14):
        merged = np.diff(_rounded(distinct, digits)) == 0
        if merged.mean() > 0.2 and steps[merged].sum() <= noise * (1 + (~merged).sum()):
            return digits
    return None


def _find_codes(values: Array) -> tuple[Array, Array]:
    """Return the extreme values that recur far outside the rest, and their stand-ins."""
    distinct, counts = np.unique(values, return_counts=True)
    ends = [end for end in (0, -1) if counts[end] >= max(3, len(values) / 500)]
    codes = []
    stand_ins = []
    if ends and len(distinct) > 8:
        low, high = np.quantile(values[~np.isin(values, distinct[ends])], [0.05, 0.95])
        for end in ends:
            edge, side = (high, 1) if end else (low, -1)
            if side * (distinct[end] - edge) / _CODE_GAP > high - low > 0:
                is_common = counts[end] >= _COMMON_CODE * len(values)
                codes.append(distinct[end])
                stand_ins.append(edge + side * (high - low) if is_common else np.nan)
    return np.array(codes, float), np.array(stand_ins, float)
