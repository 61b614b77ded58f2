"""Turn views back into input, for another detector."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array, dense
from pyod_ncmod._tables.column import Column
from pyod_ncmod._tables.table import Table
from pyod_ncmod._views.views import Views, with_holes

from .layout import Layout


def as_input(views: Views, layout: Layout) -> Any:
    """Return one table or matrix if the user named no views, and else a list or dict of them."""
    tables = [_table(views, layout, view, block) for view, block in enumerate(with_holes(views))]
    if not layout.automatic:
        return dict(zip(layout.keys, tables, strict=True)) if layout.keys else tables
    order = np.argsort(np.concatenate(layout.columns))
    if not any(isinstance(table, Table) for table in tables):
        return np.hstack([dense(table) for table in tables])[:, order]
    whole = _table_of(
        np.hstack([dense(block) for block in with_holes(views)]),
        [words for view in sorted(views.words) for words in views.words[view].T],
        [column for columns in layout.types or [] for column in columns],
    ).select(order.tolist())
    return _named(whole, layout.feature_names)


def declared_types(layout: Layout) -> dict[int, str] | None:
    """The ``column_types`` with which ``as_input`` is read as the original was."""
    starts = np.cumsum([0, *layout.widths])
    return {
        int(layout.columns[view][index] if layout.automatic else starts[view] + index): column.type
        for view, columns in enumerate(layout.types or [])
        for index, column in enumerate(columns)
        if column.constant is None
    } or None


def _table(views: Views, layout: Layout, view: int, block: Array) -> Any:
    """Return one view as a ``Table``, or as it is if it has only unnamed, plain numbers."""
    types = layout.types_of(view)
    if not types:
        return block
    is_plain = all(column.is_numeric for column in types) and not np.isinf(block).any()
    if is_plain and not layout.labels[view]:
        return block
    words = list(views.words[view].T) if view in views.words else []
    return _named(_table_of(block, words, types), layout.labels[view])


def _table_of(values: Array, words: list[Array], columns: list[Column]) -> Table:
    """Return a table whose columns go by position. Only words are known as they were written."""
    written = pd.DataFrame(values)
    positions = [position for position, column in enumerate(columns) if column.holds_words]
    for position, cells in zip(positions, words, strict=True):
        written[position] = pd.Series(cells, dtype=object)
    return Table(written, dict(enumerate(map(_without_offset, columns))), pd.DataFrame(values))


def _without_offset(column: Any) -> Column:
    """Return a column whose cells are its values. Huge integers go on without their offset."""
    return replace(column, offset=0) if getattr(column, "offset", 0) else column


def _named(table: Table, names: list[str] | None) -> Table:
    """Label the written cells, whose names may repeat."""
    return replace(table, written=table.written.set_axis(names or range(table.shape[1]), axis=1))
