"""A column of format 2, which reads cells as release 0.2 did, so that its scores stay the same."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.cells import distinct, plain
from pyod_ncmod._tables.column import (
    NEARLY_ALL,
    STRAY,
    Column,
    Spelling,
    Unreadable,
    readable_share,
)
from pyod_ncmod._tables.dates import Date
from pyod_ncmod._tables.inference import TYPES, Request, infer
from pyod_ncmod._tables.words import digest

from .guesses import as_texts, guessed

_BLANKS = ("", "-", "?", "#n/a", "<na>", "n/a", "na", "nan", "nat", "none", "null")
_CLOCK = r"^(\d+:\d\d)$"
_OFFSET = r":\d\d(?:\.\d+)? ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$"


@stored("column", "blanks zone format value offset", type="kind")
@dataclass(frozen=True, kw_only=True)
class FormerColumn(Column):
    """A column of any ``kind``. ``blanks`` holds only the marks that a user adds for one run."""

    kind: str
    zone: str | None
    format: str  # of dates that are written as text
    value: float | None  # of a constant number
    offset: int = 0

    def __post_init__(self) -> None:
        today = TYPES[self.kind]
        for name in "type", "noun", "is_used", "is_numeric", "holds_words":
            object.__setattr__(self, name, getattr(today, name))

    @property
    def constant(self) -> float | None:
        return self.value

    @property
    def is_plain(self) -> bool:
        return self.is_numeric and not self.offset

    def parse(self, cells: pd.Series) -> Array:
        if not self.is_used and self.value is None:
            return np.zeros(len(cells))
        if self.is_numeric and cells.dtype.kind in "biuf":
            cells = cells.astype(object) - self.offset if self.offset else cells
            values = cells.to_numpy(np.float64, na_value=np.nan)
            return np.where(np.isinf(values), STRAY, values)
        if cells.dtype.kind == {"date": "M", "duration": "m"}.get(self.kind):
            return self._from_dtype(cells)
        codes, found = distinct(cells)
        if self.holds_words:
            values = np.array([digest(text) if text else np.nan for text in map(plain, found)])
        else:
            values = self._from_objects(pd.Series(found, dtype=object)) - float(self.offset)
        return np.append(values, np.nan)[codes]

    def write(self, values: Array) -> list[str]:
        if self.kind == "date":
            return Date(format=self.format.replace("ISO8601", "%Y-%m-%d")).write(values)
        return TYPES[self.kind]().write(values + float(self.offset))

    def restore(self, values: Array) -> list[Any]:
        if self.kind == "date":
            dates = pd.to_datetime(np.clip(values, -9e9, 9e9).round(3), unit="s")
            summer = np.ones(len(dates), bool)
            return list(dates.tz_localize(self.zone, summer, nonexistent="shift_forward"))
        return TYPES[self.kind]().restore(values + float(self.offset))

    def round(self, values: Array) -> Array:
        return values if self.is_numeric else values.round()

    def prepare(self, cells: pd.Series, spelling: Spelling) -> pd.Series:
        """Return a file's cells as pandas guessed them, and respelled if they cannot be read so."""
        if self.blanks:
            cells = cells.astype(object).mask(cells.map(plain).isin(self.blanks))
        given = cells
        cells = guessed(cells, spelling)
        if self.holds_words or not self.is_used or readable_share(self.parse(cells)) >= NEARLY_ALL:
            return cells
        with contextlib.suppress(Unreadable):
            today = infer(Request(given, None, self.kind), replace(spelling, peers=()))
            today = replace(today, zone=self.zone) if isinstance(today, Date) else today
            values = today.parse(given)
            cells = pd.Series(
                today.restore(np.where(np.isinf(values), np.nan, values)), given.index
            )
            if self.kind == "date":
                cells = cells.dt.strftime(self.format.replace("ISO8601", "%Y-%m-%d %X%z"))
            cells = cells.astype(object).mask(np.isinf(values), "stray")
        return cells

    def check(self, cells: pd.Series) -> None:
        if self.kind in ("date", "duration") and cells.dtype.kind in "biuf" and cells.count():
            raise ValueError(f"holds plain numbers, which are no {self.kind}s; convert it")

    def _from_objects(self, values: pd.Series) -> Array:
        """Return the values of distinct cells of any type."""
        texts = as_texts(values)
        is_blank = texts.str.lower().isin(_BLANKS).to_numpy()
        numbers = np.full(len(values), np.nan)
        if not is_blank.all():
            parsed = self._from_dtype(self._to_dtype(values[~is_blank], texts[~is_blank]))
            numbers[~is_blank] = np.where(np.isnan(parsed), STRAY, parsed)
        return numbers

    def _to_dtype(self, values: pd.Series, texts: pd.Series) -> pd.Series:
        """Convert cells to this column's dtype, with a null for each that cannot be."""
        if self.kind == "date":
            if (texts.str.contains(_OFFSET).mean() > 0.5) != (self.zone is not None):
                raise self._zone_error()
            is_text = values.map(lambda value: isinstance(value, str)).to_numpy(bool)
            spelling = self.format if is_text.any() else "ISO8601"
            return pd.to_datetime(texts, format=spelling, errors="coerce", utc=bool(self.zone))
        if self.kind == "duration":
            spans = texts.str.replace(_CLOCK, r"\1:00", regex=True)
            return pd.to_timedelta(spans.where(spans.str.contains("[:a-z]")), errors="coerce")
        texts = texts.str.lower().replace({"true": "1", "false": "0"})
        return texts.where(pd.to_numeric(texts, errors="coerce").notna()).astype(float)

    def _from_dtype(self, cells: pd.Series) -> Array:
        if self.kind == "date":
            if (cells.dt.tz is None) != (self.zone is None):
                raise self._zone_error()
            if self.zone:
                cells = cells.dt.tz_convert(self.zone).dt.tz_localize(None)
            return (cells.to_numpy("M8[us]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        if self.kind == "duration":
            return cells.to_numpy("m8[us]") / np.timedelta64(1, "s")
        return cells.to_numpy(np.float64, na_value=np.nan)

    def _zone_error(self) -> ValueError:
        if self.zone is None:
            return ValueError("has a time zone, but had none at fit; use .dt.tz_localize(None)")
        return ValueError(f"has no time zone, but was in {self.zone} at fit; use .dt.tz_localize")
