"""The one place that answers: is this a training row?

A training row must not be judged by an estimate that contains it. Models that keep their rows
find them by a signature, which survives rounding. The others keep only digests.
"""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, Matrix, dense

from .views import Views, by_pattern, join

_FEW_QUERIES = 32


@stored("matching", "size tolerance near seed")
@dataclass(frozen=True)
class LookupRule:
    """The settings by which a row is recognised as a reference row."""

    size: int = 4  # of a signature
    tolerance: float = 2e-5  # in units of a view's spread: wider than float32 rounding
    near: float = 0.02  # a row this close, such as one written with fewer digits, is left out too
    seed: int = 0


class SignatureIndex:
    """Finds reference rows by a short random projection of the views that they have."""

    def __init__(self, reference: Views, spreads: list[float], rule: LookupRule) -> None:
        # RandomState's stream never changes, so stored models keep their signatures.
        draw = np.random.RandomState(rule.seed).standard_normal
        self._directions = [
            np.asfortranarray(draw((block.shape[1], rule.size)) / spread)
            for block, spread in zip(reference.blocks, spreads, strict=True)
        ]
        self._rule = rule
        self._present = reference.present
        self._signatures = self._sign(reference)
        self._trees: dict[bytes, tuple[KDTree, Array]] = {}

    def find(self, views: Views) -> tuple[Array, Array, Array]:
        """Look rows up. Of equal reference rows the first is named; the others stay neighbours.

        Returns
        -------
        self_index : ndarray of shape (n_rows,)
            Each row's index among the reference rows, or -1 for a new row.
        draw : ndarray of shape (n_rows,)
            An arbitrary number that depends on the row alone, and not on its batch.
        is_copy : ndarray of shape (n_rows,)
            Whether the row equals that reference row, and is not just near it.
        """
        signatures = self._sign(views).sum(axis=0)
        distances = np.full(len(views), np.inf)
        draw = np.zeros(len(views), int)
        for pattern, rows in by_pattern(views.present):
            candidates = np.flatnonzero(self._present[:, pattern].all(axis=1))
            if len(candidates):
                distances[rows], draw[rows] = self._closest(pattern, candidates, signatures[rows])
        self_index = np.where(distances < self._rule.near, draw, -1)
        return self_index, draw, distances < self._rule.tolerance

    def _closest(self, pattern: Array, candidates: Array, queries: Array) -> tuple[Array, Array]:
        """Return the distance to the nearest candidate's signature, and its index.

        A tree pays only for a pattern of views that many rows have.
        """
        key = pattern.tobytes()
        if key not in self._trees:
            signatures = self._signatures[np.ix_(pattern, candidates)].sum(axis=0).round(8)
            if len(queries) <= _FEW_QUERIES and not pattern.all():
                distances = cdist(queries, signatures)
                return distances.min(axis=1), candidates[distances.argmin(axis=1)]
            distinct, first = np.unique(signatures, axis=0, return_index=True)
            self._trees[key] = KDTree(distinct), candidates[first]
        tree, indices = self._trees[key]
        distances, closest = tree.query(queries)
        return distances, indices[closest]

    def _sign(self, views: Views) -> Array:
        """Return signatures of shape (n_views, n_rows, size)."""
        pairs = zip(views.blocks, self._directions, strict=True)
        return np.stack([_product(*pair) for pair in pairs])


def _product(block: Matrix, directions: Array) -> Array:
    if sparse.issparse(block):
        return block @ directions
    # Not through BLAS, whose threads would fight torch's for the cores.
    return np.einsum("ij,jk->ik", block.astype(np.float64), directions)


@stored("digests", "digests rows")
@dataclass(frozen=True)
class DigestIndex:
    """Finds exact copies of training rows without keeping them."""

    digests: Array  # of the distinct training rows, sorted
    rows: Array  # where each of them first occurs

    @classmethod
    def of(cls, views: Views) -> DigestIndex:
        return cls(*np.unique(_row_digests(views), return_index=True))

    def find(self, views: Views) -> Array:
        """Return each row's position in the training data, or -1 for a new row."""
        digests = _row_digests(views)
        place = np.searchsorted(self.digests, digests).clip(max=len(self.digests) - 1)
        return np.where(self.digests[place] == digests, self.rows[place], -1)


def _row_digests(views: Views) -> Array:
    rows = _canonical(np.hstack([join(views), views.present]))
    return np.frombuffer(b"".join(hashlib.sha256(row.data).digest()[:8] for row in rows), "<u8")


def table_digest(views: Views) -> str:
    """Identify all the training rows at once, in their order."""
    result = hashlib.sha256()
    for block in views.blocks:
        result.update(_canonical(dense(block)).data)
    return result.hexdigest()


def _canonical(values: Array) -> Array:
    """Return the values in a form whose bytes can be hashed.

    Equal values get equal bytes: zero and NaN have several.
    """
    return np.ascontiguousarray(np.where(np.isnan(values), np.nan, values + 0.0), "<f8")
