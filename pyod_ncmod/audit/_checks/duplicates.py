"""List the rows and the keys that repeat."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.cells import distinct
from pyod_ncmod._tables.column import Column

from .cells.duplicates import first_copies


class Duplicates(NamedTuple):
    """The rows of a table that repeat others."""

    first: Array  # (n_rows,): the row that stands for each, which is mostly itself
    lines: pd.DataFrame  # as ``Audit.duplicates``


def distinct_rows(cells: pd.DataFrame, keys: Collection[Array]) -> Array:
    """Mark the first of each set of equal rows. Only they show whether a column is an id."""
    first = first_copies([*keys, *(distinct(column)[0] for _, column in cells.items())])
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
    first = first_copies([*keys, *(codes[name] for name in codes if name not in ids)] or [every])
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


def _labelled(found: list[tuple[Any, ...]], index: pd.Index) -> pd.DataFrame:
    """Return the frame of ``Audit.duplicates``, with labels in place of positions."""
    lines = pd.DataFrame(found, columns=["position", "problem", "column", "first"], dtype=object)
    labels = index[lines.pop("position").to_numpy(int)]
    firsts = index[lines["first"].to_numpy(int)].to_flat_index().to_numpy()
    return lines.assign(first=firsts).set_axis(labels)
