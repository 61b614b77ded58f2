"""Turn views back into frames, for a detector that reads them again."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array, dense
from pyod_ncmod._tables.column import Column
from pyod_ncmod._views.views import Views, with_holes

from .layout import Layout


def as_input(views: Views, layout: Layout) -> Any:
    """Return one table if the user named no views, and else a list or dict of them."""
    tables = [_table(views, layout, view, block) for view, block in enumerate(with_holes(views))]
    if not layout.automatic:
        return dict(zip(layout.keys, tables, strict=True)) if layout.keys else tables
    order = np.argsort(np.concatenate(layout.columns))
    if not any(isinstance(table, pd.DataFrame) for table in tables):
        return np.hstack([dense(table) for table in tables])[:, order]
    frames = [t if isinstance(t, pd.DataFrame) else pd.DataFrame(dense(t)) for t in tables]
    names = layout.feature_names or range(len(order))
    return pd.concat(frames, axis=1).iloc[:, order].set_axis(names, axis=1)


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
    types = layout.types[view] if layout.types else []
    if not types:
        return block
    is_plain = all(column.is_numeric for column in types) and not np.isinf(block).any()
    if is_plain and not layout.labels[view]:
        return block
    words: Any = iter(views.words[view].T if view in views.words else [])
    columns = [
        pd.Series(next(words), dtype=object) if column.holds_words else _column(column, values)
        for column, values in zip(types, block.T, strict=True)
    ]
    return pd.concat(columns, axis=1).set_axis(layout.labels[view] or range(len(types)), axis=1)


def _column(column: Column, values: Array) -> pd.Series:
    is_stray = np.isinf(values)
    known = np.where(is_stray, np.nan, values)
    cells = pd.Series(known if column.is_numeric else column.restore(known))
    return cells.astype(object).mask(is_stray, "stray") if is_stray.any() else cells
