"""Decide what each column of a table holds, from its cells and not from their container."""

from __future__ import annotations

import datetime as dt
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from .booleans import Boolean
from .cells import NULLS, PLACEHOLDERS, Sample, as_code, is_number, plain, tidy
from .column import NEARLY_ALL, Ambiguous, Column, Spelling, Unreadable, are_too_many
from .dates import Date, split_date
from .days import FIRST_YEAR, parse_day_number
from .durations import Duration
from .numbers import Number, split_number
from .times import CLOCK, Time
from .unused import Constant, Id, Ignored, as_constant, as_id
from .words import Category, Text, are_digit_codes, word_type

TYPES: dict[str, type[Column]] = {
    kind.type: kind
    for kind in (Number, Boolean, Date, Time, Duration, Category, Text, Id, Constant, Ignored)
}

_ID_ROWS = 20_000  # at most so many, evenly spaced, show whether a column is an id
# A text without a value marks a blank if it fills so many cells, and such a share of them.
_MIN_MARK_COUNT = 3
_MIN_MARK_SHARE = 0.02
_MAX_MARKS = 3  # more such texts are categories
_FEW_VALUES = 10  # beside so few numbers, a word that recurs is one more category
# Words, bounds such as "<5", and a database's zero date. "inf" and "#REF!" are errors instead.
_MARK = re.compile(r"(?!#|[-+]?(?:inf|infinity|∞)$)\D*|[<>≤≥]=? ?[\d.,]+|0000-00-00[ 0:]*")
_DATE_NAME = re.compile(r"(?i:(?:^|[\W_])(?:date|datum)(?:$|[\W_])|^day$|_(?:at|on)$)|[a-z]Date$")
_SUM_NAME = re.compile(r"(?i:[\W_]to[\W_]?date)|ToDate")  # as in "sales to date"
# In seconds since 1970. Numbers that would lie beyond every two-digit year are amounts.
_LATEST = pd.Timestamp(FIRST_YEAR + 100, 1, 1).timestamp()
_Key = TypeVar("_Key")


class Request(NamedTuple):
    """A column whose type is to be inferred, and what the user said of it."""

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
    """Return how to read one column, or raise ``Ambiguous`` or ``Unreadable``."""
    cells, name, declared, ignorable = request
    if declared and not TYPES[declared].is_used:
        return TYPES[declared]()
    column = with_blanks(_by_cells(cells, declared, spelling), spelling.blanks)
    if declared:
        return column
    if not spelling.has_types and _holds_day_numbers(column, cells, name):
        column = with_blanks(_by_cells(cells, Date.type, spelling), spelling.blanks)
    unused: Column | None = None
    if "constant" in ignorable:
        unused = as_constant(column, cells)
    if "id" in ignorable and not unused:
        unused = as_id(column, cells.iloc[:: 1 + len(cells) // _ID_ROWS], name)
    return unused or column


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
    parts = split_number(text)
    return f"number {parts.unit}".strip() if parts else None


def with_blanks(column: Column, marks: Collection[str]) -> Column:
    """Return a column that also reads these marks as blanks."""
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
    """Return the declared type or else the one that the cells spell, but never an unused one."""
    sample = Sample.of(cells)
    if _has_compound_cells(sample):
        raise Unreadable("holds lists or complex numbers; give each part a column of its own")
    kind = TYPES[declared] if declared else None
    is_categorical = isinstance(cells.dtype, pd.CategoricalDtype)
    if kind is None and is_categorical and all(map(is_number, sample.values)):
        kind = Category
    if kind is None or not kind.holds_words:
        column = _as_values(sample, kind, spelling)
        if column:
            return column
        kind = Category if are_digit_codes(sample) else word_type(sample)
    return kind.infer(sample, spelling, is_declared=bool(declared)) or kind()


def _has_compound_cells(sample: Sample) -> bool:
    """Whether any cell is a list or a complex number."""
    kind = sample.cells.dtype.kind
    if kind in "biufmMc":  # the container's type says it of every cell
        return kind == "c"
    return any(isinstance(v, complex) or pd.api.types.is_list_like(v) for v in sample.values)


def _as_values(sample: Sample, declared: type[Column] | None, spelling: Spelling) -> Column | None:
    """Return the type, other than words, that nearly all cells spell once blanks are left aside."""
    sample = sample.without_marks({*NULLS, *PLACEHOLDERS, *map(plain, spelling.blanks)})
    if not len(sample):
        return declared() if declared else Number()
    boolean = None if declared else Boolean.infer(sample, spelling, is_declared=False)
    if boolean:
        return boolean
    marks = _repeated_marks(sample)
    sample = sample.without_marks(marks)
    if declared:
        column = declared.infer(sample, spelling, is_declared=True)
        _require_a_majority(column or declared(), sample)
    else:
        has_words = any(re.search(r"\w", mark) for mark in marks)
        if not len(sample) or (has_words and len(sample.cells) <= _FEW_VALUES):
            return None
        column = _best_candidate(sample, spelling)
    return with_blanks(column, marks) if column else None


def _best_candidate(sample: Sample, spelling: Spelling) -> Column | None:
    """Return the type that reads the most cells, if any reads nearly all."""
    best = None
    most = 0
    for kind in _candidates(sample):
        column = kind.infer(sample, spelling, is_declared=False)
        n_read = column.count_read(sample) if column else 0
        # A later type must read more than one odd cell beyond an earlier one.
        if n_read >= NEARLY_ALL * len(sample) and (best is None or n_read > most + 1):
            best = column
            most = n_read
        if isinstance(best, Date) or most == len(sample):
            break
    return best


def _candidates(sample: Sample) -> list[type[Column]]:
    """Return the types that are worth a try, in the order of preference."""
    n_words = sample.count_texts(lambda text: not re.search(r"\d", text))
    if are_too_many(n_words, sample):
        return []
    return [Date] if are_digit_codes(sample) else [Date, Time, Number, Duration]


def _repeated_marks(sample: Sample) -> list[str]:
    """Return the few cells without a value that a column holds too often to be typos."""
    counts = Counter[str]()
    for text, count in sample.texts.items():
        mark = plain(text)
        if _MARK.fullmatch(mark):
            counts[mark] += count
    least = max(_MIN_MARK_COUNT, _MIN_MARK_SHARE * len(sample))
    marks = [mark for mark, count in counts.items() if count >= least]
    is_minority = 2 * sum(counts[mark] for mark in marks) < len(sample)
    return marks if len(marks) <= (_MAX_MARKS if is_minority else 1) else []


def _require_a_majority(column: Column, sample: Sample) -> None:
    """Raise ``Unreadable`` if most cells are stray.

    A declared type must read most cells, or the column would only seem to be checked.
    """
    strays = sample[np.isinf(column.parse(sample.cells))]
    if not len(sample) or 2 * len(strays) > len(sample):
        example = [f', such as "{cell}" in row {row}' for row, cell in strays.cells[:1].items()]
        raise Unreadable(f"holds mostly cells that are not {column.noun}{''.join(example)}")
