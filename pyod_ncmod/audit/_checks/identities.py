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

from .detectors import ScoredJoin
from .findings import Finding

_DIGITS = 12  # of a number, and of a digest


def identities(
    findings: list[Finding],
    texts: pd.DataFrame,
    spell: Callable[[Any], str],
    joins: list[ScoredJoin],
    id_column: str | None,
) -> list[str]:
    """Return a digest of each finding's key and row, which ``texts`` has.

    A finding that ``is_of_record`` goes by its record's cells alone.
    """
    rows = texts.to_numpy()
    records = [texts[join.columns].to_numpy() for join in joins]
    keys = texts[id_column] if id_column else [spell(finding.key) for finding in findings]
    digests = []
    for index, (finding, key) in enumerate(zip(findings, keys, strict=True)):
        cells = records[finding.join] if finding.is_of_record else rows
        digests.append(_digest([key, *cells[index]]))
    return digests


def _digest(texts: Iterable[str]) -> str:
    hashed = hashlib.sha256("\0".join(texts).encode(errors="replace"))
    # The letter keeps spreadsheets from reading it as a number.
    return "f" + hashed.hexdigest()[:_DIGITS]


def contents(table: Parsed, positions: Array) -> pd.DataFrame:
    """Spell some rows by their values, so that a file saved in another form keeps its verdicts."""
    texts = table.written.iloc[positions].astype(object).map(spelled).reset_index(drop=True)
    for name, values in table.values.iloc[positions].items():
        column = table.columns[name]
        values = values.to_numpy()
        is_read = np.isfinite(values) & (not column.holds_words)
        texts.loc[is_read, name] = list(map(spelled, column.restore(values[is_read])))
    return texts


def spelled(cell: Any) -> str:
    """Spell a cell in the same way whatever held it."""
    return as_code(show(cell, _DIGITS))
