"""The threshold that flags a share of the training rows."""

from __future__ import annotations

import copy
from numbers import Real
from typing import Any

import numpy as np

from pyod_ncmod._math.arrays import Array


def choose_threshold(scores: Array, contamination: Any) -> tuple[float, float]:
    """Return the share of rows that should be flagged, and the score above which they are."""
    if isinstance(contamination, Real):
        share = float(contamination)
        threshold = float(np.quantile(scores, 1 - share))
    else:
        n_flagged = _count_flagged(scores, contamination)
        share = max(n_flagged, 1) / len(scores)
        threshold = float(np.sort(scores)[max(len(scores) - n_flagged - 1, 0)])
    return share, _beside_ties(scores, threshold, share * len(scores))


def _count_flagged(scores: Array, thresholder: Any) -> int:
    """Return how many rows a PyThresh object flags.

    A PyThresh object fits in place and on its own scale, so a copy only counts the rows.
    """
    if np.ptp(scores) <= _slack(scores.max()):
        return 0
    return int(np.sum(copy.deepcopy(thresholder).eval(scores.copy())))


def _beside_ties(scores: Array, threshold: float, quota: float) -> float:
    """Move a threshold just past the rows that tie at it, or just below them.

    They are flagged if that comes nearer to the quota in ratio, and still flags a minority.
    """
    slack = _slack(threshold)
    n_without = int(np.sum(scores > threshold + slack))
    n_with = int(np.sum(scores >= threshold - slack))
    if n_with - n_without < 2:
        return threshold
    is_nearer = quota >= 1 and n_with * n_without < quota**2
    is_minority = n_with < len(scores) / 2
    return threshold - 2 * slack if is_nearer and is_minority else threshold + 2 * slack


def _slack(score: float) -> float:
    """Return the distance within which two scores tie.

    Equal rows differ in their last digits from batch to batch, and must still share a label.
    """
    return 1e-9 * (1 + abs(score))
