"""What a family of score parts is given, and what it must provide."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Generic, TypeAlias, TypeVar

import numpy as np
import torch

from .._data.training_rows import MatchingRule, SignatureIndex
from .._data.views import Array, Views, spread
from .._nn.folds import Folds

Parts: TypeAlias = dict[str, Array]  # each of shape (n_rows, n_views); NaN where it does not apply
State = TypeVar("State")

BATCH_ROWS = 256  # keeps a block of distances in the processor's cache


def take(parts: Parts, rows: Array) -> Parts:
    return {name: values[rows] for name, values in parts.items()}


@dataclass(frozen=True)
class Rows:
    """Rows that are ready to be measured."""

    views: Views  # scaled
    extremity: Array  # (n_rows, n_views): the distance from the centre, which scaling hides
    self_index: Array  # (n_rows,): the reference row to leave out of each estimate, or -1
    draw: Array  # (n_rows,): an arbitrary number that does not depend on the batch

    def __len__(self) -> int:
        return len(self.views)

    def __getitem__(self, rows: Array | slice) -> Rows:
        return Rows(self.views[rows], self.extremity[rows], self.self_index[rows], self.draw[rows])

    def only(self, pattern: Array) -> Rows:
        """Hide the views that ``pattern``, of shape (n_views,), leaves out."""
        extremity = np.where(pattern, self.extremity, np.nan)
        return replace(self, views=self.views.only(pattern), extremity=extremity)

    def shuffled(self, views: Array) -> Rows:
        """Give each row these views of the row before it."""
        donors = self.views[np.roll(np.arange(len(self)), 1)]
        blocks = [
            (donors if v in views else self.views).blocks[v] for v in range(len(donors.blocks))
        ]
        return replace(self, views=Views(blocks, self.views.present))

    def folds(self, n_folds: int) -> Array:
        """Send a reference row to the fold that never saw it, and a new row to any."""
        return np.where(self.self_index >= 0, self.self_index, self.draw // n_folds) % n_folds


class Reference:
    """The training rows that a model keeps, in random order, and compares other rows with."""

    def __init__(
        self, views: Views, extremity: Array, matching: MatchingRule, device: torch.device
    ) -> None:
        every = np.arange(len(views))
        self.views, self.rows = views, Rows(views, extremity, every, every)
        self.trusted = np.ones(len(views), bool)  # false for suspected outliers
        self.device, self.matching = device, matching

    def __len__(self) -> int:
        return len(self.views)

    def trusting(self, trusted: Array) -> Reference:
        result = copy.copy(self)
        result.trusted = trusted
        return result

    def look_up(self, scaled: Views, extremity: Array) -> Rows:
        return Rows(scaled, extremity, *self._index.find(scaled))

    @cached_property
    def first_copies(self) -> Array:
        """For each reference row, the index of the first one that equals it."""
        return self._index.find(self.views)[0]

    @cached_property
    def spreads(self) -> list[float]:
        """The root of each view's total variance."""
        return [spread(self.views.observed(view)) for view in range(len(self.views.blocks))]

    @cached_property
    def _index(self) -> SignatureIndex:
        return SignatureIndex(self.views, self.spreads, self.matching)


@dataclass(frozen=True)
class FitContext:
    """What the detector hands to every family that is fitted."""

    folds: Folds
    n_neighbors: int
    temperature: float
    relation_transfer: bool


class Family(ABC, Generic[State]):
    """Score parts that share their state and their work.

    ``fit`` returns the state, which is stored: ``None`` or a ``stored`` dataclass with every number
    that the parts depend on. An instance only caches what follows from that and the reference.
    """

    name: ClassVar[str]  # the key of the state in a stored model
    oddness_parts: ClassVar[tuple[str, ...]] = ()
    disagreement_parts: ClassVar[tuple[str, ...]] = ()  # these need two views
    is_recalled: ClassVar[bool] = True  # reference rows keep the values that they had at fit

    def __init__(self, state: State, reference: Reference) -> None:
        self.state, self.reference = state, reference

    @classmethod
    @abstractmethod
    def fit(cls, reference: Reference, context: FitContext) -> State: ...

    @abstractmethod
    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        """Return the named parts, higher for outliers. No row may be part of its own evidence."""
