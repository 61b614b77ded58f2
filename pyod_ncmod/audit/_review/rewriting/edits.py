"""A change to one cell: its text in the log, and the value that its column holds for that text."""

from __future__ import annotations

import contextlib
import datetime as dt
import math
import re
from collections.abc import Container, Iterator
from decimal import Decimal
from numbers import Integral, Number
from statistics import mode
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from pyod_ncmod._tables.cells import is_number
from pyod_ncmod._tables.column import Column, Spelling
from pyod_ncmod._tables.inference import Request, infer
from pyod_ncmod.audit._words import quoted, show

_SAMPLE_CELLS = 1000
_SPREADSHEET_PRECISION = 1e-14  # it keeps 15 digits
# The first that fits a cell counts, since a truth value is a number too.
_TYPES = {
    bool: "boolean",
    Number: "number",
    dt.date: "date",
    dt.time: "time",
    dt.timedelta: "duration",
}


class Edit(NamedTuple):
    """A change to one cell."""

    position: int  # of its row in the table
    row: Any  # its label, which in a file is its number
    name: str  # of the column
    text: str
    value: Any  # None for a blank, and the text itself unless the column holds something else
    reader: Column | None  # what reads the text as a value, unless it is just text

    @property
    def place(self) -> str:
        """The cell, as a message names it."""
        return f'row {quoted(self.row)}, column "{self.name}"'

    def is_met_by(self, cell: Any) -> bool:
        """Whether a cell says what the log does."""
        if self.reader is None:
            return show(cell) == self.text
        found, wanted = self.reader.parse(pd.Series([cell, self.text], dtype=object))
        with np.errstate(over="ignore"):
            is_rounded = is_number(cell) and found == float(np.float32(wanted))
        is_float32 = is_rounded and not isinstance(cell, Integral)
        return is_float32 or math.isclose(found, wanted, rel_tol=_SPREADSHEET_PRECISION)

    def misfit(self, kind: Any) -> Obstacle:
        """Return the obstacle that the column holds values of another ``kind``."""
        return self, f'holds {kind}, and cannot take "{self.text}"'


# An edit that cannot be made, and why, in words that follow the name of its cell.
Obstacle: TypeAlias = tuple[Edit, str]


def column_edits(cells: pd.Series, changes: pd.DataFrame, column: Column) -> list[Edit]:
    """Return the changes of one column, with values of the kind that most of its cells are."""
    example = _usual_cell(cells)
    reader = column if column.is_used and not column.holds_words else None
    kind = next((kind for held, kind in _TYPES.items() if isinstance(example, held)), None)
    # Codes and unchecked columns have no reader, and truth values may have been read as numbers.
    if kind and (reader is None or kind == "boolean"):
        reader = infer(Request(cells, None, kind), Spelling(peers=()))
    edits = []
    for position, name, text in changes[["position", "column", "after"]].to_numpy(object):
        text = show(text)
        is_padded_code = kind == "number" and reader is not column and re.match(r"0\d", text)
        own = None if is_padded_code or not _reads(reader, text) else reader
        value = _value_for(text, own, example)
        edits.append(Edit(position, cells.index[position], name, text, value, own))
    return edits


def unranked(edits: list[Edit], levels: Container[Any]) -> Iterator[Obstacle]:
    """Yield the new values among ordered categories, whose rank would be made up."""
    for edit in edits:
        if edit.value is not None and edit.value not in levels:
            yield edit.misfit("ordered categories")


def _usual_cell(cells: pd.Series) -> Any:
    """Return a cell of the commonest type, or a text where half of the cells are texts."""
    some = cells.dropna().iloc[:_SAMPLE_CELLS].tolist()
    others = [cell for cell in some if not isinstance(cell, str)]
    if 2 * len(others) <= len(some):
        return ""
    commonest = mode(map(type, others))
    return next(cell for cell in others if type(cell) is commonest)


def _reads(reader: Column | None, text: str) -> bool:
    return reader is not None and math.isfinite(reader.parse_cell(text))


def _value_for(text: str, reader: Column | None, example: Any) -> Any:
    """Return the value that stands for a text, in a column whose cells are like ``example``."""
    if not text:
        return None
    if isinstance(example, bytes):
        with contextlib.suppress(ValueError):
            return bytes.fromhex(text)
    if reader is None or isinstance(example, str):
        return text
    values = np.array([reader.parse_cell(text)])
    (value,) = reader.restore(values)
    if not is_number(example):
        is_day = type(example) is dt.date and isinstance(value, dt.datetime)
        return value.date() if is_day and value.time() == dt.time() else value
    if not reader.is_numeric:  # a date or a time that is held as a number, such as 20240131
        (digits,) = reader.write(values)
        if not re.fullmatch(r"\d+(\.\d+)?", digits):
            return text
        value = float(digits)
    elif reader.type == "number" and text.isdecimal():
        value = int(text)  # a long code has more digits than a float
    if isinstance(example, Decimal):
        return Decimal(repr(value))
    if isinstance(example, Integral) and value % 1 == 0:
        return int(value)
    return value + 0  # which makes a number of a truth value
