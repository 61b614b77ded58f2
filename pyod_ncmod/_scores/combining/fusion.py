"""Join the parts into three kinds of evidence, and those into one score."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.robust import RobustScale, Standardizer, known_mean, soft_maximum
from pyod_ncmod._scores.family import CELL, DISAGREEMENT, KINDS, ODDNESS
from pyod_ncmod._scores.rows import Parts

from .balance import Balance
from .score_scale import ScoreScale

METHODS = ("calibrated", "sum", "minmax")
TERMS = ["oddness", "disagreement"]


@stored(
    "fusion",
    "method weights kinds slopes intercept scale least_log_spread least_spread balance score_scale",
)
@dataclass(frozen=True)
class Fusion:
    """How the parts are joined, whichever views a row has."""

    method: str
    weights: dict[str, float]
    kinds: list[str]  # of evidence, for each part
    # These give disagreement as a log likelihood ratio, of a decoy to a right row.
    slopes: Array  # (n_parts,): 0 for the parts of the other kinds
    intercept: float = 0.0
    scale: RobustScale = field(default_factory=RobustScale)
    least_log_spread: float = 0.02  # where most rows tie, one that lies 2% farther is not yet odd
    least_spread: float = 0.5  # of what is in deviations already, or of a part's widest view
    balance: Balance = field(default_factory=Balance)
    score_scale: ScoreScale = field(default_factory=ScoreScale)  # not yet fitted

    @property
    def term_names(self) -> list[str]:
        """Name the terms that add up to the score."""
        return TERMS if self.method == "calibrated" else list(self.weights)

    def stack(self, parts: Parts) -> Array:
        """Return the shape (n_rows, n_parts, n_views)."""
        return np.stack([parts[name] for name in self.weights], axis=1)

    @cached_property
    def members(self) -> dict[str, Array]:
        """Marks the parts of each kind of evidence."""
        return {kind: np.equal(self.kinds, kind) for kind in KINDS}

    @cached_property
    def weight_array(self) -> Array:
        return np.array(list(self.weights.values()))


@stored("calibrated fusion", "fusion per_view per_part per_kind extent prevalence scale")
@dataclass(frozen=True)
class Calibration:
    """A fusion, with the statistics of reference rows that were shown with one set of views."""

    fusion: Fusion
    per_view: Array  # (2, n_parts, n_views): a centre and a spread
    per_part: Array  # (2, n_parts): the same, once the views are pooled
    per_kind: Array  # (2, 3): and for each kind of evidence
    extent: Array  # (2, n_parts): the least value and the range, for the method "minmax"
    prevalence: Array = field(default_factory=lambda: np.zeros(3))  # see ``Balance``
    scale: ScoreScale | None = None  # None only while it is fitted

    @classmethod
    def fit(cls, fusion: Fusion, parts: Parts, is_inlier: Array) -> Calibration:
        """Measure the centres and spreads of the parts among reference rows.

        ``is_inlier``, of shape (n_rows,), marks the rows that set the scale of the score.
        """
        values = fusion.stack(parts)
        per_view = fusion.scale.fit(values)
        # A part hardly varies in a view that the others tell nothing about. That is no precision.
        beside_others = fusion.least_spread * per_view.spread.max(axis=1)
        least = np.where(fusion.members[ODDNESS], fusion.least_log_spread, beside_others)
        per_view = _at_least(per_view, least[:, None])
        per_part = _at_least(fusion.scale.fit(soft_maximum(per_view(values))), fusion.least_spread)
        means = known_mean(values)
        extent = np.array([means.min(axis=0), np.maximum(np.ptp(means, axis=0), 1e-12)])
        result = cls(fusion, np.array(per_view), np.array(per_part), np.zeros((2, 3)), extent)
        evidence = result.evidence(parts)
        per_kind, prevalence = _fit_kinds(fusion, evidence)
        result = replace(result, per_kind=np.array(per_kind), prevalence=prevalence)
        totals = result._terms_of(evidence).sum(axis=1)
        usual = totals[is_inlier] if is_inlier.any() else totals
        return replace(result, scale=fusion.score_scale.fit(usual))

    def pooled(self, parts: Parts) -> Array:
        """Return each part in robust deviations, in its worst view, as (n_rows, n_parts)."""
        deviations = Standardizer(*self.per_view)(self.fusion.stack(parts))
        return Standardizer(*self.per_part)(soft_maximum(deviations))

    def evidence(self, parts: Parts) -> Array:
        """Return each kind of evidence, as (n_rows, 3), with NaN where a row has none of it.

        Oddness is the soft maximum of its parts. The other two are log likelihood ratios.
        """
        fusion = self.fusion
        pooled = self.pooled(parts)
        log_weights = np.log(fusion.weight_array)
        result = np.full((len(pooled), len(KINDS)), np.nan)
        odd = fusion.members[ODDNESS]
        if odd.any():
            result[:, 0] = soft_maximum((pooled + log_weights)[:, odd])
        apart = fusion.members[DISAGREEMENT]
        if apart.any():
            ratios = np.nansum(pooled * fusion.slopes, axis=1) + fusion.intercept
            result[:, 1] = np.where(np.isnan(pooled[:, apart]).all(axis=1), np.nan, ratios)
        cells = fusion.members[CELL]
        if cells.any():
            ratios = soft_maximum(fusion.stack(parts)[:, cells]) + log_weights[cells]
            result[:, 2] = np.fmax.reduce(ratios, axis=1) - log_weights[cells].max()
        return result

    def terms(self, parts: Parts) -> Array:
        """Return oddness and disagreement, of shape (n_rows, 2). Their sum is the row's total.

        The total is a soft maximum of 0 and the kinds of evidence, each in robust deviations. So a
        row that is normal in one respect is no less suspect in another.
        """
        return self._terms_of(self.evidence(parts))

    def _terms_of(self, evidence: Array) -> Array:
        balance = self.fusion.balance
        deviations = Standardizer(*self.per_kind)(evidence)
        reach = np.nan_to_num(deviations[:, 1] / np.maximum(deviations[:, 0], 1)).clip(0, 1)
        if self.fusion.members[ODDNESS].any():
            deviations = balance.beside_oddness(deviations, self.prevalence)
        deviations = np.nan_to_num(balance.sharpness * deviations + self._log_weights, nan=-np.inf)
        total = np.logaddexp.reduce(deviations, axis=1, keepdims=True)
        odd, apart, cell = np.exp(deviations - np.maximum(total, -1e300)).T
        # A view from another row makes cells look wrong, and the row about as odd as it disagrees.
        moved = (odd * reach + cell) * expit(np.nan_to_num(evidence[:, 1], nan=-np.inf))
        shares = np.column_stack([odd + cell - moved, apart + moved])
        return shares * np.logaddexp(0, total / balance.sharpness)

    def contributions(self, parts: Parts) -> Array:
        """Return an array of shape (n_rows, n_terms) whose rows add up to the scores."""
        fusion = self.fusion
        if fusion.method == "sum":
            values = fusion.stack(parts)
            return fusion.weight_array * known_mean(values) * values.shape[-1]
        if fusion.method == "minmax":
            return fusion.weight_array * Standardizer(*self.extent)(known_mean(fusion.stack(parts)))
        assert self.scale
        return self.scale.share_out(self.terms(parts))

    @cached_property
    def _log_weights(self) -> Array:
        """The log of each kind of evidence's weight.

        A kind of evidence weighs as much as its parts do. Oddness has had their weights.
        """
        cells = self.fusion.weight_array[self.fusion.members[CELL]]
        apart = self.fusion.weight_array[self.fusion.members[DISAGREEMENT]]
        return np.log([1, apart.mean() if len(apart) else 1, cells.max() if len(cells) else 1])


def _fit_kinds(fusion: Fusion, evidence: Array) -> tuple[Standardizer, Array]:
    """Return the scale of each kind of evidence, and how common its kind of fault is."""
    fitted = fusion.scale.fit(evidence)
    balance = fusion.balance
    prevalence = np.zeros(len(KINDS))
    if fusion.members[ODDNESS].any():
        prevalence = balance.prevalence(_at_least(fitted, 1)(evidence), evidence)
        # Many wild values show only heavy tails. It takes the models of cells to show many faults.
        prevalence[2] *= min(fusion.weights.get("cell", 0), 1)
    return _at_least(fitted, balance.least_spread(prevalence)), prevalence


def _at_least(standardizer: Standardizer, spread: Array | float) -> Standardizer:
    return standardizer._replace(spread=np.maximum(standardizer.spread, spread))
