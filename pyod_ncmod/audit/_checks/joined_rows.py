"""Put each row beside its records, and give the detectors of each join their share of that."""

from __future__ import annotations

from collections.abc import Collection
from itertools import zip_longest

import numpy as np

from pyod_ncmod.audit._read.keys import Match
from pyod_ncmod.audit._read.parsed import Parsed

from .cells.check import Evidence
from .cells.registry import surest
from .detectors import DetectorInput, ScoredJoin
from .duplicates import Duplicates


def joined_rows(tables: list[Parsed], matches: list[Match]) -> Parsed:
    """Return the first table joined to the others. The right side of pairs goes by position."""
    rows, *others = tables
    for other, matched in zip_longest(others, matches):
        records = matched.records if matched else np.arange(len(rows.written))
        rows = rows.joined(other, records)
    return rows


def detector_input(
    rows: Parsed,
    own: Collection[str],
    second: Collection[str],
    matched: Match | None,
    duplicates: Duplicates,
    encoded: Collection[str],
) -> DetectorInput:
    """Return the table's ``own`` columns and the ``second`` ones, as the detectors take them."""
    n_rows = len(rows.written)
    names = [name for name in rows.values if name in own or name in second]
    records = np.full(n_rows, -1)
    keys = np.full(n_rows, None)
    if matched:
        records = matched.records
        keys = np.where(records >= 0, matched.loose_keys, keys)
    table = rows.adjusted.select(names)
    is_filled = table.values.notna().to_numpy() & rows.values[names].notna().to_numpy()
    return DetectorInput(
        table=table,
        written=rows.written,
        second=[name for name in names if name in second],
        encoded=[name for name in names if name in encoded],
        has_cells=is_filled.any(axis=1) & (duplicates.first == np.arange(n_rows)),
        records=records,
        keys=keys,
    )


def by_joined_row(
    of_tables: list[list[Evidence]],
    of_rules: list[Evidence],
    joins: list[ScoredJoin],
    duplicates: Duplicates,
) -> list[Evidence]:
    """Return the evidence against the cells of all tables, by the rows of the first.

    ``of_rules`` is about the joined rows already. A suspect cell of a joined record is listed
    once, at the first row that has the record.
    """
    found = list(of_tables[0])
    records = {name: join.data.records for join in joins if join.match for name in join.columns}
    listed = set()
    for each in sorted(of_rules, key=lambda each: each.row):
        place = each.column, records.get(each.column, duplicates.first)[each.row]
        if place not in listed:
            found.append(each)
        listed.add(place)
    for theirs, join in zip(of_tables[1:], joins, strict=False):
        first = dict(zip(*np.unique(join.data.records, return_index=True), strict=True))
        found += [e._replace(row=first[e.row]) for e in theirs if e.row in first]
    return surest(each._replace(row=int(duplicates.first[each.row])) for each in found)
