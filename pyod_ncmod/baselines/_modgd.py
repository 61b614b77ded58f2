"""MODGD: split each view's graph into a consensus and a corruption."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.csgraph import connected_components
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import minmax_scale

from pyod_ncmod._base.parameters import check_number
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._views.reading.specs import ViewsSpec

from ._algebra import gaussian_similarity, top_mask
from ._base import Transductive

_TINY = 1e-12  # keeps divisors above zero


class MODGD(Transductive):
    """Outlier detection by graph denoising (Hu et al., Information Fusion 101, 2024).

    It follows the paper; symmetrising the graphs and the value of ``beta`` are our choices.
    Training rows only; cubic in this dense form, so at most 3,000.

    Parameters
    ----------
    n_neighbors : int, default=25
        Edges per row in each view.
    n_clusters : int, default=5
        The number of clusters; ideally the number of classes.
    sparsity : float, default=0.1
        The penalty on corruption (lambda).
    beta : float, default=0.5
        The weight of the attribute score against the class score, up to 1.
    max_iter : int, default=10
        The number of rounds.
    views, preprocessing, contamination
        As for :class:`~pyod_ncmod.NCMOD`.
    """

    _max_rows = 3000
    _counts = ("n_neighbors", "n_clusters", "max_iter")
    _amounts = ("sparsity", "beta")

    def __init__(
        self,
        contamination: Any = 0.1,
        *,
        views: ViewsSpec = None,
        n_neighbors: int = 25,
        n_clusters: int = 5,
        sparsity: float = 0.1,
        beta: float = 0.5,
        max_iter: int = 10,
        preprocessing: bool = True,
    ) -> None:
        super().__init__(contamination=contamination)
        self.views = views
        self.n_neighbors = n_neighbors
        self.n_clusters = n_clusters
        self.sparsity = sparsity
        self.beta = beta
        self.max_iter = max_iter
        self.preprocessing = preprocessing

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number(self.beta, "beta", 0, 1, "right")

    def _solve(self, views: list[Array]) -> Array:
        graphs = []
        density = np.full(len(views[0]), _TINY)
        for similarity in map(gaussian_similarity, views):
            near = top_mask(similarity, self.n_neighbors)
            density += (similarity * near).sum(axis=1) / near.sum(axis=1)
            graph = similarity * (near + near.T.astype(float)) / 2
            scale = (graph.sum(axis=1) + _TINY) ** -0.5
            graphs.append(scale[:, None] * graph * scale)
        corruptions = self._corruptions(graphs, np.outer(density, density))
        size = sum(np.square(corruption).sum(axis=1) for corruption in corruptions)
        return -(self.beta * density + (1 - self.beta) * (1 - minmax_scale(size)))

    def _corruptions(self, graphs: list[Array], weights: Array) -> list[Array]:
        """Return what sets each view's graph apart from the consensus graph.

        ``weights`` is the paper's W, squared.
        """
        consensus = np.mean(graphs, axis=0)
        corruptions = [(graph - consensus) / 2 for graph in graphs]
        count = min(self.n_clusters, len(consensus))
        rho = 1.0  # the weight that pushes the consensus towards ``count`` components
        for _ in range(self.max_iter):
            laplacian = np.diag(consensus.sum(axis=1)) - consensus
            embedding = eigh(laplacian, subset_by_index=(0, count - 1))[1]
            cleaned = [g - e - e.T for g, e in zip(graphs, corruptions, strict=True)]
            lengths = [np.linalg.norm(corruption, axis=1) for corruption in corruptions]
            costs = [
                (weights * (consensus - graph) ** 2).sum() + self.sparsity * length.sum()
                for graph, length in zip(cleaned, lengths, strict=True)
            ]
            trust = 1 / (np.array(costs) + _TINY)
            trust = (trust / trust.sum()) ** 2
            apart = rho * euclidean_distances(embedding, squared=True) / (2 * weights)
            consensus = np.maximum(np.tensordot(trust, cleaned, 1) - apart, 0) / trust.sum()
            for v, graph in enumerate(graphs):
                d = 1 / (2 * lengths[v] + _TINY)
                divisor = 2 * weights * (d[:, None] + d) + self.sparsity * np.outer(d, d)
                corruptions[v] = 2 * weights * (graph - consensus) * d / divisor
            n_components, _ = connected_components(consensus > 0)
            if n_components < count:
                rho *= 2
            elif n_components > count:
                rho /= 2
        return corruptions
