"""Rows in several views."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, Matrix, dense, scale_rows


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


def by_pattern(present: Array) -> Iterator[tuple[Array, Array]]:
    """Yield each distinct set of present views, with the indices of the rows that have it."""
    if (present == present[0]).all():
        yield present[0], np.arange(len(present))
        return
    patterns, group = np.unique(present, axis=0, return_inverse=True)
    order = np.argsort(group.ravel(), kind="stable")
    counts = np.bincount(group.ravel())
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


def join_sparsely(views: Views) -> Matrix:
    """Put the views side by side, as a sparse matrix if any of them is one."""
    if any(map(sparse.issparse, views.blocks)):
        return sparse.csr_array(sparse.hstack(list(map(sparse.csr_array, views.blocks))))
    return join(views)


def join(views: Views) -> Array:
    """Put the views side by side, densely."""
    return np.hstack([dense(block) for block in views.blocks])
