"""How the parts of an older model join into its score."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.robust import RobustScale, Standardizer, known_mean, soft_maximum
from pyod_ncmod._scores.combining.patterns import PatternRule
from pyod_ncmod._scores.combining.score_scale import ScoreScale
from pyod_ncmod._scores.rows import Parts

LOG_RATIOS = {"cell", "pairing", "matching", "similarity", "classification"}
CROSS_VIEW = LOG_RATIOS - {"cell"}
CROSS_VIEW |= {"alignment", "contrastive", "residual", "mismatch", "correlation", "neighborhood"}


@stored(
    "calibration",
    "fusion scale onset levels slope_level knot_gap tail_softness min_rows min_pattern_rows "
    "pattern_budget blame_onset odds_cap max_patterns pooled_rows max_stand_ins min_linked_rows",
)
@dataclass(frozen=True)
class CalibrationRule(PatternRule):
    """The constants by which an older model's parts are scaled and joined."""

    fusion: str = "calibrated"
    scale: RobustScale = field(default_factory=RobustScale)
    onset: float = 1.0  # evidence starts to count about this many deviations above its median
    levels: tuple[float, ...] = (0.25, 0.5, 0.7, 0.8, 0.9, 0.95)  # quantiles that are matched
    slope_level: int = 2  # the tail goes on with the slope from this knot to the last
    knot_gap: float = 1e-3  # equal knots would make a step, and rounding would decide the score
    tail_softness: float = 4.0  # this far into the tail, the score grows like a logarithm
    blame_onset: float = 2.0  # the log ratio of a mismatch that explains half of the odd cells
    odds_cap: float = math.inf  # beyond this, the odds of a wrong cell grow like a logarithm


@stored("pattern calibration", "weights rule per_view per_part extent knots")
@dataclass(frozen=True)
class Calibration:
    """The statistics of reference rows that were shown with one set of views."""

    weights: dict[str, float]
    rule: CalibrationRule
    per_view: Array  # (2, n_parts, n_views): a centre and a spread
    per_part: Array  # (2, n_parts): the same, once the views are pooled
    extent: Array  # (2, n_parts): the least value and the range, for the fusion "minmax"
    knots: Array  # the inliers' totals at 0 and at the rule's levels

    @classmethod
    def fit(
        cls, parts: Parts, is_inlier: Array, weights: Mapping[str, float], rule: CalibrationRule
    ) -> Calibration:
        """Return the calibration of some rows' parts.

        ``is_inlier``, of shape (n_rows,), marks the rows that set the scale of the score.
        """
        values = np.stack([parts[name] for name in weights], axis=1)
        per_view = rule.scale.fit(values)
        per_part = rule.scale.fit(soft_maximum(per_view(values)))
        means = known_mean(values)
        extent = means.min(axis=0), np.maximum(np.ptp(means, axis=0), 1e-12)
        statistics = np.array(per_view), np.array(per_part), np.array(extent)
        calibration = cls(dict(weights), rule, *statistics, np.empty(0))
        totals = calibration.terms(parts).sum(axis=1)
        knots = np.quantile(totals[is_inlier] if is_inlier.any() else totals, rule.levels)
        knots = np.append(0, knots + rule.knot_gap * np.arange(1, len(knots) + 1))
        return replace(calibration, knots=knots)

    def deviations(self, parts: Parts) -> Array:
        """Return robust deviations above the median, of shape (n_rows, n_parts, n_views)."""
        return Standardizer(*self.per_view)(self._stack(parts))

    def terms(self, parts: Parts) -> Array:
        """Return oddness and disagreement, of shape (n_rows, 2), before they become a score.

        Evidence of one kind adds up, but normal evidence of the other cannot cancel it.
        """
        pooled = Standardizer(*self.per_part)(soft_maximum(self.deviations(parts)))
        excess = self._weights * (pooled - self.rule.onset)
        counts = self._groups & ~self._is_ratio & ~np.isnan(excess[:, None])
        shared = counts & ~self._is_alone
        sums = np.where(shared, excess[:, None], 0).sum(axis=2)
        terms = np.logaddexp(0, sums) * shared.any(axis=2)
        if self._is_alone.any():
            own = np.logaddexp(0, np.nan_to_num(excess))[:, None]
            terms += np.where(counts & self._is_alone, own, 0).sum(axis=2)
        return terms + self._odds(parts) if self._is_ratio.any() else terms

    def _odds(self, parts: Parts) -> Array:
        """Return what the likelihood ratios add to oddness and disagreement, of shape (n_rows, 2).

        Each likelihood ratio adds its odds, but one below 1 hardly counts.
        """
        ratios = np.nan_to_num(soft_maximum(self._stack(parts)[:, self._is_ratio]), nan=-np.inf)
        odds = self._weights[self._is_ratio] * np.exp(ratios.clip(max=200)) * expit(ratios)
        oddness, disagreement = (
            odds[:, kind].sum(axis=1) for kind in self._groups[:, self._is_ratio]
        )
        if (cap := self.rule.odds_cap) < math.inf:
            oddness = cap * np.log1p(oddness / cap)
        # A view from another row makes cells look wrong too, and takes the blame for them.
        moved = oddness * expit(
            ratios[:, self._groups[1, self._is_ratio]].max(axis=1, initial=-np.inf)
            - self.rule.blame_onset
        )
        return np.column_stack([oddness - moved, disagreement + moved])

    def contributions(self, parts: Parts) -> Array:
        """Return an array of shape (n_rows, n_terms) whose rows add up to the scores."""
        if self.rule.fusion == "sum":
            values = self._stack(parts)
            return self._weights * known_mean(values) * values.shape[-1]
        if self.rule.fusion == "minmax":
            return self._weights * Standardizer(*self.extent)(known_mean(self._stack(parts)))
        return self.scale.share_out(self.terms(parts))

    @cached_property
    def scale(self) -> ScoreScale:
        """The map from a row's total to its score."""
        rule = self.rule
        return ScoreScale(self.knots, rule.levels, rule.slope_level, rule.tail_softness)

    @cached_property
    def _weights(self) -> Array:
        return np.array(list(self.weights.values()), float)

    @cached_property
    def _is_ratio(self) -> Array:
        return np.array([name in LOG_RATIOS for name in self.weights])

    @cached_property
    def _is_alone(self) -> Array:
        """Per part: whether it is a term of its own, and not summed with others of its kind."""
        return np.array([name == "k_distance" for name in self.weights])

    @cached_property
    def _groups(self) -> Array:
        """Two masks over the parts: those of oddness, and those of disagreement."""
        is_cross_view = np.array([name in CROSS_VIEW for name in self.weights])
        return np.stack([~is_cross_view, is_cross_view])

    def _stack(self, parts: Parts) -> Array:
        """Return the parts that have a weight, of shape (n_rows, n_parts, n_views)."""
        return np.stack([parts[name] for name in self.weights], axis=1)
