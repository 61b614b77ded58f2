"""The types of column, and how the cells of each become numbers."""

from __future__ import annotations

import hashlib
import unicodedata
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._storage import stored
from .views import Array

TYPES = ("number", "boolean", "date", "duration", "category", "text", "id", "constant")
STRAY = np.inf  # stands for a cell that is no number or date, in a column of those

_BLANKS = ("", "-", "?", "#n/a", "<na>", "n/a", "na", "nan", "nat", "none", "null")
_CLOCK = r"^(\d+:\d\d)$"
# Full-width forms and the minus sign. NFKC would also turn 10² into 102.
_TO_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0x2212: ord("-")}


@stored("column", "type zone format value offset")
@dataclass(frozen=True)
class Column:
    """How one column is read."""

    type: str
    zone: str | None = None  # dates are read on this zone's clock; None if they had no zone
    format: str = "ISO8601"  # of dates that are written as text
    value: float | None = None  # of a constant number: a later departure from it is evidence
    offset: int = 0  # taken from whole numbers that are too large for float64

    @property
    def is_used(self) -> bool:
        return self.type not in ("id", "constant")

    @property
    def is_numeric(self) -> bool:
        """Whether a matrix of numbers can stand for the column as it is."""
        return self.type in ("number", "boolean", "id", "constant")

    @property
    def holds_words(self) -> bool:
        return self.type in ("category", "text")

    def read(self, cells: pd.Series) -> Array:
        """Return float64 values, with NaN for a blank.

        Dates and durations become seconds, and words a digest of their plain spelling.
        """
        if self.holds_words:
            return _by_distinct(cells, lambda values: [digest(value) for value in values])
        if self.is_numeric and cells.dtype.kind in "biuf":
            cells = cells.astype(object) - self.offset if self.offset else cells
            return cells.to_numpy(np.float64, na_value=np.nan)
        if cells.dtype.kind == {"date": "M", "duration": "m"}.get(self.type):
            return self._parse(cells)
        return _by_distinct(cells, self._parse_loosely) - float(self.offset)

    def write(self, values: Array) -> list[Any]:
        """Turn numbers back into what the user would call them."""
        if self.type == "date":
            dates = pd.to_datetime(np.clip(values, -9e9, 9e9).round(3), unit="s")
            summer = np.ones(len(dates), bool)
            return list(dates.tz_localize(self.zone, summer, nonexistent="shift_forward"))
        if self.type == "duration":
            return list(pd.to_timedelta(np.clip(values, -9e9, 9e9).round(6), unit="s"))
        if self.type == "boolean":
            return [None if np.isnan(value) else bool(value > 0.5) for value in values]
        return (values + float(self.offset)).tolist()

    def _parse_loosely(self, values: pd.Series) -> Array:
        texts = as_texts(values)
        is_blank = is_blank_word(texts)
        numbers = np.full(len(values), np.nan)
        if not is_blank.all():
            parsed = self._parse(self._convert(values[~is_blank], texts[~is_blank]))
            numbers[~is_blank] = np.where(np.isnan(parsed), STRAY, parsed)
        return numbers

    def _convert(self, values: pd.Series, texts: pd.Series) -> pd.Series:
        if self.type == "date":
            if has_zone(texts) != (self.zone is not None):
                raise self._zone_error()
            is_text = values.map(lambda value: isinstance(value, str)).to_numpy(bool)
            spelling = self.format if is_text.any() else "ISO8601"
            return pd.to_datetime(texts, format=spelling, errors="coerce", utc=bool(self.zone))
        if self.type == "duration":
            spans = texts.str.replace(_CLOCK, r"\1:00", regex=True)
            return pd.to_timedelta(spans.where(spans.str.contains("[:a-z]")), errors="coerce")
        texts = texts.str.lower().replace({"true": "1", "false": "0"})
        return texts.where(pd.to_numeric(texts, errors="coerce").notna()).astype(float)

    def _parse(self, cells: pd.Series) -> Array:
        if self.type == "date":
            if (cells.dt.tz is None) != (self.zone is None):
                raise self._zone_error()
            if self.zone:
                cells = cells.dt.tz_convert(self.zone).dt.tz_localize(None)
            return (cells.to_numpy("M8[us]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        if self.type == "duration":
            return cells.to_numpy("m8[us]") / np.timedelta64(1, "s")
        return cells.to_numpy(np.float64, na_value=np.nan)

    def _zone_error(self) -> ValueError:
        if self.zone is None:
            return ValueError("has a time zone, but had none at fit; use .dt.tz_localize(None)")
        return ValueError(f"has no time zone, but was in {self.zone} at fit; use .dt.tz_localize")


def as_texts(cells: pd.Series) -> pd.Series:
    """Spell cells as the parsers of numbers and dates expect them."""
    texts = cells.astype(str).str.strip()
    # Translating takes several times as long as searching.
    return texts.str.translate(_TO_ASCII) if texts.str.contains("[^ -~]").any() else texts


def has_zone(texts: pd.Series) -> bool:
    """Whether most of these dates end in an offset."""
    return bool(texts.str.contains(r":\d\d(?:\.\d+)? ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$").mean() > 0.5)


def is_blank_word(texts: pd.Series) -> Array:
    """Whether each text is one of the usual ways to write that a number is missing."""
    return texts.str.lower().isin(_BLANKS).to_numpy()


def plain(value: Any) -> str:
    """Spell a cell without what makes no new category: case, stray spaces, a trailing ".0"."""
    if isinstance(value, Real) and not isinstance(value, bool) and value % 1 == 0:
        return str(int(value))  # type: ignore[call-overload]
    return " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())


def digest(value: Any) -> float:
    """Return a whole number that stands for a word in every process, or NaN for an empty one."""
    text = plain(value).encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(text, digest_size=6).digest(), "big") if text else np.nan


def _by_distinct(cells: pd.Series, function: Any) -> Array:
    codes, distinct = pd.factorize(cells)
    values = function(pd.Series(np.asarray(distinct, object), dtype=object))
    return np.append(np.asarray(values, np.float64), np.nan)[codes]
