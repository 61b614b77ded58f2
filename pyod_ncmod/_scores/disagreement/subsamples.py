"""Score parts that compare a row with the reference rows, in closed form.

The reference rows are cut into subsamples, which bounds the matrices, and the results are averaged.
Every estimate has an exact leave-one-out form, so a reference row is judged as if it were new.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import ClassVar

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import batches
from pyod_ncmod._math.device import precise
from pyod_ncmod._math.neighbors import FAR, joint_distances, mean_distance
from pyod_ncmod._math.ridge import KernelRidge, Mahalanobis, kernels_of_other_views
from pyod_ncmod._math.row_space import Located, RowSpace
from pyod_ncmod._scores.family import DISAGREEMENT, ODDNESS, Family, FitContext
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._scores.rows import BATCH_ROWS, Parts, Rows

_WIDE = 512


@stored(
    "subsamples",
    "n_neighbors n_joint_neighbors max_rows gamma ridge untrusted_weight min_distance n_measured",
)
@dataclass(frozen=True)
class SubsamplesState:
    """The settings of the closed-form estimates."""

    n_neighbors: int  # within one view
    n_joint_neighbors: int  # in all views together
    max_rows: int = 2048
    gamma: float = 0.5  # of the Gaussian kernel, for views of total variance 1
    ridge: float = 0.25
    untrusted_weight: float = 0.01
    min_distance: float = 1e-3  # keeps logarithms finite
    n_measured: int | None = 2  # the parts come from this many subsamples; None is all


class Subsamples(Family[SubsamplesState]):
    """The parts that are means over subsamples of the reference rows."""

    name = "subsamples"
    parts: ClassVar = {
        "novelty": (ODDNESS, "an odd view lies far from its centre, in Mahalanobis's metric"),
        "rarity": (ODDNESS, "an odd view lies far from its nearest"),
        "remoteness": (ODDNESS, "an odd row lies far from its nearest"),
        "residual": (DISAGREEMENT, "each view is predicted from the others by kernel ridge"),
        "mismatch": (DISAGREEMENT, "each view is predicted from the others by kernel ridge"),
    }
    needs_trust = True

    @classmethod
    def fit(cls, reference: Reference, context: FitContext) -> SubsamplesState:
        k = context.n_neighbors
        state = SubsamplesState(k, 2 * k, n_measured=None if context.uses_all_rows else 2)
        # A wide view costs the square of a subsample's size for each row.
        blocks = reference.views.blocks
        if max(block.shape[1] for block in blocks) > _WIDE:
            state = replace(state, max_rows=_WIDE)
            # Rows of a few words each share a word with few others, so they need more of them.
            if len(reference) > 2 * _WIDE and all(map(sparse.issparse, blocks)):
                state = replace(state, max_rows=2 * _WIDE, n_measured=state.n_measured and 3)
        budget = context.n_compared
        if budget:
            size = min(state.max_rows, budget)
            count = state.n_measured or 1
            state = replace(state, max_rows=size, n_measured=min(budget // size, count))
        return state

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        parts = {name: np.zeros(rows.views.present.shape) for name in names}
        subsamples = self.subsamples[: self.state.n_measured]
        # Smaller subsamples leave room in the cache for more rows.
        batch_rows = BATCH_ROWS * max(SubsamplesState.max_rows // self.state.max_rows, 1)
        for subsample in subsamples:
            for batch in batches(len(rows), batch_rows):
                for name, values in subsample.measure(rows[batch], names).items():
                    parts[name][batch] += values.T.cpu().numpy() / len(subsamples)
        return parts

    def distances(self, rows: Rows) -> list[Tensor]:
        """Return squared distances of shape (n_rows, n_reference): per view, then in all views."""
        pieces = zip(*(subsample.distances(rows) for subsample in self.subsamples), strict=True)
        return [torch.cat(piece, 1) for piece in pieces]

    def smoothers(self, rows: Rows) -> list[Tensor]:
        """Return, per view, the weights of shape (n_rows, n_reference) that predict it."""
        pieces = zip(*(subsample.smoothers(rows) for subsample in self.subsamples), strict=True)
        return [torch.cat(piece, 1) / len(piece) for piece in pieces]

    @cached_property
    def subsamples(self) -> list[Subsample]:
        n_rows = len(self.reference)
        edges = np.linspace(0, n_rows, math.ceil(n_rows / self.state.max_rows) + 1).astype(int)
        return [
            self._subsample(self.state, self.reference, slice(*pair)) for pair in pairwise(edges)
        ]

    def _subsample(self, state: SubsamplesState, reference: Reference, span: slice) -> Subsample:
        return Subsample(state, reference, span)


class Subsample:
    """Consecutive reference rows. Masks and parts have the shape (n_views, n_rows)."""

    def __init__(self, state: SubsamplesState, reference: Reference, span: slice) -> None:
        self._state = state
        self._span = span
        self._device = reference.device
        views = reference.views[span]
        trusted = reference.trusted[span]
        self._spaces = [
            RowSpace(block, spread, self._device)
            for block, spread in zip(views.blocks, reference.spreads, strict=True)
        ]
        self._has = torch.as_tensor(views.present.T, device=self._device)
        self._is_trusted = torch.as_tensor(trusted, device=self._device)
        self._trust = precise(trusted + state.untrusted_weight * ~trusted, self._device)
        self._weights = self._trust * self._has + 1e-12
        self._means = [
            weights @ space.rows / weights.sum()
            for weights, space in zip(self._weights, self._spaces, strict=True)
        ]

    def measure(self, rows: Rows, names: Collection[str]) -> dict[str, Tensor]:
        state = self._state
        (located, has, self_index) = self._locate(rows)
        squared = [view.distances for view in located]
        parts = {}
        if "novelty" in names:
            parts["novelty"] = torch.stack(
                [
                    metric.distance(view.coordinates - mean, view.outside, self_index)
                    for metric, view, mean in zip(self._metrics, located, self._means, strict=True)
                ]
            )
        if "rarity" in names:
            pairs = zip(squared, self._has & self._is_trusted, strict=True)
            parts["rarity"] = torch.stack(
                [mean_distance(*pair, state.n_neighbors, self_index) for pair in pairs]
            )
        if "remoteness" in names:
            joint = joint_distances(squared, has, self._has)
            k = state.n_joint_neighbors
            parts["remoteness"] = mean_distance(joint, self._is_trusted, k, self_index)
        if "residual" in names or "mismatch" in names:  # last, since it overwrites the distances
            parts["residual"], parts["mismatch"] = self._cross_view(located, has, self_index)
        return {name: torch.where(has, parts[name], torch.nan) for name in names}

    def distances(self, rows: Rows) -> list[Tensor]:
        """Return squared distances to its rows: per view, and then in all views."""
        located, has, _ = self._locate(rows)
        each = [
            torch.where(mask[:, None] & others_mask, view.distances, FAR)
            for view, mask, others_mask in zip(located, has, self._has, strict=True)
        ]
        return [*each, joint_distances([view.distances for view in located], has, self._has)]

    def smoothers(self, rows: Rows) -> list[Tensor]:
        """Return, per view, the weights on its rows that predict the view."""
        located, has, self_index = self._locate(rows)
        kernels = self._kernels([view.distances for view in located], has)
        smoothers = []
        for kernel, weights, ridge in zip(kernels, self._weights, self._ridges, strict=True):
            smoother = ridge.smoother(kernel, self_index)
            to_mean = 1 - smoother.sum(1, keepdim=True)
            smoothers.append(smoother + to_mean * weights / weights.sum())
        return smoothers

    def _locate(self, rows: Rows) -> tuple[list[Located], Tensor, Tensor]:
        """Return the rows' views, their mask, and ``self_index`` within this subsample."""
        pairs = zip(self._spaces, rows.views.blocks, strict=True)
        is_inside = (self._span.start <= rows.self_index) & (rows.self_index < self._span.stop)
        self_index = np.where(is_inside, rows.self_index - self._span.start, -1)
        return (
            [space.locate(block) for space, block in pairs],
            torch.as_tensor(rows.views.present.T, device=self._device),
            torch.as_tensor(self_index, device=self._device),
        )

    def _kernels(self, squared: list[Tensor], has: Tensor) -> list[Tensor]:
        return kernels_of_other_views(squared, has, self._has, self._state.gamma)

    def _cross_view(
        self, located: list[Located], has: Tensor, self_index: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the error of each view's prediction, and its log ratio to that of the mean."""
        kernels = self._kernels([view.distances for view in located], has)
        errors = []
        guesses = []
        for view, kernel, mean, ridge in zip(
            located, kernels, self._means, self._ridges, strict=True
        ):
            centred = view.coordinates - mean
            error = centred - ridge.predict(kernel, self_index)
            errors.append(error.square().sum(1) + view.outside)
            guesses.append(centred.square().sum(1) + view.outside)
        residual = torch.where(has.sum(0) > 1, torch.stack(errors).sqrt(), torch.nan)
        floor = self._state.min_distance
        return residual, torch.log((residual + floor) / (torch.stack(guesses).sqrt() + floor))

    @cached_property
    def _ridges(self) -> list[KernelRidge]:
        """Per view, its regression on the other views."""
        kernels = self._kernels([space.pairwise_distances() for space in self._spaces], self._has)
        return [
            KernelRidge(kernels.pop(0), space.rows - mean, self._state.ridge / weights)
            for space, mean, weights in zip(self._spaces, self._means, self._weights, strict=True)
        ]

    @cached_property
    def _metrics(self) -> list[Mahalanobis]:
        """Per view, its Mahalanobis distance."""
        return [
            Mahalanobis(space.rows - mean, weights, self._state.ridge)
            for space, mean, weights in zip(self._spaces, self._means, self._weights, strict=True)
        ]
