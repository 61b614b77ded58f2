"""A cell that repeats another's value out of order, in a column of sorted, distinct values."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.dates import Date
from pyod_ncmod._tables.numbers import Number

from .check import CellTable, Coded, Evidence, Reason

_MIN_ROWS = 20
_MIN_ORDERED = 0.6  # of the cells lie on the column's longest rising, or falling, run
_MIN_REPEATS = 0.5  # of the others; with fewer, the table is just not quite sorted
_MIN_DIRECTION = 0.2  # by which the shares of rising and of falling steps differ
_MIN_EVEN = 0.9  # of the steps are the same in a column that counts
_PROBABILITY = 0.95
_CONFIDENCE = 0.9


def check(table: CellTable) -> Iterator[Evidence]:
    """Yield the repeats that break the order of a column of numbers, dates or ids."""
    for name, cells in table.cells.items():
        column = Number() if table.columns[name].type == "id" else table.columns[name]
        n_rows = len(cells.codes)
        has_few_repeats = _MIN_ORDERED * n_rows < len(cells.texts) < np.sum(cells.codes >= 0)
        if isinstance(column, Number | Date) and has_few_repeats and n_rows >= _MIN_ROWS:
            yield from _out_of_order(name, cells, column)


def _out_of_order(name: str, cells: Coded, column: Number | Date) -> Iterator[Evidence]:
    """Yield one column's evidence. Where it counts in even steps, the repair is the gap's value."""
    by_code = np.append(column.parse(pd.Series(cells.texts, dtype="string[pyarrow]")), np.nan)
    rows = np.flatnonzero(np.isfinite(by_code[cells.codes]))
    if len(rows) < _MIN_ROWS:
        return
    values = by_code[cells.codes[rows]]
    direction = np.sign(np.diff(values)).mean()
    if abs(direction) < _MIN_DIRECTION:
        return
    rising = values * np.sign(direction)
    is_ordered = _longest_rise(rising)
    is_stray = ~is_ordered & np.isin(values, values[is_ordered])
    strays = np.flatnonzero(is_stray & ~_in_runs(rising, is_stray))
    steps = np.diff(values[is_ordered]) / np.diff(np.flatnonzero(is_ordered))
    is_even = np.mean(steps == np.median(steps)) > _MIN_EVEN
    if not is_even:  # equal neighbours are then ties
        is_tie = (values == np.roll(values, 1)) | (values == np.roll(values, -1))
        strays = strays[~is_tie[strays]]
    if is_ordered.mean() < _MIN_ORDERED or len(strays) < _MIN_REPEATS * np.sum(~is_ordered):
        return
    between = np.interp(strays, np.flatnonzero(is_ordered), values[is_ordered])
    is_free = is_even & ~np.isin(between, values) & (column.round(between) == between)
    width = len(cells.texts[0]) if cells.texts[0].startswith("0") else 0  # of an id with zeros
    reason = Reason("sequence", is_proof=True)
    for row, text, is_gap in zip(rows[strays], column.write(between), is_free, strict=True):
        repair = text.zfill(width) if is_gap else None
        yield Evidence(row, name, "sequence", _PROBABILITY, reason, repair, _CONFIDENCE)


def _in_runs(values: Array, is_stray: Array) -> Array:
    """Mark three or more strays that rise together: a count starts again, as in a next file."""
    rises = is_stray[1:] & is_stray[:-1] & (np.diff(values) > 0)
    return np.convolve(rises[1:] & rises[:-1], np.ones(3)) > 0


def _longest_rise(values: Array) -> Array:
    """Mark a longest strictly rising subsequence, by patience sorting."""
    ends: list[float] = []  # by length, the lowest value at which such a subsequence ends
    end_indices: list[int] = []
    predecessors = []
    for index, value in enumerate(values.tolist()):
        place = bisect_left(ends, value)
        predecessors.append(end_indices[place - 1] if place else -1)
        ends[place : place + 1] = [value]  # past the end, this appends
        end_indices[place : place + 1] = [index]
    marks = np.zeros(len(values), bool)
    index = end_indices[-1]
    while index >= 0:
        marks[index] = True
        index = predecessors[index]
    return marks
