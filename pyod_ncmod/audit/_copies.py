"""Make a copy of a frame or a file, with some cells changed."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._columns.cells import Array
from .._columns.column import STRAY, Column
from ._reading.files import Written


def write_copy(
    table: Written, changes: pd.DataFrame, columns: Mapping[str, Column], draft: Path
) -> None:
    """Write the file that ``table`` came from to ``draft``, with the changes."""
    # A frame's copy need not wait for openpyxl.
    from ._reading.rewriting import rewrite_delimited, rewrite_parquet, rewrite_workbook

    origin, form = table.origin, table.form
    assert origin and form
    if origin.path.stat().st_mtime_ns != origin.modified:
        raise ValueError(f"{table.name} has changed since it was checked. Check it again.")
    suffix = origin.path.suffix.lower()
    try:
        if suffix == ".parquet":
            frame = apply_to_frame(table.cells, changes, columns)
            rewrite_parquet(origin.path, {n: frame[n] for n in set(changes["column"])}, draft)
        else:
            rewrite = rewrite_workbook if suffix == ".xlsx" else rewrite_delimited
            cells = {
                (row, origin.positions[name]): new
                for name, own in changes.groupby("column")
                for row, new in zip(
                    own.index, as_held(table.cells[name], own["after"], columns[name]), strict=True
                )
            }
            rewrite(origin.path, form, cells, draft)
    except ValueError as error:
        raise ValueError(f"Cannot correct {table.name}: {error}.") from error


def apply_to_frame(
    frame: pd.DataFrame, changes: pd.DataFrame, columns: Mapping[str, Column]
) -> pd.DataFrame:
    """Return a copy in which each changed cell is of the kind that its column holds."""
    result, names = frame.copy(), [str(name) for name in frame.columns]
    for name, own in changes.groupby("column"):
        cells, rows = frame.iloc[:, names.index(name)], own["position"].to_numpy()
        changed = cells.astype(object).copy()
        changed.iloc[rows] = np.fromiter(as_held(cells, own["after"], columns[name]), object)
        if isinstance(cells.dtype, pd.CategoricalDtype):
            new = [v for v in changed.iloc[rows].dropna().unique() if v not in cells.cat.categories]
            cells = cells.cat.add_categories(new)
        try:
            same = changed.astype(cells.dtype)
            changed = (
                same
                if same.iloc[rows].tolist() == changed.iloc[rows].tolist()
                else changed.infer_objects()
            )
        except (TypeError, ValueError):  # such as a word typed into a column of numbers
            pass
        result.isetitem(names.index(name), changed)
    return result


def as_held(cells: pd.Series, texts: pd.Series, column: Column) -> list[Any]:
    """Turn repairs into numbers or dates where most of the column's cells are held as such."""
    some = cells.dropna().iloc[:1000].tolist()
    if 2 * sum(isinstance(cell, str) for cell in some) >= len(some):
        return texts.tolist()
    if column.is_spelled:  # codes that are held as numbers
        numbers = pd.to_numeric(texts.where(~texts.str.match(r"0\d")), errors="coerce")
        return [
            t if pd.isna(n) else int(t) if t.isdecimal() else n
            for t, n in zip(texts, numbers, strict=True)
        ]
    values: Array = column.parse(texts)
    restored = column.restore(np.where(values == STRAY, np.nan, values))
    return [
        text if value == STRAY else held
        for text, value, held in zip(texts, values, restored, strict=True)
    ]
