"""Reuse PyOD's decisions without scoring again."""

from __future__ import annotations

from typing import Any

from pyod.models.base import BaseDetector
from sklearn import config_context


class ScoreJudge(BaseDetector):
    """PyOD's own labels, probabilities and confidences, for scores that are already known.

    PyOD's methods score ``X`` up to three times, and older releases need it to be an array.
    """

    def __init__(self, detector: BaseDetector, share: float) -> None:
        # PyOD counts outliers as int(n * share), which must not round down to none.
        self.contamination = max(share, 1 / len(detector.decision_scores_)) * (1 + 1e-12)
        for name in ("decision_scores_", "threshold_", "labels_", "_classes", "_mu", "_sigma"):
            setattr(self, name, getattr(detector, name))
        self._sigma = max(detector._sigma, 1e-7 * (1 + abs(detector._mu)))  # less is rounding noise

    def predict_proba(self, *args: Any, **kwargs: Any) -> Any:
        with config_context(transform_output="default"):  # PyOD expects arrays from its scaler
            return super().predict_proba(*args, **kwargs)

    def fit(self, X: Any, y: Any = None) -> Any:
        raise NotImplementedError

    def decision_function(self, X: Any) -> Any:
        return X
