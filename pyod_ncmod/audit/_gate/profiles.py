"""A column in brief, and the tests of whether a later table's values depart from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import stats

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.column import Column

from .counts import FRACTION, LEVEL, is_more

_SAMPLE = 2000
_SEVERAL = 3
# A large table makes any drift significant, so a broken delivery must also differ this much.
_MANY = 0.25  # of the rows
_NOTABLE = 0.02  # of the rows
_NEARLY_ALL = 0.95
_HARDLY_ANY = 0.01
_FEW_CATEGORIES = 20  # more are things that come and go, such as orders, and no fixed list
_MAX_DATES = 3  # columns, by each of which every other is sorted
_N_PERIODS = 8

# For a change of units.
_MIN_VALUES = 8
_MIN_SAMPLE_SIZE = 4  # of the Kolmogorov-Smirnov test
_MIN_DISTANCE = 0.1  # between two distribution functions
_QUANTILES = np.linspace(0.1, 0.9, 17)
_MAX_MISFIT = 0.25  # of the move may be left once the units are changed
_MIN_FACTOR = 1.08
_MIN_STRETCH = 1.4
_MIN_DRIFT = 0.03
_GROSS_FACTOR = 8.0  # for a column that drifts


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
        """Describe a column. ``dates`` are the table's, by which its rows could be sorted."""
        known = values[np.isfinite(values)]
        distinct, counts = np.unique(known, return_counts=True)
        by_row, *by_time = _runs_by(values, dates)
        n_changes_by_chance = len(known) - counts @ counts / max(len(known), 1)
        profile = cls(
            column,
            n_rows=len(values),
            n_blank=int(np.isnan(values).sum()),
            values=np.sort(known)[:: 1 + len(known) // _SAMPLE],
            n_single=0,
            # The table's first and last days may each cut such a time in half.
            longest_run=int(max([by_row.max(), *(2 * runs.max() for runs in by_time)])),
            follows_time=any(len(runs) - 1 < _MANY * n_changes_by_chance for runs in by_time),
            drift=_drift(values, dates) if column.type == "number" else 0.0,
        )
        if column.type != "category":
            return profile
        return replace(profile, values=distinct, n_single=int((counts == 1).sum()), counts=counts)

    def has_more_blanks(self, values: Array) -> bool:
        n_blank = int(np.isnan(values).sum())
        rise = n_blank / len(values) - self.n_blank / self.n_rows
        return rise > _NOTABLE and is_more(n_blank, len(values), self.n_blank, self.n_rows)

    def has_gone_blank(self, values: Array) -> bool:
        """Whether it lost most of its values, or many where hardly any was ever lacking."""
        before = self.n_blank / self.n_rows
        if before < _HARDLY_ANY:
            least = _MANY
        elif before < 0.5:
            least = 1 - FRACTION * (1 - before)
        else:  # a column that is mostly blank holds events, of which a week may have few
            least = 1
        return bool(np.isnan(values).mean() >= least) and self.has_more_blanks(values)

    def collapse(self, values: Array) -> Array:
        """Mark the one value that nearly all rows hold, if the first table makes that implausible.

        Rows are seldom independent, so the value must also far outlast the first table's longest
        run. That spares a month, a batch and a dry week.
        """
        distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        if not len(counts) or not len(self.values) or counts.max() < _NEARLY_ALL * counts.sum():
            return np.zeros(len(values), bool)
        value = distinct[counts.argmax()]
        n_same = counts.max()
        n_known = counts.sum()
        share = self._share_of(value)
        n_before = self.n_rows - self.n_blank
        chance = stats.betabinom.sf(
            n_same - 1, n_known, 1 + share * n_before, 1 + (1 - share) * n_before
        )
        was_varied = share < (1 - _NOTABLE if n_same == n_known else 0.5)
        is_implausible = was_varied and chance < LEVEL and n_same > 2 * self._usual_run()
        return (values == value) & is_implausible

    def renaming(self, values: Array) -> tuple[Array, list[str]]:
        """Mark the new categories that stand in for old ones, and name those if they can be told.

        A newcomer takes its rows from all others alike. A new name takes them from one, or else
        holds more rows than a newcomer would.
        """
        nothing = np.zeros(len(values), bool), list[str]()
        known = values[~np.isnan(values)]
        new, sizes = np.unique(values[self.new_categories(values)], return_counts=True)
        is_large = sizes >= max(_SEVERAL, _NOTABLE * len(known))
        if not is_large.any() or self.follows_time:
            return nothing
        old = np.sort(known[np.isin(known, self.values)])
        now = np.diff(np.searchsorted(old, self.values, "right"), prepend=0)
        before = self._category_counts()
        comes_in_runs = not 0 < self.longest_run < before.max() or len(now) > _FEW_CATEGORIES
        if comes_in_runs and 2 * before[now > 0].sum() <= before.sum():
            return nothing  # each delivery has its own, as with batches and order numbers
        lost = before / before.sum() * len(known) - now
        is_halved = 2 * now * before.sum() < before * len(old)
        could_be_renamed = (2 * lost > sizes[is_large].min()) & (lost < 2 * sizes.sum())
        gone = [
            index
            for index in np.flatnonzero(is_halved & could_be_renamed)
            if is_more(before[index], before.sum(), now[index], len(old), 10 * LEVEL)
        ]
        if not gone and sizes[is_large].sum() < _MANY * len(known):
            return nothing
        return np.isin(values, new[is_large]), [self.texts[i] for i in gone if self.texts]

    def new_categories(self, values: Array) -> Array:
        """Mark unseen values, if there are more than those seen once foretell (Good and Turing)."""
        is_known = ~np.isnan(values)
        is_new = is_known & ~np.isin(values, self.values) & (self.column.type == "category")
        expected = min(2 * (self.n_single + 1) / max(self.n_rows - self.n_blank, 1), 1)
        return is_new & (stats.binom.sf(is_new.sum() - 1, is_known.sum(), expected) < LEVEL)

    def shared_novelties(self, values: Array) -> Array:
        """Mark unseen values that several rows hold, and that so are news rather than slips."""
        unseen, counts = np.unique(values[~np.isin(values, self.values)], return_counts=True)
        return np.isin(values, unseen[counts >= _SEVERAL])

    def unit_change(self, values: Array, dates: Sequence[Array] = ()) -> tuple[float, float] | None:
        """Return a factor and an offset, if the values have moved and those explain the move."""
        old = self.values[np.isfinite(self.values) & (self.values != 0)]
        new = values[np.isfinite(values) & (values != 0)]
        if self.column.type != "number" or min(len(old), len(new)) < _MIN_VALUES:
            return None
        if not _have_moved(old, new, self._independent_share(values, dates)):
            return None
        before = np.quantile(old, _QUANTILES)
        after = np.quantile(new, _QUANTILES)
        factor = np.abs(after).sum() / np.abs(before).sum()
        offset = 0.0
        least = _MIN_FACTOR
        stretch = after.std() / before.std() if np.ptp(before) and np.ptp(after) else factor
        # Units scale the spread as they do the values. A shift alone is the season.
        if abs(np.log(stretch / factor)) > min(abs(np.log(factor)) / 2, np.log(_MIN_STRETCH)):
            factor = stretch
            offset = after.mean() - stretch * before.mean()
            least = _MIN_STRETCH
        misfit = np.abs(after - factor * before - offset).mean()
        fits = misfit < _MAX_MISFIT * min(np.abs(after - before).mean(), np.ptp(after) or np.inf)
        # What wanders within a table, as weather and delays do, wanders further between two.
        if self._wanders(values, dates):
            fits &= not offset or _is_fahrenheit(factor, offset)
            least = least if offset else _GROSS_FACTOR
        return (float(factor), float(offset)) if fits and max(factor, 1 / factor) > least else None

    def _share_of(self, value: float) -> float:
        """Return the share of the first table's cells that held a value."""
        is_it = self.values == value
        if self.column.type != "category":
            return float(is_it.mean())
        return self.counts @ is_it / self.counts.sum()

    def _category_counts(self) -> Array:
        return self.counts

    def _usual_run(self) -> float:
        """Return how many rows in a row may hold one value in a sound table."""
        return self.longest_run

    def _independent_share(self, values: Array, dates: Sequence[Array]) -> float:
        """Return how much of an observation a row is. Those of a run share one, as a day's do."""
        nonzero = np.where(values == 0, np.nan, values)
        n_runs = min(map(len, _runs_by(nonzero, dates)))
        return min(2 * n_runs / np.isfinite(nonzero).sum(), 1)

    def _wanders(self, values: Array, dates: Sequence[Array]) -> bool:
        """Whether the column drifts with time, in the first table or in this one."""
        return max(self.drift, _drift(values, dates)) > _MIN_DRIFT


def _have_moved(old: Array, new: Array, independent_share: float) -> bool:
    """Whether two samples differ much, and not by chance (Kolmogorov and Smirnov)."""
    size = round(independent_share * len(old) * len(new) / (len(old) + len(new)))
    distance = stats.ks_2samp(old, new, method="asymp").statistic
    if size < _MIN_SAMPLE_SIZE or distance < _MIN_DISTANCE:
        return False
    return bool(stats.kstwo.sf(distance, size) <= LEVEL)


def _drift(values: Array, dates: Sequence[Array]) -> float:
    """Return the share of the ranks' variance that lies between periods, if it is no chance."""
    known = values[np.isfinite(values)]
    if len(known) <= 2 * _N_PERIODS or not np.ptp(known):
        return 0.0
    shares = [0.0]
    for ordered in _by_each_date(values, dates):
        test = stats.kruskal(*np.array_split(ordered, _N_PERIODS))
        if test.pvalue < LEVEL:
            shares.append(test.statistic / len(known))
    return float(max(shares))


def _is_fahrenheit(factor: float, offset: float) -> bool:
    """Whether they turn degrees Celsius into Fahrenheit, or back."""
    if factor <= 1:
        offset = -offset / factor
        factor = 1 / factor
    return abs(factor - 1.8) < 0.1 and abs(offset - 32) < 2


def _runs_by(values: Array, dates: Sequence[Array]) -> list[Array]:
    """Return the lengths of the stretches of equal values: as the rows lie, and by each date."""
    known = values[np.isfinite(values)]
    ends = [np.flatnonzero(np.diff(each)) + 1 for each in (known, *_by_each_date(values, dates))]
    return [np.diff(each, prepend=0, append=len(known)) for each in ends]


def _by_each_date(values: Array, dates: Sequence[Array]) -> list[Array]:
    """Return the values that could be read, sorted by each of the first columns of dates."""
    is_known = np.isfinite(values)
    orders = [np.argsort(each[is_known], kind="stable") for each in dates[:_MAX_DATES]]
    return [values[is_known][order] for order in orders]
