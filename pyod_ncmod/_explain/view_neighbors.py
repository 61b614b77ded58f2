"""The reference rows that each view of a row resembles, and what that says about the view."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from .._data.views import Array, Views
from .._scoring.calibration import Norm, known_mean
from .._scoring.model import Scorer
from .._stats.neighbors import FAR, smallest

_SIZE = 8  # neighbours that speak for a view
_NORM_ROWS = 256


class Company:
    """``own`` is each scaled row's index among the reference rows, or -1."""

    def __init__(self, scorer: Scorer, scaled: Views, own: Array) -> None:
        self._trusted = scorer.model.trusted
        self._own = torch.as_tensor(own, device=scorer.device)
        blocks = zip(*(panel.distances(scaled) for panel in scorer.panels), strict=True)
        self._distances = [torch.cat(each, 1) for each in blocks]
        for distances in self._distances:
            distances[self._own >= 0, self._own[self._own >= 0]] = FAR

    def neighbors(self, k: int) -> Array:
        """Return rows x (each view, then all together) x k reference indices, or -1."""
        lists = [self._nearest(distances.clone(), k) for distances in self._distances]
        found = torch.stack(lists, 1).cpu().numpy()
        return np.pad(found, [(0, 0), (0, 0), (0, k - found.shape[2])], constant_values=-1)

    def doubted(self) -> Array:
        """Return the share of each view's neighbours that are suspect themselves."""
        return np.append(~self._trusted, False)[self.neighbors(_SIZE)[:, :-1]].mean(axis=2)

    def quarrels(self) -> Array:
        """Return rows x views x views: how far down one view ranks the other's neighbours."""
        each = self._distances[:-1]
        doubted = torch.as_tensor(~self._trusted, device=self._own.device)
        named = torch.cat([self._nearest(d.masked_fill(doubted, FAR), _SIZE) for d in each], 1)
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
        closest, indices = smallest(distances, k, self._own)
        return torch.where(closest < FAR, indices, -1)


def quarrel_norm(scorer: Scorer) -> Norm:
    """Return what is usual for each pair of views. One spread keeps the pairs comparable."""
    sample = scorer.model.reference[:_NORM_ROWS]
    quarrels = Company(scorer, sample, np.arange(len(sample))).quarrels()
    norm = Norm.robust(quarrels)
    spreads = np.where(np.isnan(quarrels).all(axis=0), np.nan, norm.spread)
    return Norm(norm.centre, np.maximum(known_mean(spreads.ravel()), 1e-3))
