"""Dates, with or without a time and an offset, in seconds on the clock of their column's zone."""

from __future__ import annotations

import contextlib
import datetime as dt
import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from typing_extensions import Self

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array

from . import days
from .cells import Sample, is_number
from .column import DAY, NEARLY_ALL, STRAY, Ambiguous, Column, Spelling, are_too_many
from .times import CLOCK, clock_format, clock_step, commonest_format, parse_clock, write_clock

# An abbreviation such as CST names several zones, so it is passed over.
_OFFSET = r" ?(?:Z|(?:UTC|GMT)?[-+]\d\d(?::?[0-5]\d)?|UTC|[A-Z]{1,3}T)"
_WITH_CLOCK = re.compile(rf"(.{{6,40}}?)(T| at | - |,? )({CLOCK})({_OFFSET})?")
_ORDER_WORDS = {"dmy": "the day first", "mdy": "the month first", "ymd": "the year first"}
_DAY_NUMBER = "day number"  # the format of a column that has nothing else
_MIN_DAY_NUMBERS = 3  # fewer among written dates are typos
_YEAR = 366 * DAY
_FORMAT_TEXTS = 500  # at most so many, evenly spaced, show the format
_SURE = 0.95  # of the cells must be dates, where numbers or codes could look like them by chance


class _Parts(NamedTuple):
    """A written date, cut into its day, its time of day and its offset from UTC."""

    day: days.Day
    gap: str = ""
    clock: str = ""
    offset: str = ""


def split_date(text: str) -> _Parts | None:
    """Return the parts of a written date, or ``None`` if the text is none."""
    found = _WITH_CLOCK.fullmatch(text) if len(text) > 10 else None  # a shorter one has no clock
    day_text, *rest = found.groups("") if found else [text]
    day = days.split_day(day_text) if len(day_text) < 40 else None
    return _Parts(day, *rest) if day else None


def _offset_seconds(text: str) -> int | None:
    """Return the seconds by which an offset is ahead of UTC, or ``None`` if it does not tell."""
    found = re.search(r"([-+])(\d\d):?(\d\d)?$", text)
    if not found:
        return 0 if text.strip() in ("Z", "UTC", "GMT") else None
    sign, hours, minutes = found.groups("0")
    seconds = 3600 * int(hours) + 60 * int(minutes)
    return -seconds if sign == "-" else seconds


