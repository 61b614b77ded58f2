"""Make a copy of a frame or a file that differs from it in some cells, and in nothing else."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from .._columns.column import Column
from ._reading.files import Written
from ._rewriting.edits import Edit, column_edits, require_levels


def write_copy(
    table: Written, changes: pd.DataFrame, columns: Mapping[str, Column], draft: Path
) -> None:
    """Write the file that ``table`` came from to ``draft``, with the changes, and read it back.

    Raises a ``ValueError`` if the draft is not the file plus the changes. It is then of no use.
    """
    origin = table.origin
    assert origin and table.form
    if origin.path.stat().st_mtime_ns != origin.modified:
        raise ValueError(f"{table.name} has changed since it was checked. Check it again.")
    # Each kind of file waits only for its own library.
    if origin.path.suffix.lower() == ".parquet":
        from ._rewriting.parquet import rewrite
    elif origin.path.suffix.lower() == ".xlsx":
        from ._rewriting.workbook import rewrite
    else:
        from ._rewriting.delimited import rewrite
    try:
        edits = [
            edit
            for name, own in changes.groupby("column")
            for edit in column_edits(table.cells[name], own, columns[name])
        ]
        rewrite(origin, table.form, edits, draft)
    except (ValueError, NotImplementedError) as error:  # Arrow reads types that it cannot write
        raise ValueError(f"Cannot correct {table.name}: {error}.") from error


def apply_to_frame(
    frame: pd.DataFrame, changes: pd.DataFrame, columns: Mapping[str, Column]
) -> pd.DataFrame:
    """Return a copy with the changes, and with the same dtypes. A categorical may gain a value.

    Raises a ``ValueError`` if a column cannot hold its change.
    """
    result = frame.copy()
    names = [str(name) for name in frame.columns]
    for name, own in changes.groupby("column"):
        cells = frame.iloc[:, names.index(name)]
        edits = column_edits(cells, own, columns[name])
        try:
            changed = _changed(cells, own["position"].to_numpy(int), edits)
        except ValueError as error:
            raise ValueError(f"Cannot correct the table: {error}.") from error
        result.isetitem(names.index(name), changed)
    return result


def _changed(cells: pd.Series, positions: np.ndarray, edits: list[Edit]) -> pd.Series:
    """The other cells are taken as they are, and never converted."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        if cells.cat.ordered:
            require_levels(edits, cells.cat.categories)
        values = dict.fromkeys(edit.value for edit in edits if edit.value is not None)
        cells = cells.cat.add_categories([v for v in values if v not in cells.cat.categories])
    order = np.arange(len(cells))
    order[positions] = len(cells) + np.arange(len(edits))
    joined = pd.concat([cells, *(_as_series(edit, cells.dtype) for edit in edits)])
    changed = joined.iloc[order].set_axis(cells.index)
    for position, edit in zip(positions, edits, strict=True):
        if changed.dtype != cells.dtype or not edit.is_met_by(changed.iloc[position]):
            raise edit.misfit(cells.dtype)
    return changed


def _as_series(edit: Edit, dtype: object) -> pd.Series:
    try:
        return pd.Series([edit.value], dtype=object).astype(dtype)
    except (ValueError, TypeError, OverflowError, NotImplementedError) as error:
        raise edit.misfit(dtype) from error
