"""Cells, rows and counts in plain words."""

from __future__ import annotations

import datetime as dt
from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

_FEW = 3  # examples that are given
_MAX_LENGTH = 60
_EXACT_DIGITS = 15  # of a float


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
