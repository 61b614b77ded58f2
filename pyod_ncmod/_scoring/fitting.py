"""The stages of fitting NCMOD or RCPMOD, put together."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import torch

from .. import _device
from .._data.reading import MIN_ROWS, Source
from .._data.views import Views, sample_rows
from .._evidence.registry import CROSS_VIEW_PARTS, PARTS
from .._evidence.subsamples import PANEL_ROWS
from .._nn import folds
from .._nn.networks import ACTIVATIONS
from .._nn.training import Schedule, train
from .._parameters import check_choice, check_count, check_number, check_positive, make_rng
from .._preprocessing.scaling import fit_scalers, scale
from .calibration import FUSIONS
from .model import Model, Scorer, settle

if TYPE_CHECKING:
    from .._estimators.neural import NeuralDetector


def fit(detector: NeuralDetector, source: Source) -> tuple[Scorer, list[float]]:
    """Return the fitted scorer, and the loss of each epoch."""
    device, rng = _device.choose(detector.device), make_rng(detector.random_state)
    weights = _part_weights(detector)
    if len(source.layout.columns) == 1 and set(weights) <= set(CROSS_VIEW_PARTS):
        raise ValueError(f"score_parts={list(weights)} compare views, but X has only one.")
    rows = sample_rows(source.present, detector.max_samples, rng)
    _check_memory(detector, source, len(rows), device)
    sample = source.take(rows)
    scalers = fit_scalers(sample, detector.preprocessing)
    reference, extremity = scale(scalers, sample)
    if "extremity" in weights:
        # A row of counts is mostly far from the centre because it is long, not because it is odd.
        weights["extremity"] *= float(np.mean([0.3 if s.kind == "counts" else 1 for s in scalers]))
    networks, losses = _train(detector, reference, int(rng.randint(2**31 - 1)), device)
    everyone = np.ones(len(rows), bool)
    model = Model(
        scalers=scalers,
        reference=reference,
        reference_rows=rows,
        folds=networks,
        n_neighbors=int(min(detector.n_neighbors, len(rows) - 1)),
        temperature=float(detector.temperature),
        relation_transfer=detector._transfers_relations(),
        weights=weights,
        fusion=detector.score_fusion,
        parts={"extremity": extremity},
        trusted=everyone,
        typical=everyone,
    )
    return settle(model, device), losses


def check_parameters(detector: NeuralDetector) -> None:
    for name in ("n_neighbors", "n_rounds", "n_folds"):
        check_count(getattr(detector, name), name)
    check_count(detector.batch_size, "batch_size", 2)
    for name, least in (("n_components", 1), ("epoch_num", 0), ("max_samples", MIN_ROWS)):
        if getattr(detector, name) is not None:
            check_count(getattr(detector, name), name, least)
    if np.ndim(detector.hidden_neuron_list) != 1 or len(detector.hidden_neuron_list) == 0:
        raise ValueError("hidden_neuron_list must list the encoder's widths, as in [128, 32].")
    for width in detector.hidden_neuron_list:
        check_count(width, "each width in hidden_neuron_list")
    for name in ("lr", "temperature"):
        check_positive(getattr(detector, name), name)
    for name in ("weight_decay", "reconstruction_weight"):
        check_number(getattr(detector, name), name)
    for name in ("dropout_rate", "trim"):
        check_number(getattr(detector, name), name, 0, 1)
    for name in ("hidden_activation_name", "output_activation_name"):
        check_choice(getattr(detector, name), name, ACTIVATIONS)
    check_choice(detector.preprocessing, "preprocessing", (True, False, "minmax"))
    check_choice(detector.score_fusion, "score_fusion", FUSIONS)
    check_choice(detector.verbose, "verbose", (0, 1, 2))
    _part_weights(detector)
    _device.choose(detector.device)


def _part_weights(detector: NeuralDetector) -> dict[str, float]:
    parts = detector._default_parts if detector.score_parts is None else detector.score_parts
    if not isinstance(parts, Mapping | list | tuple) or not parts:
        raise ValueError(f"score_parts must be a list, or a dict of weights, from {PARTS}.")
    weights = dict(parts) if isinstance(parts, Mapping) else dict.fromkeys(parts, 1.0)
    for name, weight in weights.items():
        check_choice(name, "each of score_parts", PARTS)
        check_positive(weight, f"score_parts[{name!r}]")
    return {name: float(weight) for name, weight in weights.items()}


@torch.inference_mode(False)
@torch.enable_grad()
def _train(
    detector: NeuralDetector, reference: Views, seed: int, device: torch.device
) -> tuple[folds.Folds, list[float]]:
    projections, trainee = folds.prepare(
        reference,
        n_folds=detector.n_folds,
        n_components=detector.n_components,
        hidden=[int(width) for width in detector.hidden_neuron_list],
        activations=(detector.hidden_activation_name, detector.output_activation_name),
        dropout_rate=float(detector.dropout_rate),
        seed=seed,
        device=device,
    )
    schedule = Schedule(
        detector.epoch_num,
        detector.n_rounds,
        detector.batch_size,
        detector.lr,
        detector.weight_decay,
        detector.trim,
        detector.verbose,
    )
    losses = train(trainee, detector._objective(trainee), schedule, detector._default_steps)
    return folds.Folds.freeze(projections, trainee.networks), losses


def _check_memory(
    detector: NeuralDetector, source: Source, n_rows: int, device: torch.device
) -> None:
    widths = source.layout.widths
    width = min(max(widths), detector.n_components or max(widths))
    layers = np.array([width, *detector.hidden_neuron_list], float)
    panel = min(n_rows, PANEL_ROWS)
    networks = 32 * layers[:-1] @ layers[1:] + 12 * n_rows * layers.sum()
    _device.check_memory(
        detector.n_folds
        * (len(widths) * networks + 8 * width * sum(widths) * (width < max(widths)))
        + 8 * n_rows * sum(panel + 4 * min(panel, columns) for columns in widths)
        + 40 * source.cells_per_row * n_rows,
        device,
        "Lower max_samples, n_components or hidden_neuron_list, or use fewer views.",
    )
