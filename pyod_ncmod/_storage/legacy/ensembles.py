"""An ensemble of formats 1 to 3, which decides by the rule of its time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pyod_ncmod._base.records import stored
from pyod_ncmod._detectors.ensemble import EnsembleModel
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._scores.selecting.decisions import Decider
from pyod_ncmod._views.views import Views

from .scores.decisions import DecisionRule


@stored(
    "former ensemble",
    "method weights n_buckets seed means deviations training_rows donors probes probe_rule "
    "encoder selection",
)
@dataclass(frozen=True)
class FormerEnsembleModel(EnsembleModel):
    """An ensemble's model whose decisions need the scores of decoys."""

    selection: DecisionRule  # type: ignore[assignment]

    def decisions(self, scores: Array, score: Callable[[Views], Array], tail: Any) -> Decider:
        return self.selection.of_ensemble(scores, self.probes, score, tail)
