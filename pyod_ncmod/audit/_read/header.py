"""Find the header among a file's first rows, below any title, and any row of units beneath it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import count, takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyod_ncmod._tables.cells import NULLS, PLACEHOLDERS, plain
from pyod_ncmod._tables.inference import shape_of

from .grid import is_filled

HEAD_ROWS = 200
_MAX_TITLE_ROWS = 50
_YEAR = r"(?:19|20)\d\d(?:\.0)?"
# So many of a column's values share one unit. Addresses such as "12 Mill Road" each have their own.
_MIN_ALIKE = 0.25
_LIKE_A_VALUE = r"\W*\d"  # as "<5" and "12O" begin
_MAX_STRAY_WORDS = 2  # that a record, with its name or its text, may have in place of numbers
_COMMON_ROW = 0.1  # of the rows; words that so many repeat together are a record, and no header
_BLANKS = [*NULLS, *PLACEHOLDERS]


class Header(NamedTuple):
    """Where a file's header and first record stand, by the file's row numbers."""

    row: int | None  # None if the file has no header
    start: int  # of the first record
    units: int | None = None
    groups: int | None = None  # a row just above, which names some columns or groups of them


class _Head:
    """The first rows that hold anything, and what their columns hold further down."""

    def __init__(self, cells: pd.DataFrame) -> None:
        filled = is_filled(cells)
        rows = filled.any(axis=1)
        n_upper = min(rows.sum() // 3, _MAX_TITLE_ROWS)
        self.is_used = filled[rows].iloc[n_upper:].any().to_numpy()
        self.rows: list[int] = list(cells.index[rows])
        self._cells = np.where(filled, cells.to_numpy(object), np.array(None))[rows]
        texts = [["" if cell is None else plain(cell) for cell in row] for row in self._cells]
        self.texts = pd.DataFrame(texts, self.rows, cells.columns, dtype=object)
        self._is_blank = self.texts.isin(_BLANKS).to_numpy()
        self.shapes = {}  # of the columns of numbers, dates and times
        for index in np.flatnonzero(self.is_used):
            known = self._cells[n_upper:, index][~self._is_blank[n_upper:, index]]
            shapes = Counter(map(shape_of, known))
            n_words = shapes.pop(None, 0)
            if 2 * n_words < len(known) and max(shapes.values()) >= _MIN_ALIKE * len(known):
                self.shapes[cells.columns[index]] = set(shapes)

    def n_filled(self, row: int) -> int:
        """Return how many cells a row fills.

        An index is often written without a name, so a first cell that alone is blank counts too.
        """
        filled = (self.texts.loc[row] != "").to_numpy()
        used = filled[self.is_used]
        has_unnamed_index = len(used) > 1 and used[1:].all() and not used[0]
        return int(filled.sum()) + int(has_unnamed_index)

    def is_title(self, row: int) -> bool:
        """Whether a row fills too few of the columns to be a header or a record."""
        width = self.is_used.sum()
        return self.n_filled(row) < width and self.n_filled(row) <= max(2, width / 2)

    def values_and_words(self, row: int) -> tuple[list[int], list[int]]:
        """Return the columns of values in which a row has a value, and those where it has words."""
        index = self.rows.index(row)
        values: list[int] = []
        words: list[int] = []
        for column, cell, is_blank in zip(
            self.texts.columns, self._cells[index], self._is_blank[index], strict=True
        ):
            if column in self.shapes and not is_blank:
                (values if shape_of(cell) in self.shapes[column] else words).append(column)
        return values, words

    def recurs(self, row: int) -> pd.Series:
        """Mark the filled cells of a row that their column holds again, in another kind of row."""
        own = self.texts.loc[row]
        others = self.texts[(self.texts != own).any(axis=1) & (self.texts.index > row)]
        return (others == own).any() & (own != "")

    def is_record(self, row: int) -> bool:
        """Whether a row looks like those below it, and so is no header."""
        recurs = self.recurs(row)
        if not self.shapes:
            is_same = (self.texts == self.texts.loc[row]).all(axis=1)
            is_common = is_same.iloc[1:].mean() > _COMMON_ROW
            return bool(is_common or 2 * recurs.sum() > self.n_filled(row))
        values, words = self.values_and_words(row)
        if self._numbers_are_names(row, values):
            return False
        if words:  # a record may have a stray cell, and a header a year
            return len(values) > len(words) and bool(recurs.drop(list(self.shapes)).any())
        return bool(values or recurs.any())

    def _numbers_are_names(self, row: int, columns: list[int]) -> bool:
        """Whether a row's numbers are names: years above other numbers, or even steps."""
        texts = self.texts[columns]
        if not columns or not texts.loc[row].str.fullmatch(r"\d{1,9}(?:\.0)?").all():
            return False
        is_year = texts.apply(lambda cells: cells.str.fullmatch(_YEAR))
        steps = np.diff(texts.loc[row].astype(float))
        is_even = len(steps) > 1 and steps[0] > 0 and (steps == steps[0]).all()
        return bool(is_even or (is_year.loc[row].all() and is_year.mean().max() < 0.5))

    def names_groups(self, row: int) -> bool:
        """Whether the row above a header has several names, and no value."""
        values, _ = self.values_and_words(row)
        return self.n_filled(row) > 1 and not values

    def has_only_words(self, row: int) -> bool:
        """Whether a row has words, and no value, in the columns of values."""
        values, words = self.values_and_words(row)
        return bool(words) and not values

    def holds_units(self, row: int) -> bool:
        """Whether a row has only words above numbers, none of which its column repeats."""
        values, words = self.values_and_words(row)
        texts = self.texts.loc[row]
        has_error = texts.str.match("#.*[!?]").any()  # a spreadsheet's, such as #REF!
        if values or not words or self.recurs(row).any() or has_error:
            return False
        if texts[words].str.fullmatch(r"[(\[].*[)\]]").all():  # in brackets
            return True
        if texts[words].str.match(_LIKE_A_VALUE).mean() >= 0.5:
            return False
        is_bare = texts.drop(list(self.shapes)).isin(_BLANKS).all()
        return bool(is_bare or texts[words].nunique() > _MAX_STRAY_WORDS)


