"""The one training loop. A detector supplies the objective."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor
from torch.optim.adam import adam
from tqdm.auto import tqdm

from .losses import squared_distance
from .networks import Autoencoders

_TRIMMED_WEIGHT = 1 / 3  # see ``_trimmed_mean``


@dataclass(frozen=True)
class TrainingState:
    """The networks, with the rows that each fold learns from."""

    networks: Autoencoders
    inputs: Tensor  # folds x views x rows x columns
    has: Tensor  # folds x views x rows
    dropout_rate: float
    generator: torch.Generator

    @property
    def parameters(self) -> list[Tensor]:
        return [*self.networks.weights, *self.networks.biases]

    @property
    def n_rows(self) -> int:
        return self.inputs.shape[2]

    def uniform(self, *shape: int) -> Tensor:
        """Return random numbers from 0 to 1, which are the same on every device."""
        values = torch.rand(shape, generator=self.generator, dtype=torch.float32)
        return values.to(self.inputs.device)

    def integers(self, high: int, *shape: int) -> Tensor:
        """Return random integers below ``high``, which are the same on every device."""
        return torch.randint(high, shape, generator=self.generator).to(self.inputs.device)

    def pick(self, table: Tensor, rows: Tensor) -> Tensor:
        """Return some rows of a folds x views x rows table.

        ``rows`` is one list of indices for all, or has one for each fold and view.
        """
        n_folds, n_views, n_rows = table.shape[:3]
        starts = torch.arange(n_folds * n_views, device=rows.device) * n_rows
        flat = starts.view(n_folds, n_views, 1) + rows
        return table.flatten(0, 2).index_select(0, flat.flatten()).unflatten(0, flat.shape)

    def encode(self, rows: Tensor) -> Tensor:
        """Encode some rows for a training step, with input dropout."""
        inputs = self.pick(self.inputs, rows)
        if self.dropout_rate:
            kept = self.uniform(*inputs.shape[-2:]) >= self.dropout_rate
            inputs = inputs * (kept.to(inputs.dtype) / (1 - self.dropout_rate))
        return self.networks.encode(inputs)

    def reconstruction_error(self, rows: Tensor, codes: Tensor) -> Tensor:
        """Return the squared error with which some rows are decoded from their codes."""
        rebuilt = self.networks.decode(codes)
        return squared_distance(self.pick(self.inputs, rows), rebuilt)

    @torch.no_grad()
    def all_codes(self) -> Tensor:
        """Return the codes of all rows, without dropout or gradients."""
        return self.networks.encode(self.inputs)


class Objective(Protocol):
    """What ``train`` minimises."""

    def update_graphs(self, round_: int) -> None:
        """Search neighbours again while the networks are fixed."""

    def loss(self, rows: Tensor, progress: float) -> Tensor:
        """Return the loss of each row of a batch, as folds x rows.

        ``progress`` is the share of the epochs that have begun.
        """


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train."""

    epoch_num: int
    n_rounds: int
    batch_size: int
    lr: float
    weight_decay: float
    trim: float
    verbose: int
    least_steps: int = 0  # with few rows, epochs are added until there are so many steps


def train(state: TrainingState, objective: Objective, schedule: Schedule) -> list[float]:
    """Alternate between graphs and networks, and return each epoch's mean loss."""
    n_rows = state.n_rows
    device = state.inputs.device
    n_batches = math.ceil(n_rows / schedule.batch_size)
    n_epochs = max(schedule.epoch_num, math.ceil(schedule.least_steps / n_batches))
    optimizer = _Adam(state.parameters, schedule)
    history: list[float] = []
    current_round = -1
    bar = tqdm(
        range(n_epochs), "Training", unit="epoch", leave=False, disable=schedule.verbose != 1
    )
    with bar, torch.autocast(device.type, enabled=False):
        for epoch in bar:
            round_ = epoch * min(schedule.n_rounds, n_epochs) // n_epochs
            if round_ != current_round:
                objective.update_graphs(round_)
                current_round = round_
            order = torch.randperm(n_rows, generator=state.generator).to(device)
            losses = []
            for rows in order.tensor_split(n_batches):  # even batches: none has a single row
                loss = _trimmed_mean(objective.loss(rows, (epoch + 1) / n_epochs), schedule.trim)
                optimizer.step(loss.sum())
                losses.append(loss.detach())
            history.append(torch.stack(losses).mean().item())
            if not math.isfinite(history[-1]):
                raise ValueError("Training diverged. Lower lr, or set preprocessing=True.")
            bar.set_postfix(loss=history[-1], refresh=False)
            if schedule.verbose == 2:
                print(f"Epoch {epoch + 1}/{n_epochs}, loss={history[-1]:.4f}")
    return history


class _Adam:
    """The Adam optimiser, on torch's function of that name.

    torch's own class imports its compiler, which takes longer than most of our fits.
    """

    def __init__(self, parameters: list[Tensor], schedule: Schedule) -> None:
        self._parameters = [p.requires_grad_() for p in parameters]
        self._schedule = schedule
        self._first_moments = [torch.zeros_like(p) for p in parameters]
        self._second_moments = [torch.zeros_like(p) for p in parameters]
        self._steps = [p.new_zeros(()) for p in parameters]

    def step(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        with torch.no_grad():
            adam(
                self._parameters,
                [gradient.contiguous() for gradient in gradients],
                self._first_moments,
                self._second_moments,
                [],
                self._steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=float(self._schedule.lr),
                weight_decay=float(self._schedule.weight_decay),
                eps=1e-8,
                maximize=False,
            )


def _trimmed_mean(losses: Tensor, trim: float) -> Tensor:
    """Return each fold's mean loss, in which the worst share ``trim`` of the rows counts less.

    So the networks hardly learn the outliers. Were those rows left out, a normal group that starts
    badly would never be learnt.
    """
    worst = losses.topk(math.floor(trim * losses.shape[-1]), sorted=False).indices
    weights = torch.ones_like(losses).scatter_(-1, worst, _TRIMMED_WEIGHT)
    return (losses * weights).sum(-1) / weights.sum(-1)
