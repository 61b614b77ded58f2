"""Run the checks of cells on a table, beside what a stored check remembers of the first one."""

from __future__ import annotations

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
from .cells.check import CellTable, Check, Coded, Evidence
from .cells.registry import MENDED_FROM, by_column, run, surest

_REMEMBERED_ROWS = 50_000
_MANY_VALUES = 5000  # a column of more numbers is a measure, whose values say nothing as such
_MANY_SORTED_VALUES = 20_000  # where the order may still show a typo
_SORTED = 0.2  # the least excess of steps in one direction


class CellResult(NamedTuple):
    """What the checks of cells found in one table."""

    evidence: list[Evidence]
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
    n_earlier = max((len(earlier.codes) for earlier in memory.values()), default=0)
    blank = Coded(np.full(n_earlier, -1), [])
    cells = {}
    ids = {}
    as_written = {}
    for name in names:
        own = _coded(table, name, rows, first[name])
        cells[name] = memory.get(name, blank).followed_by(own)
        if n_earlier and first[name].type == "id":  # the earlier ones have left only their shapes
            ids[name] = cells[name]
            cells[name] = blank.followed_by(own)
        cells[name] = cells[name].folded()
        if first[name].holds_words:
            codes, texts = distinct(table.written[name].iloc[rows])
            as_written[name] = blank.followed_by(Coded(codes, list(map(show, texts))))
    found, mended = run(CellTable(first, cells, as_written), stages, verbose)
    evidence = [
        _as_spelled(each, first, table)._replace(row=int(rows[each.row - n_earlier]))
        for each in surest([*found, *shapes.check(CellTable(first, ids))])
        if each.row >= n_earlier
    ]
    kept = slice(None, None, 1 + len(rows) // _REMEMBERED_ROWS)
    remembered = {name: Coded(c.codes[kept], c.texts).folded() for name, c in mended.cells.items()}
    return CellResult(evidence, _mended(table, evidence), remembered)


def _as_spelled(evidence: Evidence, first: Mapping[str, Column], table: Parsed) -> Evidence:
    """Return evidence with its repair in the spelling of a later table."""
    before = first[evidence.column]
    now = table.columns[evidence.column]
    if evidence.repair is None or before.is_spelled or before == now:
        return evidence
    return evidence._replace(repair=now.write(before.parse(pd.Series([evidence.repair])))[0])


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


def _mended(table: Parsed, evidence: list[Evidence]) -> Parsed:
    """Mend the misspellings for the detectors, which would take each for a category of its own."""
    adjusted = table.adjusted
    written = adjusted.written.copy(deep=False)
    values = {}
    misspelt = (each for each in evidence if each.kind in ("misspelling", "shape"))
    for name, own in by_column(misspelt, MENDED_FROM).items():
        if name in adjusted.values and adjusted.columns[name].holds_words:
            rows = [each.row for each in own]
            cells = written[name].to_numpy(object, copy=True)
            cells[rows] = [each.sure_repair for each in own]
            written[name] = pd.Series(cells, written.index, object)
            values[name] = adjusted.values[name].to_numpy(copy=True)
            values[name][rows] = adjusted.columns[name].parse(written[name].iloc[rows])
    return replace(table, adjusted=replace(adjusted.with_values(values), written=written))
