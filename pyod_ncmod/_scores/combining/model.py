"""A fitted model, and the one path by which it scores training rows and new ones."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.robust import RobustScale, Standardizer
from pyod_ncmod._scores.cells.cell_faults import Cells
from pyod_ncmod._scores.family import DISAGREEMENT, FitContext
from pyod_ncmod._scores.reference import Encoding, Reference
from pyod_ncmod._scores.registry import Measurer
from pyod_ncmod._scores.rows import Parts, Rows
from pyod_ncmod._scores.selecting.decisions import Decider, Decisions, InlierCurve, SelectionRule
from pyod_ncmod._views.encoding.scaling import Scaler, scale
from pyod_ncmod._views.plan import Plan
from pyod_ncmod._views.training_rows import LookupRule
from pyod_ncmod._views.views import Views

from .fusion import Calibration, Fusion
from .patterns import Calibrator, PatternRule


@dataclass(frozen=True, kw_only=True)
class BaseModel(ABC):
    """What every model holds. The number of reference rows bounds its size."""

    scalers: list[Scaler]
    reference: Views  # scaled, in random order
    reference_rows: Array  # (n_reference,): their positions in the training data
    extremity: Array  # (n_reference, n_views): what scaling hid of them
    trusted: Array  # (n_reference,): those that other rows are compared with
    is_inlier: Array  # (n_reference,): those that set the scale of the score
    lookup: LookupRule
    families: dict[str, Any]  # the state of each family of parts
    parts: Parts  # of the reference rows, each judged as if it were new
    encoding: Encoding
    calibrations: dict[str, Any] = field(default_factory=dict)  # by pattern, such as "101"
    plan: Plan

    @abstractmethod
    def scorer(self, device: torch.device) -> BaseScorer: ...

    def reference_on(self, device: torch.device) -> Reference:
        reference = Reference(self.reference, self.extremity, self.lookup, device, self.encoding)
        return reference.trusting(self.trusted)


class BaseScorer(ABC):
    """Scores rows with a model on a device. It only caches what follows from the model."""

    model: BaseModel
    measurer: Measurer
    calibrator: Calibrator[Any]
    term_names: list[str]  # of the terms that add up to the score
    is_calibrated: bool  # and so the terms are oddness and disagreement
    robust_scale: RobustScale

    def complete_model(self) -> BaseModel:
        """Return the model with what it otherwise learns on first use, so that it can be stored."""
        model = self.model
        reference = self.measurer.reference
        if model.encoding.design:
            encoding = replace(model.encoding, design=reference.design.complete_state())
            model = replace(model, encoding=encoding)
        return replace(model, calibrations=self.calibrator.of_reference())

    def prepare(self, views: Views) -> Rows:
        """Scale rows as they were given, and recognise the reference rows among them."""
        model = self.model
        reference = self.measurer.reference
        features, cells, departures = model.encoding.encoder.encode(views)
        return reference.look_up(*scale(model.scalers, features, departures), cells, departures)

    def contributions(self, rows: Rows) -> Array:
        """Return an array of shape (n_rows, n_terms) whose rows add up to the scores."""
        score = partial(self.calibrator.apply, lambda each, parts: each.contributions(parts))
        result = score(rows)
        present = self.model.reference.present
        for pattern, members in self.calibrator.groups(rows.views.present):
            stand_ins = self.calibrator.rule.stand_ins(present, pattern)
            if self.is_calibrated and len(stand_ins):
                result[members] = np.mean([score(rows[members].only(p)) for p in stand_ins], 0)
        return result

    def cells(self) -> Cells | None:
        """Return the judge of cells. A model whose score needs none learns it when it is asked."""
        if not self.measurer.reference.fields:
            return None
        self.measurer.fit(["cell"], FitContext(self.model.plan, self.model.scalers))
        return self.measurer.family(Cells)

    def to_total(self, scores: Array) -> Array:
        """Undo the map from the total of a row with all views to its score."""
        whole = self.calibrator[np.ones(len(self.model.scalers), bool)]
        return whole.scale.to_total(scores) if self.is_calibrated else scores

    @abstractmethod
    def decisions(self, scores: Array, tail: Any = None) -> Decider:
        """Return the decisions that follow from the training rows' scores.

        ``scores`` are those of all training rows. ``tail`` is fitted to them unless given.
        """

    @abstractmethod
    def log_ratios(self, rows: Rows) -> dict[str, Array]:
        """Return how likely each view is to hold a wrong "cell", or a wrong "pairing"."""

    @abstractmethod
    def weight_of(self, part: str) -> float:
        """Return how much a part counts in the score, which is 0 if it does not run."""


@stored(
    "fitted model",
    "scalers reference reference_rows extremity trusted is_inlier lookup families parts encoding "
    "calibrations plan fusion patterns curve selection",
)
@dataclass(frozen=True, kw_only=True)
class Model(BaseModel):
    """All that a fit has learnt."""

    fusion: Fusion
    patterns: PatternRule
    curve: InlierCurve
    selection: SelectionRule = field(default_factory=SelectionRule)

    def scorer(self, device: torch.device) -> Scorer:
        return Scorer(self, Measurer(self.reference_on(device), self.families, self.parts))


class Scorer(BaseScorer):
    """Scores rows with a ``Model``."""

    model: Model

    def __init__(self, model: Model, measurer: Measurer) -> None:
        self.model = model
        self.measurer = measurer
        fusion = model.fusion
        self.calibrator = calibrator(
            measurer, fusion, model.patterns, model.is_inlier, model.calibrations
        )
        self.term_names = fusion.term_names
        self.is_calibrated = fusion.method == "calibrated"
        self.robust_scale = fusion.scale

    def contributions(self, rows: Rows) -> Array:
        result = super().contributions(rows)
        if not self.is_calibrated:
            return result
        return self.calibrator.shrink(result, Calibration.contributions, rows)

    def decisions(self, scores: Array, tail: Any = None) -> Decisions:
        return Decisions(scores, self.to_total, self.model.curve, self.model.selection, tail)

    def log_ratios(self, rows: Rows) -> dict[str, Array]:
        result = {}
        if self.model.fusion.members[DISAGREEMENT].any():
            result["pairing"] = self.calibrator.apply(_disagreement_by_view, rows)
        if "cell" in self.model.plan.weights:
            result |= self.measurer.recall_or_measure(rows, ["cell"])
        return result

    def weight_of(self, part: str) -> float:
        fusion = self.model.fusion
        return float(dict(zip(fusion.weights, fusion.slopes, strict=True)).get(part, 0))


def calibrator(
    measurer: Measurer,
    fusion: Fusion,
    rule: PatternRule,
    is_inlier: Array,
    known: dict[str, Calibration] | None = None,
) -> Calibrator[Calibration]:
    """Return a fusion's calibrations. ``is_inlier`` marks the reference rows that set the scale."""

    def fit(rows: Array, parts: Parts) -> Calibration:
        return Calibration.fit(fusion, parts, is_inlier[rows])

    return Calibrator(measurer, list(fusion.weights), rule, fit, known)


def _disagreement_by_view(calibration: Calibration, parts: Parts) -> Array:
    """Weigh the parts as the score does, but in each view: (n_rows, n_views)."""
    fusion = calibration.fusion
    deviations = Standardizer(*calibration.per_view)(fusion.stack(parts)).swapaxes(1, 2)
    weighted = Standardizer(*calibration.per_part)(deviations) * fusion.slopes
    is_known = ~np.isnan(weighted[..., fusion.members[DISAGREEMENT]]).all(axis=2)
    return np.where(is_known, np.nansum(weighted, axis=2) + fusion.intercept, np.nan)
