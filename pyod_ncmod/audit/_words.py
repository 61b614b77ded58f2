"""Cells and findings in plain words."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd


def show(value: Any, digits: int = 12) -> str:
    """Write a cell as a person would. An estimate needs fewer ``digits``."""
    if isinstance(value, tuple):
        return ", ".join(map(show, value))
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return str(value.round("s")).replace(" 00:00:00", "")
    if isinstance(value, float | np.floating):
        if 10 ** (digits - 1) <= abs(float(value)) < 1e15:
            return f"{value:.0f}"
        return f"{value:.{min(digits, np.finfo(type(value)).precision)}g}"
    return str(value)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def examples(values: Iterable[Any], limit: int = 3) -> str:
    first = list(islice(values, limit + 1))
    return ", ".join([*map(_quoted, first[:limit]), *["..."] * (len(first) > limit)])


def reason(cell: Mapping[str, Any], column_type: str | None, *, is_mismatch: bool) -> str:
    """Say what is wrong with a line of ``Explanation.cells``."""
    if cell["column"] is None:
        text = "no one cell is to blame, but the values are rare together"
    else:
        text = _against_expected(cell, is_text=column_type == "text")
    return text + ("; the joined record may be the wrong one" if is_mismatch else "")


def is_in_range(cell: Mapping[str, Any]) -> bool:
    try:
        return bool(cell["low"] <= cell["value"] <= cell["high"])
    except TypeError:  # there is no range, or the cell was written as text
        return False


def _against_expected(cell: Mapping[str, Any], *, is_text: bool) -> str:
    text = f"{cell['column']} is {_quoted(cell['value'])}"
    if (
        is_text
        or is_in_range(cell)
        or show(cell["expected"]).lower() in ("", show(cell["value"]).lower())
    ):
        return f"{text}, which is rare in rows like this one"
    if pd.isna(cell["low"]) or cell["low"] == cell["high"]:
        return f"{text}; rows like this one have {_quoted(cell['expected'], 4)}"
    # A narrow range far from zero, such as a latitude's, needs more digits.
    digits = next((d for d in range(3, 12) if _are_distinct(cell, d)), 12)
    low, high = (show(cell[end], digits) for end in ("low", "high"))
    return f"{text}; rows like this one have {low} to {high}"


def _are_distinct(cell: Mapping[str, Any], digits: int) -> bool:
    return len({show(cell[name], digits) for name in ("low", "high", "value")}) == 3


def _quoted(value: Any, digits: int = 12) -> str:
    if isinstance(value, str):
        return f'"{value if len(value) <= 60 else value[:57] + "..."}"'
    return f"({show(value)})" if isinstance(value, tuple) else show(value, digits)
