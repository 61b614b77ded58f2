"""Numbers far outside their column: a code for a blank, or an amount in another unit."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.special import expit, logit

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.mixture import fault_share
from pyod_ncmod.audit._checks.cells.check import Evidence, Reason

_NINES = [float("9" * n + tail) for n in range(2, 11) for tail in ("", ".9", ".99")]
_BLANK_CODES = np.array([-1, -9, *_NINES, *np.negative(_NINES)])
_MIN_VALUES = 10  # distinct ones; fewer are levels, among which -1 is one more
_MIN_CELLS = 30
_CODE_PROBABILITY = 0.97
_CONVENTION = 0.05  # the share of the cells from which a code is how the file writes its blanks
_FACTORS = 1e3, 1e6, 1e-3, 1e-6
_TAIL = 4  # the degrees of freedom of the logarithms of a column's right amounts
_TELLING = 0.2  # the chance of a right amount's decimals, below which they tell its unit
_MIN_CELLS_OF_A_UNIT = 3  # one or two huge amounts may be right, and are left to the detectors
_MIN_PROBABILITY = 0.5


@stored("extent", "low high n_values conventions centre spread whole_share")
@dataclass(frozen=True)
class Extent:
    """Where the numbers of one column lie."""

    low: float  # without the values that may be codes
    high: float
    n_values: int
    conventions: list[float]  # the codes for a blank that many cells have
    centre: float  # of the decimal logarithms of the sizes
    spread: float
    whole_share: float  # of whole numbers, among the larger half

    @classmethod
    def fit(cls, values: Array) -> Extent | None:
        """Return the extent of a column, unless it has too few values to show one."""
        known = values[np.isfinite(values)]
        is_code = np.isin(known, _BLANK_CODES)
        plain = known[~is_code]
        sizes = np.abs(plain[plain != 0])
        if len(plain) < _MIN_CELLS or not len(sizes):
            return None
        codes, counts = np.unique(known[is_code], return_counts=True)
        logs = np.log10(sizes)
        larger = sizes[sizes >= np.median(sizes)]
        return cls(
            low=float(plain.min()),
            high=float(plain.max()),
            n_values=len(np.unique(plain)),
            conventions=codes[counts >= max(_CONVENTION * len(known), _MIN_VALUES)].tolist(),
            centre=float(np.median(logs)),
            spread=float(stats.iqr(logs, rng=(10, 90), scale=2 * stats.norm.ppf(0.9))),
            whole_share=float((np.sum(larger % 1 == 0) + 1) / (len(larger) + 2)),
        )

    def is_blank_code(self, values: Array) -> Array:
        """Mark the codes that lie farther from all other numbers than those from each other.

        So does a negative one, in a column that has no other.
        """
        is_code = np.isin(values, _BLANK_CODES)
        plain = values[np.isfinite(values) & ~is_code]
        low = plain.min(initial=self.low)
        high = plain.max(initial=self.high)
        is_far = (values < 2 * low - high) | (values > 2 * high - low)
        is_negative = (values < 0) & (low >= 0)
        return is_code & (is_far | is_negative) & ((values != -1) | (self.n_values >= _MIN_VALUES))

    def check(self, name: str, values: Array) -> Iterator[Evidence]:
        """Yield the codes for a blank and the amounts in another unit. A convention is one cell."""
        is_code = self.is_blank_code(values)
        for code in np.unique(values[is_code]):
            rows = np.flatnonzero(values == code)
            reason = Reason("blank code", is_proof=True)
            if code in self.conventions:
                reason = Reason("usual blank code", n_rows=len(rows))
                rows = rows[:1]
            yield from (
                Evidence(row, name, "placeholder", _CODE_PROBABILITY, reason) for row in rows
            )
        if self.n_values >= _MIN_VALUES and self.spread > 0:
            rows = np.flatnonzero((np.abs(values) > 0) & ~is_code)
            yield from self._in_other_units(name, rows, np.abs(values[rows]))

    def _in_other_units(self, name: str, rows: Array, sizes: Array) -> Iterator[Evidence]:
        """Yield the amounts that a copy of the column, moved by a factor, explains better."""
        deviations = (np.log10(sizes) - self.centre) / self.spread
        as_right = stats.t.logpdf(deviations, _TAIL)
        for factor in _FACTORS:
            log_ratios = stats.norm.logpdf(deviations - np.log10(factor) / self.spread) - as_right
            # What is whole in the smaller unit has decimals in the larger one.
            chance = self.whole_share if factor > 1 else 1 - self.whole_share
            log_ratios += np.where((sizes % 1 == 0) == (factor > 1), -np.log(chance), -np.inf)
            is_nearer = np.abs(deviations * self.spread - np.log10(factor)) < np.log10(_FACTORS[0])
            log_ratios[~is_nearer] = -np.inf
            probabilities = expit(log_ratios + logit(fault_share(log_ratios)))
            is_other = probabilities > _MIN_PROBABILITY
            # Tiny amounts are natural, unless their decimals give them away.
            if is_other.sum() >= _MIN_CELLS_OF_A_UNIT and (factor > 1 or chance < _TELLING):
                word = "larger unit" if factor < 1 else "smaller unit"
                reason = Reason(word, (f"{max(factor, 1 / factor):,.0f}",), is_proof=True)
                for row, probability in zip(rows[is_other], probabilities[is_other], strict=True):
                    yield Evidence(row, name, "unit", probability, reason)
