"""Matrix steps that several rival methods use. Samples are rows."""

from __future__ import annotations

from itertools import combinations

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import normalize

from pyod_ncmod._math.arrays import Array

_ROUNDING = 1e-12  # as a share of the largest squared distance; nearer rows are duplicates


def gaussian_similarity(view: Array) -> Array:
    """Return a Gaussian kernel with the median distance as bandwidth, and a zero diagonal."""
    squared = euclidean_distances(view, squared=True)
    apart = squared[squared > _ROUNDING * squared.max()]
    variance = np.median(apart) if apart.size else 1
    similarity = np.exp(-squared / (2 * variance))
    np.fill_diagonal(similarity, 0)
    return similarity


def top_mask(values: Array, k: int) -> Array:
    """Mark each row's ``k`` largest entries off the diagonal."""
    values = values.copy()
    np.fill_diagonal(values, -np.inf)
    k = min(k, len(values) - 1)
    largest = np.argpartition(-values, k - 1, axis=1)[:, :k]
    mask = np.zeros(values.shape, bool)
    np.put_along_axis(mask, largest, True, axis=1)
    return mask


def shrink_rows(rows: Array, amount: float) -> Array:
    """Shorten each row by ``amount``, down to zero."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows * (1 - amount / np.maximum(lengths, amount))


def in_row_span(view: Array) -> Array:
    """Rotate a view into at most as many columns as rows; inner products stay the same."""
    return view if view.shape[1] <= len(view) else np.transpose(np.linalg.qr(view.T, mode="r"))


def mean_pairwise_disagreement(embeddings: list[Array]) -> Array:
    """Return 1 minus the cosine between a row's embeddings, averaged over pairs of views."""
    units = [normalize(embedding) for embedding in embeddings]
    return np.mean([1 - (a * b).sum(axis=1) for a, b in combinations(units, 2)], axis=0)
