"""A blank where the row says there is a value: its group has one, or always has some."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .check import CellTable, Evidence, Reason
from .groups import agreements, likely_keys, vote

_MIN_SUPPORT = 2  # other rows of the group
_MIN_PROBABILITY = 0.05  # of a cell that is passed on


def check(table: CellTable) -> Iterator[Evidence]:
    """Yield the blanks that a group speaks against, unless another of their groups is all blank."""
    for evidence in against_groups(table):
        is_filled = table.cells[evidence.column].codes >= 0
        is_explained = np.zeros(len(evidence.rows), bool)
        for cells in table.cells.values() if len(evidence.rows) else ():
            groups = cells.codes[evidence.rows]
            n_filled = np.bincount(cells.codes + 1, is_filled)[groups + 1]
            sizes = np.append(cells.counts, 0)[groups]
            is_explained |= (n_filled == 0) & (sizes > _MIN_SUPPORT)
        yield evidence.without(is_explained)


def against_groups(table: CellTable) -> Iterator[Evidence]:
    """Yield the blanks that another column's groups speak against."""
    names = [name for name in table.cells if table.columns[name].is_used]
    gappy = [name for name in names if (table.cells[name].codes < 0).any()]
    if len(names) < 2 or not gappy:
        return
    keys = table.keys(names)
    values = np.column_stack([table.cells[name].codes for name in gappy])
    # Each column is a target twice: by its values, and by whether it has one.
    targets = np.hstack([values, np.minimum(values, 0)])
    for key, target in likely_keys(agreements(keys, targets)):
        name = gappy[target % len(gappy)]
        is_value = target < len(gappy)
        if names[key] == name:
            continue
        votes = vote(keys[:, key], targets[:, target])
        is_gap = (targets[:, target] < 0) & (votes.majority >= 0) & (votes.support >= _MIN_SUPPORT)
        rows = np.flatnonzero(is_gap & (votes.against > _MIN_PROBABILITY))
        texts = table.cells[name].texts
        key_texts = table.cells[names[key]].texts
        expected = [texts[code] if is_value else None for code in votes.majority[rows].tolist()]
        name_of_reason = "group's value" if is_value else "group is filled"
        reasons = [
            Reason(name_of_reason, (key_texts[keys[row, key]],), (names[key],), votes.support[row])
            for row in rows.tolist()
        ]
        yield Evidence(
            "blank",
            name,
            rows,
            votes.against[rows],
            np.array(expected, object),
            votes.confidence[rows],
            np.array(reasons, object),
        )
