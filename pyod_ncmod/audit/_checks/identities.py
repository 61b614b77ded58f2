"""Name a finding by its content, which outlasts sorting and another file's row numbers."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.cells import as_code
from pyod_ncmod.audit._read.parsed import Parsed
from pyod_ncmod.audit._words import show


def identities(
    findings: pd.DataFrame,
    texts: pd.DataFrame,
    spell: Callable[[Any], str],
    records: list[list[str]],
    id_column: str | None,
) -> list[str]:
    """``texts`` has the row of each finding, and ``records`` the columns of each join.

    A finding that ``is_of_record`` goes by that alone.
    """
    rows, theirs = texts.to_numpy(), [texts[names].to_numpy() for names in records]
    keys = texts[id_column] if id_column else map(spell, findings["key"])
    lines = enumerate(zip(keys, findings["is_of_record"], findings["join"], strict=True))
    return [
        _digest([key, *(theirs[join] if is_it else rows)[i]]) for i, (key, is_it, join) in lines
    ]


def _digest(texts: Iterable[str]) -> str:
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