@stored("date column", "blanks order first_year format given_format zone reads_day_numbers")
@dataclass(frozen=True, kw_only=True)
class Date(Column):
    """A column of dates, with or without times of day.

    Any usual spelling is read. A cell without an offset is on the column's clock already.
    """

    type = "date"
    noun = "a date"

    order: str | None = None  # of the fields in 01/02/03; None if no cell has shown it
    first_year: int = days.FIRST_YEAR
    format: str = "%Y-%m-%d %H:%M:%S"  # in which dates are written
    given_format: str | None = None  # the user's, for strptime
    zone: str | None = None  # a name, or a fixed offset such as UTC+01:00
    reads_day_numbers: bool = False  # a spreadsheet's, such as 45306 for 15 January 2024

    @classmethod
    def infer(cls, sample: Sample, spelling: Spelling, *, is_declared: bool) -> Self | None:
        """Return the column that reads these cells as written dates, day numbers or both.

        Day numbers are dates if the type is declared, or beside dates of the same years.
        """
        seconds = np.array([days.parse_day_number(value) for value in sample.values])
        is_numbered = np.isfinite(seconds)
        n_numbered = sample.counts[is_numbered].sum()
        share = n_numbered / max(len(sample), 1)
        # A format such as %y%j spells its own dates with five digits.
        has_format = cls(given_format=spelling.date_format)._reading_most_of(sample.texts)
        if is_declared and share >= NEARLY_ALL and not has_format:
            return cls(format=_DAY_NUMBER, reads_day_numbers=True)
        if share < NEARLY_ALL and n_numbered >= _MIN_DAY_NUMBERS:
            written = sample[~is_numbered]
            column = cls._infer_written(written, spelling, is_declared=is_declared)
            if column and _are_near(seconds[is_numbered], column.parse(written.cells)):
                return replace(column, reads_day_numbers=True)
        return cls._infer_written(sample, spelling, is_declared=is_declared)

    @classmethod
    def _infer_written(
        cls, sample: Sample, spelling: Spelling, *, is_declared: bool
    ) -> Self | None:
        """Return the column that reads these cells, leaving day numbers aside."""
        texts = sample.texts + _compact_days(sample)
        native = next((value for value in sample.values if isinstance(value, dt.date)), None)
        given = cls(given_format=spelling.date_format)._reading_most_of(texts)
        parts = {text: found for text in texts if (found := split_date(text))}
        n_unsplit = sum(count for text, count in texts.items() if text not in parts)
        is_likely = (parts or native) and not are_too_many(n_unsplit, sample)
        if not (is_likely or given or is_declared):
            return None
        column = given or cls()
        if parts:
            column = column._spelled_as(parts, texts, sample, spelling)
        elif native and not any(_has_time(value) for value in sample.values):
            column = replace(column, format="%Y-%m-%d")
        zone = getattr(native, "tzinfo", None)
        if zone:
            name = str(zone) if re.fullmatch(r"[\w/+:-]+", str(zone)) else "UTC"  # dateutil's
            column = replace(column, zone=name)
        may_be_codes = re.match(r"%Y%m|%Y.%-?m$|%-", column.format)
        if may_be_codes and not (is_declared or given or native):
            return column if column.count_read(sample) >= _SURE * len(sample) else None
        return column

    def _reading_most_of(self, texts: Counter[str]) -> Self | None:
        """Return this column if the user's format reads most of the texts."""
        if not self.given_format:
            return None
        n_read = sum(count for text, count in texts.items() if self._as_given(text))
        return replace(self, format=self.given_format) if 2 * n_read > texts.total() else None

    def _spelled_as(
        self, parts: dict[str, _Parts], texts: Counter[str], sample: Sample, spelling: Spelling
    ) -> Self:
        """Return the column with the order, century, format and zone that its texts show."""
        day_counts = Counter[days.Day]()
        offset_counts = Counter[int]()
        for text, found in parts.items():
            day_counts[found.day] += texts[text]
            offset = _offset_seconds(found.offset) if found.offset else None
            if offset is not None and abs(offset) < DAY:
                offset_counts[offset] += texts[text]
        try:
            order = _order(day_counts, spelling)
        except Ambiguous:
            if not self.given_format:
                raise _two_orders(parts, sample, spelling) from None
            order = None
        # Where offsets vary, as with summer time, the commonest sets the clock.
        offset = offset_counts.most_common(1)[0][0] if offset_counts else None
        return replace(
            self,
            order=order,
            first_year=days.first_year(day_counts, order or "dmy"),
            format=_format(parts, texts, order or "dmy", offset),
            zone=None if offset is None else str(dt.timezone(dt.timedelta(seconds=offset))),
        )

    def parse(self, cells: pd.Series) -> Array:
        if cells.dtype.kind != "M" or isinstance(cells.dtype, pd.ArrowDtype):
            return super().parse(cells)
        if cells.dt.tz is not None:
            cells = (cells.dt.tz_convert(self.zone) if self.zone else cells).dt.tz_localize(None)
        return _seconds_since_1970(cells.to_numpy("M8[us]"))

    def restore(self, values: Array) -> list[Any]:
        return list(self._as_index(values))

    def _as_index(self, values: Array) -> pd.DatetimeIndex:
        """Return values as time stamps in the column's zone, with NaT for blanks and strays."""
        seconds = np.clip(np.nan_to_num(values), -6.2e10, 2.534e11)  # within the years 1 to 9999
        micros = np.round(seconds * 1e6).astype("M8[us]")
        dates = pd.DatetimeIndex(micros).where(np.isfinite(values))
        summer = np.ones(len(dates), bool)  # decides the hour that a year has twice
        return dates.tz_localize(self.zone, summer, nonexistent="shift_forward")

    def round(self, values: Array) -> Array:
        step = clock_step(self.format if re.search("%-?[HI]", self.format) else "")
        return np.round(values / step) * step

    def check(self, cells: pd.Series) -> None:
        takes_numbers = self._takes_numbers or self.reads_day_numbers
        if cells.dtype.kind in "biuf" and cells.count() and not takes_numbers:
            raise ValueError("holds plain numbers, which are no dates; convert it")
        if isinstance(cells.dtype, pd.DatetimeTZDtype) and self.zone is None:
            raise ValueError("has a time zone, but had none at fit; use .dt.tz_localize(None)")
        is_naive = isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "M"
        if is_naive and self.zone and cells.count():
            raise ValueError(
                f"has no time zone, but was in {self.zone} at fit; use .dt.tz_localize"
            )

    @property
    def decisions(self) -> list[str]:
        found = [_ORDER_WORDS[self.order]] if self.order else []
        if "%y" in self.format:
            found.append(f"years from {self.first_year} to {self.first_year + 99}")
        if self.format.startswith("%Y%m%d"):
            found.append("eight digits for year, month and day")
        if self.reads_day_numbers:
            found.append("five digits for a spreadsheet's day number")
        if self.zone not in (None, "UTC"):
            found.append(f"the clock of {self.zone}")
        return found

    @property
    def _takes_numbers(self) -> bool:
        """Whether the format has no marks, so that a container may hold a date as a number."""
        return bool(re.fullmatch(r"(?:%\w)+", self.format))

    def _as_given(self, text: str) -> dt.datetime | None:
        """Return a text as the user's format reads it, or ``None`` if it does not."""
        with contextlib.suppress(ValueError):
            if self.given_format:
                return dt.datetime.strptime(text, self.given_format)
        return None

    def _parse_text(self, text: str) -> float:
        parts = split_date(text)
        is_usual = parts and (self.order or len(parts.day.orders) == 1)
        date = None if is_usual else self._as_given(text)
        if date:
            return self._parse_value(date)
        if not parts:
            return days.parse_day_number(text) if self.reads_day_numbers else STRAY
        readings = {parts.day.seconds(o, self.first_year) for o in self._orders} - {STRAY}
        if len(readings) != 1:
            return STRAY
        seconds = readings.pop() + (parse_clock(parts.clock) if parts.clock else 0)
        offset = _offset_seconds(parts.offset) if parts.offset and self.zone else None
        if offset is None or seconds == STRAY:
            return seconds
        if self.zone and self.zone.startswith("UTC"):
            return seconds - offset + (_offset_seconds(self.zone) or 0)
        in_utc = np.datetime64(round((seconds - offset) * 1e6), "us")
        return self._parse_value(pd.Timestamp(in_utc, tz="UTC"))

    @property
    def _orders(self) -> tuple[str, ...]:
        """The orders to try.

        Without an order, a cell is read only if both of the usual ones agree or one fails.
        """
        return (self.order,) if self.order else ("dmy", "mdy")

    def _parse_value(self, value: Any) -> float:
        if self.reads_day_numbers and days.parse_day_number(value) != STRAY:
            return days.parse_day_number(value)
        if is_number(value):
            is_digits = self._takes_numbers and math.isfinite(value) and value % 1 == 0
            return self._parse_text(str(int(value))) if is_digits else STRAY
        if not isinstance(value, dt.date | np.datetime64):
            return STRAY
        stamp = pd.Timestamp(value)
        if stamp.tz is not None:
            stamp = (stamp.tz_convert(self.zone) if self.zone else stamp).tz_localize(None)
        return float(_seconds_since_1970(stamp.to_datetime64().astype("M8[us]")))

    def _write(self, value: float) -> str:
        """Use the column's format, or a finer one where that would lose some of the value."""
        if self.format == _DAY_NUMBER and self._parse_text(days.write_day_number(value)) == value:
            return days.write_day_number(value)
        for pattern in self.format, "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M:%S.%6f":
            text = write_clock(days.write_day(pattern, value), value % DAY)
            if self._parse_text(text) == value:
                break
        return text


