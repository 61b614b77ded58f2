"""Inner products and whitened distances from any rows to a pool of rows, dense or sparse."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from .arrays import Array, Matrix, dense, scale_columns, squared_lengths
from .device import precise
from .neighbors import leave_out
from .ridge import triangular_inverse


class InnerProducts:
    """Inner products with the pool, over blocks of columns that each have their gains."""

    def __init__(self, pool: list[Matrix], gains: list[Array], device: torch.device) -> None:
        self._device = device
        self._sparse = {}
        self._dense = {}
        for view, (block, gain) in enumerate(zip(pool, gains, strict=True)):
            weighted = scale_columns(block, gain**2)
            if sparse.issparse(block):
                self._sparse[view] = weighted.T.tocsr()
            else:
                self._dense[view] = weighted
        columns = [np.zeros((pool[0].shape[0], 0)), *self._dense.values()]
        self._transposed = precise(np.hstack(columns), device).T

    def __call__(self, blocks: list[Matrix]) -> Tensor:
        """Return the shape (n_rows, n_pool)."""
        columns = [np.zeros((blocks[0].shape[0], 0)), *(dense(blocks[v]) for v in self._dense)]
        inner = precise(np.hstack(columns), self._device) @ self._transposed
        for view, transposed in self._sparse.items():
            inner += precise(dense(blocks[view].astype(np.float64) @ transposed), self._device)
        return inner


class Whitened:
    """Distances in the metric ``inverse(I + Z'Z / n)``, where ``Z`` is the pool times the gains.

    The inverse is taken over the columns or over the rows, whichever are fewer. Distances are in
    units of the pool's mean length.
    """

    def __init__(self, pool: list[Matrix], gains: list[Array], device: torch.device) -> None:
        self._pool = pool
        self._gains = gains
        self._device = device
        self._solved: dict[tuple[int, ...], tuple[Tensor, Tensor]] = {}
        self._n_rows = pool[0].shape[0]
        self._is_wide = sum(map(len, gains)) > self._n_rows
        if self._is_wide:
            self._products = InnerProducts(pool, gains, device)
            gram = self._products(pool)
            gram.diagonal().add_(self._n_rows)
            self._inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram))
            self._squares = self._n_rows * (1 - self._n_rows * self._inverse.diagonal())
        else:
            rows = self._joined(pool)
            moments = rows.T @ rows / self._n_rows
            moments.diagonal().add_(1)
            self._whitener = triangular_inverse(torch.linalg.cholesky(moments, upper=True))
            self._rows = rows @ self._whitener
            self._squares = self._rows.square().sum(1)
        self._unit = float(self._squares.mean()) or 1.0

    def squared_distances(self, blocks: list[Matrix], self_index: Tensor, n_first: int) -> Tensor:
        """Return those to the first rows of the pool, as (n_rows, n_first).

        ``self_index``, of shape (n_rows,), is each row's place in the pool, or -1. Such a row is
        left out of the metric too, and lies ``FAR`` from itself.
        """
        inner, squares = self._inner_products(blocks, n_first)
        squared = torch.add(self._squares[:n_first], inner, alpha=-2).add_(squares)
        is_fitted = self_index >= 0
        if is_fitted.any():  # Sherman and Morrison's formula
            kept = (self._n_rows - squares[is_fitted]).clamp(min=1e-9)
            squared[is_fitted] += (squares[is_fitted] - inner[is_fitted]).square() / kept
        return leave_out(squared.div_(self._unit), self_index.where(self_index < n_first, -1))

    def regression_errors(
        self, blocks: list[Matrix], is_fitted: Tensor, views: list[int]
    ) -> Tensor:
        """Return the error in each column of these views, when all other columns predict it.

        The shape is (n_rows, n_columns). The rows that ``is_fitted`` marks are in the pool, and are
        left out of the regressions.
        """
        loadings, precisions = self._regressions(tuple(views))
        if self._is_wide:
            inner, squares = self._inner_products(blocks, self._n_rows)
            errors = self._joined(blocks, views) - inner @ loadings
        else:
            rows = self._joined(blocks) @ self._whitener
            errors = rows @ loadings
            squares = rows.square().sum(1, keepdim=True)
        kept = (1 - squares / self._n_rows * is_fitted[:, None]).clamp(min=1e-9)
        return errors / kept / precisions

    def _regressions(self, views: tuple[int, ...]) -> tuple[Tensor, Tensor]:
        """Return the last factor of the precision matrix, and its diagonal times the gains."""
        if views not in self._solved:
            if self._is_wide:
                pool = self._joined(self._pool, views)
                loadings = pool / self._n_rows
                diagonal = 1 - (self._inverse @ pool * pool).sum(0)
            else:
                by_view = self._whitener.split([len(gains) for gains in self._gains])
                loadings = torch.cat([by_view[view] for view in views]).T
                diagonal = loadings.square().sum(0)
            gains = precise(np.concatenate([self._gains[view] for view in views]), self._device)
            self._solved[views] = loadings, diagonal * gains
        return self._solved[views]

    def _inner_products(self, blocks: list[Matrix], n_first: int) -> tuple[Tensor, Tensor]:
        """Return those with the pool, and each row's with itself, of shape (n_rows, 1)."""
        if not self._is_wide:
            rows = self._joined(blocks) @ self._whitener
            return rows @ self._rows[:n_first].T, rows.square().sum(1, keepdim=True)
        plain = self._products(blocks)
        solved = plain @ self._inverse
        pairs = zip(blocks, self._gains, strict=True)
        by_view = [squared_lengths(scale_columns(*pair)) for pair in pairs]
        lengths = precise(np.sum(by_view, axis=0), self._device)
        return self._n_rows * solved[:, :n_first], (lengths - (solved * plain).sum(1))[:, None]

    def _joined(self, blocks: list[Matrix], views: Iterable[int] | None = None) -> Tensor:
        views = range(len(blocks)) if views is None else views
        return precise(np.hstack([dense(blocks[v]) * self._gains[v] for v in views]), self._device)
