"""Where two views spell the same thing, how well a row's texts match, beside their best rivals."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from .._data.views import Array, Matrix, Views
from .._preprocessing.text import terms, trigrams, words
from .._stats.robust import RobustScale
from .._storage import stored
from .family import BATCH_ROWS, Family, FitContext, Parts, Reference, Rows

_BUCKETS = 2**18
_TRIAL_ROWS = 256
_MIN_SPREAD = 0.1  # where nearly all pairs are equal, a typing error is still no mismatch


@stored("text matching", "pairs slopes intercepts n_buckets cosine_weight")
@dataclass(frozen=True)
class MatchingState:
    pairs: Array  # (n_pairs, 2): views
    slopes: Array  # (n_pairs,): these turn a shortfall into about a log likelihood ratio
    intercepts: Array
    n_buckets: int = _BUCKETS
    cosine_weight: float = 1.0  # beside the margins over the best rival of each side


class Matching(Family[MatchingState]):
    name = "matching"
    disagreement_parts = ("matching",)
    is_log_ratio = True

    @classmethod
    def applies(cls, reference: Reference) -> bool:
        return len(_alike_views(reference.rows.cells)) > 0

    @classmethod
    def fit(cls, reference: Reference, context: FitContext) -> MatchingState:
        state = MatchingState(_alike_views(reference.rows.cells), np.zeros(0), np.zeros(0))
        shortfalls = cls(state, reference)._shortfalls(reference.rows[: 2 * _TRIAL_ROWS])
        centre, spread = RobustScale(floor=_MIN_SPREAD).fit(shortfalls)
        # For normal errors, the ratio of a shift by three deviations.
        return replace(state, slopes=3 / spread, intercepts=-3 * centre / spread - 2.5)

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        state = self.state
        ratios = self._shortfalls(rows) * state.slopes + state.intercepts
        part = np.full(rows.views.present.shape, np.nan)
        for view in np.unique(state.pairs):
            part[:, view] = np.fmin.reduce(ratios[:, (state.pairs == view).any(axis=1)], axis=1)
        return {"matching": part}

    def _shortfalls(self, rows: Rows) -> Array:
        """Return an array of shape (n_rows, n_pairs), with NaN where a side has no text."""
        vectors = self._vectors(self._terms(rows.cells), rows.self_index >= 0)
        columns = []
        for a, b in self.state.pairs:
            rivals = self._best_rival(vectors, a, b) + self._best_rival(vectors, b, a)
            shortfall = rivals - (2 + self.state.cosine_weight) * _cosines(vectors[a], vectors[b])
            has = np.diff(vectors[a].indptr) * np.diff(vectors[b].indptr) > 0
            columns.append(np.where(has, shortfall, np.nan))
        return np.column_stack(columns)

    def _best_rival(self, vectors: dict[int, Matrix], view: int, other: int) -> Array:
        """The best cosine of ``view`` with ``other`` of a reference row, if that differs."""
        candidates, their_prints = self._candidates[other]
        prints = _fingerprints(vectors[other])
        best = np.zeros(len(prints))
        for batch in gen_batches(len(best), BATCH_ROWS):
            cosines = (vectors[view][batch] @ candidates).toarray()
            best[batch] = np.where(prints[batch, None] == their_prints, 0, cosines).max(axis=1)
        return best

    def _terms(self, cells: Views) -> dict[int, list[Matrix]]:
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


def _cosines(left: Matrix, right: Matrix) -> Array:
    return np.asarray(left.multiply(right).sum(axis=1)).ravel()


def _fingerprints(vectors: Matrix) -> Array:
    """Equal for rows with the same terms."""
    squares = vectors.indices.astype(np.int64) ** 2
    return sparse.csr_array((squares, vectors.indices, vectors.indptr), vectors.shape).sum(axis=1)


def _alike_views(cells: Views) -> Array:
    """Return the pairs of views in which most rows share far more trigrams than chance gives."""
    if len(cells.words) < 2:
        return np.zeros((0, 2), int)
    vectors = {
        view: normalize(terms(columns[:_TRIAL_ROWS], trigrams, _BUCKETS))
        for view, columns in cells.words.items()
    }
    pairs = []
    for a, b in combinations(sorted(vectors), 2):
        rows = np.flatnonzero(np.diff(vectors[a].indptr) * np.diff(vectors[b].indptr))
        if len(rows) > 1:
            paired, shuffled = (
                _cosines(vectors[a][rows], vectors[b][r]) for r in (rows, np.roll(rows, 1))
            )
            if np.quantile(paired, 0.25) > np.quantile(shuffled, 0.9) + 0.05:
                pairs.append((a, b))
    return np.array(pairs, int).reshape(-1, 2)
