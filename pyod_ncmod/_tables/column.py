"""What every type of column provides, and what it is told about the table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from typing_extensions import Self

from pyod_ncmod._math.arrays import Array

from .cells import NULLS, PLACEHOLDERS, Sample, distinct, plain, tidy

STRAY = np.inf  # the value of a cell that its column cannot read; a blank is NaN
NEARLY_ALL = 0.8  # of a column's cells must be of its type; the others are then stray
DAY = 86_400


@dataclass(frozen=True)
class Spelling:
    """What is known of how a table is written. The first four come from the user, and win."""

    decimal: str | None = None
    thousands: str | None = None
    date_format: str | None = None
    blanks: tuple[str, ...] = ()
    may_be_decimal_comma: bool = False  # as in a file whose cells commas do not separate
    has_types: bool = True  # the container tells numbers from text, as frames and Parquet do
    flag: str | None = None  # what the flags for this table begin with; None for a frame
    peers: tuple[Column, ...] | None = None  # the columns that read only one way, once known


class Ambiguous(ValueError):
    """Two readings of a column make sense."""


class Unreadable(ValueError):
    """No reading of a column makes sense. The message is the reason."""


def are_too_many(n_strays: int, sample: Sample) -> bool:
    """Whether so many stray cells leave less than nearly all of a sample."""
    return n_strays > (1 - NEARLY_ALL) * len(sample) + 1e-9  # rounding must not decide a tie


def readable_share(values: Array) -> float:
    """Return the share of the cells that could be read, of those that are not blank."""
    n_strays = int(np.isinf(values).sum())
    n_filled = int((~np.isnan(values)).sum())
    return 1 - n_strays / max(n_filled, 1)


@dataclass(frozen=True, kw_only=True)
class Column:
    """How one column is read and written. ``parse(write(values))`` gives the values again."""

    type: ClassVar[str]
    noun: ClassVar[str] = "a value"  # what a stray cell is not
    is_used: ClassVar[bool] = True
    is_numeric: ClassVar[bool] = False  # a matrix of numbers can stand for the column as it is
    holds_words: ClassVar[bool] = False

    blanks: tuple[str, ...] = NULLS + PLACEHOLDERS

    @classmethod
    def infer(cls, sample: Sample, spelling: Spelling, *, is_declared: bool) -> Self | None:
        """Return the column of this type that reads the most of these cells, if any could."""
        return cls()

    def parse(self, cells: pd.Series) -> Array:
        """Return float64 values, with NaN for a blank and ``STRAY`` for an unreadable cell."""
        codes, values = distinct(cells)
        return np.array([*map(self.parse_cell, values), np.nan], np.float64)[codes]

    def parse_cell(self, cell: Any) -> float:
        """Return the value of one cell that is not null."""
        if not isinstance(cell, str):
            return self._parse_value(cell)
        text = tidy(cell)
        return np.nan if self._is_blank(text) else self._parse_text(text)

    def count_read(self, sample: Sample) -> int:
        """Return the number of a sample's cells that are neither blank nor stray."""
        return int(sample.counts[np.isfinite(self.parse(sample.cells))].sum())

    def write(self, values: Array) -> list[str]:
        """Spell values as the column's own cells are spelled, and a blank as nothing."""
        return [self._write(value) if np.isfinite(value) else "" for value in values.tolist()]

    def restore(self, values: Array) -> list[Any]:
        """Turn values into Python's and pandas' own objects, such as floats and time stamps."""
        return values.tolist()

    def round(self, values: Array) -> Array:
        """Move estimates to the nearest values that the column could hold."""
        return values

    def prepare(self, cells: pd.Series, spelling: Spelling) -> pd.Series:
        """Return the cells of a later table as ``parse`` expects them."""
        return cells

    def check(self, cells: pd.Series) -> None:
        """Raise a ``ValueError`` if the container of later cells shows them to be a mix-up."""

    @property
    def constant(self) -> float | None:
        """The one number of a column that is not used, from which later cells may depart."""
        return None

    @property
    def is_spelled(self) -> bool:
        """Whether its cells are words or codes, in which a letter or a digit can be mistyped."""
        return self.holds_words or self.type in ("id", "constant")

    @property
    def is_plain(self) -> bool:
        """Whether the numbers in a matrix are this column's values as they are."""
        return self.is_numeric

    @property
    def is_read_by_cell(self) -> bool:
        """Whether ``parse_cell`` gives what ``parse`` does, and ``check`` has nothing to say."""
        return False

    @property
    def decisions(self) -> list[str]:
        """What was decided about the spelling, where a reader might have expected otherwise."""
        return []

    def _is_blank(self, text: str) -> bool:
        return (text.lower() if text.isascii() else plain(text)) in self.blanks

    def _parse_text(self, text: str) -> float:
        """Return the value of a tidied text that is no blank, or ``STRAY``."""
        return STRAY

    def _parse_value(self, value: Any) -> float:
        """Return the value of a cell that is no text, or ``STRAY``."""
        return STRAY

    def _write(self, value: float) -> str:
        """Return the text of a finite value."""
        raise TypeError(f"The values of a {self.type} column do not tell its cells.")
