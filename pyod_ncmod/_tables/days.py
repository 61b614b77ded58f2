"""The day in a date: its usual spellings, and the order of its three fields."""

from __future__ import annotations

import datetime as dt
import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from .cells import is_number
from .column import DAY, STRAY

ORDERS = ("dmy", "mdy", "ymd")
FIRST_YEAR = 1969  # of those that two digits stand for, as in strptime
# Spreadsheets count days from 30 December 1899. Those with five digits lie from 1927 to 2173.
DAY_NUMBERS = range(10_000, 100_000)
_DAY_NUMBER_OF_1970 = 25_569

# Spelled out, since the calendar module's names follow the locale.
_MONTHS = ["January", "February", "March", "April", "May", "June", "July", "August"]
_MONTHS += ["September", "October", "November", "December"]
_WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_MONTH_NUMBERS = {
    name[:length].lower(): number
    for number, name in enumerate(_MONTHS, 1)
    for length in (3, 4, len(name))
}
_FIELD = r"(\d{1,4}(?!\d)|[A-Za-z]{3,9}(?![A-Za-z]))(?:st|nd|rd|th)?"  # a day, a month or a year
_GAP = r"( ?[-/.,]? ?|\., | of |[年月])"
# An optional weekday, two or three fields with the gaps between them, and a closing mark.
_WRITTEN = re.compile(
    r"(?:((?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*)(\.?,? ))?"
    rf"{_FIELD}{_GAP}{_FIELD}(?:{_GAP}{_FIELD})?([.日]?)"
)
_EPOCH = dt.date(1970, 1, 1).toordinal()


class Day(NamedTuple):
    """A day as it was written. A month alone, such as "Jul 2015", has two fields."""

    fields: tuple[str, ...]
    pattern: str  # with {} for each field
    orders: tuple[str, ...]  # that its fields could be in, whatever their values

    def named(self, order: str) -> dict[str, str]:
        """The fields by their letter, in ``order`` unless their spelling rules that out."""
        order = order if order in self.orders else self.orders[0]
        return dict(zip(order, self.fields, strict=True))

    def seconds(self, order: str, first_year: int) -> float:
        """Return the seconds since 1970, or ``STRAY`` if there is no such day.

        A year of two digits lies in the century that begins with ``first_year``.
        """
        fields = self.named(order)
        year = int(fields["y"])
        if len(fields["y"]) == 2:
            year = first_year + (year - first_year) % 100
        try:
            month = _MONTH_NUMBERS.get(fields["m"].lower()) or int(fields["m"])
            date = dt.date(year, month, int(fields.get("d", 1)))
        except ValueError:
            return STRAY
        return (date.toordinal() - _EPOCH) * DAY

    def exists(self, order: str) -> bool:
        """Whether the fields name a day of the calendar in this order."""
        return self.seconds(order, FIRST_YEAR) != STRAY

    @property
    def is_ambiguous(self) -> bool:
        """Whether its spelling allows more than one order."""
        return len(self.orders) > 1

    def format(self, order: str) -> str:
        """Return the pattern in the codes of ``write_day``."""
        return self.pattern.format(*(_code(*field) for field in self.named(order).items()))


def _code(letter: str, field: str) -> str:
    """Return strftime's code for a field as it is written. ``letter`` is "d", "m" or "y"."""
    if letter == "y":
        return "%Y" if len(field) == 4 else "%y"
    if field.isalpha():
        return "%B" if field.title() in _MONTHS else "%b"
    return f"%-{letter}" if len(field) == 1 else f"%{letter}"


@lru_cache(2**16)
def split_day(text: str) -> Day | None:
    """Return the fields and the pattern of a written day, or ``None`` if the text is none."""
    if re.fullmatch(r"(?:1[89]|20|9999)\d*", text) and len(text) == 8:
        return Day((text[:4], text[4:6], text[6:]), "{}{}{}", ("ymd",))
    found = _WRITTEN.fullmatch(text)
    if not found:
        return None
    weekday, comma, first, gap, second, other_gap, third, end = found.groups("")
    fields = (first, second, third) if third else (first, second)
    if not any(field.isalpha() for field in fields):
        # Digits must be apart, and in one way: "1,234.50" and "555 12 1984" are no dates.
        is_usual_gap = gap in (other_gap, "年") if third else gap in "-/"
        if gap.strip() in ("", ",") or not is_usual_gap:
            return None
    candidates = ORDERS if third else ("my", "ym")
    orders = tuple(order for order in candidates if _allows(order, fields))
    if not orders:
        return None
    pattern = "{}" + gap + "{}"
    if third:
        pattern += other_gap + "{}"
    if weekday:
        pattern = ("%A" if len(weekday) > 4 else "%a") + comma + pattern
    return Day(fields, pattern + end, orders)


