"""How much each column sets the training outliers apart from the inliers most like them."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from pyod_ncmod._math.arrays import Array, map_cells
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._views.reading.layout import Layout
from pyod_ncmod._views.views import Views

_N_NEIGHBORS = 8
_MAX_ROWS = 256  # of the outliers, and of the inliers, whose gaps are measured


def column_importances(reference: Reference, layout: Layout, excess: Array) -> Array:
    """Return a share for each column of the one-matrix form, or zeros if no row is an outlier.

    ``excess`` is how far each reference row scores above the threshold, and so is its weight.
    """
    importances = np.zeros(layout.n_features)
    inliers = np.flatnonzero(excess <= 0)
    # Outliers come in groups, of which some fall just short of the threshold.
    clear = np.flatnonzero(excess <= min(np.median(excess), 0))
    highest = np.argsort(-excess, kind="stable")[:_MAX_ROWS]
    outliers = highest[excess[highest] > 0]
    if not len(outliers) or len(clear) < 2:
        return importances
    pairs = zip(reference.views.blocks, reference.spreads, strict=True)
    views = Views([block / (spread or 1) for block, spread in pairs], reference.views.present)
    ordinary = inliers[:_MAX_ROWS]  # the reference rows are in random order
    rows = np.concatenate([outliers, ordinary])
    links = _nearest(views, rows, clear)
    for view, positions in enumerate(layout.columns):
        has = views.present[:, view]
        block = views.blocks[view]
        means = normalize(links.multiply(has), norm="l1") @ block
        squares = map_cells(block[rows] - means, np.square)
        weights = [_shares(excess[outliers] * has[outliers]), -_shares(has[ordinary])]
        by_feature = np.maximum(np.concatenate(weights) @ squares, 0)
        if view in layout.embeddings:  # its coordinates mean nothing apart
            importances[positions] += by_feature.sum() / len(positions)
        else:
            owners = reference.encoder.feature_columns(view, len(positions))
            np.add.at(importances, positions[owners], by_feature)
    return _shares(importances)


def _nearest(views: Views, rows: Array, inliers: Array) -> sparse.csr_array:
    """Return a matrix that links each of ``rows`` to the nearest inliers other than itself."""
    is_sparse = any(map(sparse.issparse, views.blocks))
    stacked = sparse.hstack(views.blocks, "csr") if is_sparse else np.hstack(views.blocks)
    search = NearestNeighbors(algorithm="brute").fit(stacked[inliers])
    count = min(_N_NEIGHBORS + 1, len(inliers))
    found = inliers[search.kneighbors(stacked[rows], count, return_distance=False)]
    is_other = found != rows[:, None]
    is_kept = is_other & (is_other.cumsum(axis=1) < count)
    places = is_kept.nonzero()[0], found[is_kept]
    return sparse.csr_array((np.ones(is_kept.sum()), places), (len(rows), len(views)))


def _shares(weights: Array) -> Array:
    return weights / (weights.sum() or 1)
