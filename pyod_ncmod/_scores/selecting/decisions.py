"""From scores to decisions: p-values, the share of outliers, and a false discovery rate.

One rule makes them all. It asks how many inliers score as high as a row does, and has two ways to
find that they are few. Decoys show which training rows have a known fault, and so are no inliers.
Nothing shows what a rare but right row looks like, so any other row must stand clear of a tail
that was fitted to the rows below it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from scipy.special import expit
from scipy.stats import false_discovery_control, genpareto

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array


class Decider(Protocol):
    """Decisions on scores: p-values, the rows to select, and their probabilities."""

    outlier_share: float
    cut: float  # training rows from this score on are not taken for inliers

    @property
    def tail(self) -> object: ...
    def p_values(self, scores: Array) -> Array: ...
    def select(self, scores: Array, fdr: float) -> Array: ...
    def probabilities(self, scores: Array) -> Array: ...


@stored(
    "selection rule",
    "tail_share most_outliers least_scale ratios sure_fdr local_fdr_ratio",
)
@dataclass(frozen=True)
class SelectionRule:
    """The settings of decisions."""

    tail_share: float = 0.25  # of the inliers, to which the tail is fitted
    most_outliers: float = 0.1  # a larger group without a known fault is another kind of right row
    least_scale: float = 0.5  # deviations; tied rows must not make the next look far
    # Those of a tail's shape to its scale that are tried, per mean excess.
    ratios: Array = field(default_factory=lambda: np.geomspace(1e-4, 30, 48))
    sure_fdr: float = 0.1  # rows that are selected at this rate are not taken for inliers
    local_fdr_ratio: float = 5.0  # the most by which the last selected rows may exceed the rate

    def discoveries(self, p_values: Array, fdr: float) -> Array:
        """Benjamini and Hochberg's rule, which stops early where the next rows are mostly inliers.

        Sure faults would otherwise pay for right rows, until those made up their allowed share.
        """
        ordered = np.append(0, np.sort(p_values))
        gains = np.arange(len(ordered)) - len(p_values) * ordered / min(
            self.local_fdr_ratio * fdr, 1
        )
        return (false_discovery_control(p_values) <= fdr) & (p_values <= ordered[gains.argmax()])


@stored("inlier curve", "totals log_odds plausible")
@dataclass(frozen=True)
class InlierCurve:
    """The probability that a row has none of the faults that decoys show, given its total."""

    totals: Array = field(default_factory=lambda: np.zeros(1))
    log_odds: Array = field(default_factory=lambda: np.full(1, -50.0))  # of a fault, rising
    # A row below this total is too unlike the decoys for the tail to speak against it.
    plausible: float = -np.inf

    def __call__(self, totals: Array) -> Array:
        return expit(-np.interp(totals, self.totals, self.log_odds))


@stored("pareto tail", "start share scale shape")
@dataclass(frozen=True)
class Tail:
    """A generalised Pareto distribution of the share of inliers' totals that lie past a start."""

    start: float
    share: float
    scale: float
    shape: float  # 0 for an exponential tail, and more for a heavier one

    @classmethod
    def fit(cls, totals: Array, weights: Array, rule: SelectionRule) -> Tail:
        """Set the highest rows aside, and take back those that do not stand clear of the rest.

        ``totals`` are sorted, and ``weights`` say how far each row counts as an inlier.
        """
        least = (1 - rule.most_outliers) * weights.sum()
        n_kept = max(int(np.searchsorted(weights.cumsum(), least)), 1)
        while True:
            tail = cls._of(totals[:n_kept], weights[:n_kept], rule)
            n_unclear = len(totals) - tail.count_clear(totals, weights, rule.sure_fdr)
            if n_unclear <= n_kept:
                return tail
            n_kept = n_unclear

    @classmethod
    def _of(cls, totals: Array, weights: Array, rule: SelectionRule) -> Tail:
        """Fit by maximum likelihood, which for a given ratio of shape to scale is closed."""
        start = totals[np.searchsorted(weights.cumsum(), (1 - rule.tail_share) * weights.sum())]
        is_past = totals > start + 1e-6
        # One more row, a deviation past the start, gives few or equal rows a tail too.
        excess = np.append(totals[is_past] - start, 1)
        counts = np.append(weights[is_past], 1)
        ratios = rule.ratios / np.average(excess, weights=counts)
        logs = np.average(np.log1p(ratios[:, None] * excess), axis=1, weights=counts)
        shapes = np.maximum(logs, rule.least_scale * ratios)
        best = np.argmax(np.log(ratios / shapes) - logs * (1 + 1 / shapes))
        share = counts.sum() / (weights.sum() + 1)
        return cls(*map(float, (start, share, shapes[best] / ratios[best], shapes[best])))

    def share_above(self, totals: Array) -> Array:
        """Return the share of inliers past each total, or 1 up to the tail's start."""
        shares = self.share * genpareto.sf(totals, self.shape, self.start, self.scale)
        return np.where(totals > self.start + 1e-6, shares, 1)

    def count_clear(self, totals: Array, weights: Array, fdr: float) -> int:
        """Count the highest of the sorted totals, among which the tail expects few inliers."""
        observed = weights[::-1].cumsum()[::-1]
        is_clear = weights.sum() * self.share_above(totals) <= fdr * observed
        return len(totals) - int(is_clear.argmax()) if is_clear.any() else 0


