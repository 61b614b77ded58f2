"""Turn evidence into a log likelihood ratio, by comparing real rows with decoys."""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from .._data.views import Array

_FAULT_SHARE = 0.03  # of the real rows may be like the decoys


def balanced_logistic(real: Array, decoys: Array) -> Array:
    """Return weights, none negative, and an intercept, which give ``log p(decoy) / p(real)``.

    Both arrays have the shape (n_rows, n_features). The real rows are not taken to be clean:
    otherwise the faults among them would cap the ratio.
    """
    if not len(real) or not len(decoys):
        return np.zeros(real.shape[1] + 1)
    scale = np.append(np.abs(np.vstack([real, decoys])).mean(axis=0) + 1e-9, 1)
    real, decoys = (np.column_stack([x, np.ones(len(x))]) / scale for x in (real, decoys))
    odds = np.log(_FAULT_SHARE / (1 - _FAULT_SHARE))

    def cost(weights: Array) -> tuple[float, Array]:
        total, gradient = weights @ weights / len(real) / 2, weights / len(real)
        for rows, sign in (real, -1), (decoys, 1):
            ratio = np.einsum("ij,j", rows, weights)
            mixed = ratio - np.logaddexp(0, ratio + odds) - np.log1p(-_FAULT_SHARE)
            total += np.logaddexp(0, -sign * mixed).mean()
            slopes = -sign * expit(-sign * mixed) * expit(-ratio - odds)
            gradient = gradient + np.einsum("ij,i", rows, slopes) / len(rows)
        return total, gradient

    bounds = [(0, None)] * (len(scale) - 1) + [(None, None)]
    return minimize(cost, np.zeros(len(scale)), jac=True, bounds=bounds, tol=1e-12).x / scale
