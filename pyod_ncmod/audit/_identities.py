"""Name a finding by its content, which outlasts sorting and another file's row numbers."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from .._columns.cells import Array, as_code
from ._parsed import Parsed
from ._words import show


def digest(texts: Iterable[str]) -> str:
    # The letter keeps spreadsheets from reading it as a number.
    return "f" + hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:12]


def contents(table: Parsed, positions: Array) -> pd.DataFrame:
    """Spell some rows by their values, so that a file saved in another form keeps its verdicts."""
    texts = table.written.iloc[positions].astype(object).map(spelled).reset_index(drop=True)
    for name, values in table.values.iloc[positions].items():
        column, values = table.columns[name], values.to_numpy()
        is_read = np.isfinite(values) & (not column.holds_words)
        texts.loc[is_read, name] = list(map(spelled, column.restore(values[is_read])))
    return texts


def spelled(cell: Any) -> str:
    return as_code(show(cell, 12))
