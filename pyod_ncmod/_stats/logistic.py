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


def calibrate(real: Array, decoys: Array, knee: float, bend: float) -> Array:
    """Return the coefficients of ``bent_line`` that make log ratios fit rows and their decoys.

    The share of faulty rows is fitted along. Those rows flatten the fit at its upper end, where
    they cannot be told from decoys, so ``bend`` is what the slope is expected to gain there.
    """
    expected = np.array([0.0, 1.0, bend])
    if len(decoys) < 2:
        return expected
    firmness = np.array([0.25, 1, 0.3]) / len(real)

    def cost(values: Array) -> tuple[float, Array]:
        line, odds = values[:3], values[3]
        total = firmness @ (line - expected) ** 2
        gradient = np.append(2 * firmness * (line - expected), 0)
        for ratios, sign in (real, -1), (decoys, 1):
            terms = bent_line(ratios, knee)
            ratio = np.einsum("i,ij", line, terms)
            mixed = ratio - np.logaddexp(0, ratio + odds) + np.logaddexp(0, odds)
            total += np.logaddexp(0, -sign * mixed).mean()
            errors, is_normal = -sign * expit(-sign * mixed), expit(-ratio - odds)
            gradient += (errors * np.vstack([is_normal * terms, is_normal - expit(-odds)])).mean(1)
        return total, gradient

    bounds = [(None, None), (0.5, 5), (0, 4 * bend), (-np.log(3 * len(real)), 0)]
    return minimize(cost, np.append(expected, -3), jac=True, bounds=bounds).x[:3]


def bent_line(values: Array, knee: float) -> Array:
    """Return the terms of a line whose slope changes at ``knee``, of shape (3, n_values)."""
    return np.stack([np.ones(len(values)), values, np.maximum(values - knee, 0)])
