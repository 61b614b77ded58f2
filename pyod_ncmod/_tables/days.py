"""The day in a date: its usual spellings, and the order of its three fields."""

from __future__ import annotations

import datetime as dt
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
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
_FIELD = r"(\d{1,4}(?!\d)|[A-Za-z]{3,9}(?![A-Za-z]))(?:st|nd|rd|th)?"
_GAP = r"( ?[-/.,]? ?|\., | of |[年月])"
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
        fields = self.named(order)
        year = int(fields["y"])
        if len(fields["y"]) == 2:
            year = first_year + (year - first_year) % 100
        try:
            month = _MONTH_NUMBERS.get(fields["m"].lower()) or int(fields["m"])
            return (dt.date(year, month, int(fields.get("d", 1))).toordinal() - _EPOCH) * DAY
        except ValueError:
            return STRAY

    def format(self, order: str) -> str:
        """Return the pattern in the codes of ``write_day``."""
        return self.pattern.format(*(_code(*field) for field in self.named(order).items()))


def _code(letter: str, field: str) -> str:
    if letter == "y":
        return "%Y" if len(field) == 4 else "%y"
    if field.isalpha():
        return "%B" if field.title() in _MONTHS else "%b"
    return f"%-{letter}" if len(field) == 1 else f"%{letter}"


@lru_cache(2**16)
def split_day(text: str) -> Day | None:
    if re.fullmatch(r"(?:1[89]|20|9999)\d*", text) and len(text) == 8:
        return Day((text[:4], text[4:6], text[6:]), "{}{}{}", ("ymd",))
    if not (found := _WRITTEN.fullmatch(text)):
        return None
    weekday, comma, first, gap, second, other_gap, third, end = found.groups("")
    fields = (first, second, third) if third else (first, second)
    has_name = any(field.isalpha() for field in fields)
    # Digits must be apart, and in one way: "1,234.50" and "555 12 1984" are no dates.
    if not has_name and (gap.strip() in ("", ",") or (third and gap not in (other_gap, "年"))):
        return None
    if not third and not has_name and gap not in "-/":
        return None
    candidates = ORDERS if third else ("my", "ym")
    orders = tuple(o for o in candidates if all(map(_fits, o, fields)) and _has_year(o, fields))
    pattern = ("%A" if len(weekday) > 4 else "%a") * bool(weekday) + comma + "{}" + gap + "{}"
    return Day(fields, pattern + (other_gap + "{}") * bool(third) + end, orders) if orders else None


def _fits(letter: str, field: str) -> bool:
    if field.isalpha():
        return letter == "m" and field.lower() in _MONTH_NUMBERS
    return len(field) in (2, 4) if letter == "y" else len(field) <= 2


def _has_year(order: str, fields: tuple[str, ...]) -> bool:
    """Of two fields, one must be plainly a year: "10-12" and "May 12" name none."""
    year = fields[order.index("y")]
    return len(fields) == 3 or bool(re.fullmatch(r"(?:1[89]|20)\d\d", year))


def possible_orders(days: Counter[Day]) -> list[str]:
    """Return the orders that read the most days. Of several, each gives other days."""
    open_days = [day for day in days if len(day.orders) > 1]
    readable = Counter(dict.fromkeys(ORDERS, 0))
    for day in open_days:
        for order in day.orders:
            readable[order] += days[day] * (day.seconds(order, FIRST_YEAR) != STRAY)
    orders = [order for order in ORDERS if readable[order] == max(readable.values())]
    if "ymd" in orders and len(orders) > 1 and open_days:
        # Two digits first are a year only if they vary much less than the last two.
        firsts, lasts = ({day.fields[end] for day in open_days} for end in (0, -1))
        orders = ["ymd"] if 2 * len(firsts) < len(lasts) else orders[:-1]
    readings = {tuple(d.seconds(order, FIRST_YEAR) for d in open_days): order for order in orders}
    return list(readings.values())


def customary_order(days: Iterable[Day]) -> str | None:
    """Return the order that anyone would assume of days that could be day first or month first."""
    days = [day for day in days if len(day.orders) > 1]
    if all("." in day.pattern for day in days):
        return "dmy"
    for order, index in ("dmy", 0), ("mdy", 1):  # the first of each month, and not only January
        others = {day.fields[1 - index] for day in days}
        is_first = all(int(day.fields[index]) == 1 for day in days)
        if is_first and len(others) > 1 and len({day.fields[2] for day in days}) > 1:
            return order
    return None


def first_year(days: Iterable[Day], order: str) -> int:
    """Begin the century of two-digit years in their widest gap, so that births in 55 precede 70."""
    years = sorted({int(y) for day in days if len(y := day.named(order)["y"]) == 2})
    gaps = zip(years, [*years[1:], *(year + 100 for year in years[:1])], strict=True)
    low, high = max(gaps, key=lambda gap: gap[1] - gap[0], default=(0, 99))
    is_usual = low < FIRST_YEAR % 100 <= high or low < FIRST_YEAR % 100 + 100 <= high
    return FIRST_YEAR if is_usual else 1900 + (low + high + 1) // 2 % 100


def parse_day_number(cell: Any) -> float:
    """Return the seconds since 1970 of a spreadsheet's day number, such as 45306.5."""
    if isinstance(cell, str) and re.fullmatch(r"\s*[0-9]{5}(?:[.,][0-9]+)?\s*", cell):
        cell = float(cell.replace(",", "."))
    if not (is_number(cell) and DAY_NUMBERS.start <= float(cell) < DAY_NUMBERS.stop):
        return STRAY
    return round((float(cell) - _DAY_NUMBER_OF_1970) * DAY, 3)  # it is exact to the millisecond


def write_day_number(seconds: float) -> str:
    return f"{seconds / DAY + _DAY_NUMBER_OF_1970:.15g}"


def write_day(pattern: str, seconds: float) -> str:
    """Fill in strftime's codes for a day, in English on any system."""
    day = dt.date.fromordinal(int(min(max(_EPOCH + seconds // DAY, 1), dt.date.max.toordinal())))
    month, weekday = _MONTHS[day.month - 1], _WEEKDAYS[day.weekday()]
    texts = {"%Y": f"{day.year:04}", "%y": f"{day.year % 100:02}", "%B": month, "%b": month[:3]}
    texts |= {"%m": f"{day.month:02}", "%-m": str(day.month), "%A": weekday, "%a": weekday[:3]}
    texts |= {"%d": f"{day.day:02}", "%-d": str(day.day)}
    return re.sub(r"%-?\w", lambda code: texts.get(code[0], code[0]), pattern)
