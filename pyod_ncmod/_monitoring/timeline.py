"""The time stamps of a log: their order, and their gaps."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._scores.explaining.expected_cells import given_column
from pyod_ncmod._tables.column import DAY, Column
from pyod_ncmod._views.reading.source import Source
from pyod_ncmod._views.views import Views

_STAMP_TYPES = ("date", "time", "number", "id")


class Log(NamedTuple):
    """Rows in the order of time."""

    views: Views
    order: Array  # (n_rows,): the position that each had in the input
    labels: pd.Index  # their time stamps, or else their index or their positions
    times: Array  # (n_rows,): seconds since 1970, or the column's own numbers; else NaN throughout

    def as_given(self, values: Array) -> Array:
        """Return values of these rows in the order of the input."""
        return values[np.argsort(self.order)]


@stored("timeline", "place time_of_day longest_pause")
@dataclass(frozen=True)
class Timeline:
    """Where a log has its time stamps, and from when a pause between them is a gap."""

    place: tuple[int, int] | None  # the view and the column; None for the index
    time_of_day: tuple[int, int] | None = None  # a column that goes with one of whole days
    longest_pause: float = np.inf

    @classmethod
    def fit(cls, source: Source, name: Any, window: int) -> Timeline:
        """Find the time stamps. ``name`` is that of their column, or ``None`` to look for one."""
        timeline = _find_stamps(source, name)
        steps = np.diff(timeline.read(source).times)
        if not (steps > 0).any():
            return timeline
        return replace(timeline, longest_pause=float(np.median(steps[steps > 0])) * (window + 1))

    def read(self, source: Source) -> Log:
        """Return the rows sorted by time. Those with the same stamp keep their order."""
        views = source.take()
        labels = self._labels(source, views)
        if isinstance(labels, pd.DatetimeIndex):
            times = labels.as_unit("us").asi8 / 1e6
        elif self.place and labels.dtype.kind in "iuf":
            times = labels.to_numpy(float)
        else:
            return Log(views, np.arange(len(views)), labels, np.full(len(views), np.nan))
        if labels.hasnans:
            row = int(labels.isna().argmax())
            row = row if self.place is None or source.index is None else source.index[row]
            raise ValueError(f"Row {row} has no readable time stamp. Give it one, or drop it.")
        order = np.argsort(times, kind="stable")
        if (np.diff(times) >= 0).all():
            return Log(views, order, labels, times)
        if (np.diff(times) <= 0).all():  # a log with its newest row first
            order = np.arange(len(views))[::-1]
        return Log(views[order], order, labels[order], times[order])

    def gaps(self, times: Array, last: float) -> Array:
        """Mark the rows that follow a gap. ``last`` is the time of the row before the first."""
        return np.diff(times, prepend=last) > self.longest_pause

    def _labels(self, source: Source, views: Views) -> pd.Index:
        if self.place is None:
            return pd.RangeIndex(len(source)) if source.index is None else source.index
        view, index = self.place
        column = _columns(source)[self.place]
        cells = given_column(source, view, index)
        if isinstance(cells.dtype, pd.DatetimeTZDtype):  # its clock shows one hour twice a year
            return pd.DatetimeIndex(cells)
        if column.type == "id":  # such as a running number, which is not parsed
            return pd.Index(pd.to_numeric(cells, errors="coerce"))
        values = _values(views, self.place)
        if self.time_of_day:
            values = values + _values(views, self.time_of_day)
        return pd.Index(column.restore(values))


def _columns(source: Source) -> dict[tuple[int, int], Column]:
    """Return each column by its view and its position there."""
    return {
        (view, index): column
        for view, columns in enumerate(source.layout.types or [])
        for index, column in enumerate(columns)
    }


def _values(views: Views, place: tuple[int, int]) -> Array:
    """Return a column's values, with NaN wherever it has none."""
    view, index = place
    values = views.blocks[view][:, index]
    return np.where(views.present[:, view] & np.isfinite(values), values, np.nan)


def _find_stamps(source: Source, name: Any) -> Timeline:
    """Take the named column, or an index of dates, or the dates or times with the most values."""
    columns = _columns(source)
    dates = [place for place, column in columns.items() if column.type == "date"]
    clocks = [place for place, column in columns.items() if column.type == "time"]
    if name is None:
        candidates = [] if isinstance(source.index, pd.DatetimeIndex) else dates or clocks
    else:
        candidates = [
            (view, index)
            for (view, index), column in columns.items()
            if source.layout.column_names(view)[index] == name and column.type in _STAMP_TYPES
        ]
        if not candidates:
            raise ValueError(f"time={name!r} must name a column of dates, times or numbers in X.")
    if not candidates:
        return Timeline(None)
    views = source.take()
    place = max(candidates, key=lambda place: len(np.unique(_values(views, place))))
    are_whole_days = place in dates and not (_values(views, place) % DAY > 0).any()
    return Timeline(place, clocks[0] if clocks and are_whole_days else None)
