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

_LAYER_WIDTHS = (80, 30)
_INITIAL_SCALE = 0.1  # of the weights, and the value of every bias
_PAIRS_PER_STEP = 256
_LEARNING_RATE = 0.5
_DECAY = 0.99  # of the learning rate, over so many steps:
_DECAY_STEPS = 900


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
        shared = _new_network(sum(view.shape[1] for view in views), rng)
        own = [_new_network(view.shape[1], rng) for view in views]
        self._train(own, inputs, rng)
        networks = [[values.detach().numpy() for values in layers] for layers in [shared, *own]]
        self._model.update(ranges=ranges, networks=networks)
        codes = self._embed(views)
        self._model.update(codes=codes, k=min(self.n_neighbors, len(views[0]) - 1))
        return self._score_codes(codes)

    @torch.enable_grad()
    def _train(
        self, own: list[list[Tensor]], inputs: list[Tensor], rng: np.random.RandomState
    ) -> None:
        """Train each view's network to give small offsets that keep the distances between rows."""
        parameters = [values.requires_grad_() for layers in own for values in layers]
        optimizer = torch.optim.SGD(parameters, lr=_LEARNING_RATE)
        for step in range(self.n_steps):
            pairs = torch.as_tensor(rng.randint(len(inputs[0]), size=(2, _PAIRS_PER_STEP)))
            optimizer.param_groups[0]["lr"] = _LEARNING_RATE * _DECAY ** (step / _DECAY_STEPS)
            optimizer.zero_grad()
            for layers, view in zip(own, inputs, strict=True):
                rows = view[pairs]
                offsets = _forward(layers, rows)
                stretch = offsets.diff(dim=0).square().mean() - rows.diff(dim=0).square().mean()
                loss = self.beta * offsets.square().mean() + stretch.abs()
                loss.backward()
            optimizer.step()

    def _score(self, views: Views) -> Array:
        return self._score_codes(self._embed(self._scaled(views)))

    def _embed(self, views: list[Array]) -> Array:
        """Return the shared code plus each view's offset, of shape (n_views, n_rows, code_size)."""
        inputs = _unit_range(views, self._model["ranges"])
        shared, *own = (list(map(torch.as_tensor, layers)) for layers in self._model["networks"])
        offsets = torch.stack([_forward(layers, x) for layers, x in zip(own, inputs, strict=True)])
        return (_forward(shared, torch.cat(inputs, 1)) + offsets).numpy()

    def _score_codes(self, codes: Array) -> Array:
        """Add how far a row's codes lie from their mean, and from their k-th neighbours."""
        k = self._model["k"]
        total = np.linalg.norm(codes - codes.mean(axis=0), axis=2).sum(axis=0)
        for view, known in zip(codes, self._model["codes"], strict=True):
            distances, _ = NearestNeighbors(n_neighbors=k + 1).fit(known).kneighbors(view)
            finds_itself = distances[:, 0] < 1e-6
            total += np.where(finds_itself, distances[:, k], distances[:, k - 1])
        return len(codes) * total


def _unit_range(views: list[Array], ranges: list[list[Array]]) -> list[Tensor]:
    """Map each column's training range to that from 0 to 1, and a constant column to 0.5."""
    return [
        torch.as_tensor(np.divide(view - low, size, out=np.full_like(view, 0.5), where=size > 0))
        for view, (low, size) in zip(views, ranges, strict=True)
    ]


def _new_network(width: int, rng: np.random.RandomState) -> list[Tensor]:
    """Return the first weights and the bias of each layer in turn."""
    values = []
    for shape in pairwise([width, *_LAYER_WIDTHS]):
        values.append(_INITIAL_SCALE * truncnorm.rvs(-2, 2, size=shape, random_state=rng))
        values.append(np.full(shape[1], _INITIAL_SCALE))
    return [torch.as_tensor(array) for array in values]


def _forward(layers: list[Tensor], inputs: Tensor) -> Tensor:
    hidden_weights, hidden_bias, weights, bias = layers
    hidden = torch.sigmoid(inputs @ hidden_weights + hidden_bias)
    return torch.sigmoid(hidden @ weights + bias)
