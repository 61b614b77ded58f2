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

_HALF = r" ?[AaPp]\.? ?[Mm]\.?"
CLOCK = rf"\d\d?(?:[:h]\d\d(?::\d\d(?:[.,]\d{{1,9}})?)?(?:{_HALF}| ?h| Uhr)?|{_HALF})"

_FIELDS = re.compile(r"(\d+)(?:([:h])(\d\d)(?::(\d\d)(?:([.,])(\d+))?)?)?(.*)")
_IS_CLOCK = re.compile(CLOCK).fullmatch
_COMPACT = re.compile(r"(\d{0,2}?)\.?(\d\d?)")


def parse_clock(text: str) -> float:
    """Return the seconds since midnight of a text that matches ``CLOCK``."""
    found = _FIELDS.fullmatch(text)
    assert found
    hour, minute, second = int(found[1]), int(found[3] or 0), int(found[4] or 0)
    if (half := found[7].strip()[:1].lower()) in ("a", "p") and hour <= 12:
        hour = hour % 12 + 12 * (half == "p")
    elif half == "a":
        return STRAY
    seconds = 3600 * hour + 60 * minute + second + int((found[6] or "").ljust(6, "0")[:6]) / 1e6
    return seconds if minute < 60 and second < 60 and seconds <= DAY else STRAY


def clock_format(text: str) -> str:
    """Return the pattern, in the codes of ``write_clock``, of a text that matches ``CLOCK``."""
    found = _FIELDS.fullmatch(text)
    assert found
    hour, mark, minute, second, point, fraction, rest = found.groups("")
    half = re.sub("[AaPp]", lambda letter: "%p" if letter[0].isupper() else "%P", rest)
    pattern = ("%-" if len(hour) == 1 else "%") + ("H" if half == rest else "I")
    pattern += f"{mark}%M" * bool(minute) + ":%S" * bool(second)
    return pattern + f"{point}%{min(len(fraction), 6)}f" * bool(fraction) + half


def commonest_format(patterns: Counter[str]) -> str:
    """One short number shows that a pattern is not padded, as "12" cannot show that it is."""
    padded = Counter[str]()
    for pattern, count in patterns.items():
        padded[pattern.replace("%-", "%")] += count
    ((best, _),) = padded.most_common(1)
    alike = "".join(pattern for pattern in patterns if pattern.replace("%-", "%") == best)
    return re.sub(
        r"%(\w)", lambda code: f"%-{code[1]}" if f"%-{code[1]}" in alike else code[0], best
    )


def write_clock(pattern: str, seconds: float) -> str:
    """Fill in strftime's codes for a time, but %p and %P are one letter, and %3f three digits."""
    whole, micro = divmod(round(seconds * 1e6), 10**6)
    hour = whole // 3600
    numbers = {"H": hour, "I": (hour - 1) % 12 + 1, "M": whole // 60 % 60, "S": whole % 60}
    texts = {f"%{code}": f"{number:02}" for code, number in numbers.items()}
    texts |= {f"%-{code}": str(number) for code, number in numbers.items()}
    texts |= {f"%{count}f": f"{micro:06}"[:count] for count in range(1, 7)}
    texts |= {"%p": "AP"[hour >= 12], "%P": "ap"[hour >= 12]}
    return re.sub(r"%[-\d]?\w", lambda code: texts.get(code[0], code[0]), pattern)


def clock_step(pattern: str) -> int:
    """The seconds between two times that a pattern tells apart, fractions aside."""
    return 1 if "%S" in pattern else 60 if "%M" in pattern else 3600 if pattern else DAY


def seconds_of(time: dt.time) -> float:
    return 3600 * time.hour + 60 * time.minute + time.second + time.microsecond / 1e6


@stored("time column", "blanks format is_compact")
@dataclass(frozen=True, kw_only=True)
class Time(Column):
    type = "time"
    noun = "a time of day"

    format: str = "%H:%M:%S"
    is_compact: bool = False  # 530 or 5.30 for half past five; only where the type is declared

    @classmethod
    def infer(cls, sample: Sample, spelling: Spelling, *, is_declared: bool) -> Self | None:
        patterns = Counter[str]()
        for text, count in sample.texts.items():
            if _IS_CLOCK(text):
                patterns[clock_format(text)] += count
        if any(isinstance(value, dt.time) for value in sample.values):
            return cls()
        if patterns:
            return cls(format=commonest_format(patterns))
        return cls(format="%H%M", is_compact=True) if is_declared else None

    def restore(self, values: Array) -> list[Any]:
        return [
            (dt.datetime.min + dt.timedelta(seconds=v % DAY)).time() if math.isfinite(v) else None
            for v in values.tolist()
        ]

    def round(self, values: Array) -> Array:
        return np.round(values / clock_step(self.format)) * clock_step(self.format) % DAY

    def _parse_text(self, text: str) -> float:
        if self.is_compact and (found := _COMPACT.fullmatch(text.removesuffix(".0").zfill(3))):
            text = f"{found[1] or 0}:{found[2]}"
        seconds = parse_clock(text) if _IS_CLOCK(text) else STRAY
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
        for pattern in self.format, "%H:%M:%S":
            if self._parse_text(text := write_clock(pattern, value % DAY)) == value % DAY:
                return text
        return write_clock("%H:%M:%S.%6f", value % DAY)
