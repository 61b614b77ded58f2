"""Measure decoys: reference rows with the fault that a kind of evidence looks for."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from pyod_ncmod._math.cca import linked
from pyod_ncmod._scores.disagreement.matching import Matching
from pyod_ncmod._scores.family import CELL
from pyod_ncmod._scores.registry import Measurer
from pyod_ncmod._scores.rows import Parts, Rows
from pyod_ncmod._views.decoys import donors, with_other_cells
from pyod_ncmod._views.plan import Plan

_N_DECOYS = 512
_MOST_VIEWS = 8  # that take turns at being the wrong one
_FOLD_CYCLE = 12  # rows so far apart share a fold in every part, so no model has seen either


def measure(measurer: Measurer, plan: Plan, kind: str, names: Collection[str]) -> Parts | None:
    """Return the parts of decoys, or ``None`` if none can be made."""
    groups = _with_wrong_cells(measurer, plan) if kind == CELL else _mismatched(measurer, plan)
    measured = [measurer.measure(rows, names) for rows in groups if len(rows)]
    return {n: np.vstack([parts[n] for parts in measured]) for n in names} if measured else None


def _mismatched(measurer: Measurer, plan: Plan) -> Iterable[Rows]:
    """Yield groups of rows, in each of which one view is another row's."""
    rows = measurer.reference.rows
    is_linked = linked(rows.views.present)
    views = np.flatnonzero(is_linked.sum(axis=0) > 1)
    if plan.label:
        views = np.array(plan.label[:1])
    elif len(plan.views) == 2:  # either one is as wrong as the other
        views = views[1:]
    views = views[:: 1 + (len(views) - 1) // _MOST_VIEWS] if len(views) else views
    for turn, view in enumerate(views.tolist()):
        size = _N_DECOYS // len(views)
        members = np.roll(np.flatnonzero(is_linked[:, view]), -turn * size)[:size]
        members = members[np.argsort(members % _FOLD_CYCLE, kind="stable")]
        lenders = members[donors(len(members))]
        if plan.task == "pairs" and Matching.name in measurer.states and view == plan.alike[0][1]:
            lenders = measurer.family(Matching).look_alikes(rows[members])
        yield rows.with_view_of(members, view, lenders)


def _with_wrong_cells(measurer: Measurer, plan: Plan) -> Iterable[Rows]:
    """Yield rows in each of which one cell is another row's."""
    reference = measurer.reference
    rows = reference.rows[: 2 * _N_DECOYS]
    judged = [field for field in reference.fields if plan.judges(field.view, field.column)]
    spans = [(field.view, slice(field.start, field.stop)) for field in judged]
    cells, changed = with_other_cells(rows.cells, spans)
    yield replace(rows, cells=cells)[changed]
