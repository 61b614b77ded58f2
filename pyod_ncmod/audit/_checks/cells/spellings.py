"""Misspellings and variants of a column's values, such as "Femle" beside "Female"."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from .channel import find_slips, near_pairs
from .check import CellTable, Evidence, Suspicion, by_value

_NUMBERS = re.compile(r"[\d<>=+]+")


def check(table: CellTable) -> Iterator[Evidence]:
    for name, cells in table.words():
        strings, counts = [text.casefold() for text in cells.texts], cells.counts
        if not (counts > 1).any():
            continue
        pairs = near_pairs(strings, counts)
        # Numbers lie an edit apart by nature, so a changed digit is no misspelling.
        is_spelled = [
            _NUMBERS.sub("", strings[a]) != _NUMBERS.sub("", strings[b]) for a, b in pairs
        ]
        slips = find_slips(strings, counts, pairs[np.array(is_spelled, bool)])
        found = {
            value: Suspicion(
                p, cells.texts[source], sure, f'which seems to be "{cells.texts[source]}"'
            )
            for value, source, p, sure in zip(*(each.tolist() for each in slips), strict=True)
        }
        yield from by_value("misspelling", name, cells, found)
