"""Run the checks of cells on a table, beside what a stored check remembers of the first one."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.cells import distinct
from pyod_ncmod._tables.column import Column
from pyod_ncmod.audit._read.parsed import Parsed
from pyod_ncmod.audit._words import show

from .cells import shapes
from .cells.check import CellTable, Check, Coded
from .cells.registry import MENDED_FROM, SPELLING_KINDS, one_per_cell, run, strongest

_REMEMBERED_ROWS = 50_000
_MANY_VALUES = 5000  # a column of more numbers is a measure, whose values say nothing as such
_MANY_SORTED_VALUES = 20_000  # where the order may still show a typo
_SORTED = 0.2  # the least excess of steps in one direction
_SURE_REPAIR = 0.5  # a cell with a less sure one becomes a blank


class CellResult(NamedTuple):
    """What the checks of cells found in one table."""

    lines: pd.DataFrame  # the fields of ``Evidence``; ``rows`` are positions in the table
    mended: Parsed  # the detectors see it without misspellings
    memory: dict[str, Coded]  # of this table, mended


def check_cells(
    table: Parsed,
    names: Collection[str],
    rows: Array,
    first: Mapping[str, Column],
    memory: Mapping[str, Coded],
    stages: list[list[Check]],
    verbose: int,
) -> CellResult:
    """Check these columns in these rows. ``first`` says how the first table spelled them."""
    cells = {name: _coded(table, name, rows, first[name]) for name in names}
    n_earlier = max((len(earlier.codes) for earlier in memory.values()), default=0)
    blank = Coded(np.full(n_earlier, -1), [])
    ids = {}
    if n_earlier:
        ids = {name: cells.pop(name) for name in names if first[name].type == "id"}
        cells = {name: memory.get(name, blank).followed_by(own) for name, own in cells.items()}
    columns = {name: first[name] for name in cells}
    as_written = {
        name: _as_written(table.written[name].iloc[rows], n_earlier)
        for name, column in columns.items()
        if column.holds_words
    }
    lines, mended = run(CellTable(columns, cells, as_written), stages, verbose)
    lines = _later(lines, n_earlier)
    if ids:
        earlier = {name: memory.get(name, blank) for name in ids}
        of_ids = _check_ids(
            CellTable({name: first[name] for name in ids}, ids), earlier, n_earlier, stages
        )
        lines = pd.concat([lines, of_ids], ignore_index=True)
    lines["rows"] = rows[lines["rows"].to_numpy()]
    for name, own in lines[lines["expected"].notna()].groupby("column"):
        if table.columns[name] != first[name] and not first[name].is_spelled:
            lines.loc[own.index, "expected"] = table.columns[name].write(
                first[name].parse(own["expected"])
            )
    kept = slice(None, None, 1 + len(rows) // _REMEMBERED_ROWS)
    remembered = {
        name: replace(c, codes=c.codes[kept]).folded() for name, c in mended.cells.items()
    }
    return CellResult(lines, _mended(table, lines), remembered)


def shapes_of(ids: Coded) -> Coded:
    """Return a column with "A9999" for "J0017". An id whose shape would show a letter is blank."""
    found = [text.translate(shapes.TO_SHAPE) for text in ids.texts]
    kept = [None if re.search(r"[^\W_aA9]", shape) else shape for shape in found]
    codes, texts = pd.factorize(np.array(kept, object))
    return Coded(np.append(codes, -1)[ids.codes].astype(np.int32), texts.tolist())


def _check_ids(
    table: CellTable, earlier: Mapping[str, Coded], n_earlier: int, stages: list[list[Check]]
) -> pd.DataFrame:
    """Check a later table's ids: their shapes beside the first table's, and all else alone."""
    # Folding would merge shapes that differ in case.
    both = {
        name: Coded(
            np.append(earlier[name].codes, own.codes + len(earlier[name].texts) * (own.codes >= 0)),
            earlier[name].texts + own.texts,
        )
        for name, own in table.cells.items()
    }
    by_shape = _later(one_per_cell(shapes.check(replace(table, cells=both))), n_earlier)
    alone = run(table, stages)[0]
    return strongest(pd.concat([by_shape, alone[alone["kind"] != "shape"]], ignore_index=True))


def _as_written(cells: pd.Series, n_earlier: int) -> Coded:
    """Return a column with its case and spaces, after a blank for each remembered row."""
    codes, found = distinct(cells)
    return Coded(np.append(np.full(n_earlier, -1), codes), list(map(show, found)))


def _later(lines: pd.DataFrame, n_earlier: int) -> pd.DataFrame:
    """Return the lines about the rows that follow the remembered ones, counting those from 0."""
    lines = lines[lines["rows"] >= n_earlier].reset_index(drop=True)
    return lines.assign(rows=lines["rows"] - n_earlier)


def _coded(table: Parsed, name: str, rows: Array, first: Column) -> Coded:
    """Return some rows of a column by their distinct values.

    Words stay as they were written. Numbers are spelled by their values, so 20 is 20.0.
    """
    cells = table.written[name].iloc[rows]
    if name not in table.values:
        return Coded.of(cells, cells.isna().to_numpy(), show)
    values = table.values[name].to_numpy()[rows]
    if first.holds_words:
        return Coded.of(cells, np.isnan(values), show)
    is_read = np.isfinite(values)
    found, codes = np.unique(values[is_read], return_inverse=True)
    is_sorted = is_read.sum() > 1 and abs(np.sign(np.diff(values[is_read])).mean()) > _SORTED
    if len(found) > (_MANY_SORTED_VALUES if is_sorted else _MANY_VALUES):
        texts = first.write(found[:1])
        codes = np.zeros(len(codes), int)
    elif first.type == "date" and first == table.columns[name]:
        return Coded.of(cells, np.isnan(values), show)
    else:
        texts = first.write(found)
    strays = Coded.of(cells, ~np.isinf(values), show)
    strays.codes[is_read] = len(strays.texts) + codes
    return Coded(strays.codes, strays.texts + texts).folded()


def _mended(table: Parsed, lines: pd.DataFrame) -> Parsed:
    """Mend the misspellings for the detectors, which would take each for a category of its own."""
    lines = lines[lines["kind"].isin(SPELLING_KINDS) & (lines["probability"] >= MENDED_FROM)]
    adjusted = table.adjusted
    written = adjusted.written.copy(deep=False)
    values = {}
    for name, own in lines.groupby("column"):
        if name in adjusted.values and adjusted.columns[name].holds_words:
            rows = own["rows"].to_numpy()
            words = own["expected"].astype(object).where(own["confidence"] >= _SURE_REPAIR, None)
            cells = written[name].to_numpy(object, copy=True)
            cells[rows] = words.to_numpy()
            written[name] = pd.Series(cells, written.index, object)
            values[name] = adjusted.values[name].to_numpy(copy=True)
            values[name][rows] = adjusted.columns[name].parse(words)
    return replace(table, adjusted=replace(adjusted.with_values(values), written=written))
