"""Decide what each column of a table holds, from its cells and not from their container."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from .booleans import Boolean
from .cells import NULLS, PLACEHOLDERS, Sample, as_code, is_number, plain, tidy
from .column import NEARLY_ALL, Ambiguous, Column, Spelling, Unreadable
from .dates import Date, split_date
from .days import FIRST_YEAR, parse_day_number
from .durations import Duration
from .numbers import Number, split_number
from .times import CLOCK, Time
from .unused import Constant, Id, Ignored, as_constant, as_id
from .words import Category, Text, are_digit_codes, word_type

_KINDS = Number, Boolean, Date, Time, Duration, Category, Text, Id, Constant, Ignored
TYPES: dict[str, type[Column]] = {kind.type: kind for kind in _KINDS}

_ID_ROWS = 20_000
_FEW_VALUES = 10  # beside so few numbers, a word that recurs is one more category
# Words, bounds such as "<5", and a database's zero date. "inf" and "#REF!" are errors instead.
_MARK = re.compile(r"(?!#|[-+]?(?:inf|infinity|∞)$)\D*|[<>≤≥]=? ?[\d.,]+|0000-00-00[ 0:]*")
_DATE_NAME = re.compile(r"(?i:(?:^|[\W_])(?:date|datum)(?:$|[\W_])|^day$|_(?:at|on)$)|[a-z]Date$")
_SUM_NAME = re.compile(r"(?i:[\W_]to[\W_]?date)|ToDate")  # as in "sales to date"
# In seconds since 1970. Numbers that would lie beyond every two-digit year are amounts.
_LATEST = pd.Timestamp(FIRST_YEAR + 100, 1, 1).timestamp()
_Key = TypeVar("_Key")


class Request(NamedTuple):
    cells: pd.Series
    name: Any
    declared: str | None = None
    ignorable: Collection[str] = ("id", "constant")  # the unused types to look for


def infer_table(
    requests: Mapping[_Key, Request], spelling: Spelling
) -> dict[_Key, Column | ValueError]:
    """Return how to read each column, or why that cannot be said.

    A column that reads two ways follows those that read only one.
    """

    def attempt(request: Request, spelling: Spelling) -> Column | ValueError:
        try:
            return infer(request, spelling)
        except (Ambiguous, Unreadable) as error:
            return error

    found = {key: attempt(request, spelling) for key, request in requests.items()}
    peers = tuple(column for column in found.values() if isinstance(column, Column))
    spelling = replace(spelling, peers=(*peers, *(spelling.peers or ())))
    doubtful = [key for key, column in found.items() if isinstance(column, Ambiguous)]
    return found | {key: attempt(requests[key], spelling) for key in doubtful}


def infer(request: Request, spelling: Spelling) -> Column:
    cells, name, declared, ignorable = request
    if declared and not TYPES[declared].is_used:
        return TYPES[declared]()
    column = with_blanks(_by_cells(cells, declared, spelling), spelling.blanks)
    if declared:
        return column
    if not spelling.has_types and _holds_day_numbers(column, cells, name):
        column = with_blanks(_by_cells(cells, Date.type, spelling), spelling.blanks)
    if "constant" in ignorable and (constant := as_constant(column, cells)):
        return constant
    some = cells.iloc[:: 1 + len(cells) // _ID_ROWS]
    return ("id" in ignorable and as_id(column, some, name)) or column


def shape_of(cell: Any) -> str | None:
    """Say what one cell spells by itself: "date", "time", "number" and its unit, or nothing."""
    if not isinstance(cell, str):
        if is_number(cell):
            return "number"
        if isinstance(cell, dt.time | dt.timedelta):
            return "time"
        return "date" if isinstance(cell, dt.date) else None
    text = tidy(cell)
    if re.fullmatch(rf"{CLOCK}|\d+:[\d:.]+", text):
        return "time"
    if not text.isdecimal() and split_date(text):
        return "date"
    return f"number {parts.unit}".strip() if (parts := split_number(text)) else None


def with_blanks(column: Column, marks: Collection[str]) -> Column:
    codes = [code for mark in marks for code in (plain(mark), as_code(mark))]
    return replace(column, blanks=tuple(dict.fromkeys([*column.blanks, *codes])))


def _holds_day_numbers(column: Column, cells: pd.Series, name: Any) -> bool:
    """Whether a file's dates have lost their format. Only their name tells them from amounts."""
    if not (isinstance(column, Number) and isinstance(name, str) and _DATE_NAME.search(name)):
        return False
    if _SUM_NAME.search(name):
        return False
    filled = Sample.of(cells[~np.isnan(column.parse(cells))])
    are_days = [parse_day_number(cell) < _LATEST for cell in filled.values]
    return len(filled[are_days]) > NEARLY_ALL * len(filled)


