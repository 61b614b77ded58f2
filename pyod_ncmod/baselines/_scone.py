"""SCoNE: consistent neighbourhoods among sampled centres."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from pyod_ncmod._base.parameters import check_count, make_rng
from pyod_ncmod._math.arrays import Array, batches
from pyod_ncmod._views.reading.specs import ViewsSpec
from pyod_ncmod._views.views import Views

from ._base import Baseline

_BATCH_ROWS = 1024


class SCoNE(Baseline):
    """Spherical consistent neighbourhoods ensemble (Xu et al., AAAI 2026).

    It follows the paper, not the authors' program, whose extra indicator rewards lying outside
    every sphere. The paper searches ``max_samples`` and ``n_neighbors`` per data set; here they
    have one default. It scores new rows, in linear time.

    Parameters
    ----------
    n_estimators : int, default=200
        The number of draws (t).
    max_samples : int, default=8
        Centres per draw (psi), at least 2.
    n_neighbors : int, default=3
        How many of the nearest centres can count (k).
    views, preprocessing, contamination, random_state
        As for :class:`~pyod_ncmod.NCMOD`.
    """

    _counts = ("n_estimators", "max_samples", "n_neighbors")

    def __init__(
        self,
        contamination: Any = 0.1,
        *,
        views: ViewsSpec = None,
        n_estimators: int = 200,
        max_samples: int = 8,
        n_neighbors: int = 3,
        preprocessing: bool = True,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(contamination=contamination)
        self.views = views
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.n_neighbors = n_neighbors
        self.preprocessing = preprocessing
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count(self.max_samples, "max_samples", 2)

    def _solve(self, views: list[Array]) -> Array:
        rng = make_rng(self.random_state)
        n_rows = len(views[0])
        size = min(self.max_samples, n_rows)
        draws = [rng.choice(n_rows, size, replace=False) for _ in range(self.n_estimators)]
        centres = [view[np.array(draws)] for view in views]
        gaps = [np.array([euclidean_distances(draw) for draw in view]) for view in centres]
        radii = [np.sort(view, axis=2)[:, :, 1] for view in gaps]  # to the nearest other centre
        self._model.update(centres=centres, radii=radii, k=min(self.n_neighbors, size))
        return self._count(views)

    def _score(self, views: Views) -> Array:
        return self._count(self._scaled(views))

    def _count(self, views: list[Array]) -> Array:
        """Return minus the share of spheres that hold each row in every view."""
        model = self._model
        scores = np.empty(len(views[0]))
        for rows in batches(len(scores), _BATCH_ROWS):
            everywhere = np.array(True)
            for view, centres, radii in zip(views, model["centres"], model["radii"], strict=True):
                distances = euclidean_distances(view[rows], np.concatenate(centres))
                distances = distances.reshape(-1, *radii.shape)
                kth = np.sort(distances, axis=2)[:, :, model["k"] - 1, None]
                # A centre lies exactly on its neighbour's sphere; rounding must not decide that.
                everywhere = everywhere & (distances <= np.minimum(kth, radii) + 1e-6)
            scores[rows] = -everywhere.mean(axis=(1, 2))
        return scores
