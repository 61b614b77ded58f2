"""Tests of whether a count in a later table is beyond those of the first table."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy import stats

from pyod_ncmod._math.arrays import Array

LEVEL = 1e-4  # of each test, so that a hundred columns seldom raise a false alert
# A large table makes any drift significant, so a change must also be of this size.
NOTABLE = 0.02  # of the rows, for an alert
MANY = 0.25  # of the rows, for a broken delivery
FRACTION = 0.2  # a delivery with less of what is usual is broken
_GROSS_ODDS = 30  # the odds ratio of a quarter of the rows to 1% of them


def exceeds(marks: Array, trials: Iterable[Array], odds_ratio: float = 1) -> bool:
    """Whether more rows are marked than in the worst trial, by this ratio and not by chance."""
    worst = max((trial for trial in trials if len(trial)), key=np.mean, default=None)
    if worst is None or not marks.any():
        return False
    share = marks.mean()
    before = worst.mean()
    if share < before + NOTABLE or share * (1 - before) <= odds_ratio * before * (1 - share):
        return False
    rate = (worst.sum() + 1) / (len(worst) + 2)  # Laplace's rule of succession
    return bool(stats.binom.sf(marks.sum() - 1, len(marks), rate) < LEVEL)


def far_exceeds(marks: Array, trials: Iterable[Array]) -> bool:
    """Whether many rows are marked, and so far more than in any trial that no drift explains it."""
    return exceeds(marks, trials, _GROSS_ODDS) and bool(marks.mean() >= MANY)


def has_multiplied(count: int, n_rows: int, before: int, n_before: int) -> bool:
    """Whether the odds of a count have more than doubled, and not by chance (Fisher)."""
    table = [[count, n_rows - count], [before, n_before - before]]
    has_doubled = count * (n_before - before) > 2 * before * (n_rows - count)
    return has_doubled and bool(stats.fisher_exact(table, "greater").pvalue < LEVEL)


def is_a_fraction(n_rows: int, usual: int) -> bool:
    """Whether a table has far fewer rows than usual, and not by chance."""
    return n_rows < FRACTION * usual and stats.binom.cdf(n_rows, n_rows + usual, 0.5) < LEVEL
