"""Cross-fitting: each fold's networks are trained without the rows that they will score."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.device import precise
from pyod_ncmod._views.encoding.projection import Projection, fit_projections, project
from pyod_ncmod._views.views import Views

from .networks import Autoencoders, column_mask, initial_layers, mirror
from .training import TrainingState


@stored("folds", "projections weights biases hidden_activation output_activation")
@dataclass(frozen=True)
class Folds:
    """Trained networks. Fold ``f`` never saw the reference rows ``f``, ``f + n_folds``, ..."""

    projections: list[list[Projection]]
    weights: list[Array]
    biases: list[Array]
    hidden_activation: str
    output_activation: str

    def __len__(self) -> int:
        return len(self.projections)

    @property
    def widths(self) -> list[int]:
        """The number of columns of each view once it is projected."""
        return [len(projection.centre) for projection in self.projections[0]]

    def networks(self, fold: int, device: torch.device) -> Autoencoders:
        """Return one fold's autoencoders, for scoring."""
        return Autoencoders(
            [precise(weight[fold], device) for weight in self.weights],
            [precise(bias[fold], device) for bias in self.biases],
            column_mask(self.widths, device),
            self.hidden_activation,
            self.output_activation,
        )

    @classmethod
    def freeze(cls, projections: list[list[Projection]], networks: Autoencoders) -> Folds:
        """Return trained networks as plain arrays, which can be stored."""
        return cls(
            projections,
            [weight.detach().cpu().numpy() for weight in networks.weights],
            [bias.detach().cpu().numpy() for bias in networks.biases],
            networks.hidden_activation,
            networks.output_activation,
        )


def prepare(
    reference: Views,
    *,
    n_folds: int,
    n_components: int | None,
    hidden: Sequence[int],
    activations: tuple[str, str],
    dropout_rate: float,
    seed: int,
    device: torch.device,
) -> tuple[list[list[Projection]], TrainingState]:
    """Return each fold's projections, and a state with its projected rows and untrained networks.

    ``activations`` names that of the hidden layers, and that of the output.
    """
    every = np.arange(len(reference))
    n_folds = min(n_folds, len(every))
    chosen = [every]  # a single fold leaves nothing out
    if n_folds > 1:
        chosen = [every[every % n_folds != fold] for fold in range(n_folds)]
    # Stacked folds must be equally long, which costs some of them one row.
    samples = [reference[rows[: len(chosen[0])]] for rows in chosen]
    with threadpool_limits(1, user_api="blas"):  # idle BLAS threads would slow torch down
        projections = [fit_projections(sample, n_components, seed) for sample in samples]
    widths = [len(projection.centre) for projection in projections[0]]
    projected = [project(*fold, device) for fold in zip(projections, samples, strict=True)]
    inputs, _, has = (torch.stack(values) for values in zip(*projected, strict=True))
    generator = torch.Generator().manual_seed(seed)
    weights, biases = initial_layers(widths, hidden, n_folds, generator)
    hidden_activation, output_activation = activations
    if hidden_activation == "relu":
        mirror(weights, biases)
    networks = Autoencoders(
        [weight.to(device) for weight in weights],
        [bias.to(device) for bias in biases],
        column_mask(widths, device),
        hidden_activation,
        output_activation,
    )
    return projections, TrainingState(networks, inputs.float(), has, dropout_rate, generator)
