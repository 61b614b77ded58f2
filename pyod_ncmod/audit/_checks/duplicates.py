"""The rows and the ids that repeat, where that cannot be chance."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.cells import distinct
from pyod_ncmod._tables.column import Column

_LEAST_CHANCE = 0.01  # that two rows which agree in all other columns agree in this one too
_MAX_BY_CHANCE = 0.1  # of the repeats
# A table that was sent again has so many distinct rows, nearly all of them in as many copies.
_MIN_RESENT_ROWS = 20
_MIN_RESENT_SHARE = 0.95
_MAX_COPIES = 3


class Duplicates(NamedTuple):
    """The rows of a table that repeat others."""

    first: Array  # (n_rows,): the row that stands for each, which is mostly itself
    lines: pd.DataFrame  # as ``Audit.duplicates``


def distinct_rows(cells: pd.DataFrame, keys: Collection[Array]) -> Array:
    """Mark the first of each set of equal rows. Only they show whether a column is an id."""
    first = _first_copies([*keys, *(distinct(column)[0] for _, column in cells.items())])
    return first == np.arange(len(cells))


def find_duplicates(
    cells: pd.DataFrame, columns: Mapping[str, Column], keys: Collection[Array]
) -> Duplicates:
    """Find the rows that repeat an earlier one, with or without its id, and the ids that repeat.

    ``keys`` are the codes of further columns that tell rows apart, such as a join's.
    """
    every = np.arange(len(cells))
    codes = {name: distinct(column)[0] for name, column in cells.items()}
    ids = [name for name, column in columns.items() if column.type == "id"]
    first = _first_copies([*keys, *(codes[name] for name in codes if name not in ids)] or [every])
    of_ids = []
    for name in ids:
        _, first_rows, groups = np.unique(codes[name], return_index=True, return_inverse=True)
        earlier = np.where(codes[name] < 0, every, first_rows[groups])
        is_whole = np.all([own == own[earlier] for own in (*keys, *codes.values())], axis=0)
        first = np.where(is_whole & (first == every), earlier, first)
        of_ids += [(row, "key", name, earlier[row]) for row in every[~is_whole]]
    is_exact = np.all([own == own[first] for own in codes.values()], axis=0)
    kinds = np.where(is_exact, "row", "row but for its id")
    of_rows = [(row, kinds[row], None, first[row]) for row in every[first != every]]
    return Duplicates(first[first], _labelled([*of_rows, *of_ids], cells.index))


def _first_copies(columns: Sequence[Array]) -> Array:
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


def _labelled(found: list[tuple[Any, ...]], index: pd.Index) -> pd.DataFrame:
    """Return the frame of ``Audit.duplicates``, with labels in place of positions."""
    lines = pd.DataFrame(found, columns=["position", "problem", "column", "first"], dtype=object)
    labels = index[lines.pop("position").to_numpy(int)]
    firsts = index[lines["first"].to_numpy(int)].to_flat_index().to_numpy()
    return lines.assign(first=firsts).set_axis(labels)
