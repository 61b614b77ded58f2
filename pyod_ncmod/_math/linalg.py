"""Heavy work on NumPy arrays, run by torch: NumPy's threads would fight torch's for the cores.

torch is imported on first use, so that importing the package stays light.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .arrays import Array, batches

_BAND = 192


def _tensor(values: Array) -> Any:
    import torch

    values = np.asarray(values, np.float64)
    return torch.from_numpy(values if values.flags.writeable else values.copy())


def dot(left: Array, right: Array) -> Array:
    """Return ``left @ right`` in float64."""
    return (_tensor(left) @ _tensor(right)).numpy()


def gram(matrix: Array) -> Array:
    """Return ``matrix.T @ matrix``. Only the bands from the diagonal on are multiplied out."""
    result = np.empty((matrix.shape[1],) * 2)
    for band in batches(matrix.shape[1], _BAND):
        result[band, band.start :] = dot(matrix[:, band].T, matrix[:, band.start :])
        result[band.stop :, band] = result[band, band.stop :].T
    return result


def normal_tail(deviations: Array) -> Array:
    """Return the survival function of the standard normal distribution, exact far out."""
    return _tensor(deviations * 0.5**0.5).erfc_().numpy() / 2


def search_rows(edges: Array, values: Array) -> Array:
    """Do ``searchsorted`` for each row of ``values``, in the same row of ``edges``."""
    import torch

    return torch.searchsorted(_tensor(edges), _tensor(np.ascontiguousarray(values))).numpy()


def inverse(matrix: Array, ridge: float = 0.0) -> Array:
    """Invert a positive definite matrix, after adding ``ridge`` to its diagonal."""
    import torch

    factor = torch.linalg.cholesky(_tensor(matrix + ridge * np.eye(len(matrix))))
    return torch.cholesky_inverse(factor).numpy()


def solve(matrix: Array, vector: Array, ridge: float) -> Array:
    """Return ``inverse(matrix, ridge) @ vector``, in a third of the time."""
    import torch

    factor = torch.linalg.cholesky(_tensor(matrix + ridge * np.eye(len(matrix))))
    return torch.cholesky_solve(_tensor(vector[:, None]), factor).numpy()[:, 0]


def cholesky(matrix: Array) -> Array:
    """Return the lower Cholesky factor."""
    import torch

    return torch.linalg.cholesky(_tensor(matrix)).numpy()


def leading_directions(matrix: Array, metric: Array, count: int) -> Array:
    """Return, as columns, the ``count`` vectors with the largest ``x'(matrix)x / x'(metric)x``."""
    import torch

    factor = torch.linalg.cholesky(_tensor(metric))
    whitener = torch.linalg.solve_triangular(factor, _tensor(np.eye(len(metric))), upper=False)
    vectors = torch.linalg.eigh(whitener @ _tensor(matrix) @ whitener.T).eigenvectors
    return (whitener.T @ vectors[:, -count:].flip(1)).numpy()