def _seconds_since_1970(stamps: Any) -> Any:
    return (stamps - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _format(parts: dict[str, _Parts], texts: Counter[str], order: str, offset: int | None) -> str:
    """Return the commonest format of some dates. It shows no offset but the column's own."""
    patterns = Counter[str]()
    for text, found in list(parts.items())[:: 1 + len(parts) // _FORMAT_TEXTS]:
        pattern = found.day.format(order)
        if found.clock:
            pattern += found.gap + clock_format(found.clock)
        if offset is not None and _offset_seconds(found.offset) == offset:
            pattern += found.offset
        patterns[pattern] += texts[text]
    if any("%b" in pattern for pattern in patterns):  # "May" is long and short alike
        patterns = Counter(pattern.replace("%B", "%b") for pattern in patterns.elements())
    return commonest_format(patterns)


def _are_near(seconds: Array, others: Array) -> bool:
    """Whether the middle of some dates lies among others, or no farther out than they spread."""
    others = others[np.isfinite(others)]
    if not len(others):
        return False
    margin = np.ptp(others) + _YEAR
    return bool(others.min() - margin <= np.median(seconds) <= others.max() + margin)


def _has_time(value: Any) -> bool:
    return isinstance(value, dt.datetime) and value.time() != dt.time()


def _compact_days(sample: Sample) -> Counter[str]:
    """Count, as texts, the numbers of eight digits. A frame holds 20240131 as a number."""
    texts = Counter[str]()
    for value, count in zip(sample.values, sample.counts.tolist(), strict=True):
        if is_number(value) and 1e7 <= value < 1e8 and value % 1 == 0:
            texts[str(int(value))] = count
    return texts


def _order(counts: Counter[days.Day], spelling: Spelling) -> str | None:
    """Return the order of fields, or ``None`` if no day needs one, or raise ``Ambiguous``.

    The flag decides, or else the days that read one way only, or else the other columns.
    """
    ambiguous = Counter({day: count for day, count in counts.items() if day.is_ambiguous})
    if not ambiguous:
        return None
    given = _order_in(spelling.date_format or "")
    if given in days.ORDERS:
        n_read = sum(count for day, count in ambiguous.items() if day.exists(given))
        if 2 * n_read > ambiguous.total():
            return given
    orders = days.possible_orders(ambiguous)
    if len(orders) == 1:
        return orders[0]
    if spelling.peers is not None:
        peers = {column.order for column in spelling.peers if isinstance(column, Date)} & {*orders}
        order = peers.pop() if len(peers) == 1 else days.customary_order(ambiguous)
        if order:
            return order
        if len(ambiguous) == 1:  # one day is a constant in either reading
            return orders[0]
    raise Ambiguous


def _order_in(date_format: str) -> str:
    """Return the order of the fields in a format, such as "dmy" for "%d %b %Y"."""
    letters = re.findall(r"%-?([dmy])", date_format.lower().replace("%b", "%m"))
    return "".join(letters[:3])


def _two_orders(parts: dict[str, _Parts], sample: Sample, spelling: Spelling) -> Ambiguous:
    """Return the error for dates that could be day first or month first, with an example."""
    text, day = next(
        (text, found.day)
        for text, found in parts.items()
        if found.day.seconds("dmy", days.FIRST_YEAR) != found.day.seconds("mdy", days.FIRST_YEAR)
    )
    first, second = (day.format(order).replace("%-", "%") for order in ("dmy", "mdy"))
    if spelling.flag:
        cure = f"say which with {spelling.flag}date-format"
    else:
        cure = "convert it with pandas.to_datetime and a format"
    return Ambiguous(
        f'holds dates that could be {first} or {second}, such as "{text}" in row '
        f"{sample.row_of(text)}; {cure}"
    )
