"""A model of formats 1 to 3, and its scorer."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._scores.cells.cell_faults import Cells
from pyod_ncmod._scores.combining.model import BaseModel, BaseScorer
from pyod_ncmod._scores.combining.patterns import Calibrator
from pyod_ncmod._scores.disagreement.matching import Matching
from pyod_ncmod._scores.disagreement.subsamples import Subsamples
from pyod_ncmod._scores.family import Family, FitContext
from pyod_ncmod._scores.registry import Measurer
from pyod_ncmod._scores.rows import Parts, Rows

from .calibration import CROSS_VIEW, LOG_RATIOS, Calibration, CalibrationRule
from .decisions import DecisionRule, Decisions
from .extremity import Extremity
from .isolation import WalkedSubsamples
from .k_distance import KDistance
from .pairing import Pairing
from .posterior import Posterior, PosteriorRule
from .sparsity import Sparsity
from .states import FormerCells, FormerMatching

_FORMER_FAMILIES: dict[type, type[Family[Any]]] = {
    Cells: FormerCells,
    Matching: FormerMatching,
    Subsamples: WalkedSubsamples,
}


@stored(
    "model",
    "scalers reference reference_rows extremity trusted families parts weights calibration "
    "posterior calibrations plan is_stated decision_rule",
    typical="is_inlier",
    matching="lookup",
    tables="encoding",
)
@dataclass(frozen=True, kw_only=True)
class FormerModel(BaseModel):
    """The fitted state of a model of formats 1 to 3."""

    weights: dict[str, float]
    calibration: CalibrationRule
    posterior: PosteriorRule | None  # where the score is one likelihood ratio
    is_stated: bool  # or else the plan's task was guessed
    decision_rule: DecisionRule

    def scorer(self, device: torch.device) -> FormerScorer:
        return FormerScorer(
            self, _FormerMeasurer(self.reference_on(device), self.families, self.parts)
        )


class _FormerMeasurer(Measurer):
    """Measures the parts as they were, and the retired ones too."""

    def family(self, family: type[Any]) -> Any:
        return super().family(_FORMER_FAMILIES.get(family, family))

    def _part_families(self) -> dict[str, type[Family[Any]]]:
        families = super()._part_families()
        families |= dict.fromkeys([*Subsamples.parts, "isolation"], WalkedSubsamples)
        families.update(
            extremity=Extremity, k_distance=KDistance, pairing=Pairing, sparsity=Sparsity
        )
        return families


class FormerScorer(BaseScorer):
    """Scores rows and decides on them as the release that stored the model did."""

    model: FormerModel

    def __init__(self, model: FormerModel, measurer: Measurer) -> None:
        self.model, self.measurer = model, measurer
        rule = model.calibration

        def fit(rows: Array, parts: Parts) -> Calibration:
            return Calibration.fit(parts, model.is_inlier[rows], model.weights, rule)

        self.calibrator = Calibrator(measurer, list(model.weights), rule, fit, model.calibrations)
        self.is_calibrated = rule.fusion == "calibrated"
        self.term_names = ["oddness", "disagreement"] if self.is_calibrated else list(model.weights)
        self.robust_scale = rule.scale

    def cells(self) -> Cells | None:
        """Return the models of cells. Without a stated task, they are fitted on demand."""
        model = self.model
        if self.measurer.reference.fields and not model.is_stated:
            plan = replace(model.plan, task="auto", label=None)
            self.measurer.fit(["cell"], FitContext(plan, model.scalers))
        return super().cells()

    def decisions(self, scores: Array, tail: Any = None) -> Decisions | Posterior:
        model, rule = self.model, self.model.decision_rule
        if model.posterior:
            return Posterior(scores, self._as_log_ratios, model.posterior)
        is_heavy = bool(LOG_RATIOS & set(model.weights))

        def straighten(scores: Array) -> Array:
            if not self.is_calibrated:
                return scores
            return rule.straighten(self.to_total(scores), is_heavy=is_heavy)

        if tail is None:
            decoys = straighten(self._score_decoys())
            tail = rule.fit_tail(straighten(scores), decoys, is_heavy=is_heavy)
        return Decisions(scores, tail, straighten, rule)

    def log_ratios(self, rows: Rows) -> dict[str, Array]:
        names = [name for name in self.model.weights if name in LOG_RATIOS]
        result: dict[str, Array] = {}
        for name, values in self.measurer.recall_or_measure(rows, names).items():
            key = "pairing" if name in CROSS_VIEW else "cell"
            result[key] = np.fmax(values, result.get(key, np.nan))
        return result

    def weight_of(self, part: str) -> float:
        return float(part in self.model.weights)

    def _score_decoys(self) -> Array:
        """Return the scores of reference rows that were given another row's view."""
        rows, scores = self.measurer.reference.rows, [np.empty(0)]
        for swap in self.model.decision_rule.swaps(rows.views.present):
            decoys = replace(rows.with_view_of(*swap), lender=rows.lender[swap[0]])
            parts = self.measurer.measure(decoys, self.model.weights)
            present = decoys.views.present
            terms = self.calibrator.apply_to_parts(Calibration.contributions, parts, present)
            scores.append(terms.sum(axis=1))
        return np.concatenate(scores)

    def _as_log_ratios(self, scores: Array) -> Array:
        """Return the ratios that scores stand for, where all their parts are ratios."""
        odds = self.to_total(scores) / max(self.model.weights.values()) + 1e-30
        return np.log((odds + np.sqrt(odds) * np.sqrt(odds + 4)) / 2)  # see ``Calibration._odds``
