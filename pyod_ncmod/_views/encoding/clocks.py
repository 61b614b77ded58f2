"""Times of day wrap at midnight, and the models of numbers need them on a line.

Each column is cut at its quietest hour. One that follows another, as arrivals follow departures,
is placed beside that one in each row, so that 00:37 comes 38 minutes after 23:59.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.column import DAY, Column
from pyod_ncmod._views.views import Views

_MIN_CONCENTRATION = 0.3  # of the gaps to another column; unrelated ones have next to none


@stored("clock", "view column start leader lag")
@dataclass(frozen=True)
class Clock:
    """How one column of times of day is laid on a line."""

    view: int
    column: int
    start: float  # where the day is cut, in seconds since midnight
    leader: int | None  # the earlier clock that this one follows
    lag: float  # the usual gap to it


def fit_clocks(sample: Views, types: list[list[Column]]) -> list[Clock]:
    """Return a ``Clock`` for each column of times."""
    places = [
        (v, i) for v, view in enumerate(types) for i, c in enumerate(view) if c.type == "time"
    ]
    times = [_times(sample, *place) for place in places]
    clocks = []
    for index, (place, own) in enumerate(zip(places, times, strict=True)):
        means = [_circular_mean(own - other) for other in times[:index]]
        least = max(_MIN_CONCENTRATION, abs(_circular_mean(own)))
        leader = max(range(index), key=lambda other: abs(means[other]), default=None)
        if leader is not None and abs(means[leader]) > least:
            lag = float(np.angle(means[leader])) / (2 * np.pi) * DAY
            clocks.append(Clock(*place, _quietest(own), leader, lag))
        else:
            clocks.append(Clock(*place, _quietest(own), None, 0.0))
    return clocks


def unwrap(views: Views, clocks: list[Clock]) -> Views:
    """Add whole days to the times, or take them away."""
    blocks = list(views.blocks)
    placed = list[Array]()
    for view in {clock.view for clock in clocks}:
        blocks[view] = blocks[view].copy()
    for clock in clocks:
        times = _times(views, clock.view, clock.column)
        start = np.full(len(times), clock.start)
        if clock.leader is not None:
            beside = placed[clock.leader] + clock.lag - DAY / 2
            start = np.where(np.isnan(beside), start, beside)
        placed.append(times - DAY * np.floor((times - start) / DAY))
        has = ~np.isnan(times)
        blocks[clock.view][has, clock.column] = placed[-1][has]
    return Views(blocks, views.present, views.words)


def _times(views: Views, view: int, column: int) -> Array:
    """Return a column with NaN wherever it holds no time."""
    values = views.blocks[view][:, column]
    return np.where(views.present[:, view] & np.isfinite(values), values, np.nan)


def _circular_mean(seconds: Array) -> complex:
    seconds = seconds[~np.isnan(seconds)]
    return complex(np.exp(2j * np.pi * seconds / DAY).sum() / (len(seconds) + 1))


def _quietest(times: Array) -> float:
    """Return the middle of the widest span that holds hardly any of the times."""
    ordered = np.sort(times[~np.isnan(times)])
    if not len(ordered):
        return 0.0
    reach = 1 + len(ordered) // 100
    spans = np.append(ordered, ordered + DAY)[reach : reach + len(ordered)] - ordered
    return float((ordered + spans / 2)[spans.argmax()] % DAY)
