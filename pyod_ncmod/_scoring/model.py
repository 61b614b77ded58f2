"""A fitted model, and the one path by which it scores training rows and new ones."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch

from .._data.views import Array, Views, by_pattern
from .._evidence.registry import CROSS_VIEW_PARTS, Evidence, Parts
from .._evidence.subsamples import PANEL_PARTS, Panel
from .._nn.folds import Folds
from .._preprocessing.scaling import Scaler, scale
from .._storage import stored
from . import inliers
from .calibration import Calibration, term_names

_SCREENING = {"alignment": 1.0, "reconstruction": 1.0, "extremity": 0.5}
_DOUBTED = 0.25
_SHUFFLED_ROWS = 160


@stored("model")
@dataclass(frozen=True)
class Model:
    """All that is stored. Its size is bounded by the number of reference rows."""

    scalers: list[Scaler]
    reference: Views  # scaled, in random order
    reference_rows: Array  # their positions in the training data
    folds: Folds
    n_neighbors: int
    temperature: float
    relation_transfer: bool
    weights: dict[str, float]
    fusion: str
    parts: Parts  # of the reference rows, each judged as if it were new
    trusted: Array  # reference rows that the panels give full weight
    typical: Array  # reference rows that set the scale of the score


class Scorer:
    """Scores rows with a model on a device. It only caches what follows from the model."""

    def __init__(self, model: Model, device: torch.device, evidence: Evidence | None = None):
        self.model, self.device = model, device
        settings = model.n_neighbors, model.temperature, model.relation_transfer
        self.evidence = evidence or Evidence(model.reference, model.folds, settings, device)
        self._calibrations: dict[tuple[bytes, tuple[str, ...]], Calibration] = {}
        self._reference_parts = dict(model.parts)

    @property
    def panels(self) -> list[Panel]:
        return self.evidence.panels(self.model.trusted)

    def contributions(self, views: Views) -> Array:
        """Return what each term adds to each row's score."""
        parts = self.measure(views, list(self.model.weights))
        return self.fuse(parts, views.present)

    def fuse(self, parts: Parts, present: Array) -> Array:
        weights = self.model.weights
        result = np.empty((len(present), len(term_names(weights, self.model.fusion))))
        for pattern, rows in by_pattern(present):
            result[rows] = self.calibration(pattern, weights).contributions(take(parts, rows))
        return result

    def measure(self, views: Views, names: list[str]) -> Parts:
        """Measure unscaled rows. Reference rows get the values that they had at ``fit``."""
        scaled, extremity = scale(self.model.scalers, views)
        own, lots = self.evidence.recogniser.find(scaled)
        return self._recall_or_measure(scaled, extremity, own, lots, names)

    def reference_parts(self, names: list[str]) -> Parts:
        if lacking := [name for name in names if name not in self._reference_parts]:
            every = np.arange(len(self.model.reference))
            measured = self.measure_scaled(self.model.reference, every, every, lacking)
            self._reference_parts.update(measured)
        return {name: self._reference_parts[name] for name in names}

    def calibration(self, pattern: Array, weights: Mapping[str, float]) -> Calibration:
        """Calibrate on reference rows, hiding from them the views that ``pattern`` lacks."""
        key = pattern.tobytes(), tuple(weights)
        if key not in self._calibrations:
            model = self.model
            rows = _calibration_rows(model.reference.present, pattern)
            shown = model.reference[rows].only(pattern)
            extremity = np.where(pattern, model.parts["extremity"][rows], np.nan)
            parts = self._recall_or_measure(shown, extremity, rows, rows, list(weights))
            self._calibrations[key] = Calibration(parts, model.typical[rows], weights, model.fusion)
        return self._calibrations[key]

    def _recall_or_measure(
        self, scaled: Views, extremity: Array, own: Array, lots: Array, names: list[str]
    ) -> Parts:
        parts = take(self.reference_parts(names), own)
        is_same = (own >= 0) & (self.model.reference.present[own] == scaled.present).all(axis=1)
        if len(rest := np.flatnonzero(~is_same)):
            measured = self.measure_scaled(scaled[rest], own[rest], lots[rest], names)
            for name, values in measured.items():
                parts[name][rest] = values
        # Scaling can make rows of very different size equal, so this part is never recalled.
        return {**parts, "extremity": extremity}

    def measure_scaled(self, scaled: Views, own: Array, lots: Array, names: list[str]) -> Parts:
        parts = self.evidence.from_codes(scaled, own, lots, names)
        if set(names) & set(PANEL_PARTS):
            parts.update(self.evidence.from_panels(self.panels, scaled, own, names))
        return parts


def settle(model: Model, device: torch.device) -> Scorer:
    """Finish a model whose networks are trained.

    The networks screen the reference rows, and the worst lose their say in the panels. Then all
    are measured, and those that seem to be inliers set the scale of the score.
    """
    present = model.reference.present
    scorer = Scorer(replace(model, weights=_SCREENING, fusion="calibrated"), device)
    parts = scorer.reference_parts(list(_SCREENING))
    own, _ = scorer.evidence.recogniser.find(model.reference)  # duplicates share one verdict
    scores = scorer.fuse(parts, present).sum(axis=1)[own]
    trusted = scores <= np.quantile(scores, 1 - _DOUBTED)

    scorer = Scorer(replace(model, parts=parts, trusted=trusted), device, scorer.evidence)
    parts = {**parts, **scorer.reference_parts(list(model.weights))}
    typical = inliers.estimate(*_terms_as_paired_and_shuffled(scorer, parts))
    return Scorer(replace(scorer.model, parts=parts, typical=typical), device, scorer.evidence)


def _terms_as_paired_and_shuffled(scorer: Scorer, parts: Parts) -> tuple[Array, Array]:
    """Return the reference rows' terms, and the disagreement of some with swapped views."""
    reference, weights = scorer.model.reference, scorer.model.weights
    cross_view = [name for name in weights if name in CROSS_VIEW_PARTS]
    terms, shuffled = np.empty((len(reference), 2)), [np.empty(0)]
    for pattern, rows in by_pattern(reference.present):
        calibration = scorer.calibration(pattern, weights)
        terms[rows] = calibration.terms(take(parts, rows))
        rows = rows[: len(rows) * _SHUFFLED_ROWS // len(reference)]
        if pattern.sum() > 1 and len(rows) > 1:
            views = reference[rows]
            for view in np.flatnonzero(pattern)[1::2]:
                views.blocks[view] = reference.blocks[view][np.roll(rows, 1)]
            swapped = scorer.measure_scaled(views, rows, rows, cross_view)
            shuffled.append(calibration.terms(take(parts, rows) | swapped)[:, 1])
    return terms, np.concatenate(shuffled)


def take(parts: Parts, rows: Array) -> Parts:
    return {name: values[rows] for name, values in parts.items()}


def _calibration_rows(present: Array, pattern: Array) -> Array:
    """Choose reference rows that have the pattern's views, or else as many of them as any do."""
    shared = present[:, pattern].sum(axis=1)
    enough = min(64, int(np.count_nonzero(shared)))
    rows = np.flatnonzero(shared >= np.sort(shared)[-enough])
    if pattern.all():
        return rows
    # The more patterns there can be of this size, the fewer rows each of them gets.
    return rows[: max(128, 4096 // math.comb(len(pattern), int(pattern.sum())))]
