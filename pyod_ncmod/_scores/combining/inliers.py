"""Estimate which reference rows are inliers, from how much each looks like a decoy."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit, logit

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.mixture import fault_share
from pyod_ncmod._scores.family import CELL, DISAGREEMENT
from pyod_ncmod._scores.registry import Measurer
from pyod_ncmod._scores.selecting.decisions import Decisions, InlierCurve, SelectionRule
from pyod_ncmod._views.plan import Plan

from .fusion import Calibration, Fusion
from .model import calibrator
from .patterns import PatternRule
from .weighing import weigh_cells

_MOST_FAULTS = 0.035  # a model's own errors pass for faults too, and must not lower the bar further
_FEWEST_FAULTS = 0.3  # are expected in any table, so that one alone can be found
# Mild faults flatten the line of log odds, but rows are chosen where it is steep.
_STEEPNESS = 1.5
_CELL_STEEPNESS = 1.25
_PLAUSIBLE = 4.0  # a log ratio; rare but right cells stand clear of a tail, but seldom reach it
_SURE = 30.0  # log odds, past which nothing changes


def find_inliers(measurer: Measurer, plan: Plan, fusion: Fusion) -> tuple[Array, InlierCurve]:
    """Return which reference rows set the scale of the score, and the curve that ``select`` reads.

    Hiding a view makes a mismatch look normal. If outliers helped to set the scale, incomplete
    inliers would be flagged in their place.
    """
    rows = measurer.reference.rows
    # By kind of evidence, the line that makes it a log ratio. Oddness has no decoys, and no line.
    slopes, intercepts = np.full((2, 3), np.nan)
    if fusion.members[DISAGREEMENT].any():
        slopes[1] = _STEEPNESS
        intercepts[1] = 0
    if "cell" in fusion.weights:
        slopes[2], intercepts[2] = _CELL_STEEPNESS * weigh_cells(measurer, plan)

    def estimate(is_inlier: Array) -> tuple[Array, InlierCurve]:
        calibrations = calibrator(measurer, fusion, PatternRule(), is_inlier)
        whole = calibrations[np.ones(len(plan.views), bool)]
        assert whole.scale
        scores = calibrations.apply(Calibration.contributions, rows).sum(axis=1)
        ratios = calibrations.apply(Calibration.evidence, rows) * slopes + intercepts
        centres, spreads = whole.per_kind * slopes
        curve = _fit_curve(whole.scale.to_total(scores), ratios, centres + intercepts, spreads)
        if fusion.members[CELL].all():
            bar = (_PLAUSIBLE - centres[2] - intercepts[2]) / max(spreads[2], 1e-9)
            curve = replace(curve, plausible=float(np.nan_to_num(bar, nan=-np.inf)))
        decisions = Decisions(scores, whole.scale.to_total, curve, SelectionRule())
        return scores <= np.quantile(scores, 1 - decisions.outlier_share), curve

    is_inlier, curve = estimate(np.ones(len(rows), bool))
    if not rows.views.present.all():  # faults stretched the first scale of their pattern of views
        is_inlier, _ = estimate(is_inlier)
        _, curve = estimate(is_inlier)
    return is_inlier, curve


def _fit_curve(totals: Array, ratios: Array, centres: Array, spreads: Array) -> InlierCurve:
    """Fit the odds of a fault that decoys show, as a rising function of the total.

    ``ratios``, of shape (n_rows, 3), are log ratios by kind of evidence, with their ``centres`` and
    ``spreads``. They are NaN for a kind without decoys.
    """
    is_known = ~np.isnan(ratios).all(axis=0)
    if not is_known.any():
        return InlierCurve()
    ratios = ratios[:, is_known]
    centres = centres[is_known]
    spreads = spreads[is_known]
    shares = fault_share(ratios, n_rounds=60)
    priors = logit(np.minimum(np.maximum(shares, _FEWEST_FAULTS / len(totals)), _MOST_FAULTS))
    log_odds = np.logaddexp.reduce(np.nan_to_num(ratios + priors, nan=-_SURE), axis=1)
    order = np.argsort(totals)
    is_faulty = isotonic_regression(expit(log_odds[order].clip(-_SURE, _SURE))).x
    # Past the training rows, a total counts as if the weaker kind of evidence had given all of it.
    beyond = totals.max() + np.geomspace(0.01, 100, 32)
    further = (centres + spreads * beyond[:, None] + priors).min(axis=1)
    log_odds = np.maximum.accumulate(np.append(logit(is_faulty), further).clip(-_SURE, _SURE))
    return InlierCurve(np.append(totals[order], beyond), log_odds)
