"""Tests of whether a count in a later table is more than chance makes of the first table's."""

from __future__ import annotations

import numpy as np
from scipy import stats

from pyod_ncmod._math.arrays import Array

LEVEL = 1e-4  # of each test, so that a hundred columns seldom raise a false alert
FRACTION = 0.2  # a delivery with less of the usual rows, or of a column's values, is broken


def is_more(count: int, n: int, other: int, n_other: int, level: float = LEVEL) -> bool:
    """Whether ``count`` of ``n`` is a larger share than ``other`` of ``n_other`` (Fisher)."""
    table = [[count, n - count], [other, n_other - other]]
    return bool(stats.fisher_exact(table, "greater").pvalue < level)


def has_multiplied(count: int, n_rows: int, before: int, n_before: int) -> bool:
    """Whether the share of rows with some fault has more than doubled, and not by chance."""
    return count * n_before > 2 * before * n_rows and is_more(count, n_rows, before, n_before)


def is_a_fraction(n_rows: int, usual: int) -> bool:
    """Whether a table has far fewer rows than usual, and not by chance."""
    return n_rows < FRACTION * usual and stats.binom.cdf(n_rows, n_rows + usual, 0.5) < LEVEL


def repeats_by_chance(before: int, n_before: int, n_rows: int) -> int:
    """Restate the first table's repeats for a longer table, whose rows meet more often."""
    return min(round(before * max(n_rows / n_before, 1)), n_before)


def is_sent_repeatedly(counts: Array) -> bool:
    """Whether all rows come in pairs, or threes, given how often each distinct row occurs."""
    return bool(np.gcd.reduce(counts) > 1 and 0.5 ** len(counts) < LEVEL)
