"""A fitted model, and the one path by which it scores training rows and new ones."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from .._data.training_rows import MatchingRule
from .._data.views import Array, Views, plan_decoys
from .._evidence.family import Parts, Reference, Rows, Tables
from .._evidence.registry import Evidence, is_log_ratio
from .._preprocessing.scaling import Scaler, scale
from .._storage import stored
from .calibration import Calibration, CalibrationRule, Calibrator
from .decisions import DecisionRule, Decisions


@stored(
    "model",
    "scalers reference reference_rows extremity trusted matching families parts weights "
    "calibration tables",
    typical="is_inlier",
)
@dataclass(frozen=True)
class Model:
    """Every number that the scores depend on. The number of reference rows bounds its size."""

    scalers: list[Scaler]
    reference: Views  # scaled, in random order
    reference_rows: Array  # (n_reference,): their positions in the training data
    extremity: Array  # (n_reference, n_views): what scaling hid of them
    trusted: Array  # (n_reference,): those that other rows are compared with
    is_inlier: Array  # (n_reference,): those that set the scale of the score
    matching: MatchingRule
    families: dict[str, Any]  # the state of each family of parts
    parts: Parts  # of the reference rows, each judged as if it were new
    weights: dict[str, float]
    calibration: CalibrationRule
    tables: Tables | None  # None in a model that takes only complete numbers


class Scorer:
    """Scores rows with a model on a device. It only caches what follows from the model."""

    def __init__(self, model: Model, evidence: Evidence) -> None:
        self.model, self.evidence = model, evidence
        self.calibrator = Calibrator(evidence, model.weights, model.calibration, model.is_inlier)

    @classmethod
    def on(cls, device: torch.device, model: Model) -> Scorer:
        reference = Reference(
            model.reference, model.extremity, model.matching, device, model.tables
        )
        return cls(model, Evidence(reference.trusting(model.trusted), model.families, model.parts))

    def prepare(self, views: Views) -> Rows:
        """Scale rows as they were given, and recognise the reference rows among them."""
        model, reference = self.model, self.evidence.reference
        if model.tables is None:
            return reference.look_up(*scale(model.scalers, views))
        features, cells, departures = model.tables.encoder.encode(views)
        return reference.look_up(*scale(model.scalers, features, departures), cells)

    def contributions(self, rows: Rows) -> Array:
        """Return an array of shape (n_rows, n_terms) whose rows add up to the scores."""
        score = partial(self.calibrator.apply, Calibration.contributions)
        result, present = score(rows), self.model.reference.present
        for pattern, members in self.calibrator.groups(rows.views.present):
            if len(stand_ins := self.model.calibration.stand_ins(present, pattern)):
                result[members] = np.mean([score(rows[members].only(p)) for p in stand_ins], 0)
        return result

    def decisions(self, scores: Array, rule: DecisionRule) -> Decisions:
        """``scores`` are those of all training rows."""
        model, decoys = self.model, [np.empty(0)]
        for members, view in plan_decoys(model.reference.present, rule.n_decoys):
            rows = self.evidence.reference.rows[members].shuffled(view)
            parts = self.evidence.measure(rows, model.weights)
            decoys.append(self.calibrator[rows.views.present[0]].contributions(parts).sum(axis=1))
        whole = self.calibrator[np.ones(len(model.scalers), bool)]
        is_heavy = any(map(is_log_ratio, model.weights))
        power = 0.5 if is_heavy else rule.light_power

        def straighten(scores: Array) -> Array:
            is_calibrated = model.calibration.fusion == "calibrated"
            return whole.to_total(scores) ** power if is_calibrated else scores

        return Decisions(scores, np.concatenate(decoys), straighten, rule, is_heavy=is_heavy)
