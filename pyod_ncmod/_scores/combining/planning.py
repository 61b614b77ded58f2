"""Settle the plan of a fit, from the user's parameters and a sample of the cells as given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pyod_ncmod._math.arrays import Matrix, cells
from pyod_ncmod._scores.disagreement.matching import alike_views
from pyod_ncmod._scores.disagreement.similarity import shared_spaces
from pyod_ncmod._scores.registry import compares_views, obstacle, part_families
from pyod_ncmod._tables.column import Column
from pyod_ncmod._tables.unused import why_unused
from pyod_ncmod._views.encoding.encoding import is_table
from pyod_ncmod._views.encoding.scaling import SPARSE_BELOW
from pyod_ncmod._views.plan import Plan
from pyod_ncmod._views.reading.layout import Layout, find_label
from pyod_ncmod._views.views import Views

# Few neighbours win where the training rows are clean, and many where faults cluster among them.
# The two count equally, so the parts that take many share one weight: half for each metric.
_GLOBAL = {"global_distance": 0.25, "k_distance": 0.25, "global_whitened": 0.5}
_ODDNESS = ("local_distance", *_GLOBAL, "largest_residual")
_DISAGREEMENT = ("correlation", "neighborhood", "matching", "similarity", "classification")
_CELLS = ("cell", "constant")

# As a table gets wider, the models of its single cells give way to one linear model of all.
_CELL_WEIGHTS = ([16, 32], [1, 0])  # by the number of columns
_RESIDUAL_WEIGHTS = ([16, 128], [0, 1])


def make_plan(
    sample: Views,
    layout: Layout,
    task: str,
    label: Any,
    network_part: str,
    given: Mapping[str, float] | None,
) -> Plan:
    """Return the plan, or raise a ``ValueError`` if the data cannot have what is asked for.

    ``network_part`` is what the detector's networks measure, and ``given`` the user's own parts.
    """
    plan = _describe(sample, layout, "labels" if label is not None else task, label)
    _require_task(plan)
    if given is not None:
        _require_parts(plan, given)
        return replace(plan, weights=dict(given), reasons=dict.fromkeys(given, "it was asked for"))
    obstacles = {name: obstacle(name, plan) for name in _candidates(plan, network_part)}
    weights = {name: _GLOBAL.get(name, 1.0) for name, why in obstacles.items() if not why}
    if "largest_residual" in weights:
        n_cells = sum(plan.n_cells)
        if "cell" in weights:
            weights["cell"] = float(np.interp(n_cells, *_CELL_WEIGHTS))
        if all(kind != "vector" for _, kind in plan.views):
            weights["largest_residual"] = float(np.interp(n_cells, *_RESIDUAL_WEIGHTS))
        for name, other in ("cell", "largest_residual"), ("largest_residual", "cell"):
            if weights.get(name) == 0:
                del weights[name]
                obstacles[name] = f"among {n_cells} columns, {other!r} looks for a wrong cell"
    reasons = {name: why or part_families()[name].parts[name][1] for name, why in obstacles.items()}
    return replace(plan, weights=weights, reasons=reasons)


def _describe(sample: Views, layout: Layout, task: str, label: Any) -> Plan:
    """Return a plan that says what the views are, and has no parts yet."""
    assert layout.types is not None
    views = []
    n_cells = []
    unused = {}
    keys = layout.column_keys()
    for view, (name, columns) in enumerate(zip(layout.names, layout.types, strict=True)):
        kind = "embedding" if view in layout.embeddings else _kind(sample.observed(view), columns)
        views.append((name, kind))
        n_cells.append(sum(column.is_used for column in columns) if kind == "table" else 0)
        for key, column in zip(keys[view], columns, strict=False):
            if not column.is_used and column.constant is None:
                unused[str(key)] = why_unused(column)
    return Plan(
        task=task,
        label=_label(layout, task, label),
        views=views,
        n_cells=n_cells,
        n_constants=sum(c.constant is not None for columns in layout.types for c in columns),
        unused=unused,
        alike=alike_views(sample),
        shared=shared_spaces(sample, layout.types),
    )


def _kind(block: Matrix, columns: list[Column]) -> str:
    """Return what a view that is no embedding is: "table", "sparse" or "vector"."""
    if is_table(block, columns):
        return "table"
    is_mostly_zero = np.count_nonzero(cells(block)) < SPARSE_BELOW * np.prod(block.shape)
    # A view with typed columns is a table unless it holds counts.
    return "sparse" if columns or is_mostly_zero else "vector"


def _label(layout: Layout, task: str, label: Any) -> tuple[int, int | None] | None:
    """Return the label's place, as ``Plan.label`` has it."""
    if label is not None:
        return find_label(label, layout)
    if task != "labels":
        return None
    lone = [v for v, width in enumerate(layout.widths) if width == 1 and v not in layout.embeddings]
    if layout.automatic or len(layout.widths) != 2 or len(lone) != 1:
        raise ValueError("task='labels' needs label=, the name of the view or column to check.")
    return lone[0], None


def _require_task(plan: Plan) -> None:
    """Raise a ``ValueError`` if the views cannot have the task."""
    if plan.task in ("join", "pairs") and len(plan.views) < 2:
        raise ValueError(
            f"task={plan.task!r} compares views, but X has only one. Name two or more."
        )
    if plan.task == "cells" and not any(plan.n_cells):
        raise ValueError("task='cells' needs a table, but the views of X are all vectors.")


def _require_parts(plan: Plan, names: Mapping[str, float]) -> None:
    """Raise a ``ValueError`` if the views cannot have these parts."""
    if len(plan.views) == 1 and all(map(compares_views, names)):
        raise ValueError(f"score_parts={list(names)} compare views, but X has only one.")
    for name in names:
        why = part_families()[name].obstacle(plan)
        if why:
            raise ValueError(f"score_parts has {name!r}, which X cannot have: {why}.")


def _candidates(plan: Plan, network_part: str) -> tuple[str, ...]:
    """Return the parts that look for the faults of the task."""
    if plan.task in ("auto", "rows"):
        return *_ODDNESS, network_part, "code_remoteness", *_DISAGREEMENT, *_CELLS, "extremity"
    if plan.task == "cells":
        return _CELLS
    if plan.label and plan.label[1] is not None:  # it shares a view, so only its cell can be judged
        return ("cell",)
    return network_part, *_DISAGREEMENT
