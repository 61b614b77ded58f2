"""How an older model decides without a stated task.

The inliers' tail is extrapolated from the bulk of the scores, and decoys, rows with one view
shuffled, show how much of that bulk is mismatches.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import false_discovery_control

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._scores.selecting.decisions import conformal
from pyod_ncmod._views.decoys import donors
from pyod_ncmod._views.views import Views, by_pattern

_MAX_VIEWS = 8


@stored("tail", "median scale knee slowness outlier_share")
@dataclass(frozen=True)
class Tail:
    """The inliers' straightened scores: exponential above their median, and slower past a knee."""

    median: float
    scale: float
    knee: float
    slowness: float
    outlier_share: float

    def share_above(self, values: Array, caution: float = 1.0) -> Array:
        """Return the share of inliers above each value. ``caution`` makes the far tail heavier."""
        knee, folds = self.knee, np.log(2) + (values - self.median) / self.scale
        folds = np.where(folds < knee, folds, knee + (folds - knee) / (self.slowness * caution))
        return np.exp(-np.maximum(folds, 0))


@stored(
    "decision rule",
    "light_power upper_level knee light_tail heavy_tail decoy_level min_visible max_share "
    "first_share gross_fdr max_fdr min_recall sure_fdr min_trimmed caution n_decoys softness "
    "heavy_power",
)
@dataclass(frozen=True)
class DecisionRule:
    """The constants and steps by which an older model fits its inliers' tail."""

    light_power: float = 0.55  # straightens summed terms
    heavy_power: float = 0.5  # and those that hold odds
    upper_level: float = 0.8  # an exponential tail goes through this quantile and the median
    knee: float = 3.0  # past this many e-foldings it falls more slowly, by one of the next two
    light_tail: float = 1.05
    heavy_tail: float = 2.5  # for scores that hold odds
    decoy_level: float = 0.3  # the quantile of the visible decoys at which mismatches are counted
    min_visible: float = 0.4  # with fewer decoys above the upper quantile, the views are unrelated
    max_share: float = 0.15  # of the rows, that the fit of the tail may set aside
    first_share: float = 0.35  # or this many, where the false share among them is the next
    gross_fdr: float = 1e-4
    max_fdr: float = 0.4  # outliers are counted only where the inliers are at most this share
    min_recall: float = 0.8  # and that count is raised at most this far for those that lie lower
    sure_fdr: float = 0.1
    min_trimmed: float = 0.02  # fewer outliers than this may be the inliers' own heavy tail
    caution: float = 1.5  # p-values assume a tail that is this much heavier
    n_decoys: int = 384
    softness: float = 1.0  # under 1, totals are straightened as if the weights were so much less

    def of_ensemble(
        self, scores: Array, probes: Views, score: Callable[[Views], Array], tail: Tail | None
    ) -> Decisions:
        """Return the decisions of an older ensemble.

        ``score`` is the ensemble's, and ``probes`` are some of its training rows.
        """
        decoys = (
            score(probes[rows].with_view_of(probes[lenders], view))
            for rows, view, lenders in self.swaps(probes.present)
        )
        tail = tail or self.fit_tail(scores, np.hstack([[], *decoys]), is_heavy=True)
        return Decisions(scores, tail, np.asarray, self)

    def swaps(self, present: Array) -> Iterator[tuple[Array, int, Array]]:
        """Yield groups of rows that make decoys, with the view that they take from which rows."""
        linked = [pair for pair in by_pattern(present) if pair[0].sum() > 1 and len(pair[1]) > 1]
        if linked:
            pattern, members = max(linked, key=lambda pair: len(pair[1]))
            views = np.flatnonzero(pattern).tolist()
            n_groups = min(len(views), len(members) // 2, _MAX_VIEWS)
            for index, rows in enumerate(np.array_split(members[: self.n_decoys], n_groups)):
                yield rows, views[index * len(views) // n_groups], rows[donors(len(rows))]

    def straighten(self, totals: Array, *, is_heavy: bool) -> Array:
        """Map totals to a scale on which the inliers' tail is about exponential."""
        if self.softness != 1:
            totals = np.maximum(totals, 1e-300)
            totals = np.logaddexp(0, self.softness * (totals + np.log(-np.expm1(-totals))))
        return totals ** (self.heavy_power if is_heavy else self.light_power)

    def fit_tail(self, values: Array, decoys: Array, *, is_heavy: bool) -> Tail:
        """Fit the tail and the share of outliers in turn, to straightened scores."""
        values, decoys, share = np.sort(values), np.sort(decoys), self.first_share
        slowness = self.heavy_tail if is_heavy else self.light_tail
        observed, recall = survival(values, values), survival(decoys, values)
        for round_ in range(7):
            tail = Tail(*self._locate_bulk(values, decoys, share), self.knee, slowness, share)
            expected = (1 - share) * tail.share_above(values)
            excess, false_share = observed - expected, expected / observed
            # The first tail is too narrow for most data, and may set only gross outliers aside.
            mismatches = self._count_mismatches(values, decoys, tail) if round_ else 0
            gross = excess[false_share <= self.gross_fdr].max(initial=0)
            sure = excess[false_share <= self.sure_fdr].max(initial=0) if round_ else 0
            share = min(max(gross, min(max(mismatches, sure), self.max_share)), self.first_share)
        is_counted = (false_share <= self.max_fdr) & (observed < 0.5)  # ties can reach the median
        counts = (excess / np.maximum(recall, self.min_recall))[is_counted]
        return replace(tail, outlier_share=float(min(max(mismatches, counts.max(initial=0)), 0.5)))

    def _locate_bulk(self, values: Array, decoys: Array, share: float) -> tuple[float, float]:
        """Return the inliers' median, and the scale of their exponential tail.

        Of the outliers, as many lie below a score as decoys do, and the others above it.
        """
        levels = (1 - share) * np.array([0.5, self.upper_level])
        if len(decoys):
            levels += share * (1 - survival(decoys, np.quantile(values, levels)))
        median, upper = np.quantile(values, levels)
        # Where most rows are duplicates, the next score up stands in for the upper quantile.
        higher = values[values > median + 1e-6]
        upper = max(upper, higher[0] if len(higher) else median + 1)
        return float(median), float((upper - median) / np.log(0.5 / (1 - self.upper_level)))

    def _count_mismatches(self, values: Array, decoys: Array, tail: Tail) -> float:
        """Return the estimated share of rows that are mismatches.

        Compare the rows and the decoys above one bar, less the inliers expected there.
        """
        visible = decoys[decoys > np.quantile(values, self.upper_level)]
        if len(visible) <= self.min_visible * len(decoys):
            return 0.0
        bar = np.quantile(visible, [self.decoy_level])
        inliers = (1 - tail.outlier_share) * tail.share_above(bar)[0]
        return max(float(np.mean(values >= bar)) - inliers, 0) / float(np.mean(decoys >= bar))


def survival(ordered: Array, values: Array | float) -> Array:
    """Return the share of the sorted ``ordered`` that is at least as high as each value."""
    return (len(ordered) - np.searchsorted(ordered, values)) / max(len(ordered), 1)


class Decisions:
    """What the training scores say about the inliers.

    ``straighten`` is a rising map of scores, after which the inliers' tail is about exponential.
    """

    def __init__(
        self, scores: Array, tail: Tail, straighten: Callable[[Array], Array], rule: DecisionRule
    ) -> None:
        self._scores, self._straighten, self._rule = np.sort(scores), straighten, rule
        self.tail, self.outlier_share = tail, tail.outlier_share
        sure = self._scores[self.select(self._scores, rule.sure_fdr)]
        # Training rows from this score on are not taken for inliers.
        self.cut = sure[0] if len(sure) >= rule.min_trimmed * len(scores) else np.inf

    def p_values(self, scores: Array) -> Array:
        """Return conformal p-values, with the fitted tail for the training rows above ``cut``."""
        plain = conformal(self._scores, scores)
        if self.cut == np.inf:
            return plain
        values = self._straighten(np.maximum(scores, self.cut))
        beyond = self.tail.share_above(values, self._rule.caution)
        return np.minimum(plain, beyond + conformal(self._scores[self._scores < self.cut], scores))

    def select(self, scores: Array, fdr: float) -> Array:
        """Mark the rows that Benjamini and Hochberg's rule selects."""
        return self._adjusted(scores) <= fdr

    def probabilities(self, scores: Array) -> Array:
        """Return 1 minus the lowest rate at which each row is chosen, for want of a better one."""
        return 1 - self._adjusted(scores)

    def _adjusted(self, scores: Array) -> Array:
        """Return adjusted p-values, from the lower of the fitted and the observed tail."""
        tails = self.tail.share_above(self._straighten(scores))
        return false_discovery_control(np.minimum(tails, conformal(self._scores, scores)))
