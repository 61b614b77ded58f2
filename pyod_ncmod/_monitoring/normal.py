"""The normal distribution of some sensors, fitted through their blanks."""

from __future__ import annotations

import numpy as np

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._views.encoding.imputation import GaussianImputer, count_rounds

_RIDGE = 0.003  # of a sensor's variance: a relation closer than this is not trusted further


def fit_normal(standard: Array) -> GaussianImputer:
    """Return the mean and precision of columns of about unit variance, with NaN for a blank."""
    edges = np.arange(standard.shape[1] + 1)
    n_rounds = count_rounds(np.isnan(standard).mean(axis=0).max(initial=0))
    groups = np.column_stack([edges[:-1], edges[1:]])
    return GaussianImputer.fit(standard, groups, _RIDGE * len(standard), n_rounds)
