"""A clock that has moved on is no fault: nothing is known of a date past the training rows'."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.column import DAY, Column
from pyod_ncmod._views.training_rows import DigestIndex
from pyod_ncmod._views.views import Views

_REACH = 5 * 365 * DAY  # halfway to a slipped decade; one row cannot show that a year has slipped
_SLIPPED_SHARE = 0.05  # of the training dates, at most, lie ahead of the clock


@stored("horizon", "places starts ends spans ahead reach")
@dataclass(frozen=True)
class Horizon:
    """Where each column of dates started and ended at ``fit``."""

    places: list[tuple[int, int]]  # the view and the column
    starts: Array  # (n_dates,)
    ends: Array
    spans: Array  # (2, n_dates, n_dates): bounds on one date less another, if they move together
    ahead: DigestIndex  # the training rows with a date past its end, for which no time has passed
    reach: float = _REACH

    @classmethod
    def fit(cls, chunks: Iterable[Views], types: list[list[Column]]) -> Horizon | None:
        """Return the horizon of the training rows, or ``None`` if they have no dates.

        ``chunks`` hold all training rows. They are read only if there are dates.
        """
        places = [
            (view, index)
            for view, columns in enumerate(types)
            for index, column in enumerate(columns)
            if column.type == "date"
        ]
        if not places:
            return None
        cells = np.vstack([_dated_cells(chunk, places) for chunk in chunks])
        dates = cells[:, : len(places)]
        starts = -np.array([_end(-column) for column in dates.T])
        ends = np.array([_end(column) for column in dates.T])
        spans = np.array([[_span_bounds(own, other) for other in dates.T] for own in dates.T])
        ahead = DigestIndex.of(_as_views(cells[(dates > ends).any(axis=1)]))
        return cls(places, starts, ends, np.moveaxis(spans, 2, 0), ahead)

    def passed(self, views: Views) -> Array:
        """Mark the later dates and those that move with them, in the shape (n_rows, n_dates).

        Dates that are out of step with each other are not marked, and so stay suspect.
        """
        cells = _dated_cells(views, self.places)
        dates = cells[:, : len(self.places)]
        is_later = (dates > self.ends) & (dates <= self.ends + self.reach)
        if not is_later.any():
            return is_later
        spans = dates[:, :, None] - dates[:, None, :]
        is_later &= ~((spans < self.spans[0]) | (spans > self.spans[1])).any(axis=2)
        if len(self.ahead.rows):
            is_later[self.ahead.find(_as_views(cells)) >= 0] = False
        return (is_later | is_later @ self._are_tied) & ~np.isnan(dates)

    def blanked(self, views: Views, passed: Array) -> Views:
        """Return the views with the ``passed`` dates blank."""
        return self._less(views, np.where(passed, np.nan, 0))

    def moved_back(self, views: Views, passed: Array, guesses: Array, periods: Array) -> Views:
        """Move the ``passed`` dates near their ``guesses``, by whole ``periods`` or seconds.

        Tied dates move as the first of them does, so that their spans stay as they are.
        """
        dates = _dated_cells(views, self.places)[:, : len(self.places)]
        steps = np.maximum(periods, 1)
        fewest = np.ceil((dates - self.ends) / steps)
        most = np.floor((dates - self.starts) / steps)
        shifts = np.rint((dates - guesses) / steps).clip(fewest, most) * steps
        leaders = (passed[:, None, :] & self._are_tied).argmax(axis=2)
        return self._less(views, np.where(passed, np.take_along_axis(shifts, leaders, 1), 0))

    @property
    def _are_tied(self) -> Array:
        return np.isfinite(self.spans[0]) | np.eye(len(self.places), dtype=bool)

    def _less(self, views: Views, seconds: Array) -> Views:
        """Return the views with ``seconds``, of shape (n_rows, n_dates), taken from their dates."""
        blocks = list(views.blocks)
        for view in {view for view, _ in self.places}:
            blocks[view] = blocks[view].copy()
        for (view, column), own in zip(self.places, seconds.T, strict=True):
            blocks[view][:, column] -= own
        return replace(views, blocks=blocks)


def _dated_cells(views: Views, places: list[tuple[int, int]]) -> Array:
    """Return each row's dates, and then a mark of the other cells in their views."""
    columns = [
        np.where(views.present[:, view], views.blocks[view][:, column], np.nan)
        for view, column in places
    ]
    for view in sorted({view for view, _ in places}):
        columns.append(np.arcsinh(np.nan_to_num(views.blocks[view], posinf=0)).sum(axis=1))
    cells = np.column_stack(columns)
    return np.where(np.isfinite(cells), cells, np.nan)


def _as_views(cells: Array) -> Views:
    return Views([cells], np.ones((len(cells), 1), bool))


def _end(dates: Array) -> float:
    """Return the last date before a pause that is longer than any among the usual dates."""
    ordered = np.sort(dates[~np.isnan(dates)])
    if not len(ordered):
        return np.inf
    n_outer = int(_SLIPPED_SHARE * len(ordered))
    pauses = np.append(np.diff(ordered), np.inf)
    longest = pauses[n_outer : -n_outer - 1].max(initial=0)
    is_last = pauses[-n_outer - 1 :] > longest
    return float(ordered[-n_outer - 1 :][is_last.argmax()])


def _span_bounds(own: Array, other: Array) -> tuple[float, float]:
    """Return bounds on ``own - other``. There are none unless it varies less than either does."""
    has_both = ~np.isnan(own - other)
    if not has_both.any():
        return -np.inf, np.inf
    values = np.array([own - other, own, other])[:, has_both]
    lows, highs = np.quantile(values, [_SLIPPED_SHARE, 1 - _SLIPPED_SHARE], axis=1)
    widths = highs - lows
    if widths[0] >= widths[1:].min():
        return -np.inf, np.inf
    return lows[0] - widths[0], highs[0] + widths[0]
