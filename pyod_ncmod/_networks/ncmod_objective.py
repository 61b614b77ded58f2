"""What NCMOD's networks minimise: reconstruction plus one of three consensus terms."""

from __future__ import annotations

from dataclasses import dataclass, field

import torch
from torch import Tensor

from pyod_ncmod._math.neighbors import FAR, per_fold_graphs, per_view_graphs

from . import losses
from .training import TrainingState


@dataclass
class ConsensusObjective:
    """The reconstruction error, plus ``alpha`` times a pull toward each row's neighbours.

    A subclass says how the graph of neighbours is built. The first round has none.
    """

    state: TrainingState
    n_neighbors: int
    alpha: float
    reconstruction_weight: float
    bandwidth: float
    temperature: float
    neighbors: Tensor = field(init=False)  # folds x (1 or views) x rows x k
    weights: Tensor = field(init=False)  # of the same shape
    has_graph: bool = False

    def update_graphs(self, round_: int) -> None:
        if round_ > 0 and self.alpha > 0:
            self.neighbors, self.weights = self.graph(self.state.all_codes())
            self.has_graph = True

    def graph(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        """Return the ``neighbors`` and ``weights`` for the codes of all rows."""
        raise NotImplementedError

    def loss(self, rows: Tensor, progress: float) -> Tensor:
        state = self.state
        codes = state.encode(rows)
        has = state.pick(state.has, rows)
        error = state.reconstruction_error(rows, codes)
        loss = self.reconstruction_weight * error + self.alpha * self.consensus(rows, codes, has)
        return (loss * has).sum(1)

    def consensus(self, rows: Tensor, codes: Tensor, has: Tensor) -> Tensor:
        """Return the consensus term of a batch, as folds x views x rows."""
        if not self.has_graph:
            return torch.zeros_like(codes[..., 0])
        state = self.state
        neighbors = self.neighbors[:, :, rows]
        shape = neighbors.shape[2:]
        flat = neighbors.flatten(2)
        weights = self.weights[:, :, rows] * state.pick(state.has, flat).unflatten(2, shape)
        return losses.neighbor_pull(codes, state.encode(flat).unflatten(2, shape), weights)


class AffinityObjective(ConsensusObjective):
    """Equations 4, 5 and 8: pull codes toward consensus neighbours, by Gaussian affinity."""

    def graph(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        distances, neighbors = per_fold_graphs(codes, self.state.has, self.n_neighbors)
        return neighbors[:, None], losses.affinity(distances, self.bandwidth)[:, None]


class RatioObjective(ConsensusObjective):
    """The authors' program: pull each code toward one neighbour that another view names."""

    def graph(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        state = self.state
        distances, lists = per_view_graphs(codes, state.has, self.n_neighbors)
        _, n_views, n_rows, k = lists.shape
        views = torch.arange(n_views, device=codes.device)[:, None]
        rows = torch.arange(n_rows, device=codes.device)
        other_views = (views + 1 + state.integers(max(n_views - 1, 1), n_views, n_rows)) % n_views
        ranks = state.integers(k, n_views, n_rows)
        partners = lists[:, other_views, rows, ranks]
        to_kth = distances[..., -1]
        found = (distances[:, other_views, rows, ranks] < FAR) & (to_kth < FAR)
        to_partner = losses.squared_distance(codes, state.pick(codes, partners))
        weights = torch.where(found, losses.distance_ratio(to_kth, to_partner), 0)
        return partners[..., None], weights[..., None]


class ContrastiveObjective(ConsensusObjective):
    """A contrastive term: a code must pick out the other views of its row, or of a neighbour."""

    def graph(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        distances, neighbors = per_fold_graphs(losses.unit(codes), self.state.has, self.n_neighbors)
        return neighbors[:, None], distances[:, None] < FAR

    def consensus(self, rows: Tensor, codes: Tensor, has: Tensor) -> Tensor:
        state = self.state
        partners = codes
        partners_have = has
        if self.has_graph:  # half of the batch is paired with a neighbour
            half = len(rows) // 2
            ranks = state.integers(self.neighbors.shape[-1], half)
            drawn = self.neighbors[:, :, rows[:half], ranks]
            drawn_have = state.pick(state.has, drawn) & self.weights[:, :, rows[:half], ranks]
            partners = torch.cat([state.encode(drawn), codes[:, :, half:]], 2)
            partners_have = torch.cat([drawn_have, has[:, :, half:]], 2)
        partners, linked = losses.other_views(losses.unit(partners), partners_have)
        return losses.cross_view_contrast(codes, partners, linked, self.temperature)


OBJECTIVES: dict[str, type[ConsensusObjective]] = {
    "contrastive": ContrastiveObjective,
    "affinity": AffinityObjective,
    "ratio": RatioObjective,
}
