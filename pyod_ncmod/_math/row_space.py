"""Exact distances from any row to a set of rows, in at most as many columns as the set has rows."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from .arrays import Matrix, dense, squared_lengths
from .device import precise
from .ridge import times_upper, triangular_inverse


class Located(NamedTuple):
    """The coordinates of some rows in a ``RowSpace``, and their distances to its rows."""

    coordinates: Tensor  # (n_rows, n_dimensions)
    outside: Tensor  # (n_rows,): the squared length that the coordinates do not hold
    distances: Tensor  # (n_rows, n_reference), squared


class ViewDistances:
    """Squared distances to some reference rows in one view, in units of the view's spread."""

    def __init__(self, rows: Matrix, spread: float, device: torch.device) -> None:
        self._spread = spread
        self._device = device
        rows = self._scaled(rows)
        self._transposed = rows.T.tocsr() if sparse.issparse(rows) else precise(rows, device).T
        self._squares = precise(squared_lengths(rows), device)

    def squared(self, block: Matrix) -> Tensor:
        """Return squared distances of shape (n_rows, n_reference). Rounding may leave -1e-16."""
        block = self._scaled(block)
        squares = squared_lengths(block)
        if sparse.issparse(self._transposed):
            return self._distances(self._inner_products(block), precise(squares, self._device))
        # |a|^2 + |b|^2 - 2ab comes out of one matrix product, which saves passes over the result.
        extended = np.column_stack([-2 * dense(block), squares, np.ones(len(squares))])
        return precise(extended, self._device) @ self._extended

    @cached_property
    def _extended(self) -> Tensor:
        return torch.vstack([self._transposed, torch.ones_like(self._squares), self._squares])

    def _scaled(self, block: Matrix) -> Matrix:
        return block.astype(np.float64) / self._spread

    def _distances(self, inner: Tensor, squares: Tensor) -> Tensor:
        return torch.add(self._squares, inner, alpha=-2, out=inner).add_(squares[:, None]).relu_()

    def _inner_products(self, block: Matrix) -> Tensor:
        if sparse.issparse(self._transposed):
            return precise(dense(block @ self._transposed), self._device)
        return precise(dense(block), self._device) @ self._transposed


class RowSpace(ViewDistances):
    """The distances to some reference rows in one view, and coordinates in their span.

    A view with more columns than rows is expressed in the span of those rows. That loses
    nothing that a distance to them needs.
    """

    def __init__(self, rows: Matrix, spread: float, device: torch.device) -> None:
        self._is_wide = rows.shape[1] > rows.shape[0]
        super().__init__(rows if self._is_wide else dense(rows), spread, device)
        if not self._is_wide:
            self.rows = self._transposed.T
        else:
            self._gram = gram = self._inner_products(self._scaled(rows))
            jitter = torch.finfo(gram.dtype).eps ** 0.5 * (1 + gram.diagonal().max())
            gram.diagonal().add_(jitter)  # duplicate rows make it singular
            self.rows = torch.linalg.cholesky(gram)
            self._squares = self.rows.square().sum(1)

    def pairwise_distances(self) -> Tensor:
        """Return the squared distances among the rows, of shape (n_reference, n_reference)."""
        inner = self._gram.clone() if self._is_wide else self.rows @ self.rows.T
        return self._distances(inner, self._squares)

    @cached_property
    def _whitener(self) -> Tensor:
        return triangular_inverse(self.rows.T)

    def locate(self, block: Matrix) -> Located:
        """Return the coordinates of rows, and their squared distances to the reference rows."""
        block = self._scaled(block)
        squares = precise(squared_lengths(block), self._device)
        inner = self._inner_products(block)
        if self._is_wide:
            coordinates = times_upper(inner, self._whitener)
            outside = (squares - coordinates.square().sum(1)).clamp_(min=0)
        else:
            coordinates = precise(dense(block), self._device)
            outside = torch.zeros_like(squares)
        return Located(coordinates, outside, self._distances(inner, squares))
