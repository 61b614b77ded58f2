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
from pyod_ncmod._tables.inference import shape_of

from .profiles import Profile

_WEEK = 7 * DAY
_YEAR = 52 * _WEEK
_MIN_MOVED = 0.05  # of the dates must lie past the first table's; fewer are more likely slips
# Quantiles that stand for the first and the last date, so that slips do not count.
_FIRST_ENDS = 0.002, 0.998
_LATER_ENDS = 0.03, 0.97
_SPAN_ENDS = 0.02, 0.98
_RECENT = 0.9  # a table lies later if its median is past this quantile of the first
_HISTORY = 3 * _WEEK  # a first table that covers more is no single delivery
_MIN_DATES = 30  # fewer do not show the days that a table covers
_MIN_OUTSIDE = 0.2  # of a calendar's numbers must be new
_MIN_RISING = 0.9  # of a running number's steps go up
_CALENDAR_NAME = re.compile(
    r"(?i)(?:^|[\W_])(?:year|yr|fy|quarter|month|week|day|period|timestamp)(?:$|[\W_])"
)
_DELIVERY_NAME = re.compile(
    r"(?i)(?<![a-z])(?:batch|run|job|load(?:ed)?|export(?:ed)?|extract(?:ed)?|import(?:ed)?|snapshot"
    r"|file(?:name)?|date|(?:week)?day|week|month|quarter|year|period)(?:[ _-]?(?:id|no|nr|number"
    r"|name|at|on))?$"
)


def date_shifts(profiles: Mapping[str, Profile], values: Mapping[str, Array]) -> dict[str, Array]:
    """Return the seconds to take from each row, for the columns of dates that have moved on."""
    dates = {name: later[np.isfinite(later)] for name, later in values.items()}
    dates = {name: v for name, v in dates.items() if len(v) and len(profiles[name].values)}
    ends = {n: np.quantile(profiles[n].values, _FIRST_ENDS, method="nearest") for n in dates}
    beyond = {name: np.mean(later > ends[name][1]) for name, later in dates.items()}
    if max(beyond.values(), default=0) < _MIN_MOVED:
        return {}
    moves = {n: np.quantile(later, _LATER_ENDS[1]) - ends[n][1] for n, later in dates.items()}
    leader = max(dates, key=lambda name: (beyond[name], len(dates[name])))
    start, end = ends[leader]
    low, high = np.quantile(dates[leader], _LATER_ENDS)
    # A date far from the rest of its own table moves only as they do, and so stays far.
    is_usual = np.abs(values[leader] - (low + high) / 2) <= max(high - low, _WEEK)
    gaps = np.maximum(np.where(is_usual, values[leader], np.median(dates[leader])) - end, 0)
    by_years = np.ceil(gaps / _YEAR) * _YEAR
    by_weeks = np.ceil(gaps / _WEEK) * _WEEK
    shifts = np.where(end + gaps - by_years >= start, by_years, by_weeks)
    # Days of birth do not move on with the days of orders.
    return {name: shifts for name in dates if moves[name] >= moves[leader] / 2}


def counts_time(name: str, known: Profile, later: Array) -> bool:
    """Whether a number has outgrown the first table's as a month does, or a running number."""
    later = later[np.isfinite(later)]
    if not len(later) or not len(known.values):
        return False
    is_above = later > known.values[-1]
    if _CALENDAR_NAME.search(name) and not (later % 1).any():
        return bool(np.mean(is_above | (later < known.values[0])) > _MIN_OUTSIDE)
    return bool(is_above.mean() > 0.5 and np.mean(np.diff(later) > 0) > _MIN_RISING)


def usual_rows(profiles: Mapping[str, Profile], dates: Mapping[str, Array]) -> int:
    """Return the number of rows to expect of a later table with these ``dates``.

    A first table that covers months is a history, and a later one need only fill its own days.
    """
    n_first = max(profile.n_rows for profile in profiles.values())
    usual = n_first
    for name, later in dates.items():
        first = profiles[name].values
        later = later[np.isfinite(later)]
        if not len(first) or len(later) < _MIN_DATES:
            continue
        if np.median(later) > np.quantile(first, _RECENT) and _span(first) > _HISTORY:
            usual = min(usual, round(n_first * _span(later) / _span(first)))
    return usual


def names_the_delivery(name: str, before: str, now: str) -> bool:
    """Whether a constant is a stamp, such as the day or the file of an export, and so changes."""
    if _DELIVERY_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)):
        return True
    shape = shape_of(before)
    if shape:
        return shape in ("date", "time") and shape_of(now) == shape
    return re.sub(r"\d+", "0", before) == re.sub(r"\d+", "0", now)


def _span(dates: Array) -> float:
    """Return the seconds of the days that most of the dates cover."""
    return float(np.ptp(np.quantile(dates, _SPAN_ENDS)) + DAY)
