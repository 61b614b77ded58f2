"""HOAD: spectral embedding of all views in one graph."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.linalg import block_diag, eigh
from scipy.sparse.csgraph import laplacian

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._views.reading.specs import ViewsSpec

from ._algebra import gaussian_similarity, mean_pairwise_disagreement, top_mask
from ._base import Transductive

_MAX_NODES = 10_000  # the graph has one for each row in each view


class HOAD(Transductive):
    """Horizontal anomaly detection (Gao et al., ICDM 2011); a reimplementation.

    It rests on a third-party program and on memory of the paper, and keeps only nearest
    neighbours in each view's graph. It aims at class outliers. Training rows only; cubic, so at
    most 2,500 rows and 10,000 rows times views.

    Parameters
    ----------
    n_components : int, default=6
        The number of eigenvectors.
    coupling : float, default=10.0
        The weight of the edges between a row's copies.
    n_neighbors : int, default=20
        Edges per row in each view.
    views, preprocessing, contamination
        As for :class:`~pyod_ncmod.NCMOD`.
    """

    _max_rows = 2500
    _counts = ("n_components", "n_neighbors")
    _amounts = ("coupling",)

    def __init__(
        self,
        contamination: Any = 0.1,
        *,
        views: ViewsSpec = None,
        n_components: int = 6,
        coupling: float = 10.0,
        n_neighbors: int = 20,
        preprocessing: bool = True,
    ) -> None:
        super().__init__(contamination=contamination)
        self.views = views
        self.n_components = n_components
        self.coupling = coupling
        self.n_neighbors = n_neighbors
        self.preprocessing = preprocessing

    def _solve(self, views: list[Array]) -> Array:
        n_rows = len(views[0])
        n_views = len(views)
        if n_rows * n_views > _MAX_NODES:
            raise ValueError(
                f"HOAD takes at most {_MAX_NODES:,} rows times views. Fit it on a sample."
            )
        graphs = []
        for similarity in map(gaussian_similarity, views):
            near = top_mask(similarity, self.n_neighbors)
            graphs.append(similarity * (near | near.T))
        between_copies = np.kron(1 - np.eye(n_views), np.eye(n_rows))
        graph = block_diag(*graphs) + self.coupling * between_copies
        last = min(self.n_components, n_rows) - 1
        _, vectors = eigh(laplacian(graph, use_out_degree=True), subset_by_index=(0, last))
        return mean_pairwise_disagreement(np.split(vectors, n_views))
