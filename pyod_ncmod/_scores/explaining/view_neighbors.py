"""The reference rows that each view of a row resembles, and what that says about the view."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.neighbors import FAR, leave_out, smallest
from pyod_ncmod._scores.disagreement.subsamples import Subsamples
from pyod_ncmod._scores.registry import Measurer
from pyod_ncmod._scores.rows import Rows


class ViewNeighbors:
    """The distances from some rows to all reference rows but themselves."""

    def __init__(self, measurer: Measurer, rows: Rows) -> None:
        self._trusted = measurer.reference.trusted
        self._self_index = torch.as_tensor(rows.self_index, device=measurer.reference.device)
        each = measurer.family(Subsamples).distances(rows)
        self._distances = [leave_out(distances, self._self_index) for distances in each]

    def nearest(self, k: int) -> Array:
        """Return reference indices, or -1, of shape (n_rows, n_views + 1, k).

        The last list of each row is for all views together.
        """
        lists = [self._nearest(distances.clone(), k) for distances in self._distances]
        found = torch.stack(lists, 1).cpu().numpy()
        return np.pad(found, [(0, 0), (0, 0), (0, k - found.shape[2])], constant_values=-1)

    def rank_disagreement(self, k: int) -> Array:
        """Return how far down one view ranks another's ``k`` trusted neighbours, from 0 to 1.

        The result has the shape (n_rows, n_views, n_views), with NaN on the diagonal.
        """
        each = self._distances[:-1]
        untrusted = torch.as_tensor(~self._trusted, device=self._self_index.device)
        named = torch.cat([self._nearest(d.masked_fill(untrusted, FAR), k) for d in each], 1)
        roots = []
        for distances in each:
            there = distances.gather(1, named.clamp(min=0))
            nearer = torch.searchsorted(distances.sort(1).values, there - 1e-9)
            shares = nearer.to(there.dtype) / (distances < FAR).sum(1, keepdim=True)
            shares = torch.where((named >= 0) & (there < FAR), shares, torch.nan)
            roots.append(shares.sqrt().unflatten(1, (len(each), -1)).nanmean(2))
        table = torch.stack(roots, 1).cpu().numpy()
        return np.where(np.eye(len(each), dtype=bool), np.nan, (table + table.swapaxes(1, 2)) / 2)

    def _nearest(self, distances: Tensor, k: int) -> Tensor:
        closest, indices = smallest(distances, k, self._self_index)
        return torch.where(closest < FAR, indices, -1)
