"""Estimate which reference rows are inliers, so that they alone set the scale of the score.

Hiding a view makes a class outlier look normal. If outliers helped to set the scale, incomplete
inliers would be flagged in their place; if inliers were left out, they would be flagged too seldom.
"""

from __future__ import annotations

import numpy as np
from scipy.stats import norm

from .._data.views import Array
from .._stats.mixture import share_above
from .._stats.robust import NORMAL_MAD

_FENCE = 1.4  # past the inliers' 90th percentile, in units of its distance from their median


def estimate(terms: Array, shuffled: Array, least_share: float = 0.0) -> Array:
    """Return a mask of shape (n_rows,).

    ``terms``, of shape (n_rows, 2), is each row's oddness and disagreement. ``shuffled`` is the
    disagreement of some rows whose views were swapped on purpose. ``least_share`` of the rows are
    known to be class outliers.
    """
    totals = terms.sum(axis=1)
    inliers = terms[:, 0] <= _fence(totals)
    disagreement = terms[inliers, 1]
    count = _count_class_outliers(disagreement[disagreement > 0], shuffled[shuffled > 0])
    count = max(count, min(least_share * len(terms) - (~inliers).sum(), 0.3 * inliers.sum()))
    return inliers & (totals <= np.quantile(totals[inliers], 1 - count / inliers.sum()))


def _count_class_outliers(paired: Array, shuffled: Array) -> float:
    """Half of them disagree more than the median row whose views were swapped on purpose."""
    if not len(paired):
        return 0
    paired, shuffled = (v + np.log(-np.expm1(-v)) for v in (paired, shuffled))  # undo softplus
    middle, upper, high = np.quantile(paired, [0.5, 0.75, 0.85])
    swapped = shuffled[shuffled > high]  # chance pairs some rows with their like
    if len(swapped) <= 0.3 * len(shuffled):  # unrelated views cannot disagree
        return 0
    bar = np.median(swapped)
    # Where views are loosely related, the inliers' own tail reaches that far.
    expected = norm.sf(bar, middle, max((upper - middle) / NORMAL_MAD, 1e-9))
    return min(share_above(paired, swapped, float(bar), expected), 0.3) * len(paired)


def _fence(totals: Array) -> float:
    """Find where plain outliers begin, by growing the lowest three quarters along their tail."""
    roots = np.sqrt(totals)
    fence = np.quantile(roots, 0.75)
    for _ in range(12):
        middle, high = np.quantile(roots[roots <= fence], [0.5, 0.9])
        fence = high + _FENCE * (high - middle) + 1e-9
    return float(fence**2)
