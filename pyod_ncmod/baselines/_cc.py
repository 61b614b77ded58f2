"""CC: disagreement between clusterings of the views."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from pyod_ncmod._base.parameters import make_rng
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._views.reading.specs import ViewsSpec

from ._algebra import in_row_span, mean_pairwise_disagreement
from ._base import Transductive


class CC(Transductive):
    """Consensus clustering, in the style of Liu and Lam (2012); a reconstruction.

    Only the outline is theirs: the formulas are ours. A row is an outlier if it is clustered
    with different rows in different views. Training rows only; quadratic, so at most 5,000.

    Parameters
    ----------
    n_clusters : int, default=20
        The number of clusters. More clusters than classes work best.
    n_runs : int, default=10
        Runs of k-means per view.
    views, preprocessing, contamination, random_state
        As for :class:`~pyod_ncmod.NCMOD`.
    """

    _max_rows = 5000
    _counts = ("n_clusters", "n_runs")

    def __init__(
        self,
        contamination: Any = 0.1,
        *,
        views: ViewsSpec = None,
        n_clusters: int = 20,
        n_runs: int = 10,
        preprocessing: bool = True,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(contamination=contamination)
        self.views = views
        self.n_clusters = n_clusters
        self.n_runs = n_runs
        self.preprocessing = preprocessing
        self.random_state = random_state

    def _solve(self, views: list[Array]) -> Array:
        n_rows = len(views[0])
        n_clusters = min(self.n_clusters, n_rows)
        kmeans = KMeans(n_clusters, n_init=1, random_state=make_rng(self.random_state))
        associations = []
        for view in map(in_row_span, views):
            together = np.zeros((n_rows, n_rows))
            for _ in range(self.n_runs):
                clusters = kmeans.fit_predict(view)
                together += clusters[:, None] == clusters
            np.fill_diagonal(together, 0)
            associations.append(together)
        return mean_pairwise_disagreement(associations)
