"""A blank where the row says there is a value: its group has one, or always has some."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from pyod_ncmod._math.arrays import Array

from .check import CellTable, Evidence, Reason
from .groups import agreements, likely_keys, vote

_MIN_SUPPORT = 2  # other rows of the group


def check(table: CellTable) -> Iterator[Evidence]:
    """Yield the blanks that a group speaks against, unless another of their groups is all blank."""
    names = [name for name in table.cells if table.columns[name].is_used]
    gappy = [name for name in names if (table.cells[name].codes < 0).any()]
    if not gappy:
        return
    keys = table.keys(names)
    values = np.column_stack([table.cells[name].codes for name in gappy])
    # Each column is a target twice: by its values, and by whether it has one.
    targets = np.hstack([values, np.minimum(values, 0)])
    explained = cache(partial(_explained, table))
    for key, target in likely_keys(agreements(keys, targets)):
        name = gappy[target % len(gappy)]
        votes = vote(keys[:, key], targets[:, target])
        is_gap = (targets[:, target] < 0) & (votes.majority >= 0) & (votes.support >= _MIN_SUPPORT)
        if is_gap.any():
            is_gap &= ~explained(name)
        for row in np.flatnonzero(is_gap).tolist():
            repair = table.cells[name].texts[votes.majority[row]] if target < len(gappy) else None
            group = (table.cells[names[key]].texts[keys[row, key]],)
            words = "group is filled" if repair is None else "group's value"
            reason = Reason(words, group, (names[key],), votes.support[row])
            confidence = votes.confidence[row]
            yield Evidence(row, name, "blank", votes.against[row], reason, repair, confidence)


def _explained(table: CellTable, name: str) -> Array:
    """Mark the rows that belong to some group in which this column is all blank."""
    is_filled = table.cells[name].codes >= 0
    marks = np.zeros(len(is_filled), bool)
    for other in table.cells.values():
        n_filled = np.bincount(other.codes + 1, is_filled)[other.codes + 1]
        marks |= (n_filled == 0) & (np.append(other.counts, 0)[other.codes] > _MIN_SUPPORT)
    return marks
