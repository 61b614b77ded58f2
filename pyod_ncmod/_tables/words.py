"""Categories, codes and text. A value is a digest of the cell, without case and stray spaces."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from typing_extensions import Self

from pyod_ncmod._base.records import stored

from .cells import NULLS, PLACEHOLDERS, Sample, as_code
from .column import Column, Spelling
from .numbers import split_number

_MAX_CATEGORIES = 50  # a column with more values, of several words each, is text
_LONGEST_NUMBER = 15  # in digits; more make a code, since a float would lose some
# Fewer cells with a leading zero may be typos.
_MIN_PADDED_COUNT = 2
_MIN_PADDED_SHARE = 0.005
_MAX_DECIMAL_SHARE = 0.05  # with more decimal fractions, the column holds amounts


def digest(text: str) -> float:
    """Return a whole number that stands for a text in every process."""
    hashed = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=6)
    return int.from_bytes(hashed.digest(), "big")


@dataclass(frozen=True, kw_only=True)
class _Words(Column):
    """A column whose cells are only compared as texts."""

    holds_words = True

    blanks: tuple[str, ...] = NULLS
    remark: str = ""  # why cells that look like numbers are not checked as numbers

    @classmethod
    def infer(cls, sample: Sample, spelling: Spelling, *, is_declared: bool) -> Self:
        """Return the column, with the placeholders that are blanks in it.

        A placeholder is a value among its like: "NA" beside "EU", and "-" beside "+".
        """
        known = {*NULLS, *PLACEHOLDERS}
        others = [text for text in sample.texts if text.lower() not in known]
        marks = [mark for mark in PLACEHOLDERS if mark != "none"]
        abbreviations = [text for text in others if re.fullmatch("[A-Z]{2,5}", text)]
        if 2 * len(abbreviations) > len(others):
            marks = [mark for mark in marks if not mark.isalpha()]
        if len(others) == 1 or any(not re.search(r"\w", text) for text in others):
            marks = [mark for mark in marks if mark[0].isalpha()]
        remark = "" if is_declared else _remark(sample)
        return cls(blanks=(*NULLS, *marks), remark=remark)

    @property
    def decisions(self) -> list[str]:
        return [self.remark] if self.remark else []

    @property
    def is_read_by_cell(self) -> bool:
        return True

    def parse_cell(self, cell: Any) -> float:
        code = as_code(cell)
        return np.nan if code in self.blanks else digest(code)


@stored("category column", "blanks remark")
@dataclass(frozen=True, kw_only=True)
class Category(_Words):
    """A column of labels or codes."""

    type = "category"


@stored("text column", "blanks remark")
@dataclass(frozen=True, kw_only=True)
class Text(_Words):
    """A column of free text, which is encoded by its words."""

    type = "text"


def are_digit_codes(sample: Sample) -> bool:
    """Whether cells of digits name things and count nothing, as 02134 and long numbers do."""
    digits = {text: count for text, count in sample.texts.items() if text.isdecimal()}
    n_padded = sum(count for text, count in digits.items() if text[0] == "0" and len(text) > 1)
    n_long = sum(count for text, count in digits.items() if len(text) > _LONGEST_NUMBER)
    are_padded = n_padded >= max(_MIN_PADDED_COUNT, _MIN_PADDED_SHARE * len(sample))
    are_codes = are_padded or 2 * n_long > len(sample)
    return are_codes and 2 * sum(digits.values()) > len(sample) and not _has_decimals(sample)


def _has_decimals(sample: Sample) -> bool:
    n_decimals = sample.count_texts(lambda text: re.fullmatch(r"-?\d*[.,]\d+", text))
    return n_decimals > _MAX_DECIMAL_SHARE * len(sample)


def _remark(sample: Sample) -> str:
    """Return why cells that look like numbers are read as words, or else nothing."""
    if are_digit_codes(sample):
        return "the digits as codes, and not as numbers"
    units = Counter[str]()
    for text, count in sample.texts.items():
        parts = split_number(text)
        if parts:
            units[parts.unit] += count
    if 2 * units.total() > len(sample) and 4 * max(units.values()) > len(sample):
        return "the cells as words, since too few are numbers in one unit"
    return ""


def word_type(sample: Sample) -> type[Category | Text]:
    """Return ``Text`` for many values that are phrases or hardly repeat, else ``Category``."""
    codes = {as_code(value) for value in sample.values}
    is_wordy = len(codes) > _MAX_CATEGORIES and 2 * sum(" " in c for c in codes) > len(codes)
    is_varied = len(codes) > max(len(sample) / 2, _MAX_CATEGORIES)
    return Text if is_wordy or is_varied else Category
