"""Score parts that compare a row with a panel of reference rows, in closed form.

Every estimate has an exact leave-one-out form, so a reference row is judged as if it were new.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property

import torch
from torch import Tensor

from .._data.views import Array, Views
from .._device import precise
from .._stats.neighbors import FAR, smallest
from .._stats.row_space import Frame, Located

PANEL_PARTS = ("residual", "mismatch", "novelty", "rarity", "remoteness", "isolation")
PANEL_ROWS = 2048

_GAMMA = 0.5  # kernel exp(-gamma * squared distance), for views of total variance 1
_RIDGE = 0.5
_DOUBT = 0.01  # the weight of a reference row that is suspected to be an outlier
_WALK_STEPS = 10
_REACH = 6  # the walk's neighbourhood, in multiples of n_neighbors
_TINY = 1e-3


class Panel:
    """Parts are views x rows, and NaN where a row lacks what a part needs."""

    def __init__(
        self, frames: list[Frame], present: Array, trusted: Array, k: int, device: torch.device
    ) -> None:
        self._frames, self._k, self._device = frames, k, device
        self._has = torch.as_tensor(present.T, device=device)
        self._trust = precise(trusted + _DOUBT * ~trusted, device)
        self._weights = self._trust * self._has + 1e-12
        self._means = [
            weights @ frame.rows / weights.sum()
            for weights, frame in zip(self._weights, frames, strict=True)
        ]

    def measure(self, views: Views, own: Array, names: Collection[str]) -> dict[str, Tensor]:
        """``own`` is each row's index in this panel, or -1."""
        located, has = self._locate(views)
        selves = torch.as_tensor(own, device=self._device)
        distances = [view.distances for view in located]
        parts = {}
        if "novelty" in names:
            parts["novelty"] = self._novelty(located, selves)
        if "rarity" in names:
            pairs = zip(distances, self._weights, strict=True)
            parts["rarity"] = torch.stack([self._gap(d, w, self._k, selves) for d, w in pairs])
        if "remoteness" in names or "isolation" in names:
            joint = self._joint(distances, has)
            parts["remoteness"] = self._gap(joint, self._trust, 2 * self._k, selves).expand(
                has.shape
            )
            parts["isolation"] = self._isolation(joint, selves).expand(has.shape)
        if "residual" in names or "mismatch" in names:
            parts["residual"], parts["mismatch"] = self._cross_view(located, has, selves)
        return {name: torch.where(has, parts[name], torch.nan) for name in parts if name in names}

    def distances(self, views: Views) -> list[Tensor]:
        """Return squared distances to the panel's rows: in each view, then in all together."""
        located, has = self._locate(views)
        each = [
            torch.where(mask[:, None] & ours, view.distances, FAR)
            for view, mask, ours in zip(located, has, self._has, strict=True)
        ]
        return [*each, self._joint([view.distances for view in located], has)]

    def mixtures(self, views: Views, own: Array) -> list[Tensor]:
        """Return, per view, the weights on the panel's rows that predict it from the others."""
        located, has = self._locate(views)
        selves = torch.as_tensor(own, device=self._device)
        kernels = self._kernels_of_others([view.distances for view in located], has)
        mixtures = []
        for kernel, weights, (inverse, _) in zip(kernels, self._weights, self._ridges, strict=True):
            mixture = self._predict(kernel, inverse, inverse, selves)
            mixtures.append(mixture + (1 - mixture.sum(1, keepdim=True)) * weights / weights.sum())
        return mixtures

    def _locate(self, views: Views) -> tuple[list[Located], Tensor]:
        located = [f.locate(block) for f, block in zip(self._frames, views.blocks, strict=True)]
        return located, torch.as_tensor(views.present.T, device=self._device)

    def _kernels_of_others(self, distances: list[Tensor], has: Tensor) -> list[Tensor]:
        """For each view, average the Gaussian kernels of the other views. Spends ``distances``."""
        kernels = [squared.mul_(-_GAMMA).clamp_(min=-60).exp_() for squared in distances]
        if len(kernels) == 2 and has.all() and self._has.all():
            return kernels[::-1]
        for kernel, mask, ours in zip(kernels, has, self._has, strict=True):
            kernel.mul_(mask[:, None].to(kernel.dtype)).mul_(ours.to(kernel.dtype))
        total = sum(kernels[1:], kernels[0].clone())

        def shares(has: Tensor) -> Tensor:
            return (has.sum(0) - has.long()).clamp(min=1).to(total.dtype).rsqrt()

        return [
            kernel.neg_().add_(total).mul_(theirs[:, None]).mul_(ours)
            for kernel, theirs, ours in zip(kernels, shares(has), shares(self._has), strict=True)
        ]

    @cached_property
    def _ridges(self) -> list[tuple[Tensor, Tensor]]:
        """Per view, the inverse and the coefficients of kernel ridge from the other views."""
        kernels = self._kernels_of_others([f.own_distances() for f in self._frames], self._has)
        ridges = []
        for frame, mean, weights in zip(self._frames, self._means, self._weights, strict=True):
            kernel = kernels.pop(0)
            kernel.diagonal().add_(_RIDGE / weights)
            inverse = torch.cholesky_inverse(torch.linalg.cholesky(kernel))
            ridges.append((inverse.T, inverse @ (frame.rows - mean)))
        return ridges

    @staticmethod
    def _predict(kernel: Tensor, inverse: Tensor, coefficients: Tensor, own: Tensor) -> Tensor:
        prediction = kernel @ coefficients
        known = own >= 0
        if known.any():
            rows = own[known]
            influence = (kernel[known] * inverse[rows]).sum(1) / inverse[rows, rows]
            prediction[known] -= influence[:, None] * coefficients[rows]
        return prediction

    def _cross_view(self, located: list[Located], has: Tensor, own: Tensor) -> tuple[Tensor, ...]:
        """How far a view lies from what the others predict: as it is, and against a guess."""
        kernels = self._kernels_of_others([view.distances for view in located], has)
        errors, guesses = [], []
        for view, kernel, mean, ridge in zip(
            located, kernels, self._means, self._ridges, strict=True
        ):
            centred = view.coordinates - mean
            error = centred - self._predict(kernel, *ridge, own)
            errors.append(error.square().sum(1) + view.outside)
            guesses.append(centred.square().sum(1) + view.outside)
        residual = torch.where(has.sum(0) > 1, torch.stack(errors).sqrt(), torch.nan)
        return residual, torch.log((residual + _TINY) / (torch.stack(guesses).sqrt() + _TINY))

    @cached_property
    def _scatters(self) -> list[Tensor]:
        """Per view, the Cholesky factor of the trusted rows' scatter plus a ridge."""
        factors = []
        for frame, mean, weights in zip(self._frames, self._means, self._weights, strict=True):
            centred = frame.rows - mean
            scatter = (centred.T * weights) @ centred
            scatter.diagonal().add_(_RIDGE)
            factors.append(torch.linalg.cholesky(scatter, upper=True))
        return factors

    def _novelty(self, located: list[Located], own: Tensor) -> Tensor:
        """The Mahalanobis distance: the cost of building a view from the trusted rows."""
        values = []
        for view, mean, factor, weights in zip(
            located, self._means, self._scatters, self._weights, strict=True
        ):
            whitened = torch.linalg.solve_triangular(
                factor, view.coordinates - mean, upper=True, left=False
            )
            leverage = whitened.square().sum(1) + view.outside / _RIDGE
            kept = 1 - leverage * torch.where(own >= 0, weights[own], 0)
            values.append((leverage / kept.clamp(min=1e-9) * weights.sum()).sqrt())
        return torch.stack(values)

    @staticmethod
    def _gap(squared: Tensor, weights: Tensor, k: int, own: Tensor) -> Tensor:
        """The mean distance to the nearest trusted rows."""
        closest, _ = smallest(squared + (weights < 0.5).to(squared.dtype) * FAR, k, own)
        found = closest < FAR
        return (closest.sqrt() * found).sum(1) / found.sum(1)

    def _joint(self, distances: list[Tensor], has: Tensor) -> Tensor:
        """The mean squared distance over the views that two rows share."""
        if has.all() and self._has.all():
            return sum(distances[1:], distances[0]).div(len(distances))
        total = torch.zeros_like(distances[0])
        for squared, mask, ours in zip(distances, has, self._has, strict=True):
            total.addcmul_(squared, torch.outer(mask.to(total.dtype), ours.to(total.dtype)))
        shared = has.T.to(total.dtype) @ self._has.to(total.dtype)
        return total.div_(shared).nan_to_num_(FAR)  # 0 / 0 where no view is shared

    @cached_property
    def _walk(self) -> tuple[Tensor, Tensor, Tensor]:
        """Walk the consensus graph from the trusted rows; groups of outliers run dry.

        Returns each row's reach, the width over which its links fade, and its flow per link.
        """
        squared = self._joint([frame.own_distances() for frame in self._frames], self._has)
        k, own = min(_REACH * self._k, len(squared) // 2), torch.arange(len(squared))
        closest, _ = smallest(squared, k, own.to(self._device))
        closest = torch.where(closest < FAR, closest, 0).sqrt()
        reach = closest.amax(1) + _TINY
        width = reach - closest[:, 0]
        links = self._links(squared, reach, width)
        degree = links.sum(0).clamp(min=_TINY)
        mass = self._trust
        for _ in range(_WALK_STEPS - 1):
            mass = links @ (mass / degree)
        return reach, width, mass / degree

    @staticmethod
    def _links(squared: Tensor, reach: Tensor, width: Tensor) -> Tensor:
        return squared.sqrt_().sub_(reach).div_(-width).clamp_(0, 1).square_()

    def _isolation(self, squared: Tensor, own: Tensor) -> Tensor:
        """Minus the log of the mass that the walk's last step brings to a row."""
        reach, width, flow = self._walk
        links = self._links(squared, reach, width)
        known = own >= 0
        links[known, own[known]] = 0
        return -torch.log(links @ flow + 0.03)
