"""Broken shapes: a code, a date or a number that is not written as the rest of its column is.

A text's shape has 9 for each digit, and a or A for each letter. Its outline has one such character
for each run of them.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterator

import numpy as np
import pandas as pd
from rapidfuzz import process
from rapidfuzz.distance import OSA

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.column import STRAY, Column
from pyod_ncmod._tables.numbers import Number, split_number

from .check import CellTable, Coded, Evidence, Reason
from .language import words_of

TO_SHAPE = str.maketrans(
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "9" * 10 + "a" * 26 + "A" * 26
)
_RUN = re.compile(r"[0-9]+|[a-zA-Z]+")
_REPEATS = re.compile(r"(?<=9)9+|(?<=a)a+")
_PLACEHOLDER = re.compile(r"(?i)x{2,}|\?+|t\.?b\.?[acd]\.?|unk(nown)?|missing|undefined|test|error")
_BOUND = re.compile(r"[<>≤≥~]=? ?[\d.,]+|[\d.,]+\+")
_RARE = 0.04  # the share of the cells that may depart from a format
_MANY = 10  # cells of one shape are a convention, as 02134-1000 is among zip codes
_GROWTH = 2  # a count goes on within this factor of its numbers of the usual width
_MAX_LENGTH = 80  # characters that count for a shape
_SAMPLE_VALUES = 2000  # which show what a column's cells look like
_ODDS = 10  # against the one cell that departs from a column's only format
_SURE = 0.95


def check(table: CellTable) -> Iterator[Evidence]:
    """Yield the cells that cannot be read as their column's type, or that break its format."""
    for name, cells in table.cells.items():
        column = table.columns[name]
        if column.is_used and not column.is_spelled:
            yield from _unreadable(table, name)
        if (column.is_spelled or column.type == "date") and _mostly_has_digits(cells):
            yield from _departures(table, name)


def _unreadable(table: CellTable, name: str) -> Iterator[Evidence]:
    """Yield the cells that are no number, date or time in a column of those."""
    cells = table.cells[name]
    column = table.columns[name]
    values = column.parse(pd.Series(cells.texts, dtype="string[pyarrow]"))
    shapes = _shapes(cells, np.isfinite(values))
    strays, n_cells = _tally(cells, values == STRAY)
    for value, shape in strays.items():
        text = cells.texts[value]
        kind = _kind_of_stray(text, column)
        edits = _repairs(text, shapes) if kind == "shape" else []
        repairs = [edit for edit in edits if np.isfinite(column.parse_cell(edit))]
        is_convention = kind == "shape" and n_cells[shape] >= _MANY
        reason = Reason("unreadable", is_proof=not (is_convention or _is_meant(text, table)))
        for row in cells.rows[value]:
            yield Evidence(row, name, kind, 1.0, reason, *_first(repairs))


def _kind_of_stray(text: str, column: Column) -> str:
    """Return what is wrong with an unreadable cell: "unit", "shape" or "placeholder"."""
    parts = split_number(text) if isinstance(column, Number) else None
    if parts and parts.unit and not re.fullmatch(r"[^\W\d_]", parts.suffix):  # as in "12O"
        return "unit"
    return "shape" if re.search(r"\d", text) and not text.startswith("#") else "placeholder"


def _is_meant(text: str, table: CellTable) -> bool:
    """Whether someone meant what a column cannot hold: a bound such as "<5", or a remark."""
    # One word beside a number is its unit.
    is_prose = len(words_of(text)) > any(map(str.isdigit, text)) and not text.startswith("#")
    is_remark = is_prose and not _PLACEHOLDER.fullmatch(text) and table.is_real(text)
    return is_remark or bool(_BOUND.fullmatch(text))