class Decisions:
    """What the scores of the training rows say about the inliers.

    ``to_total`` undoes the map from totals to scores. The tail is fitted unless it is given.
    """

    def __init__(
        self,
        scores: Array,
        to_total: Callable[[Array], Array],
        curve: InlierCurve,
        rule: SelectionRule,
        tail: Tail | None = None,
    ) -> None:
        self._scores = np.sort(scores)
        self._to_total = to_total
        self.curve = curve
        self.rule = rule
        totals = to_total(self._scores)
        self._weights = curve(totals)
        self.tail = tail or Tail.fit(totals, self._weights, rule)
        self.outlier_share = float(self.probabilities(self._scores).mean())
        self.cut = float(
            self._scores[self.select(self._scores, self.rule.sure_fdr)].min(initial=np.inf)
        )

    def p_values(self, scores: Array) -> Array:
        """Return conformal p-values. Past the cut, the expected inliers stand in for the rows."""
        is_kept = self._scores < self.cut
        above = self._count_above(is_kept, scores)
        if not is_kept.all():
            above = above + len(is_kept) * self._share_above(np.maximum(scores, self.cut))
        return np.minimum((1 + above) / (1 + is_kept.sum()), 1)

    def select(self, scores: Array, fdr: float) -> Array:
        """Mark the rows to review, of which a share ``fdr`` are expected to be inliers."""
        return self.rule.discoveries(self._share_above(scores), fdr)

    def probabilities(self, scores: Array) -> Array:
        """Return how likely each row is to be faulty, by the decoys or by the tail."""
        totals = self._to_total(scores)
        shares = self._share_by_tail(totals)
        is_clear = self.rule.discoveries(shares, self.rule.sure_fdr)
        doubts = np.where(is_clear, false_discovery_control(shares), 1)
        return 1 - np.minimum(self.curve(totals), doubts)

    def _share_above(self, scores: Array) -> Array:
        """Return the share of inliers that score as high, by the decoys or by the tail."""
        totals = self._to_total(scores)
        counted = np.maximum(self._count_above(self._weights, scores), self.curve(totals))
        shares = np.minimum(counted / max(self._weights.sum(), 1), self._share_by_tail(totals))
        return np.minimum(shares, 1)

    def _share_by_tail(self, totals: Array) -> Array:
        return np.where(totals >= self.curve.plausible, self.tail.share_above(totals), 1)

    def _count_above(self, weights: Array, scores: Array) -> Array:
        """Add up the weights of the training rows that score at least as high."""
        above = np.append(np.cumsum(weights[::-1])[::-1], 0)
        slack = 1e-9 * (1 + np.abs(scores))  # a batch can change the last digits of a score
        return above[np.searchsorted(self._scores, scores - slack)]


def conformal(ordered: Array, values: Array) -> Array:
    """Return conformal p-values against sorted scores. Ties count against the value."""
    slack = 1e-9 * (1 + np.abs(values))
    return (1 + len(ordered) - np.searchsorted(ordered, values - slack)) / (1 + len(ordered))
