"""The review sheets of release 0.2 name a finding by its cells as pandas had guessed them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.cells import plain
from pyod_ncmod._tables.column import Spelling

from .guesses import guessed


def former_contents(
    written: pd.DataFrame, spellings: Mapping[str, Spelling], positions: Array
) -> pd.DataFrame:
    """Spell some rows as that release did for their digests."""
    columns = {
        name: guessed(cells, spellings[name]).iloc[positions].astype(object).map(former_spelling)
        for name, cells in written.reset_index(drop=True).items()
    }
    return pd.DataFrame({name: texts.to_numpy() for name, texts in columns.items()})


def with_correction_as_data(lines: list[dict[str, Any]], title: str) -> list[dict[str, Any]]:
    """Those sheets had no column for corrections, so one of that name is the data's.

    ``title`` is what later sheets call the data's column.
    """
    if title in lines[0]:
        return lines
    return [line | {title: line["correction"], "correction": ""} for line in lines]


def former_spelling(cell: Any) -> str:
    if isinstance(cell, tuple):
        return ", ".join(map(former_spelling, cell))
    if not pd.api.types.is_scalar(cell) or pd.isna(cell):
        return ""
    if hasattr(cell, "astimezone"):
        return plain(str(pd.Timestamp(cell).round("s")).replace(" 00:00:00", ""))
    if isinstance(cell, float | np.floating):
        return f"{cell:.0f}" if 1e11 <= abs(float(cell)) < 1e15 else f"{cell:.12g}"
    return plain(str(cell))
