"""How an older model with a stated task decides: by each row's probability of being faulty."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, logit

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.mixture import fault_share, most_probable


@stored("gap", "start scale bar")
@dataclass(frozen=True)
class Gap:
    """The empty stretch between the inliers' tail and the decoys.

    Where the inliers' tail ends well before the decoys begin, even a lone row there is a fault.

    A fit to decoys cannot show that, since it has only that one row to go by.
    """

    start: float  # of the tail, as a log ratio
    scale: float  # over which the tail falls by a factor of e
    bar: float  # from here on, a row scores as most decoys do

    def log_ratios(self, ratios: Array) -> Array:
        """Return how far the tail has fallen at each ratio, or minus infinity below the bar."""
        return np.where(ratios >= self.bar, (ratios - self.start) / self.scale, -np.inf)


@stored(
    "posterior rule", "line knee steepness max_share leeway min_faults misfit_share is_exact gap"
)
@dataclass(frozen=True)
class PosteriorRule:
    """The calibration and the constants that turn a log ratio into a probability."""

    line: Array = field(default_factory=lambda: np.array([0.0, 1, 0]))  # bent at the knee
    knee: float = 2.0
    steepness: float = 1.0
    # A model's own errors pass for faults too. A larger share must not lower the bar any further.
    max_share: float = 0.02
    leeway: float = 5.0  # see ``most_probable``
    min_faults: float = 0.3  # that are expected in any table, so that one alone can be found
    misfit_share: float = 0.1  # with more, the rate of false alarms is not vouched for
    is_exact: bool = True  # the decoys are faults of the kind that is sought
    gap: Gap | None = None


class Posterior:
    """Decisions from a likelihood ratio. ``to_log_ratio`` undoes the map to the score."""

    tail = None

    def __init__(
        self, scores: Array, to_log_ratio: Callable[[Array], Array], rule: PosteriorRule
    ) -> None:
        self._scores, self._to_log_ratio, self.rule = np.sort(scores), to_log_ratio, rule
        self.outlier_share = self.share(self._scores)
        self._is_inlier = 1 - self.probabilities(self._scores)
        self.cut = self._scores[self.select(self._scores, 0.1)].min(initial=np.inf)

    def share(self, scores: Array) -> float:
        """Return the estimated share of faulty rows."""
        return float(fault_share(self._calibrated(scores), n_rounds=60))

    def probabilities(self, scores: Array, share: float | None = None) -> Array:
        """Return each row's probability of being faulty.

        ``share`` is that of the faults, by default as these scores show it.
        """
        rule, share = self.rule, self.share(scores) if share is None else share
        least = rule.min_faults / max(len(scores), 1)
        prior = logit(min(max(share, least), rule.max_share))
        return expit(rule.steepness * self._calibrated(scores) + prior)

    def select(self, scores: Array, fdr: float) -> Array:
        """Mark the likeliest faults, at a false discovery rate."""
        return most_probable(self.probabilities(scores), fdr, self.rule.leeway)

    def p_values(self, scores: Array) -> Array:
        """Return conformal p-values, weighing each training row by its chance to be an inlier."""
        above = np.append(np.cumsum(self._is_inlier[::-1])[::-1], 0)
        slack = 1e-9 * (1 + np.abs(scores))  # a batch can change the last digits of a score
        return (1 + above[np.searchsorted(self._scores, scores - slack)]) / (1 + above[0])

    def _calibrated(self, scores: Array) -> Array:
        """Return the calibrated log likelihood ratio of each score."""
        rule, ratios = self.rule, self._to_log_ratio(scores)
        terms = np.stack([np.ones(len(ratios)), ratios, np.maximum(ratios - rule.knee, 0)])
        fitted = np.einsum("i,ij", rule.line, terms)
        return np.maximum(fitted, rule.gap.log_ratios(ratios)) if rule.gap else fitted
