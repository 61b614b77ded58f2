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
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|guid)$|^(?:index|unnamed: 0)$)|[a-z](?:Id|ID)$")


@dataclass(frozen=True, kw_only=True)
class Unused(Column):
    is_used = False
    is_numeric = True

    reason: str

    def parse(self, cells: pd.Series) -> Array:
        return np.zeros(len(cells))


@stored("id column", "blanks reason")
@dataclass(frozen=True, kw_only=True)
class Id(Unused):
    type = "id"

    reason: str = "declared an id"


@stored("ignored column", "blanks reason")
@dataclass(frozen=True, kw_only=True)
class Ignored(Unused):
    type = "ignored"

    reason: str = "ignored on request"


@stored("constant column", "blanks reason number value")
@dataclass(frozen=True, kw_only=True)
class Constant(Unused):
    """A number that departs later is still evidence; a new word or date of export is not."""

    type = "constant"

    reason: str = "declared a constant"
    number: Number | None = None
    value: float | None = None

    def parse(self, cells: pd.Series) -> Array:
        return (
            self.number.parse(cells) + self.number.offset if self.number else np.zeros(len(cells))
        )

    @property
    def constant(self) -> float | None:
        return self.value


def why_unused(column: Column) -> str:
    return column.reason if isinstance(column, Unused) else f"the model has it as {column.type}"


def as_constant(column: Column, cells: pd.Series) -> Constant | None:
    for some in cells.iloc[:100], cells:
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
    """Ids hardly repeat, and are named as ids, or are counters, or follow one template."""
    if not (column.holds_words or isinstance(column, Number)):
        return None
    values = column.parse(cells)
    cells, values = cells[~np.isnan(values)], values[~np.isnan(values)]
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
    counters = Counter(re.sub(r"\d+", "0", text, count=2) for text in texts)
    codes = Counter(len(text) for text in texts if re.fullmatch(r"(?=.*[a-z])[\w-]+", text))
    return max([*counters.values(), *codes.values()]) >= _NEARLY_UNIQUE * len(texts)


def _are_serial_numbers(values: Array, distinct: Array, offset: int) -> bool:
    """They fill their range, or else are spread evenly and ordered, long or of one length."""
    if not offset and np.abs(distinct).max() > LARGEST_EXACT:  # where every float is whole
        return False
    if (span := np.ptp(distinct)) < 2 * len(distinct):
        return True
    unevenness = np.abs((distinct - distinct[0]) / span - np.linspace(0, 1, len(distinct))).max()
    is_even = unevenness < 2 / np.sqrt(len(distinct))  # the Kolmogorov-Smirnov test
    low, high = distinct[[0, -1]] + float(offset)
    is_ordered = (np.diff(values[np.isfinite(values)]) >= 0).all()
    is_like_codes = is_ordered or high >= 1e7 or len(f"{low:.0f}") == len(f"{high:.0f}") > 5
    return bool(is_even and is_like_codes and len(distinct) >= 10 * _MIN_ID_ROWS)
