"""Decoys: real rows with a fault put in on purpose, which show how such faults score."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .._data.views import Views, plan_decoys
from .._preprocessing.fields import Field
from .family import Rows

_MAX_SHIFT = 16


def with_other_views(rows: Rows, count: int) -> Iterator[Rows]:
    """Yield groups of up to ``count`` rows in all, in each of which one view is another row's."""
    for members, view in plan_decoys(rows.views.present, count):
        yield rows[members].shuffled(view)


def with_other_cells(rows: Rows, fields: Sequence[Field]) -> Rows:
    """Give each row, in one of the fields by turns, the cell of an earlier row that differs.

    Rows that have no such cell are left out.
    """
    blocks, is_changed = [block.copy() for block in rows.cells.blocks], np.zeros(len(rows), bool)
    for turn, field in enumerate(fields):
        cells = field.of(rows.cells)
        known = np.flatnonzero(np.isfinite(cells[:, 0]))
        members = known[known % len(fields) == turn]
        for shift in range(1, min(len(known), _MAX_SHIFT + 1)):
            donors = known[np.searchsorted(known, members) - shift]
            differs = cells[donors, 0] != cells[members, 0]
            blocks[field.view][members[differs], field.start : field.stop] = cells[donors[differs]]
            is_changed[members[differs]] = True
            members = members[~differs]
    changed = replace(rows, cells=Views(blocks, rows.cells.present, rows.cells.words))
    return changed[np.flatnonzero(is_changed)]
