"""Complete rows for detectors that cannot take missing views."""

from __future__ import annotations

import numpy as np
from sklearn.neighbors import NearestNeighbors

from pyod_ncmod._math.arrays import Array, dense, spread
from pyod_ncmod._views.views import Views, by_pattern, join


def join_completed(views: Views, donors: Views) -> Array:
    """Join the views, taking a missing one from the most similar donor. A mean is too smooth."""
    if views.present.all():
        return join(views)
    blocks = [dense(block).copy() for block in views.blocks]
    for pattern, rows in by_pattern(views.present):
        for view in np.flatnonzero(~pattern).tolist():
            blocks[view][rows] = _borrow(
                view, views[rows], donors[donors.present[:, view]], pattern
            )
    return np.hstack(blocks)


def _borrow(view: int, rows: Views, donors: Views, pattern: Array) -> Array:
    """Return one view for rows that lack it, from the donor nearest in the views that they have."""
    values = dense(donors.blocks[view])
    overlaps = donors.present & pattern
    shared = np.flatnonzero(overlaps[overlaps.sum(axis=1).argmax()]).tolist()
    usable = np.flatnonzero(donors.present[:, shared].all(axis=1))
    if not shared:
        return values.mean(axis=0)

    def features(views: Views) -> Array:
        centred = [dense(views.blocks[v]) - donors.observed(v).mean(axis=0) for v in shared]
        return np.hstack(
            [b / spread(donors.observed(v)) for b, v in zip(centred, shared, strict=True)]
        )

    # A tree breaks ties in the same way whatever the batch.
    search = NearestNeighbors(n_neighbors=1, algorithm="ball_tree")
    closest = search.fit(features(donors[usable])).kneighbors(features(rows), return_distance=False)
    return values[usable][closest[:, 0]]
