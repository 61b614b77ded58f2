"""Make a copy of a frame or a file that differs from it in some cells, and in nothing else."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd

from pyod_ncmod._tables.column import Column
from pyod_ncmod.audit._read.files import Origin, Written

from .rewriting.edits import Edit, Obstacle, column_edits, unranked

_WRITERS = {".parquet": "parquet", ".xlsx": "workbook"}  # all others are delimited text


def obstacles(
    table: Written, changes: pd.DataFrame, columns: Mapping[str, Column]
) -> list[Obstacle]:
    """Return the changes that their cells cannot take. A copy can be made with all the others."""
    if changes.empty:
        return []
    edits = _edits(table.cells, changes, columns)
    if table.origin is None:
        return list(_in_frame(table.cells, edits))
    if not table.origin.is_unchanged:  # then no copy is made at all
        return []
    every = [edit for own in edits.values() for edit in own]
    return list(_writer(table.origin).obstacles(table.origin, table.form, every))


def write_copy(
    table: Written, changes: pd.DataFrame, columns: Mapping[str, Column], draft: Path
) -> None:
    """Write the file that ``table`` came from to ``draft``, with the changes, and read it back.

    The changes must meet no ``obstacles``. Raises a ``ValueError`` if the draft is not the file
    plus the changes. It is then of no use.
    """
    origin = table.origin
    assert origin and table.form
    if not origin.is_unchanged:
        raise ValueError(f"{table.name} has changed since it was checked. Check it again.")
    try:
        edits = [edit for own in _edits(table.cells, changes, columns).values() for edit in own]
        _writer(origin).rewrite(origin, table.form, edits, draft)
    except (ValueError, NotImplementedError) as error:  # Arrow reads types that it cannot write
        raise ValueError(f"Cannot correct {table.name}: {error}.") from error


def apply_to_frame(
    frame: pd.DataFrame, changes: pd.DataFrame, columns: Mapping[str, Column]
) -> pd.DataFrame:
    """Return a copy with the changes. A column keeps its dtype, unless that cannot hold them."""
    result = frame.copy()
    named = frame.set_axis([str(name) for name in frame.columns], axis=1)
    for name, edits in _edits(named, changes, columns).items():
        result.isetitem(named.columns.get_loc(name), _changed(named[name], edits))
    return result


def _edits(
    cells: pd.DataFrame, changes: pd.DataFrame, columns: Mapping[str, Column]
) -> dict[str, list[Edit]]:
    """Return the changes as edits, by column."""
    groups = changes.groupby("column")
    return {name: column_edits(cells[name], own, columns[name]) for name, own in groups}


def _writer(origin: Origin) -> ModuleType:
    """Return the module that rewrites this kind of file, and import only its library."""
    name = _WRITERS.get(origin.path.suffix.lower(), "delimited")
    return import_module(f"{__package__}.rewriting.{name}")


def _in_frame(cells: pd.DataFrame, edits: Mapping[str, list[Edit]]) -> Iterator[Obstacle]:
    """Yield the edits that a frame's ordered categories cannot take."""
    for name, own in edits.items():
        dtype = cells[name].dtype
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
            yield from unranked(own, dtype.categories)


def _changed(cells: pd.Series, edits: list[Edit]) -> pd.Series:
    """Return the column in the first dtype that holds the changes and keeps every other value."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        values = dict.fromkeys(edit.value for edit in edits if edit.value is not None)
        cells = cells.cat.add_categories([v for v in values if v not in cells.cat.categories])
    new = pd.Series([edit.value for edit in edits], dtype=object)
    order = np.arange(len(cells))
    order[[edit.position for edit in edits]] = len(cells) + np.arange(len(edits))

    def joined(dtype: object) -> pd.Series:
        both = pd.concat([cells.astype(dtype), new.astype(dtype)])
        return both.iloc[order].set_axis(cells.index)

    for dtype in _dtypes_for(cells):
        with contextlib.suppress(ValueError, TypeError, OverflowError, NotImplementedError):
            changed = joined(dtype)
            if changed.dtype == dtype and all(e.is_met_by(changed.iloc[e.position]) for e in edits):
                return changed
    return joined(object)


def _dtypes_for(cells: pd.Series) -> Iterator[object]:
    """Yield the column's own dtype, and then floats if they hold each of its numbers exactly."""
    yield cells.dtype
    if cells.dtype.kind in "iuf":
        wider = np.dtype(float) if isinstance(cells.dtype, np.dtype) else pd.Float64Dtype()
        numbers = cells.dropna().tolist()
        if numbers == [float(number) for number in numbers]:
            yield wider
