"""MODDIS: a shared code plus a small offset per view."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from scipy.stats import truncnorm
from sklearn.neighbors import NearestNeighbors
from torch import Tensor

from pyod_ncmod._base.parameters import make_rng
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._views.reading.specs import ViewsSpec
from pyod_ncmod._views.views import Views

from ._base import Baseline


class MODDIS(Baseline):
    """Outlier detection in deep intact space (Ji et al., ICDM 2019).

    It follows the authors' program, not the paper. As there, the shared network gets no gradient
    and stays a random projection; unlike there, the first view's deviation counts. It scores new
    rows. The neighbour search is quadratic, so at most 50,000 rows.

    Parameters
    ----------
    n_neighbors : int, default=1
        Which neighbour gives the distance (k).
    beta : float, default=3.0
        The penalty on the views' offsets.
    n_steps : int, default=80
        Steps of gradient descent.
    views, preprocessing, contamination, random_state
        As for :class:`~pyod_ncmod.NCMOD`.
    """

    _max_rows = 50000
    _counts = ("n_neighbors", "n_steps")
    _amounts = ("beta",)

    def __init__(
        self,
        contamination: Any = 0.1,
        *,
        views: ViewsSpec = None,
        n_neighbors: int = 1,
        beta: float = 3.0,
        n_steps: int = 80,
        preprocessing: bool = True,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(contamination=contamination)
        self.views = views
        self.n_neighbors = n_neighbors
        self.beta = beta
        self.n_steps = n_steps
        self.preprocessing = preprocessing
        self.random_state = random_state

    def _solve(self, views: list[Array]) -> Array:
        rng = make_rng(self.random_state)
        ranges = [[view.min(axis=0), np.ptp(view, axis=0)] for view in views]
        inputs = _unit_range(views, ranges)
        shared, *own = (_layers(x.shape[1], rng) for x in [torch.cat(inputs, 1), *inputs])
        self._train(own, inputs, rng)
        networks = [[values.detach().numpy() for values in layers] for layers in [shared, *own]]
        self._model.update(ranges=ranges, networks=networks)
        self._model.update(codes=self._embed(views), k=min(self.n_neighbors, len(views[0]) - 1))
        return self._judge_codes(self._model["codes"])

    @torch.enable_grad()
    def _train(
        self, own: list[list[Tensor]], inputs: list[Tensor], rng: np.random.RandomState
    ) -> None:
        optimizer = torch.optim.SGD([p.requires_grad_() for layers in own for p in layers], lr=0.5)
        for step in range(self.n_steps):
            pairs = torch.as_tensor(rng.randint(len(inputs[0]), size=(2, 256)))
            optimizer.param_groups[0]["lr"] = 0.5 * 0.99 ** (step / 900)
            optimizer.zero_grad()
            for layers, view in zip(own, inputs, strict=True):
                offsets = _run(layers, x := view[pairs])
                stretch = offsets.diff(dim=0).square().mean() - x.diff(dim=0).square().mean()
                (self.beta * offsets.square().mean() + stretch.abs()).backward()
            optimizer.step()

    def _score(self, views: Views) -> Array:
        return self._judge_codes(self._embed(self._scaled(views)))

    def _embed(self, views: list[Array]) -> Array:
        inputs = _unit_range(views, self._model["ranges"])
        shared, *own = ([torch.as_tensor(p) for p in layers] for layers in self._model["networks"])
        offsets = torch.stack([_run(layers, x) for layers, x in zip(own, inputs, strict=True)])
        return (_run(shared, torch.cat(inputs, 1)) + offsets).numpy()

    def _judge_codes(self, codes: Array) -> Array:
        k = self._model["k"]
        total = np.linalg.norm(codes - codes.mean(axis=0), axis=2).sum(axis=0)
        for view, known in zip(codes, self._model["codes"], strict=True):
            distances = NearestNeighbors(n_neighbors=k + 1).fit(known).kneighbors(view)[0]
            total += np.where(
                distances[:, 0] < 1e-6, distances[:, k], distances[:, k - 1]
            )  # itself
        return len(codes) * total


def _unit_range(views: list[Array], ranges: list[list[Array]]) -> list[Tensor]:
    return [
        torch.as_tensor(np.divide(view - low, size, out=np.full_like(view, 0.5), where=size > 0))
        for view, (low, size) in zip(views, ranges, strict=True)
    ]


def _layers(width: int, rng: np.random.RandomState) -> list[Tensor]:
    values = []
    for shape in pairwise([width, 80, 30]):
        values += [0.1 * truncnorm.rvs(-2, 2, size=shape, random_state=rng), np.full(shape[1], 0.1)]
    return [torch.as_tensor(array) for array in values]


def _run(layers: list[Tensor], inputs: Tensor) -> Tensor:
    return torch.sigmoid(torch.sigmoid(inputs @ layers[0] + layers[1]) @ layers[2] + layers[3])
