"""For a pair that does not match, the row of the same data whose other side would."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from pyod_ncmod._math.arrays import Array, Matrix, dense, unit
from pyod_ncmod._math.neighbors import most_similar
from pyod_ncmod._views.encoding.text import terms, trigrams
from pyod_ncmod._views.reading.source import Source

_BUCKETS = 2**18
_MIN_GAIN = 0.1  # in cosine, over the row's own partner


@dataclass(frozen=True)
class Partners:
    """Compares two views of all rows: by their trigrams, or else as embeddings."""

    source: Source
    pair: tuple[int, int]
    by_spelling: bool

    def find(self, rows: Array) -> Array:
        """Return, for each of ``rows``, the row whose second view suits its first, or -1."""
        if not len(rows):
            return np.zeros(0, int)
        left, columns, paired = self._sides
        best, found = most_similar(left[rows], columns)
        # It must match nearly as well as the other pairs do.
        usual = np.quantile(paired[paired != 0], 0.25) if paired.any() else np.inf
        least = usual if self.by_spelling else usual - _MIN_GAIN
        return np.where(best >= np.maximum(paired[rows] + _MIN_GAIN, least), found, -1)

    @cached_property
    def _sides(self) -> tuple[Matrix, Matrix, Array]:
        """Unit vectors of the first view as rows, of the second as columns, and their cosines."""
        views = self.source.take()
        if not self.by_spelling:
            blocks = [dense(views.blocks[view]) for view in self.pair]
            left, right = (unit(block) for block in blocks)
            return left, right.T, np.einsum("ij,ij->i", left, right)
        marks = [terms(views.words[view], trigrams, _BUCKETS) for view in self.pair]
        left, right = map(TfidfTransformer().fit(marks[0] + marks[1]).transform, marks)
        return left, sparse.csr_array(right.T), np.asarray(left.multiply(right).sum(axis=1)).ravel()
