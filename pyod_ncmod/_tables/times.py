"""Times of day, in seconds since midnight. Dates and durations read their clocks here too."""

from __future__ import annotations

import datetime as dt
import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from typing_extensions import Self

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array

from .cells import Sample, is_number
from .column import DAY, STRAY, Column, Spelling

_HALF = r" ?[AaPp]\.? ?[Mm]\.?"  # of the day
CLOCK = rf"\d\d?(?:[:h]\d\d(?::\d\d(?:[.,]\d{{1,9}})?)?(?:{_HALF}| ?h| Uhr)?|{_HALF})"

_FIELDS = re.compile(r"(\d+)(?:([:h])(\d\d)(?::(\d\d)(?:([.,])(\d+))?)?)?(.*)")
_WHOLE_CLOCK = re.compile(CLOCK)
_COMPACT = re.compile(r"(\d{0,2}?)\.?(\d\d?)")  # hours and minutes


def is_clock(text: str) -> bool:
    """Whether a text is spelled as a time of day, even an impossible one."""
    return bool(_WHOLE_CLOCK.fullmatch(text))


def parse_clock(text: str) -> float:
    """Return the seconds since midnight of a text that matches ``CLOCK``."""
    found = _FIELDS.fullmatch(text)
    assert found
    hours, _, minutes, seconds, _, fraction, rest = found.groups("")
    hour = int(hours)
    minute = int(minutes or 0)
    second = int(seconds or 0)
    micro = int(fraction.ljust(6, "0")[:6])
    half = rest.strip()[:1].lower()
    if half == "a" and hour > 12:
        return STRAY
    if half == "a" and hour == 12:
        hour = 0
    if half == "p" and hour < 12:
        hour += 12
    total = 3600 * hour + 60 * minute + second + micro / 1e6
    return total if minute < 60 and second < 60 and total <= DAY else STRAY


def clock_format(text: str) -> str:
    """Return the pattern, in the codes of ``write_clock``, of a text that matches ``CLOCK``."""
    found = _FIELDS.fullmatch(text)
    assert found
    hour, mark, minute, second, point, fraction, rest = found.groups("")
    half = re.sub("[AaPp]", lambda letter: "%p" if letter[0].isupper() else "%P", rest)
    pattern = "%-" if len(hour) == 1 else "%"
    pattern += "H" if half == rest else "I"
    if minute:
        pattern += f"{mark}%M"
    if second:
        pattern += ":%S"
    if fraction:
        pattern += f"{point}%{min(len(fraction), 6)}f"
    return pattern + half


def commonest_format(patterns: Counter[str]) -> str:
    """Return the commonest pattern, counting padded and unpadded numbers as one.

    One short number shows that a pattern is not padded, as "12" cannot show that it is.
    """
    padded = Counter[str]()
    for pattern, count in patterns.items():
        padded[pattern.replace("%-", "%")] += count
    ((best, _),) = padded.most_common(1)
    alike = "".join(pattern for pattern in patterns if pattern.replace("%-", "%") == best)
    for letter in set(re.findall(r"%-(\w)", alike)):
        best = best.replace(f"%{letter}", f"%-{letter}")
    return best


def split_seconds(seconds: float) -> tuple[int, int, int, int]:
    """Return hours, minutes, seconds and microseconds."""
    whole, micro = divmod(round(seconds * 1e6), 10**6)
    return whole // 3600, whole // 60 % 60, whole % 60, micro


def write_clock(pattern: str, seconds: float) -> str:
    """Fill in strftime's codes for a time, but %p and %P are one letter, and %3f three digits."""
    hour, minute, second, micro = split_seconds(seconds)
    numbers = {"H": hour, "I": hour % 12 or 12, "M": minute, "S": second}
    texts = {f"%{code}": f"{number:02}" for code, number in numbers.items()}
    texts |= {f"%-{code}": str(number) for code, number in numbers.items()}
    texts |= {f"%{count}f": f"{micro:06}"[:count] for count in range(1, 7)}
    half = "A" if hour < 12 else "P"
    texts |= {"%p": half, "%P": half.lower()}
    return re.sub(r"%[-\d]?\w", lambda code: texts.get(code[0], code[0]), pattern)


def clock_step(pattern: str) -> int:
    """Return the seconds between two times that a pattern tells apart, fractions aside."""
    if "%S" in pattern:
        return 1
    if "%M" in pattern:
        return 60
    return 3600 if pattern else DAY


def seconds_of(time: dt.time) -> float:
    """Return the seconds since midnight."""
    return 3600 * time.hour + 60 * time.minute + time.second + time.microsecond / 1e6


@stored("time column", "blanks format is_compact")
@dataclass(frozen=True, kw_only=True)
class Time(Column):
    """A column of times of day."""

    type = "time"
    noun = "a time of day"

    format: str = "%H:%M:%S"
    is_compact: bool = False  # 530 or 5.30 for half past five; only where the type is declared

    @classmethod
    def infer(cls, sample: Sample, spelling: Spelling, *, is_declared: bool) -> Self | None:
        patterns = Counter[str]()
        for text, count in sample.texts.items():
            if is_clock(text):
                patterns[clock_format(text)] += count
        if any(isinstance(value, dt.time) for value in sample.values):
            return cls()
        if patterns:
            return cls(format=commonest_format(patterns))
        return cls(format="%H%M", is_compact=True) if is_declared else None

    def restore(self, values: Array) -> list[Any]:
        return [_as_time(value) if math.isfinite(value) else None for value in values.tolist()]

    def round(self, values: Array) -> Array:
        step = clock_step(self.format)
        return np.round(values / step) * step % DAY

    def _parse_text(self, text: str) -> float:
        compact = self.is_compact and _COMPACT.fullmatch(text.removesuffix(".0").zfill(3))
        if compact:
            text = f"{compact[1] or 0}:{compact[2]}"
        seconds = parse_clock(text) if is_clock(text) else STRAY
        return 0.0 if seconds == DAY else seconds

    def _parse_value(self, value: Any) -> float:
        if isinstance(value, dt.time):
            return seconds_of(value)
        if isinstance(value, dt.timedelta):  # a workbook's cell in the format [h]:mm
            return value.total_seconds() if 0 <= value.total_seconds() < DAY else STRAY
        if self.is_compact and is_number(value):
            return self._parse_text(f"{float(value):.2f}".removesuffix(".00"))
        return STRAY

    def _write(self, value: float) -> str:
        """Use the column's format, or a finer one where that would lose some of the value."""
        seconds = value % DAY
        for pattern in self.format, "%H:%M:%S":
            text = write_clock(pattern, seconds)
            if self._parse_text(text) == seconds:
                return text
        return write_clock("%H:%M:%S.%6f", seconds)


def _as_time(seconds: float) -> dt.time:
    return (dt.datetime.min + dt.timedelta(seconds=seconds % DAY)).time()
