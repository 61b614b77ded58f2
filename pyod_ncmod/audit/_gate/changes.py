"""What changed in a table as a whole since another was seen. No row's score can show that."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import stats

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.column import DAY, Column
from pyod_ncmod._tables.inference import shape_of

_SAMPLE = 2000
_LEVEL = 1e-4  # of each test, so that a hundred columns seldom raise a false alert
_SEVERAL = 3
_MIN_DISTANCE = 0.1  # between two distribution functions
_MIN_FACTOR, _MIN_STRETCH = 1.08, 1.4
# A large table makes any drift significant, so a broken delivery must also differ this much.
_FRACTION = 0.2  # of the usual rows, or of a column's usual values
_MANY = 0.25  # of the rows
_NOTABLE = 0.02  # of the rows
_NEARLY_ALL = 0.95
_FEW_ROWS = 30
_FEW_CATEGORIES = 20  # more are things that come and go, such as orders, and no fixed list
_MAX_DATES = 3  # columns, by each of which every other is sorted
_MIN_DRIFT, _GROSS_FACTOR = 0.03, 8.0
_N_PERIODS = 8
_WEEK = 7 * DAY
_DELIVERY_NAME = re.compile(
    r"(?i)(?<![a-z])(?:batch|run|job|load(?:ed)?|export(?:ed)?|extract(?:ed)?|import(?:ed)?|snapshot"
    r"|file(?:name)?|date|(?:week)?day|week|month|quarter|year|period)(?:[ _-]?(?:id|no|nr|number"
    r"|name|at|on))?$"
)


@stored(
    "profile", "column n_rows n_blank values n_single counts texts longest_run follows_time drift"
)
@dataclass(frozen=True)
class Profile:
    """A column in brief. The methods take the values of a later table, as ``Column.parse`` does."""

    column: Column
    n_rows: int
    n_blank: int
    values: Array  # evenly spaced order statistics, or the digests of all categories
    n_single: int  # the categories that occurred once
    counts: Array = field(default_factory=lambda: np.empty(0, int))  # of the categories
    texts: list[str] = field(default_factory=list)  # the categories or the constant, as written
    longest_run: int = 0  # of rows with one value
    follows_time: bool = False  # a value holds for a time, as a month or a campaign does
    drift: float = 0.0  # as ``_drift`` gives it

    @classmethod
    def of(cls, column: Column, values: Array, dates: Sequence[Array] = ()) -> Profile:
        """``dates`` are the table's columns of dates, by which its rows could be sorted."""
        known, n_blank = values[np.isfinite(values)], int(np.isnan(values).sum())
        distinct, counts = np.unique(known, return_counts=True)
        by_row, *by_time = _runs_by(values, dates)
        n_by_chance = len(known) - counts @ counts / max(len(known), 1)
        profile = cls(
            column,
            len(values),
            n_blank,
            np.sort(known)[:: 1 + len(known) // _SAMPLE],
            0,
            # The table's first and last days may each cut such a time in half.
            longest_run=int(max([by_row.max(), *(2 * runs.max() for runs in by_time)])),
            follows_time=any(len(runs) - 1 < _MANY * n_by_chance for runs in by_time),
            drift=_drift(values, dates) if column.type == "number" else 0.0,
        )
        if column.type != "category":
            return profile
        return replace(profile, values=distinct, n_single=int((counts == 1).sum()), counts=counts)

    def has_more_blanks(self, values: Array) -> bool:
        n_blank = int(np.isnan(values).sum())
        rise = n_blank / len(values) - self.n_blank / self.n_rows
        return rise > _NOTABLE and _is_more(n_blank, len(values), self.n_blank, self.n_rows)

    def has_gone_blank(self, values: Array) -> bool:
        """Whether it lost most of its values, or many where hardly any was ever lacking."""
        share, before = np.isnan(values).mean(), self.n_blank / self.n_rows
        # A column that is mostly blank holds events, of which a week may have few.
        least = _MANY if before < 0.01 else 1 - _FRACTION * (1 - before) if before < 0.5 else 1
        return bool(share >= least) and self.has_more_blanks(values)

    def collapse(self, values: Array) -> Array:
        """Mark the one value that nearly all rows hold, if the first table makes that implausible.

        Rows are seldom independent, so the value must also far outlast the first table's longest
        run. That spares a month, a batch and a dry week.
        """
        distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        if not len(counts) or not len(self.values) or counts.max() < _NEARLY_ALL * counts.sum():
            return np.zeros(len(values), bool)
        value, n_same, n_known = distinct[counts.argmax()], counts.max(), counts.sum()
        share, n_before = self._share_of(value), self.n_rows - self.n_blank
        chance = stats.betabinom.sf(
            n_same - 1, n_known, 1 + share * n_before, 1 + (1 - share) * n_before
        )
        # Format 2 kept no runs, so each value is taken for one.
        longest = self.longest_run or 1.5 * n_before / len(np.unique(self.values))
        was_varied = share < (1 - _NOTABLE if n_same == n_known else 0.5)
        return (values == value) & (was_varied and chance < _LEVEL and n_same > 2 * longest)

    def renaming(self, values: Array) -> tuple[Array, list[str]]:
        """Mark the new categories that stand in for old ones, and name those if they can be told.

        A newcomer takes its rows from all others alike. A new name takes them from one, or else
        holds more rows than a newcomer would.
        """
        known, nothing = values[~np.isnan(values)], (np.zeros(len(values), bool), list[str]())
        new, sizes = np.unique(values[self.new_categories(values)], return_counts=True)
        is_large = sizes >= max(_SEVERAL, _NOTABLE * len(known))
        if not is_large.any() or self.follows_time:
            return nothing
        old = np.sort(known[np.isin(known, self.values)])
        now = np.diff(np.searchsorted(old, self.values, "right"), prepend=0)
        before = self.counts if len(self.counts) else np.ones(len(now), int)
        comes_in_runs = not 0 < self.longest_run < before.max() or len(now) > _FEW_CATEGORIES
        if comes_in_runs and 2 * before[now > 0].sum() <= before.sum():
            return nothing  # each delivery has its own, as with batches and order numbers
        lost = before / before.sum() * len(known) - now
        is_halved = 2 * now * before.sum() < before * len(old)
        gone = [
            index
            for index in np.flatnonzero(is_halved & (2 * lost > sizes[is_large].min()))
            if lost[index] < 2 * sizes.sum()
            and _is_more(before[index], before.sum(), now[index], len(old), 10 * _LEVEL)
        ]
        if not gone and sizes[is_large].sum() < _MANY * len(known):
            return nothing
        return np.isin(values, new[is_large]), [self.texts[i] for i in gone if self.texts]

    def _share_of(self, value: float) -> float:
        is_it = self.values == value
        if self.column.type != "category":
            return float(is_it.mean())
        # Format 2 kept no counts, so any category may have been the usual one.
        return self.counts @ is_it / self.counts.sum() if len(self.counts) else 0.9 * is_it.any()

    def new_categories(self, values: Array) -> Array:
        """Mark unseen values, if there are more than those seen once foretell (Good and Turing)."""
        is_known = ~np.isnan(values)
        is_new = is_known & ~np.isin(values, self.values) & (self.column.type == "category")
        expected = min(2 * (self.n_single + 1) / max(self.n_rows - self.n_blank, 1), 1)
        return is_new & (stats.binom.sf(is_new.sum() - 1, is_known.sum(), expected) < _LEVEL)

    def shared_novelties(self, values: Array) -> Array:
        """Mark unseen values that several rows hold, and that so are news rather than slips."""
        unseen, counts = np.unique(values[~np.isin(values, self.values)], return_counts=True)
        return np.isin(values, unseen[counts >= _SEVERAL])

    def unit_change(self, values: Array, dates: Sequence[Array] = ()) -> tuple[float, float] | None:
        """Return a factor and an offset, if the values have moved and those explain the move."""
        old, new = (v[np.isfinite(v) & (v != 0)] for v in (self.values, values))
        if self.column.type != "number" or min(len(old), len(new)) < 8:
            return None
        # Rows that share a value in a run, as a day's weather or a month, are one observation.
        n_runs = min(map(len, _runs_by(np.where(values == 0, np.nan, values), dates)))
        worth = min(2 * n_runs / len(new), 1) if self.longest_run else 1  # format 2 counted rows
        size = round(worth * len(old) * len(new) / (len(old) + len(new)))
        distance = stats.ks_2samp(old, new, method="asymp").statistic
        if size < 4 or distance < _MIN_DISTANCE or stats.kstwo.sf(distance, size) > _LEVEL:
            return None
        levels = np.linspace(0.1, 0.9, 17)
        before, after = np.quantile(old, levels), np.quantile(new, levels)
        factor, offset, least = np.abs(after).sum() / np.abs(before).sum(), 0.0, _MIN_FACTOR
        stretch = after.std() / before.std() if np.ptp(before) and np.ptp(after) else factor
        # Units scale the spread as they do the values. A shift alone is the season.
        if abs(np.log(stretch / factor)) > min(abs(np.log(factor)) / 2, np.log(_MIN_STRETCH)):
            factor, offset, least = stretch, after.mean() - stretch * before.mean(), _MIN_STRETCH
        left = np.abs(after - factor * before - offset).mean()
        fits = left < 0.25 * min(np.abs(after - before).mean(), np.ptp(after) or np.inf)
        # What wanders within a table, as weather and delays do, wanders further between two.
        if self.longest_run and max(self.drift, _drift(values, dates)) > _MIN_DRIFT:
            fits &= not offset or _is_fahrenheit(factor, offset)
            least = least if offset else _GROSS_FACTOR
        return (float(factor), float(offset)) if fits and max(factor, 1 / factor) > least else None


def has_multiplied(count: int, n_rows: int, before: int, n_before: int) -> bool:
    """Whether the share of rows with some fault has more than doubled, and not by chance."""
    return count * n_before > 2 * before * n_rows and _is_more(count, n_rows, before, n_before)


def repeats_by_chance(before: int, n_before: int, n_rows: int) -> int:
    """Restate the first table's repeats for a longer table, whose rows meet more often."""
    return min(round(before * max(n_rows / n_before, 1)), n_before)


def is_sent_repeatedly(counts: Array) -> bool:
    """Whether all rows come in pairs, or threes, given how often each distinct row occurs."""
    return bool(np.gcd.reduce(counts) > 1 and 0.5 ** len(counts) < _LEVEL)


def missing_rows(profiles: Mapping[str, Profile], dates: Mapping[str, Array], n_rows: int) -> int:
    """Return the usual number of rows if ``n_rows`` is a small fraction of it, and otherwise 0.

    A first table that covers months is a history, and a later one need only fill its own days.
    """
    usual = n_first = max(profile.n_rows for profile in profiles.values())
    for name, later in dates.items():
        first, later = profiles[name].values, later[np.isfinite(later)]
        if len(first) and len(later) >= _FEW_ROWS and np.median(later) > np.quantile(first, 0.9):
            then, now = (np.ptp(np.quantile(each, [0.02, 0.98])) + DAY for each in (first, later))
            if then > 3 * _WEEK:
                usual = min(usual, round(n_first * now / then))
    is_few = n_rows < _FRACTION * usual and stats.binom.cdf(n_rows, n_rows + usual, 0.5) < _LEVEL
    return usual if is_few else 0


def names_the_delivery(name: str, before: str, now: str) -> bool:
    """Whether a constant is a stamp, such as the day or the file of an export, and so changes."""
    if _DELIVERY_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)):
        return True
    shape = shape_of(before)
    if shape:
        return shape in ("date", "time") and shape_of(now) == shape
    return re.sub(r"\d+", "0", before) == re.sub(r"\d+", "0", now)


