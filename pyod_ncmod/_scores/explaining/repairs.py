"""One wrong cell makes its neighbours look wrong too. The culprit's repair clears them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._scores.cells.cell_faults import Cells
from pyod_ncmod._scores.rows import Rows
from pyod_ncmod._views.views import Views

_N_CANDIDATES = 6
_SUSPECT = 1.0  # the log ratio of a row's worst cell, from which repairs are tried
_POSSIBLE = -1.0  # the least log ratio of a cell whose repair is tried
_WEIGHT_OF_REST = 2.0
_NEAR_TIE = 0.7


def judge_cells(cells: Cells, rows: Rows) -> tuple[Array, Array, Array]:
    """Return what ``Cells.judge`` does, with the other cells of a suspect row judged once repaired.

    The culprit takes the row's highest score, since the cells that it clears speak against it.
    The third array marks its rivals: the cells whose repair would clear the row about as well.
    """
    scores, estimates = cells.judge(rows)
    known = np.nan_to_num(scores, nan=-np.inf)
    order = np.argsort(-known, axis=1, kind="stable")[:, :_N_CANDIDATES]
    is_tried = np.take_along_axis((known > _POSSIBLE) & ~np.isnan(estimates[..., 0]), order, axis=1)
    highest = known.max(axis=1)
    members = np.flatnonzero((highest > _SUSPECT) & is_tried[:, 0])
    merits = np.full(len(rows), -np.inf)
    first_estimates = estimates.copy()
    by_field = np.full(known.shape, -np.inf)
    for rank in range(order.shape[1]):
        tried = members[is_tried[members, rank]]
        if not len(tried):
            continue
        fields = order[tried, rank]
        every = np.arange(len(tried))
        own = first_estimates[tried, fields]
        after, after_estimates = cells.judge(_repaired(cells, rows[tried], fields, own[:, 0]))
        after[every, fields] = np.nan
        rest = np.logaddexp(0, np.nan_to_num(after, nan=-np.inf) - _SUSPECT).sum(axis=1)
        merit = known[tried, fields] - _WEIGHT_OF_REST * rest
        by_field[tried, fields] = -rest
        # What the repair does not clear may be a second fault, but it is not named first.
        after = np.minimum(after, np.nextafter(highest[tried], -np.inf)[:, None])
        after[every, fields] = highest[tried]
        after_estimates[every, fields] = own
        wins = merit > merits[tried]
        merits[tried[wins]] = merit[wins]
        scores[tried[wins]] = after[wins]
        estimates[tried[wins]] = after_estimates[wins]
    # Which of two exactly related cells has the higher ratio says more about their models' tails.
    clears = by_field > by_field.max(axis=1, keepdims=True) - _NEAR_TIE
    return scores, estimates, clears & (known > np.maximum(highest[:, None] / 2, _SUSPECT))


def _repaired(cells: Cells, rows: Rows, fields: Array, expected: Array) -> Rows:
    """Put the expected value in one field of each row. Both have the shape (n_rows,)."""
    blocks = [block.copy() for block in rows.cells.blocks]
    for index in np.unique(fields):
        field = cells.reference.fields[index]
        here = fields == index
        prepared = field.encoder.prepare_estimate(expected[here])
        blocks[field.view][here, field.start : field.stop] = prepared
    return replace(rows, cells=Views(blocks, rows.cells.present, rows.cells.words))
