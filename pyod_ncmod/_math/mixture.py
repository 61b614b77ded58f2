"""Rows of which an unknown share is faulty. That share is estimated here, and nowhere else."""

from __future__ import annotations

import numpy as np
from scipy.special import expit, logit

from .arrays import Array


def fault_share(log_ratios: Array, n_rounds: int = 20) -> Array:
    """Return the EM estimate from log ratios of fault to normal, along axis 0, skipping NaN."""
    is_known = ~np.isnan(log_ratios)
    ratios = np.where(is_known, log_ratios, -np.inf)
    count = np.maximum(is_known.sum(axis=0), 1)
    share = np.full(log_ratios.shape[1:], 0.005)
    for _ in range(n_rounds):
        share = (expit(ratios + logit(share)).sum(axis=0) / count).clip(1e-9, 0.5)
    return share


def most_probable(probabilities: Array, fdr: float, local_fdr_ratio: float = 5.0) -> Array:
    """Mark as many as can be, while their expected share of false ones stays within ``fdr``.

    Sure ones would pay for any others, so none's own doubt may pass ``local_fdr_ratio * fdr``.
    """
    ordered = np.sort(probabilities)[::-1]
    is_within = np.cumsum(1 - ordered) <= fdr * np.arange(1, len(ordered) + 1)
    return probabilities >= max(ordered[is_within].min(initial=np.inf), 1 - local_fdr_ratio * fdr)


def temper(log_ratios: Array, share: Array | float, slope: float) -> Array:
    """Flatten ratios that already make a fault likelier than not, at that share of faults.

    Beyond that point a ratio says more about the model's tails than about the row. A column that
    often surprises reaches it early, and so cannot drown the others.
    """
    with np.errstate(invalid="ignore"):
        return log_ratios - (1 - slope) * np.logaddexp(0, log_ratios + np.log(share))
