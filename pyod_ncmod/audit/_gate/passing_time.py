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

from .counts import MANY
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
_FAR = 25 * _YEAR  # no feed rests that long, while a misread century or epoch is further off
_MIN_OUTSIDE = 0.2  # of a calendar's numbers must be new
_MIN_RISING = 0.9  # of a running number's steps go up
_PARTS_OF_A_YEAR = 12, 52, 53
_MAX_STAMPS = 366  # more values in a row are those of orders or readings, and not of days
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
    moves = {name: profiles[name].advance(later, _LATER_ENDS[1]) for name, later in dates.items()}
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


def time_order(dates: Mapping[str, Array]) -> Array | slice:
    """Return the order of the rows by the latest column of dates, or else as they lie."""
    filled = [each for each in dates.values() if np.isfinite(each).mean() > 1 - MANY]
    if not filled:
        return slice(None)
    return np.argsort(max(filled, key=np.nanmedian), kind="stable")


def counts_time(name: str, known: Profile, later: Array) -> bool:
    """Whether a number has outgrown the first table's as a month does, or a running number."""
    later = later[np.isfinite(later)]
    if known.column.type != "number" or not len(later) or not len(known.values):
        return False
    is_above = later > known.values.max()
    if _CALENDAR_NAME.search(name) and not (later % 1).any():
        return bool(np.mean(is_above | (later < known.values.min())) > _MIN_OUTSIDE)
    n_rising = np.sum(np.diff(later) > 0)
    return bool(is_above.mean() > 0.5 and n_rising > _MIN_RISING * (len(later) - 1))


def is_calendar(name: str, known: Profile, later: Array) -> bool:
    """Whether a column names or numbers a part of the calendar, such as the month."""
    found = np.unique(known.values)
    is_numbered = (np.diff(found) == 1).all() and np.isin(later, found).any()
    if is_numbered and known.in_runs and len(found) in _PARTS_OF_A_YEAR:
        return True
    return bool(_CALENDAR_NAME.search(name) and (is_numbered or known.column.type == "category"))


def far_dates(known: Profile, later: Array) -> Array:
    """Mark the dates that lie decades from the first table's, if many do."""
    if known.column.type != "date" or not len(known.values):
        return np.zeros(len(later), bool)
    start, end = np.quantile(known.values, _SPAN_ENDS)
    reach = max(_FAR, end - start)
    is_far = np.isfinite(later) & ((later < start - reach) | (later > end + reach))
    return is_far & (is_far.mean() >= MANY)


def usual_rows(profiles: Mapping[str, Profile], values: Mapping[str, Array]) -> int:
    """Return the number of rows to expect of a later table with these values.

    A first table that covers months is a history. A later one need only fill its own days, or
    months, at the pace of the slowest period.
    """
    n_first = max(profile.n_rows for profile in profiles.values())
    is_undated = all(profiles[name].column.type != "date" for name in values)
    shares = [1.0]
    for name, own in values.items():
        known = profiles[name]
        first = known.values
        later = own[np.isfinite(own)]
        if not len(first) or not len(later):
            continue
        if known.column.type != "date":
            is_named = _CALENDAR_NAME.search(name) or is_calendar(name, known, later)
            if is_named or (is_undated and _stamps_periods(known, later)):
                shares.append(len(np.unique(later)) / len(np.unique(first)))
        elif _span(first) > _HISTORY and np.median(later) > np.quantile(first, _RECENT):
            periods = np.array_split(np.sort(first), len(known.periods(len(own))))
            slowest = max(_span(each) * len(first) / len(each) for each in periods if len(each))
            shares.append(_span(later) / slowest)
    return round(n_first * min(shares))


def names_the_delivery(name: str, before: str, now: str) -> bool:
    """Whether a constant is a stamp, such as the day or the file of an export, and so changes."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    if _DELIVERY_NAME.search(words) or _CALENDAR_NAME.search(words):
        return True
    shape = shape_of(before)
    if shape:
        return shape in ("date", "time") and shape_of(now) == shape
    return re.sub(r"\d+", "0", before) == re.sub(r"\d+", "0", now)


def _stamps_periods(known: Profile, later: Array) -> bool:
    """Whether a column took its values one after another, and has gone on to new ones."""
    in_turn = known.in_runs or (np.diff(known.values) >= 0).all()
    is_new = np.isin(later, known.values).mean() < 0.5
    return bool(in_turn and is_new and len(np.unique(known.values)) <= _MAX_STAMPS)


def _span(dates: Array) -> float:
    """Return the seconds of the days that most of the dates cover."""
    return float(np.ptp(np.quantile(dates, _SPAN_ENDS)) + DAY)
