"""What a check of cells is given, and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.cells import distinct
from pyod_ncmod._tables.column import Column

from .language import COMMON, word_frequencies, words_of

_LIKELY = 0.8  # the least probability of a cell that is likely wrong
_SURE_REPAIR = 0.5  # the confidence from which later checks see a repair in its cell's place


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

    def mended(self, evidence: list[Evidence]) -> Coded:
        """Return it with these cells repaired, or else blank."""
        codes = self.codes.copy()
        codes[[each.row for each in evidence]] = len(self.texts) + np.arange(len(evidence))
        return Coded(codes, self.texts + [each.sure_repair or "" for each in evidence]).folded()

    def followed_by(self, other: Coded) -> Coded:
        later = np.where(other.codes < 0, -1, other.codes + len(self.texts))
        return Coded(np.append(self.codes, later), self.texts + other.texts)

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    @cached_property
    def rows(self) -> list[Array]:
        """The rows of each value."""
        by_value = np.argsort(self.codes, kind="stable")[np.sum(self.codes < 0) :]
        return np.split(by_value, np.cumsum(self.counts)[:-1])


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

    def is_real(self, text: str) -> bool:
        """Whether a text has words, and the language commonly has them all."""
        return min((self.frequencies.get(word, 0) for word in words_of(text)), default=0) >= COMMON

    def keys(self, names: list[str]) -> Array:
        """Return codes that group the rows, of shape (n_rows, n_names). A zero groups nothing."""
        keys = np.column_stack([self.cells[name].codes for name in names])
        for name, codes in zip(names, keys.T, strict=True):
            if self.columns[name].type == "number":
                (zero,) = self.columns[name].write(np.zeros(1))
                codes[codes == [*self.cells[name].texts, zero].index(zero)] = -1
        return keys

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
    """What a check holds against one cell."""

    row: int
    column: str
    kind: str  # a key of ``KINDS``
    probability: float  # that the cell is wrong
    reason: Reason
    repair: str | None = None
    confidence: float = 0.0  # the probability that the repair is right, if the cell is wrong

    @property
    def likely_wrong(self) -> bool:
        return bool(self.reason.is_proof and self.probability >= _LIKELY)

    @property
    def sure_repair(self) -> str | None:
        return self.repair if self.confidence >= _SURE_REPAIR else None


Check: TypeAlias = Callable[[CellTable], Iterator[Evidence]]
