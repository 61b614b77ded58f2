"""Score parts that come from one fold's networks."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property

import torch
from torch import Tensor

from .._data.views import Array, Views
from .._device import precise
from .._nn import losses
from .._nn.folds import Folds
from .._nn.networks import Autoencoders, column_mask
from .._preprocessing.projection import project
from .._stats.neighbors import FAR, nearest, transfer_relations

CODE_PARTS = ("reconstruction", "alignment", "contrastive", "consensus", "distance")
_N_NEGATIVES = 1024


class CodeEvidence:
    """Parts are views x rows, and NaN where a row lacks what a part needs."""

    def __init__(
        self,
        folds: Folds,
        fold: int,
        reference: Views,
        settings: tuple[int, float, bool],
        device: torch.device,
    ) -> None:
        self._projections = folds.projections[fold]
        self._reference, self._device = reference, device
        self._k, self._temperature, self._transfer = settings
        self._networks = Autoencoders(
            [precise(weight[fold], device) for weight in folds.weights],
            [precise(bias[fold], device) for bias in folds.biases],
            column_mask(folds.widths, device),
            folds.hidden_activation,
            folds.output_activation,
        )

    def measure(self, views: Views, own: Array, names: Collection[str]) -> dict[str, Tensor]:
        """``own`` is each row's index among the reference rows, or -1."""
        inputs, lost, has = project(self._projections, views, self._device)
        codes = self._networks.encode(inputs)
        selves = torch.as_tensor(own, device=self._device)
        parts = {}
        if "reconstruction" in names:
            error = losses.squared_distance(inputs, self._networks.decode(codes))
            parts["reconstruction"] = error + lost
        if "alignment" in names:
            partners, linked = losses.other_views(losses.unit(codes), has)
            cosines = (losses.unit(codes) * losses.unit(partners)).sum(-1)
            parts["alignment"] = torch.where(linked, 1 - cosines, torch.nan)
        if "contrastive" in names:
            parts["contrastive"] = self._contrastive(losses.unit(codes), has, selves)
        if "consensus" in names or "distance" in names:
            others, others_have = self._reference_codes
            distances, neighbors = nearest(codes, has, others, others_have, self._k, selves)
            found = distances < FAR
            share = self._sum_of_k(distances.sqrt(), found) / len(codes)
            parts["distance"] = share.expand_as(lost)
            per_view = losses.squared_distance(codes[:, :, None], others[:, neighbors])
            parts["consensus"] = self._sum_of_k(per_view, others_have[:, neighbors] & found)
        return {name: torch.where(has, parts[name], torch.nan) for name in parts if name in names}

    @cached_property
    def _reference_codes(self) -> tuple[Tensor, Tensor]:
        inputs, _, has = project(self._projections, self._reference, self._device)
        return self._networks.encode(inputs), has

    @cached_property
    def _negatives(self) -> tuple[Tensor, Tensor]:
        """Both sides of the first reference rows, which are a random sample."""
        codes, has = (values[:, :_N_NEGATIVES] for values in self._reference_codes)
        partners, linked = losses.other_views(losses.unit(codes), has)
        return losses.unit(torch.cat([codes, partners], 1)), torch.cat([has, linked], 1)

    def _contrastive(self, codes: Tensor, has: Tensor, own: Tensor) -> Tensor:
        if self._transfer and not has.all():
            others, others_have = self._reference_codes
            codes = transfer_relations(codes, has, losses.unit(others), others_have, self._k, own)
            codes, has = losses.unit(codes), torch.ones_like(has)
        partners, linked = losses.other_views(codes, has)
        negatives, usable = self._negatives
        rows = torch.arange(negatives.shape[1] // 2, device=own.device).repeat(2)
        allowed = usable[:, None] & (rows != own[:, None])
        loss = losses.info_nce(codes, losses.unit(partners), negatives, allowed, self._temperature)
        return torch.where(linked, loss, torch.nan)

    @staticmethod
    def _sum_of_k(values: Tensor, found: Tensor) -> Tensor:
        """Sum over neighbours, letting those that were found stand in for the rest."""
        return torch.where(found, values, 0).sum(-1) * values.shape[-1] / found.sum(-1)