def _is_more(count: int, n: int, other: int, n_other: int, level: float = _LEVEL) -> bool:
    table = [[count, n - count], [other, n_other - other]]
    return bool(stats.fisher_exact(table, "greater").pvalue < level)


def _drift(values: Array, dates: Sequence[Array]) -> float:
    """Return the share of the ranks' variance that lies between periods, if it is no chance."""
    known, shares = values[is_known := np.isfinite(values)], [0.0]
    if len(known) > 2 * _N_PERIODS and np.ptp(known):
        for each in (d[is_known] for d in dates[:_MAX_DATES]):
            periods = np.array_split(known[np.argsort(each, kind="stable")], _N_PERIODS)
            test = stats.kruskal(*periods)
            shares.append(test.statistic / len(known) * (test.pvalue < _LEVEL))
    return float(max(shares))


def _is_fahrenheit(factor: float, offset: float) -> bool:
    """Whether they turn degrees Celsius into Fahrenheit, or back."""
    factor, offset = (factor, offset) if factor > 1 else (1 / factor, -offset / factor)
    return abs(factor - 1.8) < 0.1 and abs(offset - 32) < 2


def _runs_by(values: Array, dates: Sequence[Array]) -> list[Array]:
    """Return the lengths of the stretches of equal values: as the rows lie, and by each date."""
    known = values[is_known := np.isfinite(values)]
    orders = [known, *(known[np.argsort(d[is_known], kind="stable")] for d in dates[:_MAX_DATES])]
    ends = (np.flatnonzero(np.diff(each)) + 1 for each in orders)
    return [np.diff(each, prepend=0, append=len(known)) for each in ends]
