"""Columns that are no evidence: ids, constants, and those that are ignored."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array

from .cells import as_code
from .column import Column
from .numbers import LARGEST_EXACT, Number

_NEARLY_UNIQUE = 0.95  # not 1, since a bad join repeats a few ids
_MIN_ID_ROWS = 20
# Numbers with wide gaps are ids only if there are many, and they look unlike amounts.
_MIN_SPARSE_IDS = 200
_LONG_ID = 1e7
_MIN_ID_DIGITS = 6  # if all have as many
_FIRST_LOOK = 100  # rows, which show of most columns that they vary
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|guid)$|^(?:index|unnamed: 0)$)|[a-z](?:Id|ID)$")


@dataclass(frozen=True, kw_only=True)
class Unused(Column):
    """A column that no score reads, and the reason that the user is given."""

    is_used = False
    is_numeric = True

    reason: str

    def parse(self, cells: pd.Series) -> Array:
        return np.zeros(len(cells))


@stored("id column", "blanks reason")
@dataclass(frozen=True, kw_only=True)
class Id(Unused):
    """A column that names its rows."""

    type = "id"

    reason: str = "declared an id"


@stored("ignored column", "blanks reason")
@dataclass(frozen=True, kw_only=True)
class Ignored(Unused):
    """A column that the user asked to leave out."""

    type = "ignored"

    reason: str = "ignored on request"


@stored("constant column", "blanks reason number value")
@dataclass(frozen=True, kw_only=True)
class Constant(Unused):
    """A column with one value throughout.

    A number that departs later is still evidence; a new word or date of export is not.
    """

    type = "constant"

    reason: str = "declared a constant"
    number: Number | None = None
    value: float | None = None

    def parse(self, cells: pd.Series) -> Array:
        if self.number is None:
            return super().parse(cells)
        return self.number.parse(cells) + self.number.offset

    @property
    def constant(self) -> float | None:
        return self.value


def why_unused(column: Column) -> str:
    """Return the reason to give for not checking a column."""
    return column.reason if isinstance(column, Unused) else f"the model has it as {column.type}"


def as_constant(column: Column, cells: pd.Series) -> Constant | None:
    """Return the column as a constant, or ``None`` if its values vary."""
    for some in cells.iloc[:_FIRST_LOOK], cells:
        values = column.parse(some)
        values = values[~np.isnan(values)]
        if (values != values[:1]).any():
            return None
    if not len(values):
        return Constant(reason="blank throughout")
    if isinstance(column, Number) and np.isfinite(values[0]):
        value = float(values[0]) + column.offset
        return Constant(reason="one value throughout", number=column, value=value)
    return Constant(reason="one value throughout")


def as_id(column: Column, cells: pd.Series, name: Any) -> Id | None:
    """Return the column as an id, or ``None`` if it is none.

    Ids hardly repeat, and are named as ids, or are counters, or follow one template.
    """
    if not (column.holds_words or isinstance(column, Number)):
        return None
    values = column.parse(cells)
    is_filled = ~np.isnan(values)
    cells = cells[is_filled]
    values = values[is_filled]
    distinct = np.unique(values[np.isfinite(values)])
    if len(values) < _MIN_ID_ROWS or len(distinct) < _NEARLY_UNIQUE * len(values):
        return None
    is_named = isinstance(name, str) and bool(_ID_NAME.search(name))
    if isinstance(column, Number):
        is_amount = column.unit or column.thousands in (".", ",") or (distinct % 1).any()
        is_id = not is_amount and (is_named or _are_serial_numbers(values, distinct, column.offset))
    else:
        is_id = is_named or _follow_a_template([as_code(cell) for cell in cells.tolist()])
    return Id(reason="taken for an id, since nearly all values differ") if is_id else None


def _follow_a_template(texts: list[str]) -> bool:
    """Whether nearly all texts differ only in a number or two, or are codes of one length."""
    counters = Counter(re.sub(r"\d+", "0", text, count=2) for text in texts)
    codes = Counter(len(text) for text in texts if re.fullmatch(r"(?=.*[a-z])[\w-]+", text))
    return max([*counters.values(), *codes.values()]) >= _NEARLY_UNIQUE * len(texts)


def _are_serial_numbers(values: Array, distinct: Array, offset: int) -> bool:
    """Whether whole numbers fill their range, or are spread evenly and look like codes.

    They look like codes if they are ordered, long, or all of one length.
    """
    if not offset and np.abs(distinct).max() > LARGEST_EXACT:  # where every float is whole
        return False
    span = np.ptp(distinct)
    if span < 2 * len(distinct):
        return True
    unevenness = np.abs((distinct - distinct[0]) / span - np.linspace(0, 1, len(distinct))).max()
    is_even = unevenness < 2 / np.sqrt(len(distinct))  # the Kolmogorov-Smirnov test
    low, high = distinct[[0, -1]] + float(offset)
    is_ordered = (np.diff(values[np.isfinite(values)]) >= 0).all()
    have_one_length = len(f"{low:.0f}") == len(f"{high:.0f}") >= _MIN_ID_DIGITS
    is_like_codes = is_ordered or high >= _LONG_ID or have_one_length
    return bool(is_even and is_like_codes and len(distinct) >= _MIN_SPARSE_IDS)
