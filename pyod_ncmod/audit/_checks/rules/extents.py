"""Numbers far outside their column: a code for a blank, or an amount in another unit.

A column's extent is an even sample of its first table's numbers, in order.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import stats
from scipy.special import expit, logit

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.mixture import fault_share
from pyod_ncmod.audit._checks.cells.check import Evidence, Reason

_NINES = [float("9" * n + tail) for n in range(1, 10) for tail in ("7", "8", "9", "9.9", "9.99")]
_CODES = [*_NINES, *(float(digit * n) for digit in "78" for n in range(2, 6))]
_BLANK_CODES = np.array([-1, -7, -8, -9, *_CODES, *np.negative(_CODES)])
_SAMPLE = 1000
_MIN_CELLS = 30
_MIN_VALUES = 10  # distinct ones; fewer are levels, among which -1 is one more
_CODE_PROBABILITY = 0.97
_CONVENTION = 0.05  # the share of the cells from which a code is how the file writes its blanks
_FACTORS = 1e2, 1e3, 1e6, 1e-2, 1e-3, 1e-6
_HUGE = 1e3  # other amounts are natural, unless their decimals give them away
_TAIL = 4  # the degrees of freedom of the logarithms of a column's right amounts
_TELLING = 0.2  # the chance of a right amount's decimals, below which they tell its unit
_MIN_CELLS_OF_A_UNIT = 3  # one or two huge amounts may be right, and are left to the detectors


def extent_of(values: Array) -> Array:
    """Return a column's extent, which is empty if it has too few numbers to show one."""
    known = np.sort(values[np.isfinite(values)])
    n_kept = min(len(known), _SAMPLE) if len(_plain(known)) >= _MIN_CELLS else 0
    return known[np.linspace(0, len(known) - 1, n_kept).astype(int)]


def is_blank_code(values: Array, extent: Array) -> Array:
    """Mark the codes that lie farther from all other numbers than those from each other.

    So does a negative one, in a column that has no other.
    """
    is_code = np.isin(values, _BLANK_CODES)
    if not is_code.any():
        return is_code
    plain = _plain(np.append(values, extent))
    low = plain.min(initial=np.inf)
    high = plain.max(initial=-np.inf)
    is_far = (values < 2 * low - high) | (values > 2 * high - low) | ((values < 0) & (low >= 0))
    is_level = (np.abs(values) < _MIN_VALUES) & (len(np.unique(_plain(extent))) < _MIN_VALUES)
    return is_code & is_far & ~is_level


def check(name: str, values: Array, extent: Array) -> Iterator[Evidence]:
    """Yield the codes for a blank and the amounts in another unit. A convention is one cell."""
    is_code = is_blank_code(values, extent)
    for code in np.unique(values[is_code]):
        rows = np.flatnonzero(values == code).tolist()
        reason = Reason("blank code", is_proof=True)
        if np.sum(extent == code) >= max(_CONVENTION * len(extent), _MIN_VALUES):
            reason = Reason("usual blank code", n_rows=len(rows))
            rows = rows[:1]
        yield from (Evidence(row, name, "placeholder", _CODE_PROBABILITY, reason) for row in rows)
    usual = np.abs(_plain(extent[extent != 0]))
    if len(np.unique(usual)) >= _MIN_VALUES:
        yield from _in_other_units(name, np.where(is_code, 0, np.abs(values)), usual)


def _in_other_units(name: str, sizes: Array, usual: Array) -> Iterator[Evidence]:
    """Yield the amounts that a copy of the ``usual`` ones, moved by a factor, explains better."""
    rows = np.flatnonzero(sizes > 0)
    logs = np.log10(sizes[rows] / np.median(usual))
    spread = stats.iqr(np.log10(usual), rng=(10, 90), scale=2 * stats.norm.ppf(0.9))
    is_whole = usual[usual >= np.median(usual)] % 1 == 0
    whole_share = (is_whole.sum() + 1) / (len(is_whole) + 2)
    for factor in _FACTORS if spread else ():
        # What is whole in the smaller unit has decimals in the larger one.
        chance = whole_share if factor > 1 else 1 - whole_share
        # A tail thins out all the way, while another unit makes a second hill.
        steps = np.round((np.log10(factor) - logs) * np.sign(factor - 1) / (2 * spread))
        is_hill = np.sum(steps == 0) > np.sum(steps == 1)
        is_told = factor >= _HUGE or chance < _TELLING
        if not (is_hill and is_told):
            continue
        fits = (sizes[rows] % 1 == 0) == (factor > 1)
        as_moved = stats.norm.logpdf(logs, np.log10(factor), spread) - np.log(chance)
        log_ratios = np.where(fits, as_moved - stats.t.logpdf(logs, _TAIL, scale=spread), -np.inf)
        probabilities = expit(log_ratios + logit(fault_share(log_ratios)))
        others = np.flatnonzero(probabilities > 0.5)
        if len(others) >= _MIN_CELLS_OF_A_UNIT:
            words = "larger unit" if factor < 1 else "smaller unit"
            reason = Reason(words, (f"{max(factor, 1 / factor):,.0f}",), is_proof=True)
            yield from (Evidence(rows[i], name, "unit", probabilities[i], reason) for i in others)


def _plain(values: Array) -> Array:
    """Return the numbers that cannot be codes for a blank."""
    return values[np.isfinite(values) & ~np.isin(values, _BLANK_CODES)]
