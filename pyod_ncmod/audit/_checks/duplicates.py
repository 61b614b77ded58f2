"""List the rows and the keys that repeat."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.cells import distinct
from pyod_ncmod._tables.column import Column

from .cells.duplicates import first_copies


class Duplicates(NamedTuple):
    first: Array  # (n_rows,): the row that stands for each, which is mostly itself
    lines: pd.DataFrame  # as ``Audit.duplicates``


def distinct_rows(cells: pd.DataFrame, keys: Collection[Array]) -> Array:
    """Mark the first of each set of equal rows. Only they show whether a column is an id."""
    first = first_copies([*keys, *(distinct(column)[0] for _, column in cells.items())])
    return first == np.arange(len(cells))


def find_duplicates(
    cells: pd.DataFrame, columns: Mapping[str, Column], keys: Collection[Array]
) -> Duplicates:
    """``keys`` are the codes of further columns that tell rows apart, such as a join's."""
    every = np.arange(len(cells))
    codes = {name: distinct(column)[0] for name, column in cells.items()}
    ids = [name for name, column in columns.items() if column.type == "id"]
    first = first_copies([*keys, *(codes[name] for name in codes if name not in ids)] or [every])
    found: list[tuple[int, str, str | None, int]] = []
    for name in ids:
        known = np.unique(codes[name], return_index=True, return_inverse=True)
        earlier = np.where(codes[name] < 0, every, known[1][known[2]])
        is_whole = np.all([own == own[earlier] for own in (*keys, *codes.values())], axis=0)
        first = np.where(is_whole & (first == every), earlier, first)
        found += [(row, "key", name, earlier[row]) for row in every[~is_whole]]
    is_exact = np.all([own == own[first] for own in codes.values()], axis=0)
    kinds = np.where(is_exact, "row", "row but for its id")
    found = [(row, kinds[row], None, first[row]) for row in every[first != every]] + found
    lines = pd.DataFrame(found, columns=["position", "problem", "column", "first"], dtype=object)
    labels = [cells.index[lines[name].to_numpy(int)] for name in ("position", "first")]
    lines = lines.drop(columns="position").assign(first=labels[1].to_flat_index().to_numpy())
    return Duplicates(first[first], lines.set_axis(labels[0]))
