"""Where two views spell the same thing, how well a row's texts match, beside their best rivals."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import ClassVar

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, Matrix
from pyod_ncmod._math.neighbors import most_similar
from pyod_ncmod._math.robust import RobustScale
from pyod_ncmod._scores.family import DISAGREEMENT, Family, FitContext
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._scores.rows import Parts, Rows
from pyod_ncmod._views.decoys import donors
from pyod_ncmod._views.encoding.text import terms, trigrams, words
from pyod_ncmod._views.plan import Plan
from pyod_ncmod._views.views import Views

_BUCKETS = 2**18
_TRIAL_ROWS = 256
_MIN_SPREAD = 0.1  # where nearly all pairs are equal, a typing error is still no mismatch


@stored("text matching", "pairs slopes intercepts n_buckets cosine_weight")
@dataclass(frozen=True)
class MatchingState:
    """The pairs of views whose texts are compared, and their scales."""

    pairs: Array  # (n_pairs, 2): views
    slopes: Array  # (n_pairs,): with the intercepts, they put the pairs on one scale
    intercepts: Array
    n_buckets: int = _BUCKETS
    cosine_weight: float = 1.0  # beside the margins over the best rival of each side


class Matching(Family[MatchingState]):
    """The part for views that spell the same thing."""

    name = "matching"
    parts: ClassVar = {"matching": (DISAGREEMENT, "two views spell the same thing")}

    @classmethod
    def obstacle(cls, plan: Plan) -> str | None:
        return None if plan.alike else "no two views spell the same thing"

    @classmethod
    def fit(cls, reference: Reference, context: FitContext) -> MatchingState:
        state = MatchingState(np.array(context.plan.alike), np.zeros(0), np.zeros(0))
        centres, spreads = RobustScale(floor=_MIN_SPREAD).fit(
            cls(state, reference)._shortfalls(reference.rows[: 2 * _TRIAL_ROWS])
        )
        return replace(state, slopes=1 / spreads, intercepts=-centres / spreads)

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        state = self.state
        ratios = self._shortfalls(rows) * state.slopes + state.intercepts
        return {"matching": by_view(ratios, state.pairs, len(rows.views.blocks))}

    def look_alikes(self, rows: Rows) -> Array:
        """Return the other reference row whose second text best matches each row's first."""
        vectors = self._vectors(self._terms(rows.cells), rows.self_index >= 0)
        first, second = self.state.pairs[0]
        return self._best_rival(vectors, first, second, rows.self_index)[1]

    def _shortfalls(self, rows: Rows) -> Array:
        """Return an array of shape (n_rows, n_pairs), with NaN where a side has no text."""
        vectors = self._vectors(self._terms(rows.cells), rows.self_index >= 0)
        left_out = self._left_out(rows)
        columns = []
        for a, b in self.state.pairs:
            rivals = sum(self._best_rival(vectors, *pair, left_out)[0] for pair in ((a, b), (b, a)))
            shortfall = rivals - (2 + self.state.cosine_weight) * _cosines(vectors[a], vectors[b])
            has = np.diff(vectors[a].indptr) * np.diff(vectors[b].indptr) > 0
            columns.append(np.where(has, shortfall, np.nan))
        return np.column_stack(columns)

    def _left_out(self, rows: Rows) -> Array:
        """Return the reference row that is no rival to each row, even if a view was changed."""
        return rows.self_index

    def _best_rival(
        self, vectors: dict[int, Matrix], view: int, other: int, left_out: Array
    ) -> tuple[Array, Array]:
        """The best cosine of ``view`` with ``other`` of a reference row that differs, and which."""
        candidates, their_prints = self._candidates[other]
        prints = _fingerprints(vectors[other])

        def is_own(batch: slice) -> Array:
            is_itself = left_out[batch, None] == np.arange(len(their_prints))
            return is_itself | (prints[batch, None] == their_prints)

        return most_similar(vectors[view], candidates, is_own)

    def _terms(self, cells: Views) -> dict[int, list[Matrix]]:
        """Return, by view, the marks of each row's words and of its trigrams."""
        size = self.state.n_buckets
        return {
            view: [terms(cells.words[view], split, size) for split in (words, trigrams)]
            for view in np.unique(self.state.pairs).tolist()
        }

    def _vectors(self, found: dict[int, list[Matrix]], is_fitted: Array) -> dict[int, Matrix]:
        """Return unit tf-idf vectors, half words and half trigrams. No row counts its own terms."""

        def weigh(marks: Matrix, counts: Array) -> Matrix:
            others = counts[marks.indices] - np.repeat(is_fitted, np.diff(marks.indptr))
            idf = np.log((len(self.reference) + 1) / (np.maximum(others, 0) + 1))
            return normalize(sparse.csr_array((idf, marks.indices, marks.indptr), marks.shape))

        return {
            view: sparse.hstack(list(map(weigh, kinds, self._counts)), format="csr") / np.sqrt(2)
            for view, kinds in found.items()
        }

    @cached_property
    def _reference_terms(self) -> dict[int, list[Matrix]]:
        return self._terms(self.reference.rows.cells)

    @cached_property
    def _counts(self) -> list[Array]:
        """How many reference rows have each word, and each trigram."""
        kinds = zip(*self._reference_terms.values(), strict=True)
        return [sum(views[1:], views[0]).sign().sum(axis=0) for views in kinds]

    @cached_property
    def _candidates(self) -> dict[int, tuple[Matrix, Array]]:
        """By view, the reference rows' vectors as columns, and their fingerprints."""
        vectors = self._vectors(self._reference_terms, np.ones(len(self.reference), bool))
        return {view: (rows.T.tocsr(), _fingerprints(rows)) for view, rows in vectors.items()}


def by_view(ratios: Array, pairs: Array, n_views: int) -> Array:
    """Give each view the lowest value of its pairs: one view that it matches vouches for it."""
    part = np.full((len(ratios), n_views), np.nan)
    for view in np.unique(pairs):
        part[:, view] = np.fmin.reduce(ratios[:, (pairs == view).any(axis=1)], axis=1)
    return part


def _cosines(left: Matrix, right: Matrix) -> Array:
    return np.asarray(left.multiply(right).sum(axis=1)).ravel()


def _fingerprints(vectors: Matrix) -> Array:
    """Return a number for each row, which is equal for rows with the same terms."""
    squares = vectors.indices.astype(np.int64) ** 2
    return sparse.csr_array((squares, vectors.indices, vectors.indptr), vectors.shape).sum(axis=1)


def alike_views(sample: Views) -> list[tuple[int, int]]:
    """Return the pairs of views in which most rows share far more trigrams than chance gives."""
    if len(sample.words) < 2:
        return []
    vectors = {
        view: normalize(terms(columns[:_TRIAL_ROWS], trigrams, _BUCKETS))
        for view, columns in sample.words.items()
    }
    pairs = []
    for a, b in combinations(sorted(vectors), 2):
        rows = np.flatnonzero(np.diff(vectors[a].indptr) * np.diff(vectors[b].indptr))
        if len(rows) > 1:
            paired, shuffled = (
                _cosines(vectors[a][rows], vectors[b][r]) for r in (rows, rows[donors(len(rows))])
            )
            if np.quantile(paired, 0.25) > np.quantile(shuffled, 0.9) + 0.05:
                pairs.append((a, b))
    return pairs
