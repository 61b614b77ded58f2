"""A random walk on a neighbour graph, in which groups of outliers run dry."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.neighbors import FAR, joint_distances, leave_out, smallest
from pyod_ncmod._scores.disagreement.subsamples import Subsample, Subsamples, SubsamplesState
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._scores.rows import Rows


class RandomWalk:
    """Spread mass along links that fade from a row's nearest neighbour to its k-th.

    Parameters
    ----------
    squared : tensor of shape (n_nodes, n_nodes)
        Squared distances. They are overwritten.
    mass : tensor of shape (n_nodes,)
        Where the walk starts.
    k, n_steps : int
    min_distance : float
        Keeps the links of duplicate rows finite.
    """

    def __init__(
        self, squared: Tensor, mass: Tensor, k: int, n_steps: int, min_distance: float
    ) -> None:
        nodes = torch.arange(len(squared), device=squared.device)
        closest, _ = smallest(squared, min(k, len(squared) // 2), nodes)
        closest = torch.where(closest < FAR, closest, 0).sqrt()
        self._reach = closest.amax(1) + min_distance
        self._width = self._reach - closest[:, 0]
        links = self._links(squared)
        degree = links.sum(0).clamp(min=min_distance)
        for _ in range(n_steps - 1):
            mass = links @ (mass / degree)
        self._flow = mass / degree

    def arriving(self, squared: Tensor, self_index: Tensor) -> Tensor:
        """Return the mass that the last step brings to each row, but not from its own node.

        ``squared``, of shape (n_rows, n_nodes), is overwritten.
        """
        return self._links(leave_out(squared, self_index)) @ self._flow

    def _links(self, squared: Tensor) -> Tensor:
        """Turn squared distances, in place, into the weights of links, from 0 to 1."""
        return squared.sqrt_().sub_(self._reach).div_(-self._width).clamp_(0, 1).square_()


@stored(
    "former subsamples",
    "n_neighbors n_joint_neighbors n_walk_neighbors max_rows gamma ridge untrusted_weight "
    "walk_steps min_mass min_distance n_measured",
)
@dataclass(frozen=True, kw_only=True)
class WalkedState(SubsamplesState):
    """The settings of the subsamples, with those of the random walk."""

    n_walk_neighbors: int
    walk_steps: int
    min_mass: float  # keeps the logarithm finite


class WalkedSubsamples(Subsamples):
    """Subsamples that also measure the part "isolation"."""

    def _subsample(self, state: SubsamplesState, reference: Reference, span: slice) -> Subsample:
        return _WalkedSubsample(state, reference, span)


class _WalkedSubsample(Subsample):
    """One subsample, with the random walk on its rows."""

    _state: WalkedState

    def measure(self, rows: Rows, names: Collection[str]) -> dict[str, Tensor]:
        parts = super().measure(rows, [name for name in names if name != "isolation"])
        if "isolation" in names:
            located, has, self_index = self._locate(rows)
            joint = joint_distances([view.distances for view in located], has, self._has)
            mass = self._walk.arriving(joint, self_index)
            parts["isolation"] = torch.where(
                has, -torch.log(mass + self._state.min_mass), torch.nan
            )
        return parts

    @cached_property
    def _walk(self) -> RandomWalk:
        state, each = self._state, [space.pairwise_distances() for space in self._spaces]
        joint = joint_distances(each, self._has, self._has)
        return RandomWalk(
            joint, self._trust, state.n_walk_neighbors, state.walk_steps, state.min_distance
        )
