"""Spans of time, in seconds."""

from __future__ import annotations

import datetime as dt
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from typing_extensions import Self

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array

from .cells import Sample
from .column import DAY, STRAY, Column, Spelling
from .times import is_clock, parse_clock, seconds_of, split_seconds

# "27:10", "1:30.5" and "1 day, 2:00:00".
_AS_CLOCK = re.compile(
    r"(?:(?P<days>-?\d{1,9}) days?,? \+?)?(?P<sign>-?)(?P<first>\d{1,9}):(?P<second>[0-5]\d)"
    r"(?::(?P<third>[0-5]\d(?:[.,]\d+)?)|(?P<fraction>[.,]\d+))?"
)
_AMOUNT = r"(\d{1,9}(?:[.,]\d+)?) ?"
_UNITS = {
    "w(?:eeks?)?": 7 * DAY,
    "d(?:ays?)?": DAY,
    "h(?:(?:ou)?rs?)?": 3600,
    "m(?:in(?:ute)?s?)?": 60,
    "s(?:ec(?:ond)?s?)?": 1,
}
# "1h 30m", "2 days" and ISO's "PT1H30M".
_IN_WORDS = re.compile(
    r"(-?)p?" + "".join(rf"(?:t?{_AMOUNT}{unit}\.?,? ?)?" for unit in _UNITS), re.IGNORECASE
)
_LONGEST = 9e9  # what pandas can hold in nanoseconds


@stored("duration column", "blanks style short_unit")
@dataclass(frozen=True, kw_only=True)
class Duration(Column):
    """A column of spans of time, written as on a clock or in words."""

    type = "duration"
    noun = "a duration"

    style: str = "h:mm:ss"  # or "h:mm", "words" or "days"
    short_unit: int = 3600  # of the 1 in "1:30": an hour, or else a minute

    @classmethod
    def infer(cls, sample: Sample, spelling: Spelling, *, is_declared: bool) -> Self | None:
        styles = Counter[str]()
        short: list[int] = []  # the first fields of cells that have two
        long: list[int] = []  # and of those that have three
        for text, count in sample.texts.items():
            clock = _AS_CLOCK.fullmatch(text)
            if clock and clock["third"]:
                styles["h:mm:ss"] += count
                long.append(int(clock["first"]))
            elif clock:
                styles["h:mm"] += count
                short.append(int(clock["first"]))
            elif _IN_WORDS.fullmatch(text):
                styles["days" if re.fullmatch(r"-?\d+ days?", text) else "words"] += count
        if not (styles or any(map(_is_span, sample.values)) or is_declared):
            return None
        # As on a stopwatch, where 59:30 comes just before 1:00:30.
        is_stopwatch = short and long and 24 <= max(short) < 60 and min(long) > 0
        style = styles.most_common(1)[0][0] if styles else cls.style
        return cls(style=style, short_unit=60 if is_stopwatch else 3600)

    def parse(self, cells: pd.Series) -> Array:
        if cells.dtype.kind != "m":
            return super().parse(cells)
        spans = cells.to_numpy("m8[us]", na_value=np.timedelta64("NaT", "us"))
        return spans / np.timedelta64(1, "s")

    def restore(self, values: Array) -> list[Any]:
        return list(pd.to_timedelta(np.clip(values, -_LONGEST, _LONGEST).round(6), unit="s"))

    def round(self, values: Array) -> Array:
        step = {"days": DAY, "h:mm": self.short_unit // 60}.get(self.style, 1)
        return np.round(values / step) * step

    def check(self, cells: pd.Series) -> None:
        if cells.dtype.kind in "biuf" and cells.count():
            raise ValueError("holds plain numbers, which are no durations; convert it")

    def _parse_text(self, text: str) -> float:
        clock = _AS_CLOCK.fullmatch(text)
        if clock:
            return self._parse_as_clock(clock)
        words = _IN_WORDS.fullmatch(text)
        sign, *amounts = words.groups("") if words else [""]
        if any(amounts):
            pairs = zip(amounts, _UNITS.values(), strict=True)
            seconds = sum(_number(amount) * unit for amount, unit in pairs)
            return round(-seconds if sign else seconds, 6)
        return parse_clock(text) if is_clock(text) else STRAY

    def _parse_as_clock(self, clock: re.Match[str]) -> float:
        days, sign, first, second, third, fraction = clock.groups("")
        if fraction:  # only seconds have one, so "1:30.5" is in minutes
            unit = 60
        elif third or days:
            unit = 3600
        else:
            unit = self.short_unit
        seconds = int(first) * unit + int(second) * unit // 60 + _number(third or fraction)
        return round(int(days or 0) * DAY + (-seconds if sign else seconds), 6)

    def _parse_value(self, value: Any) -> float:
        if isinstance(value, dt.time):
            return seconds_of(value)
        return round(pd.Timedelta(value).total_seconds(), 6) if _is_span(value) else STRAY

    def _write(self, value: float) -> str:
        hours, minutes, seconds, micro = split_seconds(abs(value))
        sign = "-" if value < 0 else ""
        fraction = f".{micro:06}".rstrip("0") if micro else ""
        if self.style == "days" and not value % DAY:
            days = hours // 24
            return f"{sign}{days} {'day' if days == 1 else 'days'}"
        if self.style == "words":
            amounts = [f"{hours}h", f"{minutes}m", f"{seconds}{fraction}s"]
            return sign + (" ".join(a for a in amounts if a[:-1] != "0") or "0s")
        if self.short_unit == 60 and not hours:
            return f"{sign}{minutes}:{seconds:02}{fraction}"
        if self.style == "h:mm" and self.short_unit == 3600 and not (seconds or micro):
            return f"{sign}{hours}:{minutes:02}"
        return f"{sign}{hours}:{minutes:02}:{seconds:02}{fraction}"


def _is_span(value: Any) -> bool:
    return isinstance(value, dt.timedelta | np.timedelta64)


def _number(text: str) -> float:
    """Read a number with either decimal mark, and nothing as 0."""
    return float(text.replace(",", ".") or 0)
