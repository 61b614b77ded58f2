"""Treat many columns in one call. With a call for each, one row would cost as much as hundreds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.linalg import search_rows

_Record = TypeVar("_Record")


def stacked(records: Sequence[_Record], names: str, repeats: Array | int = 1) -> _Record:
    """Return a dataclass whose named fields have a last axis, along which the records lie."""
    first: Any = records[0]
    fields = {name: np.array([getattr(r, name) for r in records]).T for name in names.split()}
    return replace(
        first, **{n: np.repeat(values, repeats, axis=-1) for n, values in fields.items()}
    )


def edges_of(widths: Iterable[int]) -> Array:
    """Return where each of some adjacent blocks starts, and where the last one stops."""
    return np.cumsum([0, *widths])


def ranges(starts: Iterable[int], widths: Iterable[int]) -> Array:
    """Return the indices of some blocks, end to end."""
    blocks = (np.arange(start, start + width) for start, width in zip(starts, widths, strict=True))
    return np.concatenate([np.zeros(0, int), *blocks])


class Intervals:
    """A search among sorted edges, for many columns at once. ``edges`` has theirs end to end."""

    def __init__(self, edges: Sequence[Array]) -> None:
        self.edges = np.concatenate(edges)
        self.starts = edges_of(map(len, edges))[:-1]
        self._last = np.array([len(each) - 2 for each in edges])
        self._inner = np.full((len(edges), max(self._last.max(), 1)), np.inf)
        for row, each in zip(self._inner, edges, strict=True):
            row[: len(each) - 2] = each[1:-1]

    def find(self, values: Array) -> Array:
        """Return the index in ``edges`` at which each value's interval starts.

        Both have the shape (n_rows, n_columns). The outer intervals are open.
        """
        found = search_rows(self._inner, values.T).T
        return np.minimum(found, self._last, order="C") + self.starts  # NaN lies past all edges