def _by_cells(cells: pd.Series, declared: str | None, spelling: Spelling) -> Column:
    sample = Sample.of(cells)
    if sample.cells.dtype.kind == "c" or (
        sample.cells.dtype.kind not in "biufmM"
        and any(isinstance(v, complex) or pd.api.types.is_list_like(v) for v in sample.values)
    ):
        raise Unreadable("holds lists or complex numbers; give each part a column of its own")
    kind = TYPES[declared] if declared else None
    if kind is None and isinstance(cells.dtype, pd.CategoricalDtype):
        kind = Category if all(map(is_number, sample.values)) else None
    if not (kind and kind.holds_words):
        if column := _typed(sample, kind, spelling):
            return column
        kind = Category if are_digit_codes(sample) else word_type(sample)
    assert kind
    return kind.infer(sample, spelling, is_declared=bool(declared)) or kind()


def _typed(sample: Sample, declared: type[Column] | None, spelling: Spelling) -> Column | None:
    """Return the type that nearly all cells spell, leaving aside the marks for a blank."""
    repeated: list[str] = []
    if sample.texts:
        known = {*NULLS, *PLACEHOLDERS, *map(plain, spelling.blanks)}
        sample = sample[[not isinstance(v, str) or plain(v) not in known for v in sample.values]]
    if not len(sample):
        return declared() if declared else Number()
    if not declared and (column := Boolean.infer(sample, spelling, is_declared=False)):
        return column
    if sample.texts:
        repeated = _repeated_marks(sample)
        sample = sample[[not isinstance(v, str) or plain(v) not in repeated for v in sample.values]]
    has_words = any(re.search(r"\w", mark) for mark in repeated)
    if not declared and (not len(sample) or (has_words and len(sample.cells) <= _FEW_VALUES)):
        return None
    best, most = None, -2
    for kind in [declared] if declared else _candidates(sample):
        found = kind.infer(sample, spelling, is_declared=bool(declared))
        # A later type must read more than one odd cell beyond an earlier one.
        n_read = _count_read(found, sample) if found else -1
        if n_read > most + 1 and (declared or n_read >= NEARLY_ALL * len(sample)):
            best, most = found, n_read
        if isinstance(best, Date) or most == len(sample):
            break
    if declared:
        _require_a_majority(best or declared(), sample)
    return best and with_blanks(best, repeated)


def _candidates(sample: Sample) -> list[type[Column]]:
    n_words = sum(count for text, count in sample.texts.items() if not re.search(r"\d", text))
    if n_words > (1 - NEARLY_ALL) * len(sample) + 1e-9:
        return []
    return [Date] if are_digit_codes(sample) else [Date, Time, Number, Duration]


def _repeated_marks(sample: Sample) -> list[str]:
    """Return the few cells without a value that a column holds too often to be slips."""
    counts: dict[str, int] = {}
    for text, count in sample.texts.items():
        if _MARK.fullmatch(mark := plain(text)):
            counts[mark] = counts.get(mark, 0) + count
    marks = [mark for mark, count in counts.items() if count >= max(3, 0.02 * len(sample))]
    is_minority = 2 * sum(counts[mark] for mark in marks) < len(sample)
    return marks if len(marks) <= (3 if is_minority else 1) else []


def _count_read(column: Column, sample: Sample) -> int:
    return int(sample.counts[np.isfinite(column.parse(sample.cells))].sum())


def _require_a_majority(column: Column, sample: Sample) -> None:
    """A declared type must read most cells, or the column would only seem to be checked."""
    strays = sample[np.isinf(column.parse(sample.cells))]
    if not len(sample) or 2 * len(strays) > len(sample):
        example = [f', such as "{cell}" in row {row}' for row, cell in strays.cells[:1].items()]
        raise Unreadable(f"holds mostly cells that are not {column.noun}{''.join(example)}")
