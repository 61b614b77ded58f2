"""Single cells, before their column has a type: their text, and the marks for a blank."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from numbers import Number, Real
from typing import Any

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array

# These are blanks in a column of any type. Like all marks, they are compared in their plain form.
NULLS = ("", "\\n", "#n/a", "(null)", "<na>", "n/a", "null")
# These are blanks among numbers and dates, but may be values among words.
PLACEHOLDERS = ("-", "--", "\u2013", "\u2014", ".", "..", "?", "n.a.", "na", "nan", "nat", "none")

_SAMPLE_ROWS = 20_000
# Full-width forms, the minus sign and curly apostrophes. NFKC would also turn 10² into 102.
_TO_ASCII: dict[int, int | None] = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_TO_ASCII |= {0x2212: ord("-"), 0x2019: ord("'")}
_TO_ASCII |= dict.fromkeys([0x200B, 0x200E, 0x200F, 0xFEFF])  # invisible, and so removed
# What a container adds to a code: 7.0 for 7, and a time to a day.
_ADDED = re.compile(r"^(-?\d+)\.0+$|^(\d{4}-\d\d-\d\d)[ t]00:00:00$")


def tidy(text: str) -> str:
    """Spell a cell as the parsers expect it: ASCII digits and signs, and single spaces."""
    return " ".join((text if text.isascii() else text.translate(_TO_ASCII)).split())


def plain(value: Any) -> str:
    """Spell a cell without case and stray spaces, and a whole number without a point."""
    if isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer():
        return str(int(value))  # type: ignore[call-overload]
    return " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())


def as_code(value: Any) -> str:
    """Spell a category or a key in the same way whatever held it. "007" stays apart from 7."""
    return value.hex() if isinstance(value, bytes) else _ADDED.sub(r"\1\2", plain(value))


def is_number(value: Any) -> bool:
    """Whether a cell holds a number as such, and not its text or a truth value."""
    return isinstance(value, Number) and not isinstance(value, bool | complex | np.timedelta64)


def distinct(cells: pd.Series) -> tuple[Array, list[Any]]:
    """Return a code for each cell, which is -1 for a null, and the cell that each code means."""
    try:
        codes, values = pd.factorize(cells)
    except (TypeError, NotImplementedError):  # lists and dicts cannot be hashed
        values = cells.to_numpy(object)
        return np.where(pd.isna(values), -1, np.arange(len(values))), list(values)
    return codes, values.tolist()


@dataclass(frozen=True)
class Sample:
    """Some of a column's cells, none of them null, from which its type is inferred."""

    cells: pd.Series  # the distinct ones, each under the label of the first row that has it
    counts: Array  # of the rows that have each

    @classmethod
    def of(cls, cells: pd.Series) -> Sample:
        """Return a sample of evenly spaced cells."""
        filled = cells.dropna()
        filled = filled.iloc[:: 1 + len(filled) // _SAMPLE_ROWS]
        codes, _ = distinct(filled)
        _, first, counts = np.unique(codes, return_index=True, return_counts=True)
        return cls(filled.iloc[first], counts)

    def __len__(self) -> int:
        """The number of cells, repeats included."""
        return int(self.counts.sum())

    def __getitem__(self, mask: Any) -> Sample:
        mask = np.asarray(mask, bool)
        return Sample(self.cells[mask], self.counts[mask])

    @cached_property
    def values(self) -> list[Any]:
        return self.cells.tolist()

    @cached_property
    def texts(self) -> Counter[str]:
        """The cells that are text, tidied, with their counts."""
        texts: Counter[str] = Counter()
        for value, count in zip(self.values, self.counts.tolist(), strict=True):
            if isinstance(value, str):
                texts[tidy(value)] += count
        return texts

    def count_texts(self, matches: Callable[[str], Any]) -> int:
        """Return the number of cells whose tidied text ``matches``."""
        return sum(count for text, count in self.texts.items() if matches(text))

    def without_marks(self, marks: Collection[str]) -> Sample:
        """Return the sample without the texts whose plain form is among ``marks``."""
        if not self.texts:
            return self
        return self[[not isinstance(cell, str) or plain(cell) not in marks for cell in self.values]]

    def row_of(self, text: str) -> Any:
        """Return the label of a row that holds one of ``texts``."""
        return next(row for row, cell in self.cells.items() if tidy(str(cell)) == text)
