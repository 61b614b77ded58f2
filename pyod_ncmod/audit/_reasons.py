"""Say what is wrong with a cell. What it should have been is spelled as its column is."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._columns.cells import Array
from .._columns.column import DAY, STRAY, Column
from ._words import quoted, show


def reason(cell: Mapping[str, Any], column: Column | None, *, is_mismatch: bool) -> str:
    """``cell`` is a line of ``Explanation.cells``, with the cell as written and as ``parsed``."""
    if column is None:
        text = "no one cell is to blame, but the values are rare together"
    else:
        text = _against_expected(cell, column)
    return text + ("; the joined record may be the wrong one" if is_mismatch else "")


def is_in_range(cell: Mapping[str, Any], column: Column) -> bool:
    if column.holds_words or not np.isfinite(value := cell["parsed"]):
        return False
    _, low, high = _estimates(cell, column)
    if column.type == "time":
        return bool((value - low) % DAY <= (high - low) % DAY)
    return bool(low <= value <= high)


def _estimates(cell: Mapping[str, Any], column: Column) -> Array:
    return column.parse(pd.Series([cell[name] for name in ("expected", "low", "high")]))


def _against_expected(cell: Mapping[str, Any], column: Column) -> str:
    is_stray = cell["parsed"] == STRAY
    value = quoted(cell["value"]) if column.holds_words or is_stray else show(cell["value"]).strip()
    text = f"{cell['column']} is {value}" + f", which is not {column.noun}" * is_stray
    if column.holds_words:
        is_other = show(cell["expected"]).lower() not in ("", show(cell["value"]).lower())
        usual = quoted(cell["expected"]) if is_other and column.type != "text" else None
    else:
        usual = None if is_in_range(cell, column) else _usual(cell, column)
    if usual:
        return f"{text}; rows like this one have {usual}"
    return text if is_stray else f"{text}, which is rare in rows like this one"


def _usual(cell: Mapping[str, Any], column: Column) -> str | None:
    """Write the range, or the one value, with no more digits than tell it from the cell."""
    estimates = _estimates(cell, column)
    if not np.isfinite(estimates[0]):
        return None
    ends = estimates[1:] if np.isfinite(estimates).all() else estimates[:1]
    if column.type == "number" and column.is_plain:
        # A narrow range far from zero, such as a latitude's, needs more digits.
        every = {*ends.tolist(), cell["parsed"]}
        digits = next(
            (d for d in range(3, 12) if len({show(v, d) for v in every}) == len(every)), 12
        )
        ends = np.array([float(show(end, digits)) for end in ends.tolist()])
    ends = column.round(ends)
    return None if cell["parsed"] in ends else " to ".join(dict.fromkeys(column.write(ends)))