def _fits(letter: str, field: str) -> bool:
    """Whether a field is spelled as a day ("d"), a month ("m") or a year ("y") can be."""
    if field.isalpha():
        return letter == "m" and field.lower() in _MONTH_NUMBERS
    return len(field) in (2, 4) if letter == "y" else len(field) <= 2


def _allows(order: str, fields: tuple[str, ...]) -> bool:
    """Whether the spelling of the fields allows an order."""
    if not all(map(_fits, order, fields)):
        return False
    # Of two fields, one must be plainly a year: "10-12" and "May 12" name none.
    year = fields[order.index("y")]
    return len(fields) == 3 or bool(re.fullmatch(r"(?:1[89]|20)\d\d", year))


def possible_orders(days: Counter[Day]) -> list[str]:
    """Return the orders that read the most of some ambiguous days. No two read them alike."""
    readable = Counter[str]()
    for day, count in days.items():
        for order in filter(day.exists, day.orders):
            readable[order] += count
    most = max(readable.values(), default=0)
    orders = [order for order in ORDERS if readable[order] == most]
    if "ymd" in orders and len(orders) > 1:
        # Two digits first are a year only if they vary much less than the last two.
        firsts = {day.fields[0] for day in days}
        lasts = {day.fields[-1] for day in days}
        if 2 * len(firsts) < len(lasts):
            return ["ymd"]
        orders.remove("ymd")
    readings = {tuple(day.seconds(order, FIRST_YEAR) for day in days): order for order in orders}
    return list(readings.values())


def customary_order(days: Collection[Day]) -> str | None:
    """Return the order that anyone would assume of days that could be day first or month first."""
    if all("." in day.pattern for day in days):
        return "dmy"
    # Monthly data: the first of several months in several years, and not only of January.
    for order in "dmy", "mdy":
        is_first = all(int(day.fields[order.index("d")]) == 1 for day in days)
        months = {day.fields[order.index("m")] for day in days}
        if is_first and len(months) > 1 and len({day.fields[2] for day in days}) > 1:
            return order
    return None


def first_year(days: Iterable[Day], order: str) -> int:
    """Return the first year of the century in which years of two digits lie.

    It begins in their widest gap, so that births in 55 precede those in 70.
    """
    written = (day.named(order)["y"] for day in days)
    years = sorted({int(year) for year in written if len(year) == 2})
    if not years:
        return FIRST_YEAR
    gaps = pairwise([*years, years[0] + 100])
    low, high = max(gaps, key=lambda gap: gap[1] - gap[0])
    usual = FIRST_YEAR % 100
    if low < usual <= high or low < usual + 100 <= high:
        return FIRST_YEAR
    middle = (low + high + 1) // 2
    return 1900 + middle % 100


def parse_day_number(cell: Any) -> float:
    """Return the seconds since 1970 of a spreadsheet's day number, such as 45306.5."""
    if isinstance(cell, str) and re.fullmatch(r"\s*[0-9]{5}(?:[.,][0-9]+)?\s*", cell):
        cell = float(cell.replace(",", "."))
    if not (is_number(cell) and DAY_NUMBERS.start <= float(cell) < DAY_NUMBERS.stop):
        return STRAY
    return round((float(cell) - _DAY_NUMBER_OF_1970) * DAY, 3)  # it is exact to the millisecond


def write_day_number(seconds: float) -> str:
    """Undo ``parse_day_number``."""
    return f"{seconds / DAY + _DAY_NUMBER_OF_1970:.15g}"


def write_day(pattern: str, seconds: float) -> str:
    """Fill in strftime's codes for a day, in English on any system."""
    ordinal = min(max(_EPOCH + seconds // DAY, 1), dt.date.max.toordinal())
    day = dt.date.fromordinal(int(ordinal))
    month = _MONTHS[day.month - 1]
    weekday = _WEEKDAYS[day.weekday()]
    texts = {"%Y": f"{day.year:04}", "%y": f"{day.year % 100:02}"}
    texts |= {"%m": f"{day.month:02}", "%-m": str(day.month), "%B": month, "%b": month[:3]}
    texts |= {"%d": f"{day.day:02}", "%-d": str(day.day), "%A": weekday, "%a": weekday[:3]}
    return re.sub(r"%-?\w", lambda code: texts.get(code[0], code[0]), pattern)
