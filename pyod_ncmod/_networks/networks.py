"""An autoencoder per view and fold, stacked so that one matrix product runs them all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "elu": functional.elu,
    "gelu": functional.gelu,
    "identity": lambda values: values,
    "leaky_relu": functional.leaky_relu,
    "relu": torch.relu,
    "sigmoid": torch.sigmoid,
    "softplus": functional.softplus,
    "tanh": torch.tanh,
}


@dataclass(frozen=True)
class Autoencoders:
    """The layers of all encoders, followed by those of all decoders.

    Data is (folds x) views x rows x columns; the leading axes match those of the weights.
    """

    weights: list[Tensor]
    biases: list[Tensor]
    columns: Tensor  # views x 1 x width: 0 marks the padding of narrower views
    hidden_activation: str
    output_activation: str

    def encode(self, inputs: Tensor) -> Tensor:
        return self._run(inputs, range(len(self.weights) // 2))

    def decode(self, codes: Tensor) -> Tensor:
        outputs = self._run(codes, range(len(self.weights) // 2, len(self.weights)))
        return ACTIVATIONS[self.output_activation](outputs) * self.columns

    def _run(self, values: Tensor, layers: range) -> Tensor:
        """Apply some layers, with the hidden activation after each but the last."""
        for layer in layers:
            values = values @ self.weights[layer] + self.biases[layer]
            if layer != layers[-1]:
                values = ACTIVATIONS[self.hidden_activation](values)
        return values


def column_mask(widths: Sequence[int], device: torch.device) -> Tensor:
    """Return the ``columns`` of autoencoders for views of these widths."""
    limits = torch.tensor(widths, device=device)[:, None, None]
    return torch.arange(max(widths), device=device) < limits


def initial_layers(
    widths: Sequence[int], hidden: Sequence[int], n_folds: int, generator: torch.Generator
) -> tuple[list[Tensor], list[Tensor]]:
    """Return weights and biases, drawn as in ``torch.nn.Linear`` but from our own generator."""
    sizes = [max(widths), *hidden, *reversed(hidden[:-1]), max(widths)]
    weights = []
    biases = []
    for layer, (n_in, n_out) in enumerate(pairwise(sizes)):
        fan_in = torch.tensor(widths if layer == 0 else [n_in], dtype=torch.float32)
        values = torch.empty(n_folds, len(widths), n_in + 1, n_out, dtype=torch.float32)
        values = values.uniform_(-1, 1, generator=generator) / fan_in.sqrt()[:, None, None]
        weights.append(values[:, :, 1:].clone())
        biases.append(values[:, :, :1].clone())
    return weights, biases


def mirror(weights: list[Tensor], biases: list[Tensor]) -> None:
    """Pair each hidden unit with its negative, so that a ReLU network starts as a linear one.

    That uses ``relu(x) - relu(-x) = x``, and halves the steps that training needs.
    """
    for layer in range(len(weights) - 1):
        if layer != len(weights) // 2 - 1:  # the code has no activation
            half = weights[layer].shape[-1] // 2
            first = slice(half)
            second = slice(half, 2 * half)
            weights[layer][..., second] = -weights[layer][..., first]
            weights[layer + 1][..., second, :] = -weights[layer + 1][..., first, :]
    for bias in biases:
        bias.zero_()
