"""What the nearest rows among embeddings say of a category. A regression alone is too smooth."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, unit
from pyod_ncmod._math.device import precise
from pyod_ncmod._math.neighbors import FAR, nearest
from pyod_ncmod._scores.family import Reference, Rows


@stored("votes", "n_neighbors offset")
@dataclass(frozen=True)
class VoteRule:
    """The neighbour of rank ``r`` counts ``1 / (r + offset)``, so no bandwidth has to be chosen."""

    n_neighbors: int = 128
    offset: float = 4.0


class Votes:
    def __init__(self, rule: VoteRule, reference: Reference) -> None:
        self._rule, self._reference = rule, reference
        self._others = self._locate(reference.rows)

    def weights(self, rows: Rows) -> tuple[Array, Array]:
        """Return the weights and indices of each row's neighbours, both of shape (n_rows, k)."""
        self_index = torch.as_tensor(rows.self_index, device=self._reference.device)
        found = nearest(*self._locate(rows), *self._others, self._rule.n_neighbors, self_index)
        distances, indices = (values.cpu().numpy() for values in found)
        weights = 1 / (np.arange(indices.shape[1]) + self._rule.offset)
        return weights / weights.mean() * (distances < FAR), indices

    def _locate(self, rows: Rows) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the compressed embeddings at unit length, and which of them the rows have."""
        reference, views = self._reference, self._reference.embeddings
        matrix = reference.design_matrix(rows)
        blocks = [unit(matrix[:, reference.design.view_spans[view]]) for view in views]
        width = max(block.shape[1] for block in blocks)
        padded = np.stack([np.pad(b, [(0, 0), (0, width - b.shape[1])]) for b in blocks])
        has = torch.as_tensor(rows.views.present[:, views].T, device=reference.device)
        return precise(padded, reference.device), has


def tally(weights: Array, levels: Array, n_levels: int) -> Array:
    """Add up votes, both of shape (n_rows, k), to the shape (n_rows, n_levels)."""
    places = np.arange(len(levels))[:, None] * n_levels + levels
    return np.bincount(places.ravel(), weights.ravel(), len(levels) * n_levels).reshape(
        -1, n_levels
    )
