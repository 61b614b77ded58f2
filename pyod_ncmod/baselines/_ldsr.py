"""LDSR: low-rank self-representation with view-specific corrections."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import linalg
from sklearn.preprocessing import normalize

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._views.reading.specs import ViewsSpec

from ._algebra import in_row_span, shrink_rows
from ._base import Transductive

# The schedule of the augmented Lagrangian, which ends once no residual exceeds the tolerance.
_FIRST_PENALTY = 1e-4
_PENALTY_GROWTH = 1.3
_MAX_PENALTY = 1e10
_TOLERANCE = 1e-6
_SMOOTHING = 1e-3  # keeps the ridge finite where coefficients are zero


class LDSR(Transductive):
    """Latent discriminant subspace representation (Li et al., AAAI 2018).

    It follows the authors' program, not the paper, but waits until every view has converged and
    never resets the error part of the score. Training rows only; cubic, so at most 2,000.

    Parameters
    ----------
    alpha : float, default=1.0
        The penalty on a view's own coefficients.
    beta : float, default=1.0
        The penalty on errors.
    error_weight : float, default=0.01
        The weight of the errors in the score.
    max_iter : int, default=200
        The most rounds.
    preprocessing : bool, default=False
        The method scales rows itself, and does worse on centred columns.
    views, contamination
        As for :class:`~pyod_ncmod.NCMOD`.
    """

    _max_rows = 2000
    _counts = ("max_iter",)
    _amounts = ("alpha", "beta", "error_weight")

    def __init__(
        self,
        contamination: Any = 0.1,
        *,
        views: ViewsSpec = None,
        alpha: float = 1.0,
        beta: float = 1.0,
        error_weight: float = 0.01,
        max_iter: int = 200,
        preprocessing: bool = False,
    ) -> None:
        super().__init__(contamination=contamination)
        self.views = views
        self.alpha = alpha
        self.beta = beta
        self.error_weight = error_weight
        self.max_iter = max_iter
        self.preprocessing = preprocessing

    def _solve(self, views: list[Array]) -> Array:
        # Samples are rows, so every matrix is the transpose of its usual form.
        views = [normalize(in_row_span(view)) for view in views]
        n_rows = len(views[0])
        grams = [view @ view.T for view in views]
        inverse = linalg.inv(np.eye(n_rows) + sum(grams))
        shared = np.zeros((n_rows, n_rows))
        shared_multiplier = np.zeros_like(shared)
        own = [np.zeros_like(shared) for _ in views]
        unexplained = [view.copy() for view in views]  # by a view's own coefficients and errors
        errors = [np.zeros_like(view) for view in views]
        multipliers = [np.zeros_like(view) for view in views]
        penalty = _FIRST_PENALTY
        for _ in range(self.max_iter):
            low_rank = _shrink_singular_values(shared + shared_multiplier / penalty, 1 / penalty)
            total = low_rank - shared_multiplier / penalty
            for view, rest, multiplier in zip(views, unexplained, multipliers, strict=True):
                total += (rest + multiplier / penalty) @ view.T
            shared = total @ inverse
            worst = np.abs(shared - low_rank).max()
            for v, view in enumerate(views):
                left = view - shared @ view
                ridge = self.alpha / penalty / np.sqrt(np.square(own[v]).sum(axis=0) + _SMOOTHING)
                solved = linalg.cho_solve(linalg.cho_factor(grams[v] + np.diag(ridge)), view)
                own[v] = (left - errors[v] + multipliers[v] / penalty) @ solved.T
                correction = own[v] @ view
                errors[v] = shrink_rows(
                    left - correction + multipliers[v] / penalty, self.beta / penalty
                )
                unexplained[v] = view - correction - errors[v]
                residual = left - correction - errors[v]
                multipliers[v] += penalty * residual
                worst = max(worst, np.abs(residual).max())
            shared_multiplier += penalty * (shared - low_rank)
            penalty = min(_PENALTY_GROWTH * penalty, _MAX_PENALTY)
            if worst < _TOLERANCE:
                break
        terms = [
            np.linalg.norm(coefficients, axis=1) + self.error_weight * np.linalg.norm(error, axis=1)
            for coefficients, error in zip(own, errors, strict=True)
        ]
        return np.sum(terms, axis=0)


def _shrink_singular_values(matrix: Array, amount: float) -> Array:
    """Lower each singular value by ``amount``, down to zero."""
    if np.linalg.norm(matrix) <= amount:  # true of the early rounds, and spares an SVD
        return np.zeros_like(matrix)
    left, values, right = np.linalg.svd(matrix)
    return (left * np.maximum(values - amount, 0)) @ right
