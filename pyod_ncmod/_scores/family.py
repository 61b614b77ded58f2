"""What a family of score parts is given, and what it must provide."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from pyod_ncmod._networks.folds import Folds
from pyod_ncmod._views.encoding.scaling import Scaler
from pyod_ncmod._views.plan import Plan

from .reference import Reference
from .rows import Parts, Rows

State = TypeVar("State")

# The kinds of evidence: the row is odd, its views disagree, or a cell does not fit its row.
KINDS = ODDNESS, DISAGREEMENT, CELL = "oddness", "disagreement", "cell"


@dataclass(frozen=True)
class FitContext:
    """What the detector hands to every family that is fitted."""

    plan: Plan
    scalers: list[Scaler]
    folds: Folds | None = None  # None if no part needs the networks
    n_neighbors: int = 8
    temperature: float = 1.0
    relation_transfer: bool = False
    seed: int = 0
    verbose: bool = False
    uses_all_rows: bool = False  # the user chose how many reference rows there are
    n_compared: int | None = None  # among very many rows, each is compared with only so many


class Family(ABC, Generic[State]):
    """Score parts that share their state and their work.

    ``fit`` returns the state, which is stored: ``None`` or a ``stored`` dataclass with every number
    that the parts depend on. An instance only caches what follows from that and the reference.
    """

    name: ClassVar[str]  # the key of the state in a stored model
    parts: ClassVar[dict[str, tuple[str, str]]]  # each one's kind of evidence, and why it runs
    is_recalled: ClassVar[bool] = True  # reference rows keep the values that they had at fit
    needs_trust: ClassVar[bool] = False  # it compares a row with the trusted rows alone
    needs: ClassVar[tuple[type[Family[Any]], ...]] = ()  # families that ``measure`` consults

    def __init__(self, state: State, reference: Reference, *needed: Any) -> None:
        self.state = state
        self.reference = reference
        self.needed = needed

    @classmethod
    def obstacle(cls, plan: Plan) -> str | None:
        """Say why the data cannot have the parts, if it cannot."""
        return None

    @classmethod
    @abstractmethod
    def fit(cls, reference: Reference, context: FitContext) -> State: ...

    @abstractmethod
    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        """Return the named parts, higher for outliers. No row may be part of its own evidence."""
