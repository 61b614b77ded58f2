"""The one maker of decoys: real rows with a fault put in, which show how such faults score.

Reference rows are in random order, so an earlier row is a random donor.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol, TypeVar

import numpy as np
from typing_extensions import Self

from .views import Array, Views, by_pattern

_MAX_VIEWS = 8
_MAX_SHIFT = 16


class _Shufflable(Protocol):
    def __getitem__(self, rows: Array) -> Self: ...

    def shuffled(self, views: Array, donors: Array) -> Self: ...


_Rows = TypeVar("_Rows", bound=_Shufflable)


def donors(n_rows: int, shift: int = 1) -> Array:
    """Return the row from which each row takes its fault. With no shift, that is itself."""
    return np.roll(np.arange(n_rows), shift)


def with_views_of_donors(rows: _Rows, members: Array, views: Array) -> _Rows:
    """Give each of the ``members`` these views of another of them."""
    return rows[members].shuffled(views, donors(len(members)))


def with_other_views(rows: _Rows, present: Array, count: int) -> Iterator[_Rows]:
    """Yield groups of up to ``count`` rows in all, in each of which one view is another row's."""
    linked = [pair for pair in by_pattern(present) if pair[0].sum() > 1 and len(pair[1]) > 1]
    if linked:
        pattern, members = max(linked, key=lambda pair: len(pair[1]))
        views = np.flatnonzero(pattern)
        groups = np.array_split(members[:count], min(len(views), len(members) // 2, _MAX_VIEWS))
        for index, group in enumerate(groups):
            yield with_views_of_donors(rows, group, views[[index * len(views) // len(groups)]])


def with_other_cells(cells: Views, spans: list[tuple[int, slice]]) -> tuple[Views, Array]:
    """Give each row another's cell that differs, and return the rows for which there was one.

    The rows take turns among ``spans``: the view, and the columns, of each cell's prepared block.
    """
    blocks, is_changed = [block.copy() for block in cells.blocks], np.zeros(len(cells), bool)
    for turn, (view, span) in enumerate(spans):
        values = cells.blocks[view][:, span]
        known = np.flatnonzero(np.isfinite(values[:, 0]) & cells.present[:, view])
        for shift in range(1, min(len(known), _MAX_SHIFT + 1)):
            theirs = known[donors(len(known), shift)]
            takes = (known % len(spans) == turn) & ~is_changed[known]
            takes &= values[theirs, 0] != values[known, 0]
            blocks[view][known[takes], span] = values[theirs[takes]]
            is_changed[known[takes]] = True
    return Views(blocks, cells.present, cells.words), np.flatnonzero(is_changed)
