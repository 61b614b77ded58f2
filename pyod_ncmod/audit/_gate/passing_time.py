"""Time moves on between two tables, and that is no fault.

Later dates are moved back by whole years or weeks, so that they keep their season or weekday. All
dates of a row move together, so that the spans between them stay as they were.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.column import DAY

from .changes import Profile

_WEEK = 7 * DAY
_YEAR = 52 * _WEEK
_MIN_MOVED = 0.05  # of the dates must lie past the first table's; fewer are more likely slips
_CALENDAR_NAME = re.compile(
    r"(?i)(?:^|[\W_])(?:year|yr|fy|quarter|month|week|day|period|timestamp)(?:$|[\W_])"
)


def date_shifts(profiles: Mapping[str, Profile], values: Mapping[str, Array]) -> dict[str, Array]:
    """Return the seconds to take from each row, for the columns of dates that have moved on."""
    dates = {name: later[np.isfinite(later)] for name, later in values.items()}
    dates = {name: v for name, v in dates.items() if len(v) and len(profiles[name].values)}
    ranges = {
        name: np.quantile(profiles[name].values, [0.002, 0.998], method="nearest") for name in dates
    }
    beyond = {name: np.mean(later > ranges[name][1]) for name, later in dates.items()}
    if max(beyond.values(), default=0) < _MIN_MOVED:
        return {}
    moves = {name: np.quantile(later, 0.97) - ranges[name][1] for name, later in dates.items()}
    leader = max(dates, key=lambda name: (beyond[name], len(dates[name])))
    (start, end), later = ranges[leader], dates[leader]
    low, high = np.quantile(later, [0.03, 0.97])
    # A date far from the rest of its own table moves only as they do, and so stays far.
    is_usual = np.abs(values[leader] - (low + high) / 2) <= max(high - low, _WEEK)
    gaps = np.maximum(np.where(is_usual, values[leader], np.median(later)) - end, 0)
    by_years, by_weeks = (np.ceil(gaps / period) * period for period in (_YEAR, _WEEK))
    shifts = np.where(end + gaps - by_years >= start, by_years, by_weeks)
    # Days of birth do not move on with the days of orders.
    return {name: shifts for name in dates if moves[name] >= moves[leader] / 2}


def counts_time(name: str, known: Profile, later: Array) -> bool:
    """Whether a number has outgrown the first table's as a month does, or a running number."""
    later = later[np.isfinite(later)]
    if not len(later) or not len(known.values):
        return False
    is_outside = (later > known.values[-1]) | (later < known.values[0])
    if _CALENDAR_NAME.search(name) and not (later % 1).any():
        return bool(is_outside.mean() > 0.2)
    return bool(np.mean(later > known.values[-1]) > 0.5 and np.mean(np.diff(later) > 0) > 0.9)
