"""The columns of a log that are evidence, and the form in which a detector gets them."""

from __future__ import annotations

from itertools import compress
from typing import Any

import numpy as np

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._views.reading.frames import as_input
from pyod_ncmod._views.reading.layout import Layout
from pyod_ncmod._views.views import Views

_SENSOR_TYPES = ("number", "boolean", "duration")


class Channels:
    """What can be blamed: each column of a table that is evidence, and each other view as a whole.

    Sensors are the channels that hold numbers, and so have a course in time. A time of day in
    a log is a stamp and no reading.
    """

    def __init__(self, layout: Layout, time_place: tuple[int, int] | None) -> None:
        types = layout.types or []
        # By view, the columns that are kept, or None for a view that is no table.
        self._kept: dict[int, list[int] | None] = {}
        self.views: list[str] = []
        self.names: list[Any] = []  # None for a whole view
        columns: list[Any] = []
        for view, keys in enumerate(layout.column_keys()):
            kept = [
                index
                for index, column in enumerate(types[view])
                if column.is_used or column.constant is not None
                if (view, index) != time_place and column.type != "time"
            ]
            if kept or not types[view]:
                self._kept[view] = kept or None
                self.views += [layout.names[view]] * (len(kept) or 1)
                self.names += [keys[index] for index in kept] or [None]
                columns += [types[view][index] for index in kept] or [None]
        if not self._kept:
            raise ValueError("X has no readings beside its time stamps.")
        is_sensor = [c and (c.type in _SENSOR_TYPES or c.constant is not None) for c in columns]
        self.sensors = np.flatnonzero(list(map(bool, is_sensor)))
        self.may_wander = np.array(
            [c.type != "boolean" for c in compress(columns, is_sensor)], bool
        )
        self._edges = np.cumsum([0, *(len(kept or [None]) for kept in self._kept.values())])
        self.owners = np.searchsorted(self._edges, self.sensors, "right") - 1  # of the sensors
        self.layout = self._reduced(layout)
        pairs = zip(self.layout.keys or range(len(self._kept)), self._kept, strict=True)
        self.embedded_views = [key for key, view in pairs if view in layout.embeddings]

    def select(self, views: Views) -> Views:
        """Return the views without their time stamps and ids."""
        blocks = [
            views.blocks[view] if kept is None else views.blocks[view][:, kept]
            for view, kept in self._kept.items()
        ]
        words = {
            place: views.words[view] for place, view in enumerate(self._kept) if view in views.words
        }
        return Views(blocks, views.present[:, list(self._kept)], words)

    def readings(self, selected: Views) -> Array:
        """Return the sensors' values, with NaN for a blank and infinity for a stray cell."""
        values = np.full((len(selected), len(self.names)), np.nan)
        for place, kept in enumerate(self._kept.values()):
            if kept:
                has = selected.present[:, place]
                values[has, self._edges[place] : self._edges[place + 1]] = selected.observed(place)
        return values[:, self.sensors]

    def with_readings(self, selected: Views, readings: Array) -> Views:
        """Return the views with other values of their sensors. One left blank counts as missing."""
        types = self.layout.types or []
        blocks = list(selected.blocks)
        present = selected.present.copy()
        for place, kept in enumerate(self._kept.values()):
            if kept:
                blocks[place] = block = blocks[place].copy()
                is_own = self.owners == place
                block[:, self.sensors[is_own] - self._edges[place]] = readings[:, is_own]
                is_used = [column.is_used for column in types[place]]
                present[:, place] &= ~np.isnan(block[:, is_used]).all(axis=1)
        return Views(blocks, present, selected.words)

    def as_input(self, selected: Views) -> Any:
        """Return rows as the detector takes them. Plain numbers go as arrays, which is fastest."""
        return as_input(selected, self.layout)

    def of_cell(self, position: Array) -> Array:
        """Return the channel of each column, given by its position in the detector's input."""
        starts = np.array([columns[0] for columns in self.layout.columns])
        places = np.searchsorted(starts, position, "right") - 1
        return np.minimum(
            self._edges[places] + position - starts[places], self._edges[places + 1] - 1
        )

    def _reduced(self, layout: Layout) -> Layout:
        """Return the layout of the views that ``select`` gives."""
        assert layout.types is not None
        types = [[layout.types[view][i] for i in kept or []] for view, kept in self._kept.items()]
        widths = [
            len(own) or layout.encoded_width(v) for v, own in zip(self._kept, types, strict=True)
        ]
        return Layout(
            n_features=sum(widths),
            columns=np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1]),
            keys=layout.keys and [layout.keys[view] for view in self._kept],
            labels=[None] * len(widths),
            automatic=layout.automatic and len(widths) == 1,
            feature_names=None,
            types=types,
        )

    @property
    def titles(self) -> list[Any]:
        """The name of each channel's column, or else of its view."""
        pairs = zip(self.views, self.names, strict=True)
        return [view if name is None else name for view, name in pairs]
