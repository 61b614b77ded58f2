"""Rows that repeat another, where that cannot be chance. They are facts, and no evidence."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pyod_ncmod._math.arrays import Array

_LEAST_CHANCE = 0.01  # that two rows which agree in all other columns agree in this one too
_MAX_BY_CHANCE = 0.1  # of the repeats
# A table that was sent again has so many distinct rows, nearly all of them in as many copies.
_MIN_RESENT_ROWS = 20
_MIN_RESENT_SHARE = 0.95
_MAX_COPIES = 3


def first_copies(columns: Sequence[Array]) -> Array:
    """Return, for each row, the first that it repeats, or else itself. ``columns`` hold codes."""
    rng = np.random.RandomState(0)
    every = np.arange(len(columns[0]))
    # A row's hash is the sum of its cells', so that one column can be taken out again.
    hashes = [rng.randint(2**62, size=codes.max() + 2, dtype=np.uint64)[codes] for codes in columns]
    whole = np.sum(hashes, axis=0, dtype=np.uint64)
    _, first, inverse, counts = np.unique(
        whole, return_index=True, return_inverse=True, return_counts=True
    )
    if len(first) == len(every):
        return every
    # A table that was sent twice has hardly a row that stands alone.
    n_copies = counts.min()
    are_all_copied = n_copies > 1 and np.mean(counts % n_copies == 0) > _MIN_RESENT_SHARE
    if are_all_copied and len(first) >= _MIN_RESENT_ROWS:
        is_resent = n_copies <= _MAX_COPIES and np.median(counts) == n_copies
        return first[inverse] if is_resent else every
    # Where rows repeat by chance, many more differ in just one column.
    by_chance = 0.0
    for codes, own in zip(columns, hashes, strict=True):
        _, sizes = np.unique((whole - own)[first], return_counts=True)
        n_near_pairs = sizes @ (sizes - 1) / 2
        shares = np.bincount(codes[first] + 1) / len(first)
        by_chance += n_near_pairs * max(shares @ shares, _LEAST_CHANCE)
    # Columns that determine each other differ together, so the rows must also be varied.
    is_varied = len(first) > len(every) / 2 and len(columns) > 1
    is_fact = is_varied and by_chance <= _MAX_BY_CHANCE * (len(every) - len(first))
    return first[inverse] if is_fact else every
