"""Rows that repeat another, where that cannot be chance. They are facts, and no evidence."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pyod_ncmod._math.arrays import Array

_LEAST_CHANCE = 0.01  # that two rows which agree in all other columns agree in this one too
_MAX_BY_CHANCE = 0.1  # of the repeats


def first_copies(columns: Sequence[Array]) -> Array:
    """Return, for each row, the first that it repeats, or else itself. ``columns`` hold codes."""
    rng, every = np.random.RandomState(0), np.arange(len(columns[0]))
    hashes = [rng.randint(2**62, size=codes.max() + 2, dtype=np.uint64)[codes] for codes in columns]
    whole = np.sum(hashes, axis=0, dtype=np.uint64)
    _, first, inverse, counts = np.unique(whole, True, True, True)
    if len(first) == len(every):
        return every
    # A table that was sent twice has hardly a row that stands alone.
    if len(first) >= 20 and np.mean(counts % counts.min() == 0) > 0.95 and counts.min() > 1:
        return first[inverse] if counts.min() <= 3 and np.median(counts) == counts.min() else every
    # Where rows repeat by chance, many more differ in just one column.
    by_chance = 0.0
    for codes, own in zip(columns, hashes, strict=True):
        near = np.unique((whole - own)[first], return_counts=True)[1]
        shares = np.bincount(codes[first] + 1) / len(first)
        by_chance += near @ (near - 1) / 2 * max(shares @ shares, _LEAST_CHANCE)
    # Columns that determine each other differ together, so the rows must also be varied.
    is_varied = len(first) > len(every) / 2 and len(columns) > 1
    is_fact = is_varied and by_chance <= _MAX_BY_CHANCE * (len(every) - len(first))
    return first[inverse] if is_fact else every
