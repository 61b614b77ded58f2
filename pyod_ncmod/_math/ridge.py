"""Ridge estimates whose leave-one-out form is exact.

Throughout, ``self_index`` has the shape (n_rows,). It is the index of the fitted row to leave out
of each row's estimate, or -1.
"""

from __future__ import annotations

import torch
from torch import Tensor

_BAND = 128


def triangular_inverse(upper: Tensor) -> Tensor:
    """Return the inverse of an upper triangular matrix.

    A product with the inverse is several times faster than a solve for each batch.
    """
    identity = torch.eye(len(upper), dtype=upper.dtype, device=upper.device)
    return torch.linalg.solve_triangular(upper, identity, upper=True).contiguous()


def times_upper(values: Tensor, upper: Tensor) -> Tensor:
    """Multiply by an upper triangular matrix, in bands of rows that skip most of its zeros."""
    result = values[:, :_BAND] @ upper[:_BAND]
    for start in range(_BAND, len(upper), _BAND):
        band = slice(start, start + _BAND)
        result[:, start:].addmm_(values[:, band], upper[band, start:])
    return result


def kernels_of_other_views(
    squared: list[Tensor], has: Tensor, others_have: Tensor, gamma: float
) -> list[Tensor]:
    """For each view, average the Gaussian kernels of the other views.

    Parameters
    ----------
    squared : list of tensors of shape (n_rows, n_others)
        Squared distances in each view. They are overwritten.
    has, others_have : boolean tensors of shape (n_views, n_rows) and (n_views, n_others)
    gamma : float
        The kernel is ``exp(-gamma * squared)``.
    """
    kernels = [distances.mul_(-gamma).clamp_(min=-60).exp_() for distances in squared]
    if len(kernels) == 2 and has.all() and others_have.all():
        return kernels[::-1]
    for kernel, mask, others_mask in zip(kernels, has, others_have, strict=True):
        kernel.mul_(mask[:, None].to(kernel.dtype)).mul_(others_mask.to(kernel.dtype))
    total = sum(kernels[1:], kernels[0].clone())

    def shares(has: Tensor) -> Tensor:
        return (has.sum(0) - has.long()).clamp(min=1).to(total.dtype).rsqrt()

    return [
        kernel.neg_().add_(total).mul_(left[:, None]).mul_(right)
        for kernel, left, right in zip(kernels, shares(has), shares(others_have), strict=True)
    ]


class KernelRidge:
    """Weighted kernel ridge regression.

    Parameters
    ----------
    kernel : tensor of shape (n_fitted, n_fitted)
        It is overwritten.
    targets : tensor of shape (n_fitted, n_targets)
    penalties : tensor of shape (n_fitted,)
        The ridge, divided by each row's weight.
    """

    def __init__(self, kernel: Tensor, targets: Tensor, penalties: Tensor) -> None:
        kernel.diagonal().add_(penalties)
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(kernel))
        self._inverse = inverse.T  # which is row-major
        self._coefficients = inverse @ targets

    def predict(self, kernel: Tensor, self_index: Tensor) -> Tensor:
        """Map a kernel of shape (n_rows, n_fitted) to targets of shape (n_rows, n_targets)."""
        return self._apply(kernel, self._coefficients, self_index)

    def smoother(self, kernel: Tensor, self_index: Tensor) -> Tensor:
        """Return the weights, of shape (n_rows, n_fitted), that ``predict`` puts on the targets."""
        return self._apply(kernel, self._inverse, self_index)

    def _apply(self, kernel: Tensor, coefficients: Tensor, self_index: Tensor) -> Tensor:
        """Return ``kernel @ coefficients``, less the influence of each row on itself."""
        prediction = kernel @ coefficients
        is_fitted = self_index >= 0
        if is_fitted.any():
            rows = self_index[is_fitted]
            inverse = self._inverse
            influence = (kernel[is_fitted] * inverse[rows]).sum(1) / inverse[rows, rows]
            prediction[is_fitted] -= influence[:, None] * coefficients[rows]
        return prediction


class Mahalanobis:
    """The distance from the centre, in units of a weighted scatter plus a ridge.

    Parameters
    ----------
    centred : tensor of shape (n_fitted, n_dimensions)
    weights : tensor of shape (n_fitted,)
    ridge : float
    """

    def __init__(self, centred: Tensor, weights: Tensor, ridge: float) -> None:
        scatter = (centred.T * weights) @ centred
        scatter.diagonal().add_(ridge)
        self._whitener = triangular_inverse(torch.linalg.cholesky(scatter, upper=True))
        self._weights = weights
        self._ridge = ridge

    def distance(self, centred: Tensor, outside: Tensor, self_index: Tensor) -> Tensor:
        """Return each row's distance, with a fitted row left out of the scatter.

        ``outside``, of shape (n_rows,), is the squared length beyond those dimensions.
        """
        whitened = times_upper(centred, self._whitener)
        leverage = whitened.square().sum(1) + outside / self._ridge
        kept = 1 - leverage * torch.where(self_index >= 0, self._weights[self_index], 0)
        return (leverage / kept.clamp(min=1e-9) * self._weights.sum()).sqrt()
