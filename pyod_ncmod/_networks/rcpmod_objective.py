"""What RCPMOD's networks minimise."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass, field

import torch
from torch import Tensor

from pyod_ncmod._math.neighbors import FAR, per_view_graphs, transfer_relations

from . import losses
from .training import TrainingState

_BANK_SHARE = 0.05  # of each batch
_FAR_RANK = 50  # the neighbour in code space that input neighbours must beat


class MemoryBank:
    """The least consistent rows of the last few batches: first in, first out."""

    def __init__(self, n_batches: int) -> None:
        self._batches: deque[Tensor] = deque(maxlen=n_batches)

    def add(self, rows: Tensor, agreement: Tensor) -> None:
        """Keep, for each fold, the rows whose views agree least."""
        count = math.ceil(_BANK_SHARE * len(rows))
        self._batches.append(rows[agreement.topk(count, largest=False).indices])

    def rows(self) -> Tensor | None:
        """Return the rows that are kept, as folds x rows, or None before the first batch."""
        return torch.cat(list(self._batches), -1) if self._batches else None


@dataclass
class RegularisedObjective:
    """RCPMOD's loss: reconstruction, contrast, neighbour alignment and spreading."""

    state: TrainingState
    bank: MemoryBank
    n_neighbors: int
    n_aligned: int | None
    temperature: float
    reconstruction_weight: float
    contrastive_weight: float
    alignment_weight: float
    spreading_weight: float
    relation_transfer: bool
    input_neighbors: Tensor = field(init=False)  # folds x views x rows x k, among the inputs
    neighbors: Tensor = field(init=False)  # the same among the codes
    far: Tensor = field(init=False)  # folds x views x rows: the neighbour of rank ``_FAR_RANK``
    transferred: Tensor | None = None  # the codes, with those of missing views filled in

    def update_graphs(self, round_: int) -> None:
        state = self.state
        if round_ == 0:  # untrained codes know less than the input
            self.neighbors, self.far = self._search(state.inputs)
            self.input_neighbors = self.neighbors
            return
        codes = losses.unit(state.all_codes())
        self.neighbors, self.far = self._search(codes)
        if self.relation_transfer and not state.has.all():
            self_index = torch.arange(codes.shape[2], device=codes.device)
            by_fold = [
                transfer_relations(own, has, own, has, self.n_neighbors, self_index)
                for own, has in zip(codes, state.has, strict=True)
            ]
            self.transferred = torch.stack(by_fold)

    def _search(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Return the near and far neighbours; a row stands in for any that do not exist."""
        distances, lists = per_view_graphs(values, self.state.has, self.n_neighbors + _FAR_RANK)
        self_index = torch.arange(values.shape[2], device=values.device)[:, None]
        lists = torch.where(distances < FAR, lists, self_index)
        return lists[..., : self.n_neighbors], lists[..., :_FAR_RANK][..., -1]

    def loss(self, rows: Tensor, progress: float) -> Tensor:
        state = self.state
        codes = state.encode(rows)
        has = state.pick(state.has, rows)
        loss = self.reconstruction_weight * state.reconstruction_error(rows, codes) * has
        if self.contrastive_weight:
            loss = loss + self.contrastive_weight * self._contrast(rows, codes, has)
        if self.alignment_weight:
            loss = loss + self.alignment_weight * self._alignment(rows, has)
        if self.spreading_weight:
            weight = self.spreading_weight * losses.spreading_schedule(progress)
            loss = loss + weight * self._spreading(rows, codes, has)
        return loss.sum(1)

    def _contrast(self, rows: Tensor, codes: Tensor, has: Tensor) -> Tensor:
        """Return the contrastive term, and add the batch's least consistent rows to the bank."""
        state = self.state
        bank = None
        banked = self.bank.rows()
        if banked is not None:
            bank = state.encode(banked[:, None]), state.pick(state.has, banked[:, None])
        with torch.no_grad():
            partners, linked = losses.other_views(losses.unit(codes), has)
            cosines = (losses.unit(codes) * losses.unit(partners)).sum(-1)
            self.bank.add(rows, torch.where(has & linked, cosines, 1).amin(1))
        if self.transferred is not None:
            codes = torch.where(has[..., None], codes, state.pick(self.transferred, rows))
            has = torch.ones_like(has)
        return losses.outlier_aware_contrast(codes, has, self.temperature, bank)

    def _alignment(self, rows: Tensor, has: Tensor) -> Tensor:
        """Return the neighbour alignment term, on ``n_aligned`` ranks drawn at random."""
        neighbors = self.neighbors[:, :, rows]
        ranks = self.state.uniform(neighbors.shape[-1]).argsort()[: self.n_aligned]
        codes = torch.stack([self.state.encode(neighbors[..., rank]) for rank in ranks])
        return losses.neighbor_alignment(codes, has, self.temperature)

    def _spreading(self, rows: Tensor, codes: Tensor, has: Tensor) -> Tensor:
        """Return the spreading term, which parts the codes but keeps input neighbours near."""
        state = self.state
        ranks = state.integers(self.input_neighbors.shape[-1], len(rows))
        near = state.encode(self.input_neighbors[:, :, rows, ranks])
        far = state.encode(self.far[:, :, rows])
        return losses.koleo(codes, has) + losses.rank_triplet(codes, near, far) * has
