"""Exact distances from any row to a set of rows, in at most as many columns as the set has rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from .._data.views import Matrix, dense, squared_lengths
from .._device import precise


class Located(NamedTuple):
    """Rows, as a ``RowSpace`` sees them."""

    coordinates: Tensor  # (n_rows, n_dimensions)
    outside: Tensor  # (n_rows,): the squared length that the coordinates do not hold
    distances: Tensor  # (n_rows, n_reference), squared


class RowSpace:
    """One view of some reference rows, divided by the view's spread.

    A view with more columns than rows is expressed in the span of those rows. That loses
    nothing that a distance to them needs, and it never makes a sparse view dense.
    """

    def __init__(self, rows: Matrix, spread: float, device: torch.device) -> None:
        self._spread, self._device = spread, device
        rows = rows.astype(np.float64) / spread
        self._is_wide = rows.shape[1] > rows.shape[0]
        if not self._is_wide:
            self.rows = precise(dense(rows), device)
        else:
            self._transposed = rows.T.tocsr() if sparse.issparse(rows) else precise(rows, device).T
            self._gram = gram = self._inner_products(rows)
            jitter = torch.finfo(gram.dtype).eps ** 0.5 * (1 + gram.diagonal().max())
            gram.diagonal().add_(jitter)  # duplicate rows make it singular
            self.rows = torch.linalg.cholesky(gram)
        self._squares = self.rows.square().sum(1)

    def pairwise_distances(self) -> Tensor:
        """Return the squared distances among the rows, of shape (n_reference, n_reference)."""
        inner = self._gram.clone() if self._is_wide else self.rows @ self.rows.T
        return self._distances(inner, self._squares)

    def locate(self, block: Matrix) -> Located:
        block = block.astype(np.float64) / self._spread
        squares = precise(squared_lengths(block), self._device)
        if self._is_wide:
            inner = self._inner_products(block)
            coordinates = torch.linalg.solve_triangular(self.rows.T, inner, upper=True, left=False)
            outside = (squares - coordinates.square().sum(1)).clamp_(min=0)
        else:
            coordinates, outside = precise(dense(block), self._device), torch.zeros_like(squares)
            inner = coordinates @ self.rows.T
        return Located(coordinates, outside, self._distances(inner, squares))

    def _distances(self, inner: Tensor, squares: Tensor) -> Tensor:
        return torch.add(self._squares, inner, alpha=-2, out=inner).add_(squares[:, None]).relu_()

    def _inner_products(self, block: Matrix) -> Tensor:
        if sparse.issparse(block):
            return precise((block @ self._transposed).toarray(), self._device)
        return precise(block, self._device) @ self._transposed
