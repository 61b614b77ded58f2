"""What a check finds, as data. ``_review.wording`` puts it into words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.column import DAY, STRAY, Column

from .cells.check import Reason

UNEXPECTED = "unexpected"  # the kind of a cell that only a detector suspects

_SURE = 2.0  # the log ratio at which even a value within its range is blamed

FindingKind: TypeAlias = Literal[
    "cell",  # one cell is to blame
    "cell or record",  # one cell stands out, but the row may as well have the wrong record
    "conflict",  # any of several cells may be wrong
    "record",  # the row does not fit its joined record
    "sides",  # the two sides of a pair do not match
]


@dataclass(frozen=True)
class SuspectCell:
    """A cell, what it should have been, and what speaks against it."""

    position: int  # of its row
    name: str  # of its column
    column: Column
    written: Any
    value: float  # as its column parses it
    expected: Any = None
    kind: str = UNEXPECTED  # a key of ``KINDS``
    probability: float = 0.0  # that it is wrong
    likely_wrong: bool = False  # something shows a mistake; otherwise it is only unusual
    record: int | None = None  # the joined record that it lies in, once blocks are merged

    # What a detector says of it.
    low: Any = None
    high: Any = None
    score: float = -np.inf  # the log of how much likelier it is as a fault

    # What a check of cells says of it. See ``Evidence``.
    reason: Reason | None = None
    repair: str | None = None
    confidence: float = 0.0

    @property
    def is_stray(self) -> bool:
        return bool(self.value == STRAY)

    @property
    def stands_out(self) -> bool:
        """Whether a detector's score is enough to blame it."""
        return self.score > _SURE or (self.score > 0 and not self.is_in_range)

    @property
    def is_in_range(self) -> bool:
        if self.column.holds_words or not np.isfinite(self.value):
            return False
        _, low, high = self.estimates
        if self.column.type == "time":
            return bool((self.value - low) % DAY <= (high - low) % DAY)
        return bool(low <= self.value <= high)

    @cached_property
    def estimates(self) -> Array:
        """The values of ``expected``, ``low`` and ``high``."""
        return self.column.parse(pd.Series([self.expected, self.low, self.high]))


@dataclass(frozen=True)
class Finding:
    """A row that is worth reviewing. It also stands for its duplicates, or its record's rows."""

    position: int
    kind: FindingKind
    cells: Sequence[SuspectCell]  # those that the finding is about, worst first
    row_cells: Sequence[SuspectCell] = ()  # all suspect cells of the row, likeliest first
    marked: Sequence[str] = ()  # the columns to highlight
    score: float = 0.0
    count: int = 1  # of the rows that it stands for
    key: Any = None  # the join's key, or the row's id
    similar: Sequence[list[str]] = ()  # training rows, as text
    join: int = 0  # the number of the join that it concerns
    record: int | None = None  # of that join, if the record's other rows share the finding
    blames_record: bool = False  # and so stands for all its rows, suspect or not
    is_of_record: bool = False  # so that any of the record's rows may stand for it
    partner: Any = None  # for pairs: the label of the row whose right side fits better
    lean: float = 0.0  # from -1 to 1: how far it is like findings that were fine, or confirmed
    identity: str = ""  # a digest of its content, by which a sheet names it

    @property
    def cell(self) -> SuspectCell | None:
        """The one cell that is named, unless several share the blame."""
        return self.cells[0] if self.kind in ("cell", "cell or record") else None

    @property
    def likely_wrong(self) -> bool:
        """Whether something shows a mistake in its row. Otherwise the row is only unusual."""
        return any(cell.likely_wrong for cell in (*self.cells, *self.row_cells))

    @property
    def kind_of_fault(self) -> str:
        """The kind of its one cell, or else its own."""
        return self.cell.kind if self.cell else self.kind

    @property
    def column(self) -> str | None:
        return self.cell.name if self.cell else None

    @property
    def culprits(self) -> Sequence[SuspectCell]:
        """The cells of which one is wrong. There are none if the row is merely mismatched."""
        return self.cells if self.kind in ("cell", "conflict") else ()

    @property
    def about(self) -> list[str]:
        """The columns that it names or marks."""
        return list(dict.fromkeys([*(cell.name for cell in self.cells), *self.marked]))


class Found(NamedTuple):
    """All that a check finds at one false discovery rate."""

    findings: list[Finding]  # worst first
    cells: list[SuspectCell]  # likeliest first


def one_per_record(findings: list[Finding]) -> list[Finding]:
    """Keep the first of the findings that share a record, and let it count the others."""
    kept: dict[object, Finding] = {}
    for each in findings:
        shared = each.position if each.record is None else (each.join, each.record)
        first = kept.get(shared)
        kept[shared] = replace(first, count=first.count + each.count) if first else each
    return list(kept.values())


def positions_of(items: Sequence[Finding] | Sequence[SuspectCell]) -> Array:
    return np.array([item.position for item in items], int)
