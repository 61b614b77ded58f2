"""The one neighbour search: over the views that two rows share, and without the row itself."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from .arrays import Array, Matrix, batches, dense

FAR = 1e30  # the distance to a row that may not serve as a neighbour
_BLOCK_CELLS = 2**19


def leave_out(distances: Tensor, self_index: Tensor | Array, far: float = FAR) -> Tensor:
    """Put each row ``far`` from itself, in place. An index outside the columns names none."""
    self_index = torch.as_tensor(self_index, device=distances.device)
    is_inside = (self_index >= 0) & (self_index < distances.shape[1])
    if is_inside.any():
        distances[is_inside, self_index[is_inside]] = far
    return distances


def smallest(distances: Tensor, k: int, self_index: Tensor | Array) -> tuple[Tensor, Tensor]:
    """Return each row's ``k`` smallest distances and their columns, both of shape (n_rows, k).

    ``distances``, of shape (n_rows, n_others), is overwritten. ``self_index``, of shape (n_rows,),
    is the column to leave out, or -1. Ties go to the earlier column: otherwise rounding, which
    depends on the batch, would choose among duplicates.
    """
    n_columns = distances.shape[1]
    nudge = torch.arange(n_columns, device=distances.device, dtype=distances.dtype) * 1e-12
    leave_out(distances, self_index, 2 * FAR)
    values, indices = distances.add_(nudge).topk(min(k, n_columns - 1), largest=False)
    return (values - nudge[indices]).clamp_(0, FAR), indices


def least_distances(squared: Tensor, k: int, noise: float = 0) -> Tensor:
    """Return the roots of each row's ``k`` least values in any order, with NaN for any ``FAR``.

    ``noise`` is taken off first, since a root would magnify the rounding between duplicates.
    """
    if squared.device.type == "cpu":  # NumPy selects several times as fast as torch
        least = torch.from_numpy(np.partition(squared.numpy(), k - 1)[:, :k])
    else:
        least = squared.topk(k, largest=False, sorted=False).values
    return torch.where(least < FAR, (least - noise).relu().sqrt(), torch.nan)


class CodeDistances:
    """Squared distances to the codes of some rows, over the views that two rows share.

    Codes have the shape (n_views, n_rows, code_size), and their masks lack the last axis. The sum
    over the shared views is scaled up to all views.
    """

    def __init__(self, others: Tensor, others_have: Tensor) -> None:
        # |a|^2 + |b|^2 - 2ab for every shared view comes out of one matrix product.
        pieces = [others, torch.ones_like(others[..., :1]), _squares(others)]
        self._transposed = _side_by_side(pieces, others_have).T
        self._others_have = others_have
        self.n_others = others.shape[1]

    def __call__(self, rows: Tensor, has: Tensor) -> Tensor:
        """Return the shape (n_rows, n_others), with ``FAR`` where no view is shared."""
        pieces = [-2 * rows, _squares(rows), torch.ones_like(rows[..., :1])]
        distances = _side_by_side(pieces, has) @ self._transposed
        if has.all() and self._others_have.all():
            return distances
        shared = has.T.to(rows.dtype) @ self._others_have.to(rows.dtype) / len(rows)
        return distances.div_(shared).nan_to_num_(FAR)


def nearest(
    rows: Tensor, has: Tensor, others: Tensor, others_have: Tensor, k: int, self_index: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the squared distances and indices of each row's nearest ``others``.

    The arguments are as for ``CodeDistances``, and both results have the shape (n_rows, k).
    """
    distances = CodeDistances(others, others_have)
    k = min(k, distances.n_others - 1)
    values = rows.new_full((rows.shape[1], k), FAR)
    indices = torch.zeros_like(values, dtype=torch.long)
    for block in has.any(0).nonzero()[:, 0].split(max(16, _BLOCK_CELLS // distances.n_others)):
        squared = distances(rows[:, block], has[:, block])
        values[block], indices[block] = smallest(squared, k, self_index[block])
    return values, indices


def most_similar(
    rows: Matrix, columns: Matrix, is_barred: Callable[[slice], Array] | None = None
) -> tuple[Array, Array]:
    """Return each row's largest inner product with one of the ``columns``, and which.

    ``is_barred`` marks, for a slice of the rows, the columns that may not serve.
    """
    best = np.zeros(rows.shape[0])
    found = np.zeros(rows.shape[0], int)
    for batch in batches(len(best), max(2 * _BLOCK_CELLS // columns.shape[1], 16)):
        products = dense(rows[batch] @ columns)
        products = np.where(is_barred(batch), 0, products) if is_barred else products
        best[batch] = products.max(axis=1)
        found[batch] = products.argmax(axis=1)
    return best, found


def _squares(values: Tensor) -> Tensor:
    return values.square().sum(-1, keepdim=True)


def _side_by_side(pieces: list[Tensor], has: Tensor) -> Tensor:
    return (torch.cat(pieces, -1) * has[..., None]).transpose(0, 1).flatten(1)


def mean_distance(squared: Tensor, usable: Tensor, k: int, self_index: Tensor) -> Tensor:
    """Return each row's mean distance to its ``k`` nearest ``usable`` others.

    ``squared`` has the shape (n_rows, n_others), and the mask ``usable`` (n_others,).
    """
    closest, _ = smallest(squared + (~usable).to(squared.dtype) * FAR, k, self_index)
    found = closest < FAR
    return (closest.sqrt() * found).sum(1) / found.sum(1)


def joint_distances(
    squared: list[Tensor], has: Tensor, others_have: Tensor, variances: Array | None = None
) -> Tensor:
    """Average squared distances, each of shape (n_rows, n_others), over the views two rows share.

    The masks have the shapes (n_views, n_rows) and (n_views, n_others). The sum is divided by that
    of the shared views' ``variances``, which are 1 by default.
    """
    sizes = squared[0].new_tensor(np.ones(len(squared)) if variances is None else variances)
    if has.all() and others_have.all():
        return sum(squared[1:], squared[0]).div(sizes.sum())
    total = torch.zeros_like(squared[0])
    has = has.to(total.dtype)
    others_have = others_have.to(total.dtype)
    for distances, mask, others_mask in zip(squared, has, others_have, strict=True):
        total.addcmul_(distances, torch.outer(mask, others_mask))
    # Where no view is shared, this is 0 / 0.
    return total.div_((has.T * sizes) @ others_have).nan_to_num_(FAR)


def consensus_graph(codes: Tensor, has: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Solve Equation 8: link each row to the ``k`` others nearest in all views together."""
    return nearest(codes, has, codes, has, k, torch.arange(codes.shape[1], device=codes.device))


def per_fold_graphs(codes: Tensor, has: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return a consensus graph for each entry of the leading axis."""
    graphs = [consensus_graph(*fold, k) for fold in zip(codes, has, strict=True)]
    return torch.stack([graph[0] for graph in graphs]), torch.stack([graph[1] for graph in graphs])


def per_view_graphs(codes: Tensor, has: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return each view's own neighbours, as folds x views x rows x k."""
    graphs = per_fold_graphs(codes.flatten(0, 1)[:, None], has.flatten(0, 1)[:, None], k)
    return graphs[0].unflatten(0, has.shape[:2]), graphs[1].unflatten(0, has.shape[:2])


def transfer_relations(
    codes: Tensor, has: Tensor, others: Tensor, others_have: Tensor, k: int, self_index: Tensor
) -> Tensor:
    """Fill in missing codes with the mean code of the nearest rows that have the view.

    Shapes are as for ``nearest``, and the result has that of ``codes``.
    """
    filled = codes.clone()
    for view in range(len(codes)):
        lack = ~has[view]
        if lack.any():
            donors = others_have & others_have[view]
            distances, indices = nearest(
                codes[:, lack], has[:, lack], others, donors, k, self_index[lack]
            )
            found = (distances < FAR)[..., None]
            filled[view, lack] = (others[view, indices] * found).sum(1) / found.sum(1).clamp(min=1)
    return filled
