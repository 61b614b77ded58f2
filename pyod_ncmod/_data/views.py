"""Rows in several views, and the matrix operations that dense and sparse views share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from .._columns.cells import Array as Array
from .._store.records import stored

Matrix: TypeAlias = Any  # a 2-D NumPy array or a SciPy CSR array


@stored("views", "blocks present words")
@dataclass(frozen=True)
class Views:
    """One block per view. Where ``present`` (rows x views) is false, the row is all zero.

    Until they are encoded, blocks have NaN for a blank cell, and a digest for a word. ``words``
    then maps each view with categories or text to those columns, as they were written.
    """

    blocks: list[Matrix]
    present: Array
    words: dict[int, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.present)

    def __getitem__(self, rows: Array | slice) -> Views:
        words = {view: columns[rows] for view, columns in self.words.items()}
        return Views([block[rows] for block in self.blocks], self.present[rows], words)

    def only(self, pattern: Array) -> Views:
        """Hide the views that ``pattern``, of shape (n_views,) or (n_rows, n_views), leaves out."""
        keep = np.broadcast_to(pattern, self.present.shape)
        pairs = zip(self.blocks, keep.T, strict=True)
        blocks = [block if kept.all() else _only_rows(block, kept) for block, kept in pairs]
        words = {v: np.where(keep[:, v, None], w, np.array(None)) for v, w in self.words.items()}
        return Views(blocks, self.present & pattern, words)

    def with_view_of(self, other: Views, view: int) -> Views:
        """Give each row one view of the same row of ``other``, which must have it."""
        blocks = [*self.blocks[:view], other.blocks[view], *self.blocks[view + 1 :]]
        words = {v: other.words[v] if v == view else own for v, own in self.words.items()}
        return Views(blocks, self.present, words)

    def observed(self, view: int) -> Matrix:
        """Return one view without the rows that lack it."""
        has = self.present[:, view]
        return self.blocks[view] if has.all() else self.blocks[view][has]


def _only_rows(block: Matrix, kept: Array) -> Matrix:
    if sparse.issparse(block):
        return scale_rows(block, kept)
    return np.where(kept[:, None], block, block.dtype.type(0))


def batches(n_rows: int, size: int) -> list[slice]:
    """scikit-learn's ``gen_batches`` spends longer on its arguments than one row takes to score."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def by_pattern(present: Array) -> Iterator[tuple[Array, Array]]:
    """Yield each distinct set of present views, with the indices of the rows that have it."""
    if (present == present[0]).all():
        yield present[0], np.arange(len(present))
        return
    patterns, group = np.unique(present, axis=0, return_inverse=True)
    order, counts = np.argsort(group.ravel(), kind="stable"), np.bincount(group.ravel())
    yield from zip(patterns, np.split(order, np.cumsum(counts)[:-1]), strict=True)


def sample_rows(present: Array, limit: int | None, rng: np.random.RandomState) -> Array:
    """Draw rows in random order, adding a few where a rare view or link would be left out."""
    order = rng.permutation(len(present))
    rare = [order[has[order]][:2] for has in (*present.T, present.sum(axis=1) > 1)]
    return np.concatenate([order[:limit], np.setdiff1d(np.concatenate(rare), order[:limit])])


def with_holes(views: Views) -> list[Matrix]:
    """Return the views as users give them, with NaN rows where a view is missing."""
    return [
        block if has.all() else np.where(has[:, None], dense(block), np.nan)
        for block, has in zip(views.blocks, views.present.T, strict=True)
    ]


def join(views: Views) -> Array:
    """Put the views side by side, densely."""
    return np.hstack([dense(block) for block in views.blocks])


def dense(block: Matrix) -> Array:
    return block.toarray() if sparse.issparse(block) else block


def compressed(block: Matrix) -> Matrix:
    """Return a block as CSR. NumPy finds entries ten times faster in a mask than in floats."""
    if sparse.issparse(block):
        return sparse.csr_array(block)
    rows, columns = np.divmod(np.flatnonzero(block != 0), block.shape[1])
    starts = np.searchsorted(rows, np.arange(len(block) + 1))
    return sparse.csr_array((block[rows, columns], columns, starts), block.shape)


def cells(block: Matrix) -> Array:
    """Return the values that a block stores."""
    return block.data if sparse.issparse(block) else block


def map_cells(block: Matrix, function: Callable[[Array], Array]) -> Matrix:
    """Apply a function that leaves zero at zero."""
    if sparse.issparse(block):
        return sparse.csr_array((function(block.data), block.indices, block.indptr), block.shape)
    return function(block)


def scale_rows(block: Matrix, factors: Array) -> Matrix:
    if sparse.issparse(block):
        return map_cells(block, lambda data: data * np.repeat(factors, np.diff(block.indptr)))
    return block * factors[:, None]


def squared_lengths(block: Matrix) -> Array:
    return row_norms(block.astype(np.float64, copy=False), squared=True)


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)


def spread(block: Matrix) -> float:
    """Return the root of a view's total variance, or 1 for a constant view."""
    block = block.astype(np.float64)
    power = squared_lengths(block).mean()
    variance = power - np.square(block.mean(axis=0)).sum()
    return float(np.sqrt(variance)) if variance > 1e-12 * power else 1.0
