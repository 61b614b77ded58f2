"""What the nearest rows among embeddings say of a category. A regression alone is too smooth."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, unit
from pyod_ncmod._math.device import precise
from pyod_ncmod._math.neighbors import FAR, nearest
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._scores.rows import Rows


@stored("votes", "n_neighbors offset")
@dataclass(frozen=True)
class VoteRule:
    """How many neighbours vote, and with what weights.

    The neighbour of rank ``r`` counts ``1 / (r + offset)``, so no bandwidth has to be chosen.
    """

    n_neighbors: int = 128
    offset: float = 4.0


class Votes:
    """A search for each row's nearest reference rows, in the views that are embeddings."""

    def __init__(self, rule: VoteRule, reference: Reference) -> None:
        self._rule = rule
        self._reference = reference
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
        reference = self._reference
        views = reference.embeddings
        matrix = reference.design_matrix(rows)
        blocks = [unit(matrix[:, reference.design.view_spans[view]]) for view in views]
        width = max(block.shape[1] for block in blocks)
        padded = np.stack([np.pad(b, [(0, 0), (0, width - b.shape[1])]) for b in blocks])
        has = torch.as_tensor(rows.views.present[:, views].T, device=reference.device)
        return precise(padded, reference.device), has


def tally(weights: Array, levels: Array, n_levels: int) -> Array:
    """Return each level's sum of weights, as (n_rows, n_levels). Both inputs are (n_rows, k)."""
    n_rows = len(levels)
    places = np.arange(n_rows)[:, None] * n_levels + levels
    sums = np.bincount(places.ravel(), weights.ravel(), n_rows * n_levels)
    return sums.reshape(n_rows, n_levels)
