"""Turn evidence into a log likelihood ratio, by comparing real rows with decoys."""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from .arrays import Array

_USUAL_ODDS = (-3.5, -2.0)  # log odds of a faulty real row and of a harmless decoy, at the start


def balanced_logistic(real: Array, decoys: Array, most_faulty: float = 0.27) -> Array:
    """Return weights, none negative, and an intercept, which give ``log p(faulty) / p(right)``.

    Both arrays have the shape (n_rows, n_features). Neither is pure: some real rows are faulty, and
    some decoys drew a value that suits them. Either would flatten the ratio, so both shares are
    fitted along, the first up to ``most_faulty``.
    """
    if not len(real) or not len(decoys):
        return np.zeros(real.shape[1] + 1)
    scale = np.append(np.abs(np.vstack([real, decoys])).mean(axis=0) + 1e-9, 1)
    real, decoys = (np.column_stack([x, np.ones(len(x))]) / scale for x in (real, decoys))
    start = np.append(np.zeros(len(scale)), _USUAL_ODDS)

    def cost(values: Array) -> tuple[float, Array]:
        weights = values[:-2]
        faulty = values[-2]
        harmless = values[-1]
        gradient = (values - start) / len(real)  # the starting values count as one row
        total = gradient @ (values - start) / 2
        for rows, sign in (real, -1), (decoys, 1):
            ratio = np.einsum("ij,j", rows, weights)
            as_decoy = np.logaddexp(ratio, harmless) - np.logaddexp(0, harmless)
            as_real = np.logaddexp(0, ratio + faulty) - np.logaddexp(0, faulty)
            margins = sign * (as_decoy - as_real)
            total += np.logaddexp(0, -margins).mean()
            errors = -sign * expit(-margins) / len(rows)
            is_faulty = expit(ratio + faulty)
            is_harmless = expit(harmless - ratio)
            gradient[:-2] += np.einsum("ij,i", rows, errors * (1 - is_harmless - is_faulty))
            gradient[-2] += errors @ (expit(faulty) - is_faulty)
            gradient[-1] += errors @ (is_harmless - expit(harmless))
        return total, gradient

    bounds = [(0, None)] * (len(scale) - 1) + [(None, None), (None, logit(most_faulty)), (None, 1)]
    return minimize(cost, start, jac=True, bounds=bounds, tol=1e-10).x[:-2] / scale
