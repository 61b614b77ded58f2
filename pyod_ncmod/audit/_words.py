"""Cells, rows and counts in plain words."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

_FEW = 3  # examples that are given
_MAX_LENGTH = 60
_EXACT_DIGITS = 15  # of a float


_LARGEST_EXACT = 2**53  # JavaScript and jq would round a longer id


def show(value: Any, digits: int = _EXACT_DIGITS) -> str:
    """Write a cell as a person would. Text stays as it is, and an estimate needs fewer digits."""
    if isinstance(value, str):
        return value
    if isinstance(value, tuple):
        return ", ".join(map(show, value))
    if isinstance(value, bytes):
        return value.hex()
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, dt.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, float | np.floating):
        if 10 ** (digits - 1) <= abs(float(value)) < 10**_EXACT_DIGITS:
            return f"{value:.0f}"
        return f"{value:.{min(digits, np.finfo(type(value)).precision)}g}"
    return str(value)


def count(number: int, noun: str) -> str:
    """Write a number with its noun, as in "1 row" and "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def examples(values: Iterable[Any], limit: int = _FEW) -> str:
    """List the first few values, and dots if there are more."""
    first = list(islice(values, limit + 1))
    text = ", ".join(map(quoted, first[:limit]))
    return f"{text}, ..." if len(first) > limit else text


def in_rows(rows: Collection[Any]) -> str:
    """Name a few rows by their labels, or count many."""
    if len(rows) > _FEW:
        return f"{len(rows):,} rows ({examples(rows)})"
    return f"rows {examples(rows)}" if len(rows) > 1 else f"row {examples(rows)}"


def shortened(text: str) -> str:
    return text if len(text) <= _MAX_LENGTH else f"{text[: _MAX_LENGTH - len('...')]}..."


def quoted(value: Any) -> str:
    """Write a cell within a sentence: text in quotes, and a key of several parts in brackets."""
    if isinstance(value, str):
        return f'"{shortened(value)}"'
    return f"({show(value)})" if isinstance(value, tuple) else show(value)


def json_value(value: Any) -> Any:
    """Return a value in the types of JSON, and as text where those would not be exact."""
    if isinstance(value, dict):
        return {key: json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(item) for item in value]
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    if isinstance(value, np.number | np.bool_) and not isinstance(value, np.timedelta64):
        value = value.item()
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    is_whole = isinstance(value, int) and abs(value) <= _LARGEST_EXACT
    return value if is_whole or (isinstance(value, float) and math.isfinite(value)) else show(value)
