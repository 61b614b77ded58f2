"""The rising map from a row's total to its score."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array


@stored("score scale", "knots levels slope_level softness gap")
@dataclass(frozen=True)
class ScoreScale:
    """The map that gives the inliers' quantile ``q`` the score ``-log(1 - q)``."""

    knots: Array = field(default_factory=lambda: np.empty(0))  # totals, at 0 and the levels
    levels: tuple[float, ...] = (0.25, 0.5, 0.7, 0.8, 0.9, 0.95)
    slope_level: int = 2  # the tail goes on with the slope from this knot to the last
    softness: float = 4.0  # this far into the tail, the score grows like a logarithm
    gap: float = 1e-3  # equal knots would make a step, and rounding would decide the score

    def fit(self, totals: Array) -> ScoreScale:
        """Return it with the knots of these inliers."""
        knots = np.quantile(totals, self.levels) + self.gap * np.arange(1, len(self.levels) + 1)
        return replace(self, knots=np.append(0, knots))

    def share_out(self, terms: Array) -> Array:
        """Scale the terms of totals, of shape (n_rows, n_terms), so that they add up to scores."""
        totals = terms.sum(axis=1, keepdims=True)
        excess = np.maximum(totals - self.knots[-1], 0) * self._slope
        beyond = self.softness * np.log1p(excess / self.softness)
        scores = np.interp(totals, self.knots, self._targets) + beyond
        return terms * scores / np.maximum(totals, 1e-300)

    def to_total(self, scores: Array) -> Array:
        """Return the totals that have these scores."""
        beyond = (scores - self._targets[-1]).clip(0, 600)
        excess = self.softness * np.expm1(beyond / self.softness)
        return np.interp(scores, self._targets, self.knots) + excess / self._slope

    @property
    def _slope(self) -> float:
        start = self.slope_level
        return (self._targets[-1] - self._targets[start]) / (self.knots[-1] - self.knots[start])

    @cached_property
    def _targets(self) -> Array:
        return np.append(0, -np.log1p(-np.array(self.levels)))
