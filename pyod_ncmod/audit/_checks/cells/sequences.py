"""A cell that repeats another's value out of order, in a column of sorted, distinct values."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.dates import Date
from pyod_ncmod._tables.numbers import Number

from .check import CellTable, Evidence

_MIN_ROWS = 20
_MIN_ORDERED = 0.6  # of the cells lie on the column's longest rising, or falling, run
_MIN_REPEATS = 0.5  # of the others; with fewer, the table is just not quite sorted


def check(table: CellTable) -> Iterator[Evidence]:
    for name, cells in table.cells.items():
        column = Number() if table.columns[name].type == "id" else table.columns[name]
        has_repeats = _MIN_ORDERED * len(cells.codes) < len(cells.texts) < np.sum(cells.codes >= 0)
        if not (
            isinstance(column, Number | Date) and has_repeats and len(cells.codes) >= _MIN_ROWS
        ):
            continue
        values = np.append(column.parse(pd.Series(cells.texts, dtype="string[pyarrow]")), np.nan)
        rows = np.flatnonzero(np.isfinite(values[cells.codes]))
        values = values[cells.codes[rows]]
        direction = np.sign(np.diff(values)).mean() if len(rows) >= _MIN_ROWS else 0
        if abs(direction) < 0.2:
            continue
        is_ordered = _longest_rise(values * np.sign(direction))
        is_stray = ~is_ordered & np.isin(values, values[is_ordered])
        strays = np.flatnonzero(is_stray & ~_in_runs(values * np.sign(direction), is_stray))
        # Equal neighbours are ties, unless the column counts in even steps.
        steps = np.diff(values[is_ordered]) / np.diff(np.flatnonzero(is_ordered))
        is_even = np.mean(steps == np.median(steps)) > 0.9
        is_tie = (values[strays] == values[strays - 1]) | (
            values[strays] == values[(strays + 1) % len(rows)]
        )
        strays = strays if is_even else strays[~is_tie]
        if is_ordered.mean() < _MIN_ORDERED or len(strays) < _MIN_REPEATS * np.sum(~is_ordered):
            continue
        between = np.interp(strays, np.flatnonzero(is_ordered), values[is_ordered])
        is_free = is_even & ~np.isin(between, values) & (column.round(between) == between)
        expected = np.where(is_free, np.array(column.write(between), object), np.array(None))
        width = len(cells.texts[0]) * cells.texts[0].startswith("0")  # of an id with leading zeros
        expected = np.array([text and text.zfill(width) for text in expected], object)
        same = np.ones(len(strays))
        reasons = np.full(
            len(strays), "which another row has too, and which breaks the column's order", object
        )
        yield Evidence("sequence", name, rows[strays], 0.95 * same, expected, 0.9 * same, reasons)


def _in_runs(values: Array, is_stray: Array) -> Array:
    """Three or more strays that rise together are a count that starts again, as in a next file."""
    rises = is_stray[1:] & is_stray[:-1] & (np.diff(values) > 0)
    return np.convolve(rises[1:] & rises[:-1], np.ones(3)) > 0


def _longest_rise(values: Array) -> Array:
    """Mark a longest strictly rising subsequence, by patience sorting."""
    ends, holders, before = list[float](), list[int](), []
    for index, value in enumerate(values.tolist()):
        place = bisect_left(ends, value)
        before.append(holders[place - 1] if place else -1)
        ends[place : place + 1], holders[place : place + 1] = [value], [index]
    marks, index = np.zeros(len(values), bool), holders[-1]
    while index >= 0:
        marks[index], index = True, before[index]
    return marks
