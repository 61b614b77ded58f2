"""Free text as sets of terms. Terms are hashed, so that there is no vocabulary to keep."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, Matrix
from pyod_ncmod._tables.cells import plain

_TOKEN = re.compile(r"[^\W\d_]+|\d+")  # splits "xav5001" as another source may have done
_MAX_TERMS = 4096


def words(text: str) -> set[str]:
    return set(_TOKEN.findall(text))


def trigrams(text: str) -> set[str]:
    spaced = f" {' '.join(_TOKEN.findall(text))} "
    return {spaced[start : start + 3] for start in range(len(spaced) - 2)}


def terms(cells: Array, split: Callable[[str], set[str]], n_buckets: int) -> Matrix:
    """Mark the terms in ``cells``, of shape (n_rows, n_columns), as (n_rows, n_buckets)."""
    hasher = FeatureHasher(n_buckets, input_type="string", alternate_sign=False)
    total = sparse.csr_array((len(cells), n_buckets))
    for column in cells.T:
        codes, distinct = pd.factorize(column)
        found = hasher.transform([*(split(plain(cell)) for cell in distinct), set()])
        total = total + sparse.csr_array(found)[codes]
    return total.sign()


@stored("text projection", "n_buckets buckets idf directions")
@dataclass(frozen=True)
class TextProjection:
    """Latent semantic analysis: the leading directions of a column's tf-idf words."""

    n_buckets: int
    buckets: Array  # (n_terms,): those of the commonest words
    idf: Array  # (n_terms,)
    directions: Array  # (n_terms, n_components)

    @classmethod
    def fit(cls, cells: Array, n_components: int, n_buckets: int = 2**18) -> TextProjection | None:
        """Fit it to cells of shape (n_rows,). Return ``None`` where too few words recur."""
        found = terms(cells[:, None], words, n_buckets)
        counts = np.bincount(found.indices, minlength=n_buckets)
        buckets = np.flatnonzero(counts > 2)
        buckets = np.sort(buckets[np.argsort(-counts[buckets], kind="stable")[:_MAX_TERMS]])
        if len(buckets) < 2:
            return None
        idf = np.log(len(cells) / counts[buckets]) + 1
        weighted = normalize(found[:, buckets] * idf)
        _, values, directions = randomized_svd(weighted, n_components, n_iter=2, random_state=0)
        directions = directions[values > 1e-4 * values[0]].T.astype(np.float32)
        return cls(n_buckets, buckets, idf, directions)

    def apply(self, cells: Array) -> Array:
        found = terms(cells[:, None], words, self.n_buckets)[:, self.buckets]
        return normalize(found * self.idf) @ self.directions
