"""Score parts that come from the autoencoders and their codes."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import batches
from pyod_ncmod._math.neighbors import (
    FAR,
    CodeDistances,
    least_distances,
    leave_out,
    nearest,
    transfer_relations,
)
from pyod_ncmod._networks import losses
from pyod_ncmod._networks.folds import Folds
from pyod_ncmod._scores.family import DISAGREEMENT, ODDNESS, Family, FitContext
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._scores.rows import BATCH_ROWS, Parts, Rows
from pyod_ncmod._views.encoding.projection import project
from pyod_ncmod._views.views import Views


@stored("codes", "folds n_neighbors temperature relation_transfer n_negatives remote_share")
@dataclass(frozen=True)
class CodesState:
    """The trained networks, and the settings of their parts."""

    folds: Folds
    n_neighbors: int
    temperature: float
    relation_transfer: bool
    n_negatives: int = 1024
    remote_share: float = 0.05  # of those rows are a row's neighbours, so a small cluster is remote


class Codes(Family[CodesState]):
    """The parts that come from the networks.

    Each row is measured by one fold's networks, which were trained without it.
    """

    name = "codes"
    parts: ClassVar = {
        "alignment": (DISAGREEMENT, "NCMOD's networks give views that agree the same code"),
        "contrastive": (DISAGREEMENT, "RCPMOD's networks let views that agree find each other"),
        "reconstruction": (ODDNESS, "the networks rebuild an odd row badly"),
        "consensus": (ODDNESS, "an odd row's codes lie far from its consensus neighbours'"),
        "distance": (ODDNESS, "an odd row's codes lie far from its consensus neighbours'"),
        "code_remoteness": (DISAGREEMENT, "a mismatch's codes lie far from those of all rows"),
    }

    @classmethod
    def fit(cls, reference: Reference, context: FitContext) -> CodesState:
        assert context.folds
        state = CodesState(
            context.folds, context.n_neighbors, context.temperature, context.relation_transfer
        )
        if context.n_compared:
            state = replace(state, n_negatives=min(state.n_negatives, context.n_compared // 2))
        return state

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        parts = {name: np.empty(rows.views.present.shape) for name in names}
        folds = rows.folds(len(self._folds))
        for fold in np.unique(folds):
            members = np.flatnonzero(folds == fold)
            for batch in batches(len(members), BATCH_ROWS):
                for name, values in self._folds[fold].measure(rows[members[batch]], names).items():
                    parts[name][members[batch]] = values.T.cpu().numpy()
        return parts

    @cached_property
    def _folds(self) -> list[_Fold]:
        return [_Fold(self.state, fold, self.reference) for fold in range(len(self.state.folds))]


class _Fold:
    """Measures rows with one fold's networks."""

    def __init__(self, state: CodesState, fold: int, reference: Reference) -> None:
        self._state = state
        self._reference = reference
        self._projections = state.folds.projections[fold]
        self._networks = state.folds.networks(fold, reference.device)

    def measure(self, rows: Rows, names: Collection[str]) -> dict[str, Tensor]:
        """Return parts of shape (n_views, n_rows)."""
        inputs, lost, has = project(self._projections, rows.views, self._reference.device)
        codes = self._networks.encode(inputs)
        units = losses.unit(codes)
        self_index = torch.as_tensor(rows.self_index, device=codes.device)
        parts = {}
        if "reconstruction" in names:
            error = losses.squared_distance(inputs, self._networks.decode(codes))
            parts["reconstruction"] = error + lost
        if "alignment" in names:
            partners, linked = losses.other_views(units, has)
            cosines = (units * losses.unit(partners)).sum(-1)
            parts["alignment"] = torch.where(linked, 1 - cosines, torch.nan)
        if "contrastive" in names:
            parts["contrastive"] = self._contrastive(units, has, self_index)
        if "code_remoteness" in names:
            parts["code_remoteness"] = self._remoteness(units, has, self_index).expand_as(lost)
        if "consensus" in names or "distance" in names:
            others, others_have = self._reference_codes
            distances, neighbors = nearest(
                codes, has, others, others_have, self._state.n_neighbors, self_index
            )
            found = distances < FAR
            share = self._sum_of_k(distances.sqrt(), found) / len(codes)
            parts["distance"] = share.expand_as(lost)
            per_view = losses.squared_distance(codes[:, :, None], others[:, neighbors])
            parts["consensus"] = self._sum_of_k(per_view, others_have[:, neighbors] & found)
        return {name: torch.where(has, parts[name], torch.nan) for name in parts if name in names}

    def _encode(self, views: Views) -> tuple[Tensor, Tensor]:
        """Return codes of shape (n_views, n_rows, code_size), and which of them exist."""
        inputs, _, has = project(self._projections, views, self._reference.device)
        return self._networks.encode(inputs), has

    @cached_property
    def _reference_codes(self) -> tuple[Tensor, Tensor]:
        return self._encode(self._reference.views)

    @cached_property
    def _sample_codes(self) -> tuple[Tensor, Tensor]:
        """The unit codes of the first reference rows, which are a random sample."""
        codes, has = self._encode(self._reference.views[: self._state.n_negatives])
        return losses.unit(codes), has

    @cached_property
    def _negatives(self) -> tuple[Tensor, Tensor]:
        """Both sides of the sampled rows, as the contrastive loss takes them."""
        codes, has = self._sample_codes
        partners, linked = losses.other_views(codes, has)
        return torch.cat([codes, losses.unit(partners)], 1), torch.cat([has, linked], 1)

    @cached_property
    def _to_sample(self) -> CodeDistances:
        return CodeDistances(*self._sample_codes)

    def _remoteness(self, codes: Tensor, has: Tensor, self_index: Tensor) -> Tensor:
        """Return the mean distance to the nearest rows in all unit codes, of shape (n_rows,)."""
        n_sampled = self._to_sample.n_others
        k = max(int(self._state.remote_share * n_sampled), self._state.n_neighbors)
        n_found = min(k, n_sampled - 1)
        squared = leave_out(self._to_sample(codes, has), self_index)
        return least_distances(squared, n_found).nanmean(1) * (n_found / k)

    def _contrastive(self, codes: Tensor, has: Tensor, self_index: Tensor) -> Tensor:
        """RCPMOD's loss. Unit ``codes`` have the shape (n_views, n_rows, code_size)."""
        if self._state.relation_transfer and not has.all():
            others, others_have = self._reference_codes
            codes = transfer_relations(
                codes, has, losses.unit(others), others_have, self._state.n_neighbors, self_index
            )
            codes = losses.unit(codes)
            has = torch.ones_like(has)
        partners, linked = losses.other_views(codes, has)
        negatives, usable = self._negatives
        rows = torch.arange(negatives.shape[1] // 2, device=self_index.device).repeat(2)
        allowed = usable[:, None] & (rows != self_index[:, None])
        loss = losses.info_nce(
            codes, losses.unit(partners), negatives, allowed, self._state.temperature
        )
        return torch.where(linked, loss, torch.nan)

    @staticmethod
    def _sum_of_k(values: Tensor, found: Tensor) -> Tensor:
        """Sum over neighbours, letting those that were found stand in for the rest."""
        return torch.where(found, values, 0).sum(-1) * values.shape[-1] / found.sum(-1)