def find_header(cells: pd.DataFrame, skip_rows: int | None, known: Collection[str]) -> Header:
    """Return where the header stands.

    ``skip_rows`` decides, or else the ``known`` names of a stored check, or else the cells.
    """
    head = _Head(cells.loc[1 + (skip_rows or 0) :].head(HEAD_ROWS))
    if not head.rows:
        return Header(None, max(cells.index, default=0) + 1)
    rows = head.rows[:_MAX_TITLE_ROWS]
    names = {plain(name) for name in known}
    n_known = head.texts.loc[rows].isin(names).sum(axis=1)
    if skip_rows is not None:
        row = rows[0]
    elif 2 * n_known.max() > len(names):
        row = int(n_known.idxmax())
    else:
        row = _likeliest(head, rows)
        if head.is_record(row):
            return Header(None, row)
    below = next((other for other in head.rows if other > row), None)
    units = below if below and head.holds_units(below) else None
    groups = row - 1 if row - 1 in rows and head.names_groups(row - 1) else None
    return Header(row, (units or row) + 1, units, groups)


def _likeliest(head: _Head, rows: list[int]) -> int:
    """Return the header's row, or else that of the first record."""
    full = [row for row in rows if not head.is_title(row)]
    for row in full[1:]:  # after an empty row, a header outranks the remarks above it
        is_early = 2 * head.rows.index(row) < len(head.rows)
        if row - 1 in rows or not is_early or not head.has_only_words(row):
            continue
        fullest_above = max(map(head.n_filled, full[: full.index(row)]))
        if head.n_filled(row) >= fullest_above and not head.recurs(row).any():
            return row
    if not full:
        return rows[0]
    if head.is_record(full[0]):  # the header leaves most columns unnamed, or there is none
        above = [row for row in rows if row < full[0] and head.n_filled(row) > 1]
        return above[0] if above else full[0]
    below = rows[rows.index(full[0]) + 1 :]
    return max([full[0], *takewhile(head.has_only_words, below)], key=head.n_filled)


def column_names(cells: list[Any], positions: Iterable[int] | None = None) -> list[str]:
    """Return the names in a header, with blank and repeated ones completed as pandas does it."""
    names: dict[str, None] = {}
    repeats = Counter[str]()
    for position, cell in zip(count() if positions is None else positions, cells, strict=False):
        base = "" if pd.isna(cell) else re.sub(r" 00:00:00$", "", str(cell).strip())
        base = base or f"Unnamed: {position}"
        name = base
        while name in names:
            repeats[base] += 1
            name = f"{base}.{repeats[base]}"
        names[name] = None
    return list(names)
