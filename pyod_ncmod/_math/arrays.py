"""The array types, and the operations that dense and sparse matrices share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Matrix: TypeAlias = Any  # a 2-D NumPy array or a SciPy CSR array


def batches(n_rows: int, size: int) -> list[slice]:
    """Return consecutive slices of at most ``size`` rows.

    scikit-learn's ``gen_batches`` spends longer on its arguments than one row takes to score.
    """
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def dense(block: Matrix) -> Array:
    return block.toarray() if sparse.issparse(block) else block


def compressed(block: Matrix) -> Matrix:
    """Return a block as CSR. NumPy finds entries ten times faster in a mask than in floats."""
    if sparse.issparse(block):
        return sparse.csr_array(block)
    rows, columns = np.divmod(np.flatnonzero(block != 0), block.shape[1])
    starts = np.searchsorted(rows, np.arange(len(block) + 1))
    return sparse.csr_array((block[rows, columns], columns, starts), block.shape)


def cells(block: Matrix) -> Array:
    """Return the values that a block stores."""
    return block.data if sparse.issparse(block) else block


def map_cells(block: Matrix, function: Callable[[Array], Array]) -> Matrix:
    """Apply a function that leaves zero at zero."""
    if sparse.issparse(block):
        return sparse.csr_array((function(block.data), block.indices, block.indptr), block.shape)
    return function(block)


def scale_rows(block: Matrix, factors: Array) -> Matrix:
    if sparse.issparse(block):
        return map_cells(block, lambda data: data * np.repeat(factors, np.diff(block.indptr)))
    return block * factors[:, None]


def scale_columns(block: Matrix, gains: Array) -> Matrix:
    """Multiply each column by its gain."""
    if sparse.issparse(block):
        data = block.data * gains[block.indices]
        return sparse.csr_array((data, block.indices, block.indptr), block.shape)
    return block * gains


def stack_rows(first: Matrix, second: Matrix) -> Matrix:
    if sparse.issparse(first):
        return sparse.csr_array(sparse.vstack([first, second]))
    return np.vstack([first, second])


def squared_lengths(block: Matrix) -> Array:
    """Return each row's sum of squares, in float64."""
    values = cells(block).astype(np.float64, copy=False)
    if sparse.issparse(block):
        rows = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))
        return np.bincount(rows, values**2, block.shape[0]).astype(np.float64)
    return np.einsum("ij,ij->i", values, values)


def least_nonzero(block: Matrix) -> Array:
    """Return each column's smallest absolute value other than 0, or 0 if it has none."""
    sizes = np.where(cells(block) != 0, np.abs(cells(block)), np.inf).astype(np.float64)
    if sparse.issparse(block):
        least = np.full(block.shape[1], np.inf)
        np.minimum.at(least, block.indices, sizes)
    else:
        least = sizes.min(axis=0, initial=np.inf)
    return np.where(np.isfinite(least), least, 0)


def unit(vectors: Array) -> Array:
    """Return each row at length 1."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)


def spread(block: Matrix) -> float:
    """Return the root of a view's total variance, or 1 for a constant view."""
    block = block.astype(np.float64)
    power = squared_lengths(block).mean()
    variance = power - np.square(block.mean(axis=0)).sum()
    return float(np.sqrt(variance)) if variance > 1e-12 * power else 1.0
