"""The distance to the k-th nearest row, for k so large that a cluster of outliers cannot hide.

Columns are scaled by their range. A cluster that stretches a column then stays far from the rest,
whereas robust scaling and asinh draw it in.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.device import precise
from pyod_ncmod._math.neighbors import smallest
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._scores.rows import BATCH_ROWS, Parts, Rows

from .retired import Retired


@stored("k distance", "n_rows ranges centres spreads levels")
@dataclass(frozen=True)
class KDistanceState:
    """The sample, the column ranges and the scale of an older model's "k_distance"."""

    n_rows: int  # the first reference rows, which are a random sample
    ranges: Array  # (n_fields,)
    centres: Array  # (2, 2): of the Manhattan and the Euclidean distance, for each k
    spreads: Array
    levels: tuple[tuple[float, ...], ...] = ((0.05, 0.3), (0.05, 0.15))  # k, as shares of the rows


class KDistance(Retired[KDistanceState]):
    """The part "k_distance" as older models measure it."""

    name = "k distance"

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        values = np.concatenate([self._distances(batch) for batch in rows.batches(4 * BATCH_ROWS)])
        # A lone row is far for the smaller k, and a cluster for the larger.
        deviations = (values - self.state.centres) / self.state.spreads
        values = deviations.mean(axis=1).max(axis=1, keepdims=True)
        return {"k_distance": np.where(rows.views.present, values, np.nan)}

    def _distances(self, rows: Rows) -> Array:
        """Return both kinds of distance, for each k, of shape (n_rows, 2, 2)."""
        state, own, columns = self.state, self._scaled(rows), []
        squares = own.square().sum(1, keepdim=True) + self._pool.square().sum(1)
        euclidean = (squares - 2 * own @ self._pool.T).relu().sqrt()
        pairs = zip((torch.cdist(own, self._pool, p=1), euclidean), state.levels, strict=True)
        for distances, levels in pairs:
            ranks = [int(level * (state.n_rows - 1)) for level in levels]
            columns.append(smallest(distances, max(ranks) + 1, rows.self_index)[0][:, ranks])
        return torch.stack(columns, 1).cpu().numpy()

    def _scaled(self, rows: Rows) -> Tensor:
        """Return the rows' cells, each divided by its column's range.

        A blank lies at its column's median.
        """
        values = np.nan_to_num(_numbers(self.reference, rows)) / self.state.ranges
        return precise(values, self.reference.device)

    @cached_property
    def _pool(self) -> Tensor:
        """The scaled rows among which neighbours are sought."""
        return self._scaled(self.reference.rows[: self.state.n_rows])


def _numbers(reference: Reference, rows: Rows) -> Array:
    """Return the rows' cell values, with a blank for each stray cell."""
    values = reference.cell_values(rows)
    return np.where(np.isinf(values), np.nan, values)