def _departures(table: CellTable, name: str) -> Iterator[Evidence]:
    """Yield the cells with a rare shape. One that lies an edit from a usual one is a slip."""
    cells = table.cells[name]
    is_odd = _odd_shapes(cells, is_date=table.columns[name].type == "date")
    shapes = _shapes(cells, ~is_odd)
    odd, n_cells = _tally(cells, is_odd & bool(shapes))
    near = {
        shape: process.extractOne(shape, list(shapes), scorer=OSA.distance, score_cutoff=1)
        for shape in n_cells
    }
    n_slips = sum(map(bool, near.values()))
    # The usual outlines, and the cells that no one edit explains, show how much right ones vary.
    n_far = sum(n for shape, n in n_cells.items() if not near[shape])
    variety = len(set(map(_outline, shapes))) * max(n_far, 1)
    for value, shape in odd.items():
        text = cells.texts[value]
        source = near[shape]
        # Slips scatter over many shapes, while a second format keeps to one.
        odds = _ODDS * (1 + (n_slips if source else 0)) / variety / n_cells[shape]
        is_placeholder = n_cells[shape] < _MANY and bool(_PLACEHOLDER.fullmatch(text))
        probability = _SURE if is_placeholder else odds / (1 + odds)
        example = shapes[source[0]] if source else cells.texts[is_odd.argmin()]
        reason = Reason("shape", (example,), is_proof=is_placeholder or bool(source))
        repair = _first(_repairs(text, shapes) if source else [])
        for row in () if _is_meant(text, table) else cells.rows[value]:
            yield Evidence(row, name, "shape", probability, reason, *repair)


def _odd_shapes(cells: Coded, *, is_date: bool) -> Array:
    """Mark the values with a rare outline, or with a run of a rare width.

    Any outline that can be read as a date is right.
    """
    codes, _ = pd.factorize(np.array(list(map(_outline, cells.texts)), object))
    is_common = np.bincount(codes, cells.counts) > _RARE * cells.counts.sum()
    is_odd = ~is_common[codes] & (not is_date)
    for code in np.flatnonzero(is_common):
        own = np.flatnonzero(codes == code)
        for runs in zip(*(_RUN.findall(cells.texts[v][:_MAX_LENGTH]) for v in own), strict=True):
            is_odd[own] |= _odd_widths(runs, cells.counts[own], is_date=is_date)
    return is_odd


def _odd_widths(runs: tuple[str, ...], counts: Array, *, is_date: bool) -> Array:
    """Mark the runs whose width departs from that of nearly all others in their place.

    Numbers without padding may count on to another width, and in a date only padding fixes a width.
    """
    widths = np.array([len(run) for run in runs])
    usual = np.bincount(widths, counts).argmax()
    is_odd = (widths != usual) & (counts[widths != usual].sum() <= _RARE * counts.sum())
    if not is_odd.any() or any(run[0] == "0" and len(run) > 1 for run in runs):
        return is_odd
    if runs[0].isdigit():
        numbers = np.array(runs, float)
        low, high = np.quantile(numbers[~is_odd], [0, 1])
        is_near = is_odd & (low / _GROWTH <= numbers) & (numbers <= high * _GROWTH)
        is_odd &= ~np.isin(widths, widths[is_near])
    return is_odd & (not is_date)


def _mostly_has_digits(cells: Coded) -> bool:
    has_digits = [bool(re.search(r"\d", text)) for text in cells.texts[:_SAMPLE_VALUES]]
    return bool(has_digits and np.average(has_digits, weights=cells.counts[:_SAMPLE_VALUES]) > 0.5)


def _shape(text: str) -> str:
    return text[:_MAX_LENGTH].translate(TO_SHAPE)


def _outline(text: str) -> str:
    return _REPEATS.sub("", _shape(text).lower())


def _shapes(cells: Coded, marks: Array) -> dict[str, str]:
    """Return the shapes of the marked values, each with the commonest that has it."""
    texts = [cells.texts[value] for value in np.flatnonzero(marks)[:_SAMPLE_VALUES]]
    return {_shape(text): text for text in reversed(texts)}


def _tally(cells: Coded, marks: Array) -> tuple[dict[int, str], Counter[str]]:
    """Return the shape of each marked value, and how many of their cells have each shape."""
    shapes = {value: _shape(cells.texts[value]) for value in np.flatnonzero(marks).tolist()}
    n_cells = Counter[str]()
    for value, shape in shapes.items():
        n_cells[shape] += cells.counts[value]
    return shapes, n_cells


def _repairs(text: str, shapes: Container[str]) -> list[str]:
    """Return what one deletion or swap makes of a text, where that has one of the shapes."""
    places = range(len(text) if len(text) <= _MAX_LENGTH else 0)
    edits = [text[:i] + text[i + 1 :] for i in places]
    edits += [text[:i] + text[i + 1] + text[i] + text[i + 2 :] for i in places[:-1]]
    edits.append(re.sub(r"[^\w)]+$", "", text))
    return [edit for edit in dict.fromkeys(edits) if _shape(edit) in shapes and edit != text]


def _first(repairs: list[str]) -> tuple[str | None, float]:
    """Return the first of some repairs, and its share of the confidence."""
    return (repairs[0], _SURE / len(repairs)) if repairs else (None, 0)
