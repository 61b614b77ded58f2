"""What a check of cells is given, and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.cells import distinct
from pyod_ncmod._tables.column import Column

from .language import word_frequencies


@stored("coded column", "codes texts")
@dataclass(frozen=True)
class Coded:
    """A column by its distinct values. Case and stray spaces make no other value."""

    codes: Array  # (n_rows,): -1 for a blank
    texts: list[str]  # each value's commonest spelling

    @classmethod
    def of(cls, cells: pd.Series, is_blank: Array, show: Callable[[Any], str]) -> Coded:
        codes, found = distinct(cells)
        return cls(np.where(is_blank, -1, codes), [show(cell).strip() for cell in found]).folded()

    def folded(self) -> Coded:
        """Merge the spellings of one value, and drop the values that no row has."""
        counts, numbers, texts = self.counts, dict[str, int](), list[str]()
        renumbered = np.full(len(self.texts) + 1, -1)
        for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
            if key := " ".join(self.texts[code].casefold().split()):
                renumbered[code] = numbers.setdefault(key, len(numbers))
                texts += [self.texts[code]] * (len(numbers) > len(texts))
        return Coded(renumbered[self.codes].astype(np.int32), texts)

    def replaced(self, rows: Array, texts: Iterable[str | None]) -> Coded:
        codes = self.codes.copy()
        codes[rows] = len(self.texts) + np.arange(len(rows))
        return Coded(codes, [*self.texts, *(text or "" for text in texts)]).folded()

    def followed_by(self, other: Coded) -> Coded:
        later = np.where(other.codes < 0, -1, other.codes + len(self.texts))
        return Coded(np.append(self.codes, later), self.texts + other.texts).folded()

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]


@dataclass(frozen=True)
class CellTable:
    """The columns that are checked, after the rows that a stored check remembers."""

    columns: Mapping[str, Column]
    cells: Mapping[str, Coded]
    # The columns of words, with their case and spaces. The remembered rows are blank.
    as_written: Mapping[str, Coded] = field(default_factory=dict)

    @cached_property
    def frequencies(self) -> dict[str, float]:
        """How often the table's language has each word."""
        return word_frequencies([self.columns, *(cells.texts for _, cells in self.words())])

    def keys(self, names: list[str]) -> Array:
        """Return codes that group the rows, of shape (n_rows, n_names). A zero groups nothing."""
        columns = []
        for name in names:
            cells = self.cells[name]
            is_number = self.columns[name].type == "number"
            zeros = [
                i
                for i, text in enumerate(cells.texts[:50])
                if is_number and self.columns[name].parse_cell(text) == 0
            ]
            columns.append(np.where(np.isin(cells.codes, zeros), -1, cells.codes))
        return np.column_stack(columns)

    def words(self) -> Iterator[tuple[str, Coded]]:
        """The columns whose cells are words or codes, and not numbers or dates."""
        return ((name, c) for name, c in self.cells.items() if self.columns[name].is_spelled)


@dataclass(frozen=True)
class Reason:
    """What speaks against a cell. ``_review.wording`` has a sentence for each ``name``."""

    name: str
    texts: tuple[str, ...] = ()  # the words or cells that it cites
    columns: tuple[str, ...] = ()  # of the row's other cells that take part in it
    n_rows: int = 0  # that support it
    is_proof: bool = False  # it shows a mistake; otherwise the cell is only unusual


class Evidence(NamedTuple):
    """Cells of one column that a check suspects. The arrays have one entry for each."""

    kind: str
    column: str
    rows: Array
    probability: Array  # that the cell is wrong
    expected: Array  # its repair as text, or None
    confidence: Array  # the probability that the repair is right, if the cell is wrong
    reason: Array  # of ``Reason``

    def without(self, marks: Array | list[bool]) -> Evidence:
        """Return it without the marked cells."""
        is_kept = ~np.asarray(marks, bool)
        kind, column, *arrays = self
        return Evidence(kind, column, *(np.asarray(array)[is_kept] for array in arrays))

    @classmethod
    def alike(
        cls,
        kind: str,
        column: str,
        rows: Array,
        probability: Array | float,
        reason: Reason,
        expected: Iterable[str | None] | None = None,
        confidence: float = 0.0,
    ) -> Evidence:
        """Return the evidence against cells that have one reason."""
        ones = np.ones(len(rows))
        repairs = np.full(len(rows), None) if expected is None else np.array([*expected], object)
        reasons = np.full(len(rows), reason, object)
        return cls(kind, column, rows, probability * ones, repairs, confidence * ones, reasons)


Check: TypeAlias = Callable[[CellTable], Iterator[Evidence]]


class Suspicion(NamedTuple):
    """What speaks against a value, wherever it stands."""

    probability: float
    expected: str | None
    confidence: float
    reason: Reason


def by_value(
    kind: str, name: str, cells: Coded, found: Mapping[int, Suspicion]
) -> Iterator[Evidence]:
    """Turn what is suspected of some values into evidence against their rows."""
    if found:
        places = np.full(len(cells.texts) + 1, -1)
        places[list(found)] = np.arange(len(found))
        rows = np.flatnonzero(places[cells.codes] >= 0)
        lines = np.array(list(found.values()), object)[places[cells.codes[rows]]]
        yield by_row(kind, name, rows, lines)


def by_row(kind: str, name: str, rows: Array, lines: Array) -> Evidence:
    """``lines`` holds a ``Suspicion`` for each of the rows, and has the shape (n_rows, 4)."""
    probability, expected, confidence, reason = lines.T
    return Evidence(
        kind, name, rows, probability.astype(float), expected, confidence.astype(float), reason
    )
