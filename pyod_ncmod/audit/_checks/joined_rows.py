"""Put each row beside its records, and give the judges of each join their share of that."""

from __future__ import annotations

from collections.abc import Collection
from itertools import zip_longest

import numpy as np
import pandas as pd

from pyod_ncmod.audit._read.keys import Match
from pyod_ncmod.audit._read.parsed import Parsed
from pyod_ncmod.audit._words import show

from .duplicates import Duplicates
from .findings import Judged
from .judges import CheckedTable


def joined_rows(tables: list[Parsed], matches: list[Match]) -> Parsed:
    """The right side of pairs has no match, and goes by position."""
    rows, *others = tables
    for other, matched in zip_longest(others, matches):
        rows = rows.joined(other, matched.records if matched else np.arange(len(rows.written)))
    return rows


def for_judges(
    rows: Parsed,
    own: Collection[str],
    second: Collection[str],
    matched: Match | None,
    duplicates: Duplicates,
    encoded: Collection[str],
) -> CheckedTable:
    every = np.arange(len(rows.written))
    names = [name for name in rows.values if name in own or name in second]
    records, keys = np.full(len(every), -1), np.full(len(every), None)
    if matched:
        records, keys = matched.records, np.where(matched.records >= 0, matched.loose_keys, keys)
    is_filled = (
        rows.adjusted.values[names].notna().to_numpy() & rows.values[names].notna().to_numpy()
    )
    return CheckedTable(
        inputs=rows.adjusted.select(names),
        second=[name for name in names if name in second],
        has_cells=is_filled.any(axis=1) & (duplicates.first == every),
        records=records,
        keys=keys,
        show=lambda some: rows.written.iloc[some].astype(object).map(show).to_numpy().tolist(),
        encoded=[name for name in names if name in encoded],
    )


def by_joined_row(
    lines: list[pd.DataFrame], judged: list[Judged], duplicates: Duplicates
) -> pd.DataFrame:
    """A suspect cell of a joined record is listed once, at the first row that has the record."""
    found = lines[:1]
    for theirs, join in zip(lines[1:], judged, strict=False):
        records, rows = np.unique(join.table.records, return_index=True)
        theirs = theirs[theirs["rows"].isin(records)]
        first = rows[np.searchsorted(records, theirs["rows"])]
        found.append(theirs.assign(rows=duplicates.first[first]))
    return pd.concat(found, ignore_index=True)
