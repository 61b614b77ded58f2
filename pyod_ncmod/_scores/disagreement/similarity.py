"""Where two views share a space, how far their cosine falls short of the usual one."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, Matrix, cells, dense, map_cells
from pyod_ncmod._math.mixture import temper
from pyod_ncmod._math.robust import RobustScale
from pyod_ncmod._scores.family import DISAGREEMENT, Family, FitContext
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._scores.rows import Parts, Rows
from pyod_ncmod._tables.column import Column
from pyod_ncmod._views.decoys import donors
from pyod_ncmod._views.plan import Plan
from pyod_ncmod._views.views import Views

from .matching import by_view

_TRIAL_ROWS = 512
_RELATED = 0.7  # see ``_closeness``
_MIN_SPREAD = 0.01


@stored("similarity", "pairs slopes intercepts knee slope")
@dataclass(frozen=True)
class SimilarityState:
    """The pairs of views whose cosines are taken, and their scales."""

    pairs: Array  # (n_pairs, 2): views
    slopes: Array  # (n_pairs,): with the intercepts, they put the pairs on one scale
    intercepts: Array
    knee: float = 0.05  # this share and the slope are for ``temper``
    slope: float = 1.0


class Similarity(Family[SimilarityState]):
    """The part for views that share a space."""

    name = "similarity"
    parts: ClassVar = {"similarity": (DISAGREEMENT, "two views share a space")}

    @classmethod
    def obstacle(cls, plan: Plan) -> str | None:
        return None if plan.shared else "no two views share a space"

    @classmethod
    def fit(cls, reference: Reference, context: FitContext) -> SimilarityState:
        pairs = np.array(context.plan.shared)
        centres, spreads = RobustScale(floor=_MIN_SPREAD).fit(_cosines(reference.views, pairs))
        return SimilarityState(pairs, 1 / spreads, centres / spreads)

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        state = self.state
        ratios = state.intercepts - _cosines(rows.views, state.pairs) * state.slopes
        ratios = temper(ratios, state.knee, state.slope)
        return {"similarity": by_view(ratios, state.pairs, len(rows.views.blocks))}


def shared_spaces(sample: Views, types: list[list[Column]]) -> list[tuple[int, int]]:
    """Return the pairs of views of numbers in which a row's two vectors point the same way."""
    vectors = {
        view: block
        for view, block in enumerate(sample.blocks)
        if block.shape[1] > 1 and all(c.is_numeric and c.is_used for c in types[view])
    }
    return [
        (a, b)
        for a, b in combinations(vectors, 2)
        if vectors[a].shape == vectors[b].shape and _closeness(sample, a, b) > _RELATED
    ]


def _closeness(sample: Views, first: int, second: int) -> float:
    """Return how often a row's two vectors have a higher cosine than those of two rows.

    It is a half where the views share no space.
    """
    rows = np.flatnonzero(sample.present[:, [first, second]].all(axis=1))[:_TRIAL_ROWS]
    if len(rows) < 2:
        return 0.5
    left, right = (_unit_rows(sample.blocks[view][rows]) for view in (first, second))
    paired, apart = (_inner(left, right[donors(len(rows), shift)]) for shift in (0, 1))
    return float(np.searchsorted(np.sort(apart), paired).mean() / len(apart))


def _cosines(views: Views, pairs: Array) -> Array:
    """Return the shape (n_rows, n_pairs), with NaN for a missing view."""
    units = {view: normalize(views.blocks[view].astype(np.float64)) for view in np.unique(pairs)}
    cosines = np.column_stack([_inner(units[a], units[b]) for a, b in pairs])
    return np.where(views.present[:, pairs].all(axis=2), cosines, np.nan)


def _unit_rows(block: Matrix) -> Matrix:
    """Return unscaled rows at unit length, around their centre unless they are mostly zero."""
    block = map_cells(block, lambda values: np.nan_to_num(values, posinf=0).clip(-1e100, 1e100))
    if 2 * np.count_nonzero(cells(block)) > np.prod(block.shape):
        block = dense(block) - np.median(dense(block), axis=0)
    return normalize(block)


def _inner(left: Matrix, right: Matrix) -> Array:
    """Return the inner product of each row with the same row of the other matrix."""
    if sparse.issparse(right):
        left, right = right, left
    products = left.multiply(right) if sparse.issparse(left) else left * right
    return np.asarray(products.sum(axis=1)).ravel()
