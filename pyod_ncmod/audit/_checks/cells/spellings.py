"""Misspellings and variants of a column's values, such as "Femle" beside "Female"."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from .channel import find_typos, near_pairs
from .check import CellTable, Evidence, Reason, Suspicion, by_value

_NUMBERS = re.compile(r"[\d<>=+]+")


def check(table: CellTable) -> Iterator[Evidence]:
    """Yield the cells whose whole value seems to be a typo of another in its column."""
    for name, cells in table.words():
        strings = [text.casefold() for text in cells.texts]
        counts = cells.counts
        if not (counts > 1).any():
            continue
        pairs = near_pairs(strings, counts)
        # Numbers lie an edit apart by nature, so a changed digit is no misspelling.
        is_spelled = [
            _NUMBERS.sub("", strings[a]) != _NUMBERS.sub("", strings[b]) for a, b in pairs
        ]
        found = {}
        for typo in find_typos(strings, counts, pairs[np.array(is_spelled, bool)]):
            repair = cells.texts[typo.source]
            reason = Reason("near value", (repair,))
            found[typo.value] = Suspicion(typo.probability, repair, typo.confidence, reason)
        yield from by_value("misspelling", name, cells, found)
