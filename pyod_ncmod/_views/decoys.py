"""Decoys: real rows with a fault put in, which show how such faults score.

Reference rows are in random order, so an earlier row is a random donor.
"""

from __future__ import annotations

import numpy as np

from pyod_ncmod._math.arrays import Array

from .views import Views

_MAX_SHIFT = 16


def donors(n_rows: int, shift: int = 1) -> Array:
    """Return the row from which each row takes its fault. With no shift, that is itself."""
    return np.roll(np.arange(n_rows), shift)


def with_other_cells(cells: Views, spans: list[tuple[int, slice]]) -> tuple[Views, Array]:
    """Give each row another's cell that differs, and return the rows for which there was one.

    The rows take turns among ``spans``: the view, and the columns, of each cell's prepared block.
    """
    blocks = [block.copy() for block in cells.blocks]
    is_changed = np.zeros(len(cells), bool)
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
