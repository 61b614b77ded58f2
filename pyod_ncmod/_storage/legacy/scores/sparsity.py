"""The mean distance to the nearest of a few random rows (Sugiyama and Borgwardt, NeurIPS 2013).

A small group of outliers is seldom in so small a sample, so its rows cannot shield each other.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.neighbors import FAR, joint_distances, leave_out
from pyod_ncmod._math.row_space import ViewDistances
from pyod_ncmod._scores.rows import BATCH_ROWS, Parts, Rows

from .retired import Retired


@stored("sparsity", "samples n_rows units")
@dataclass(frozen=True)
class SparsityState:
    """The random samples and the units of the part "sparsity"."""

    samples: list[Array]  # each (n_samples, size): indices of reference rows
    n_rows: int  # they are among this many first ones
    units: Array  # (n_views,): every column of a table counts alike, and a vector like a table


class Sparsity(Retired[SparsityState]):
    """The retired part "sparsity"."""

    name = "sparsity"

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        values = np.concatenate([self._measure(batch) for batch in rows.batches(4 * BATCH_ROWS)])
        return {"sparsity": np.where(rows.views.present, values[:, None], np.nan)}

    def _measure(self, rows: Rows) -> Array:
        """Return each row's distance to the nearest row of a sample, averaged over the samples."""
        state, reference = self.state, self.reference
        pairs = zip(self._spaces, rows.views.blocks, strict=True)
        has, others_have = (
            torch.as_tensor(present.T, device=reference.device)
            for present in (rows.views.present, reference.views.present[: state.n_rows])
        )
        variances = (np.array(reference.spreads) / state.units) ** 2
        joint = joint_distances([s.squared(b) for s, b in pairs], has, others_have, variances)
        by_row = leave_out(joint, rows.self_index).T.contiguous()
        nearest = torch.cat([by_row[sample].amin(1) for sample in state.samples])
        return (
            torch.where(nearest == FAR, torch.nan, nearest.relu().sqrt()).nanmean(0).cpu().numpy()
        )

    @cached_property
    def _spaces(self) -> list[ViewDistances]:
        """By view, the distances to the rows from which the samples were drawn."""
        views = self.reference.views[: self.state.n_rows]
        pairs = zip(views.blocks, self.state.units, strict=True)
        return [ViewDistances(block, float(unit), self.reference.device) for block, unit in pairs]
