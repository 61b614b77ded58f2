"""A column of the first table, and the tests of whether a later table's departs from it.

The first table is cut into periods, each of which is a trial delivery. What a period shows is
sound, so a later table must lie well beyond the worst of them.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.column import Column

from .counts import LEVEL, MANY, far_exceeds

_SAMPLE = 5000  # rows of the history
_MIN_PERIODS = 8  # so that the days of a week come apart
_MAX_PERIODS = 52
MIN_PERIOD_ROWS = 20
MARGIN = 3  # a later table may wander this many times as far as a period did
_LARGE = 0.1  # of the rows: a group that cannot just leave, and a stretch that cannot just stall
_FEW_VALUES = 20  # a column with more is no fixed list
_MIN_VALUES = 8  # fewer numbers show no unit
_MIN_FACTOR = 1.4  # prices and trade grow by less; a mile is 1.6 km
_DRIFT_LEVEL = 0.01  # lax, since drift that is overlooked fails sound tables
_QUANTILES = np.linspace(0.1, 0.9, 17)


@stored("profile", "column n_rows n_blank history categories n_single texts longest_run in_runs")
@dataclass(frozen=True)
class Profile:
    """A column in brief. The methods take the values of a later table, as ``Column.parse`` does."""

    column: Column
    n_rows: int
    n_blank: int = 0
    history: Array = field(default_factory=lambda: np.empty(0))  # values, in the order of time
    categories: Array = field(default_factory=lambda: np.empty(0))  # the digests of all
    n_single: int = 0  # the categories that occurred once
    texts: list[str] = field(default_factory=list)  # the categories or the constant, as written
    longest_run: int = 0  # of rows with one value
    in_runs: bool = False  # a value holds for a time, as a month or a campaign does

    @classmethod
    def of(cls, column: Column, values: Array, order: Array | slice = slice(None)) -> Profile:
        """Describe a column, whose rows ``order`` sorts by time."""
        distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        runs = _runs(values[order])[1]
        n_changes_by_chance = counts.sum() - counts @ counts / max(counts.sum(), 1)
        # All columns of a table draw the same rows.
        sample = np.sort(np.random.default_rng(0).permutation(len(values))[:_SAMPLE])
        profile = cls(
            column,
            n_rows=len(values),
            n_blank=int(np.isnan(values).sum()),
            history=values[order][sample],
            longest_run=int(np.append(runs, _runs(values)[1]).max(initial=0)),
            in_runs=bool(len(runs) - 1 < MANY * n_changes_by_chance),
        )
        if column.type != "category":
            return profile
        return replace(profile, categories=distinct, n_single=int((counts == 1).sum()))

    @cached_property
    def values(self) -> Array:
        """The values of the history that could be read."""
        return _known(self.history)

    def periods(self, n_rows: int) -> list[Array]:
        """Return the history in periods that are no longer than a later table, within bounds."""
        n_periods = np.clip(round(self.n_rows / n_rows), _MIN_PERIODS, _MAX_PERIODS)
        most = max(len(self.history) // MIN_PERIOD_ROWS, 1)
        return np.array_split(self.history, min(n_periods, most))

    def advance(self, dates: Array, level: float) -> float:
        """Return the seconds by which a quantile of later dates lies past the first table's."""
        return float(np.quantile(dates, level) - np.quantile(self.values, level))

    def collapse(self, values: Array) -> Array:
        """Mark the commonest value, if it has far more rows than any value had in a period.

        Zero is held against its own share, since it is what a failed source sends.
        """
        known = _known(values)
        value = _mode(known)
        is_zero = value == 0 and self.column.type == "number"
        trials = [each == (0 if is_zero else _mode(each)) for each in self._trials(values)]
        outlasts = (known == value).sum() > MARGIN * self.longest_run
        return (values == value) & (outlasts and far_exceeds(known == value, trials))

    def freeze(self, values: Array) -> Array:
        """Mark the longest run of one number, if the first table's longest makes it implausible."""
        marks = np.zeros(len(values), bool)
        rows = np.flatnonzero(np.isfinite(values))
        # At this rate of repeats, one run as long as the longest is to be expected.
        rate = max(self.n_rows - self.n_blank, 1) ** (-1 / max(self.longest_run, 1))
        if self.column.type != "number" or rate > 0.5 or not len(rows) or not len(self.values):
            return marks
        starts, lengths = _runs(values)
        run = rows[starts[lengths.argmax()] :][: lengths.max()]
        value = values[run[0]]
        # Sorting makes runs too, but adds no row to a value.
        n_added = (values == value).sum() - np.mean(self.values == value) * len(rows)
        is_long = len(run) >= _LARGE * len(values) and len(rows) * rate ** (len(run) - 1) < LEVEL
        marks[run] = is_long and 2 * n_added > len(run)
        return marks

    def missing_groups(self, values: Array) -> list[Any]:
        """Return the values that held many rows in every period, and have all but gone."""
        groups, sizes = np.unique(self.values, return_counts=True)
        is_code = self.column.type == "number" and len(groups) <= _FEW_VALUES
        if not (is_code or self.column.type == "category") or self._has_turned_over(values):
            return []
        trials = self._trials(values)
        large = groups[sizes >= _LARGE * sizes.sum()]
        known = _known(values)
        gone = large[[far_exceeds(known != g, [each != g for each in trials]) for g in large]]
        if is_code:
            return list(self.column.restore(gone))
        return [self.texts[index] for index in np.searchsorted(self.categories, gone)]

    def new_categories(self, values: Array) -> Array:
        """Mark unseen values, if there are more than those seen once foretell (Good and Turing)."""
        is_known = ~np.isnan(values)
        is_new = is_known & ~np.isin(values, self.categories) & (self.column.type == "category")
        expected = min(2 * (self.n_single + 1) / max(self.n_rows - self.n_blank, 1), 1)
        return is_new & (stats.binom.sf(is_new.sum() - 1, is_known.sum(), expected) < LEVEL)

    def is_overrun(self, values: Array) -> bool:
        """Whether new categories hold many rows, in a list that no period added to."""
        first, *later = self.periods(len(values))
        trials = [~np.isin(_known(each), first) for each in later]
        is_new = self.new_categories(values)
        is_list = len(self.categories) <= _FEW_VALUES and not self._has_turned_over(values)
        return is_list and far_exceeds(is_new, trials)

    def unit_change(self, values: Array) -> tuple[float, float] | None:
        """Return a factor and an offset, if the size and the spread have moved beyond the drift."""
        old = _nonzero(self.values)
        new = _nonzero(values)
        if self.column.type != "number" or min(len(old), len(new)) < _MIN_VALUES:
            return None
        if np.isin(new, old).mean() > 1 - _LARGE:
            return None  # the same values in other shares, while a conversion makes new ones
        periods = [each for each in map(_nonzero, self.periods(len(values))) if len(each)]
        move = _log_size(new) - _log_size(old)
        reach = np.log(_MIN_FACTOR)
        if len(periods) > 1 and np.ptp(old) and stats.kruskal(*periods).pvalue < _DRIFT_LEVEL:
            reach += MARGIN * max(abs(_log_size(each) - _log_size(old)) for each in periods)
        if abs(move) < reach or stats.ks_2samp(old, new, method="asymp").pvalue > LEVEL:
            return None
        before = np.quantile(old, _QUANTILES)
        after = np.quantile(new, _QUANTILES)
        has_spread = np.ptp(before) and np.ptp(after)
        stretch = np.ptp(after) / np.ptp(before) if has_spread else np.exp(move)
        if np.log(stretch) * np.sign(move) < np.log(_MIN_FACTOR) / 2:
            return None  # a shift alone is the season
        if abs(np.log(stretch) - move) < reach:
            return float(np.exp(move)), 0.0
        return float(stretch), float(after.mean() - stretch * before.mean())

    def _trials(self, values: Array) -> list[Array]:
        """Return each period's values. A column in runs shows its shares only as a whole."""
        return [self.values] if self.in_runs else list(map(_known, self.periods(len(values))))

    def _has_turned_over(self, values: Array) -> bool:
        """Whether each table has values of its own, as with batches and order numbers."""
        return self.in_runs and bool(np.isin(self.values, values).mean() <= 0.5)


def _known(values: Array) -> Array:
    return values[np.isfinite(values)]


def _nonzero(values: Array) -> Array:
    return _known(values[values != 0])


def _mode(values: Array) -> float:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()] if len(values) else np.nan


def _log_size(values: Array) -> float:
    return float(np.log(np.quantile(np.abs(values), _QUANTILES).mean()))


def _runs(values: Array) -> tuple[Array, Array]:
    """Return the start and the length of each stretch of equal values, among those not blank."""
    known = _known(values)
    starts = np.flatnonzero(np.diff(known, prepend=np.nan))
    return starts, np.diff(starts, append=len(known))
