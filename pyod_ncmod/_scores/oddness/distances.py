"""How odd a row is: its distance to the nearest trusted rows.

Few neighbours show a row that lies alone, and many a row in a small cluster of its like. Whitening
shows a row that lies near others, but breaks the relations between their columns.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, Matrix, map_cells, squared_lengths
from pyod_ncmod._math.device import precise
from pyod_ncmod._math.neighbors import FAR, least_distances, leave_out
from pyod_ncmod._math.whitening import InnerProducts, Whitened
from pyod_ncmod._scores.family import ODDNESS, Family, FitContext
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._scores.rows import BATCH_ROWS, Parts, Rows
from pyod_ncmod._views.views import Views

_MOST_ROWS = 1024  # that a row is compared with
_WIDE_VIEW = 64  # columns; a narrower view counts for less, so a lone label is not half the row
_RIDGE = 0.01  # of a column's mean variance: a relation closer than this is not trusted further
_WIDE_RIDGE = 0.5  # this much more, where the columns are as many as the rows


@stored(
    "distances", "pool gains whitening_gains n_neighbors n_global_rows global_share floor noise"
)
@dataclass(frozen=True)
class DistancesState:
    """The rows that others are compared with, and the metric."""

    pool: Array  # the indices of the trusted reference rows that a row is compared with
    gains: Array  # (n_views,): they give each view its share of the variance
    whitening_gains: list[Array]  # by view and column: 1 over the root of its ridge
    n_neighbors: int
    n_global_rows: int = 256  # the first of the pool, which are a random sample
    global_share: float = 0.25  # of those are a row's neighbours, so no smaller cluster can hide
    floor: float = 0.02  # of a usual distance; it keeps the logarithm of a duplicate's finite
    noise: float = 1e-12  # of rounding, in a squared distance


class Distances(Family[DistancesState]):
    """The parts that are logs of distances to the nearest trusted rows."""

    name = "distances"
    parts: ClassVar = {
        "local_distance": (ODDNESS, "it finds a row that lies far from its few nearest"),
        "global_distance": (ODDNESS, "it finds a row that lies far from the nearest quarter"),
        "k_distance": (ODDNESS, "it finds a cluster of less than a quarter of the rows"),
        "global_whitened": (ODDNESS, "it finds rows that break the relations between columns"),
    }
    needs_trust = True

    @classmethod
    def fit(cls, reference: Reference, context: FitContext) -> DistancesState:
        """Choose the pool, and give each view its share of the metric."""
        views = reference.views
        width = sum(block.shape[1] for block in views.blocks)
        pool = np.flatnonzero(reference.trusted)[:_MOST_ROWS][: context.n_compared]
        trusted = views[pool]
        variances = []
        floors = []
        for view, scaler in enumerate(context.scalers):
            # A flag that is seldom set has little variance, but its one step is no long way.
            floors.append((reference.smallest_steps[view] * (1 - scaler.power) / 2) ** 2)
            has_rows = trusted.present[:, view].any()
            variances.append(_variances((trusted if has_rows else views).observed(view)))
        totals = np.array([np.maximum(*pair).sum() for pair in zip(variances, floors, strict=True)])
        totals = np.where(totals > 0, totals, 1)
        pairs = zip(context.plan.n_cells, variances, strict=True)
        widths = np.array([n_cells or len(each) for n_cells, each in pairs])
        # Columns count as far as they vary, so that a view of such flags is not blown up either.
        spreads = np.sqrt([each.sum() for each in variances] / totals)
        shares = np.sqrt(np.clip(widths * spreads, 1, _WIDE_VIEW))
        totals = totals * shares.sum() / shares
        ridge = (_RIDGE + _WIDE_RIDGE * min(width / len(pool), 1)) / min(width, 4 * len(pool))
        whitening_gains = [
            (ridge * total + np.maximum(floor - variance, 0)) ** -0.5
            for total, variance, floor in zip(totals, variances, floors, strict=True)
        ]
        return DistancesState(pool, totals**-0.5, whitening_gains, context.n_neighbors)

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        batches = [self._measure(batch, names) for batch in rows.batches(2 * BATCH_ROWS)]
        parts = {}
        for name in names:
            distances = torch.cat([batch[name] for batch in batches]).cpu().numpy()
            logs = np.log(distances + self.state.floor)
            parts[name] = np.where(rows.views.present, logs[:, None], np.nan)
        return parts

    def regression_errors(self, rows: Rows, views: list[int]) -> Array:
        """Return the error in each column of these views, when all other columns predict it."""
        is_fitted = torch.as_tensor(
            self._places[rows.self_index] >= 0, device=self.reference.device
        )
        return self._whitened.regression_errors(rows.views.blocks, is_fitted, views).cpu().numpy()

    def _measure(self, rows: Rows, names: Collection[str]) -> dict[str, Tensor]:
        """Return the named distances of one batch, each of shape (n_rows,)."""
        state = self.state
        device = self.reference.device
        self_index = torch.as_tensor(self._places[rows.self_index], device=device)
        n_sampled = min(len(state.pool), state.n_global_rows)
        n_many = max(int(state.global_share * n_sampled), 1)
        parts = {}
        if {"local_distance", "global_distance", "k_distance"} & set(names):
            squared = leave_out(self._squared_distances(rows.views), self_index)
        if "local_distance" in names:
            nearest = least_distances(squared, min(state.n_neighbors, n_many), state.noise)
            parts["local_distance"] = nearest.nanmean(1)
        if {"global_distance", "k_distance"} & set(names):
            nearest = least_distances(squared[:, :n_sampled], n_many, state.noise)
            parts["global_distance"] = nearest.nanmean(1)
            parts["k_distance"] = nearest.nan_to_num().amax(1)
        if "global_whitened" in names:
            squared = self._whitened.squared_distances(rows.views.blocks, self_index, n_sampled)
            parts["global_whitened"] = least_distances(squared, n_many, state.noise).nanmean(1)
        return parts

    def _squared_distances(self, views: Views) -> Tensor:
        """Return the shape (n_rows, n_pool), over the views that two rows share."""
        inner = self._products(views.blocks)
        squares, has = self._lengths(views)
        their_squares, they_have = self._pool_lengths
        if has.all() and they_have.all():
            return inner.mul_(-2).add_(squares.sum(1, keepdim=True)).add_(their_squares.sum(1))
        squared = squares @ they_have.T + has @ their_squares.T - 2 * inner
        shared = has @ they_have.T / has.shape[1]
        return torch.where(shared > 0, squared / shared, FAR)

    def _lengths(self, views: Views) -> tuple[Tensor, Tensor]:
        """Return each view's squared length and its presence, both of shape (n_rows, n_views)."""
        squares = np.column_stack([squared_lengths(block) for block in views.blocks])
        device = self.reference.device
        return precise(squares * self.state.gains**2, device), precise(views.present, device)

    @cached_property
    def _pool(self) -> Views:
        return self.reference.views[self.state.pool]

    @cached_property
    def _pool_lengths(self) -> tuple[Tensor, Tensor]:
        return self._lengths(self._pool)

    @cached_property
    def _places(self) -> Array:
        """Each reference row's position in the pool or -1, and then -1 for a new row."""
        places = np.full(len(self.reference) + 1, -1)
        places[self.state.pool] = np.arange(len(self.state.pool))
        return places

    @cached_property
    def _products(self) -> InnerProducts:
        pairs = zip(self._pool.blocks, self.state.gains, strict=True)
        gains = [np.full(block.shape[1], gain) for block, gain in pairs]
        return InnerProducts(self._pool.blocks, gains, self.reference.device)

    @cached_property
    def _whitened(self) -> Whitened:
        """The whitened metric, in which a missing view lies at its centre."""
        return Whitened(self._pool.blocks, self.state.whitening_gains, self.reference.device)


def _variances(block: Matrix) -> Array:
    """Return each column's variance, with 0 where it is only rounding noise."""
    block = block.astype(np.float64)
    powers = np.asarray(map_cells(block, np.square).mean(axis=0))
    variances = powers - np.asarray(block.mean(axis=0)) ** 2
    return np.where(variances > 1e-12 * powers, variances, 0)
