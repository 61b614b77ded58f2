"""Numbers, with their marks, their sign, and one currency or unit."""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from typing_extensions import Self

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array

from .cells import Sample, is_number
from .column import NEARLY_ALL, STRAY, Ambiguous, Column, Spelling

LARGEST_EXACT = 2**53  # the whole numbers that float64 tells apart

_SYMBOL = r"[$¢£¥\u20a0-\u20c0\u0e3f]"
# Other letters before digits make a code, such as "ORD 1234".
_CURRENCY = (
    rf"[A-Z]{{0,3}}{_SYMBOL}|AED|AUD|BRL|CAD|CHF|CNY|CZK|DKK|EUR|GBP|HKD|HUF|INR|JPY|KRW|MXN|NOK"
    r"|NZD|PLN|RUB|SEK|SGD|TRY|USD|ZAR|(?:[Kk]r|Fr|Rs|Rp)\.?"
)
_IN_UNIT = r"[^\d\s()+,:;#*?!=<>_-]"
_UNIT = rf"(?!\.){_IN_UNIT}{{1,12}}(?:(?<=[mt])[23])?(?: [A-Za-z.]{{1,7}})?"
_MULTIPLIERS = {"k": "e3", "K": "e3", "M": "e6", "B": "e9", "bn": "e9"}
_WRITTEN = re.compile(
    rf"(?P<lead>[-+(\u2013]?) ?(?P<prefix>(?:{_CURRENCY}) ?)?(?P<sign>[-+(]?)"
    r"(?P<digits>[.,]?\d+(?:(?:[.,']|, | )\d+)*(?:[.,]-{1,2}|\.)?)(?P<exponent>[eE][-+]?\d+)?"
    rf"(?P<close>[-)]?)(?P<suffix> ?{_UNIT})?(?P<end>\)?)"
)
_SIGNS = {"": 1, "+": 1, "-": -1, "\u2013": -1, "()": -1}
_TWO_WAYS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_MOST_DECIMALS = 17
_MAX_LENGTH = 2000  # more than any float needs when it is written out in full


class _Parts(NamedTuple):
    sign: str
    prefix: str
    digits: str
    exponent: str
    suffix: str

    @property
    def unit(self) -> str:
        return _fold(self.prefix + self.suffix)

    def multiplied(self) -> _Parts:
        """Read "1.2K" as 1200."""
        exponent = None if self.exponent else _MULTIPLIERS.get(self.suffix)
        return self._replace(exponent=exponent, suffix="") if exponent else self


def split_number(text: str) -> _Parts | None:
    found = _WRITTEN.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    if not found:
        return None
    lead, prefix, sign, digits, exponent, close, suffix, end = found.groups("")
    sign = lead + sign + close + end
    # "12,-" is a whole amount, and no negative one.
    return _Parts(sign, prefix, digits.rstrip(".,-"), exponent, suffix) if sign in _SIGNS else None


def _fold(unit: str) -> str:
    """Case, dots and a plural make no other unit."""
    unit = unit.lower().replace(" ", "").replace(".", "")
    return unit.removesuffix("s") if len(unit) > 2 else unit


@cache
def _grammar(decimal: str, thousands: str) -> re.Pattern[str]:
    """Thousands stand in groups of three, or of two before the last, as in India."""
    marks = re.escape("".join(sorted(set(".,' " + thousands) - {decimal})))
    grouped = rf"[1-9]\d{{0,2}}([{marks}] ?)(?:(?:\d{{3}}\2)*|(?:\d\d\2)*)\d{{3}}"
    return re.compile(rf"(\d*|{grouped})(?:{re.escape(decimal)}(\d+))?")


@stored(
    "number column",
    "blanks decimal thousands prefix suffix has_brackets has_multipliers min_decimals "
    "max_decimals offset",
)
@dataclass(frozen=True, kw_only=True)
class Number(Column):
    """A unit may be left out, and never scales a value: "60.2%" is 60.2."""

    type = "number"
    noun = "a number"
    is_numeric = True

    decimal: str = "."
    thousands: str = ""  # the mark that is written; any usual one is read
    prefix: str = ""
    suffix: str = ""
    has_brackets: bool = False  # around a negative number
    has_multipliers: bool = False  # K, M and B after a number
    min_decimals: int = 0
    max_decimals: int = _MOST_DECIMALS
    offset: int = 0  # taken from whole numbers that are too large for float64

    @classmethod
    def infer(cls, sample: Sample, spelling: Spelling, *, is_declared: bool) -> Self | None:
        parts = {text: found for text in sample.texts if (found := split_number(text))}
        n_unsplit = sum(count for text, count in sample.texts.items() if text not in parts)
        if n_unsplit > (1 - NEARLY_ALL) * len(sample) + 1e-9 and not is_declared:
            return None
        n_multiplied = sum(sample.texts[t] for t, p in parts.items() if p.suffix in ("k", "K", "M"))
        has_multipliers = n_multiplied >= _least_for_a_unit(len(sample))
        written = Counter[_Parts]()
        for text, found in parts.items():
            written[found.multiplied() if has_multipliers else found] += sample.texts[text]
        prefix, suffix = _unit(written, len(sample))
        if _fold(suffix) == "day" and not is_declared:
            return None
        values = [value for value in sample.values if is_number(value) and math.isfinite(value)]
        decimal = _decimal_mark(sample, parts, spelling)
        column = cls(
            decimal=decimal,
            thousands=spelling.thousands or "",
            prefix=prefix,
            suffix=suffix,
            has_brackets=any(found.sign == "()" for found in written),
            has_multipliers=has_multipliers,
        )
        return column._with_digits(written, values)

    def _with_digits(self, written: Counter[_Parts], values: list[Any]) -> Self:
        """Learn the mark between thousands, the number of decimals and the offset."""
        grammar, marks, places = _grammar(self.decimal, self.thousands), Counter[str](), set()
        wholes = [int(value) for value in values if isinstance(value, Integral)]
        for parts, count in written.items():
            if found := grammar.fullmatch(parts.digits):
                marks[(found[2] or "")[:1]] += count
                places |= {0, _MOST_DECIMALS} if parts.exponent else {len(found[3] or "")}
                if parts.digits.isdecimal() and len(parts.digits) < 40:
                    wholes.append(_SIGNS[parts.sign] * int(parts.digits))
        exact = [value for value in values if isinstance(value, Decimal)]
        places |= {max(0, -int(value.as_tuple().exponent)) for value in exact}
        if len(values) > len(exact):
            places |= {0, _MOST_DECIMALS * any(value % 1 for value in values)}
        unusual = self.thousands.strip(".,' ")
        middle = sorted(wholes)[len(wholes) // 2] if wholes else 0
        return replace(
            self,
            thousands=next((mark for mark, _ in marks.most_common() if mark), unusual),
            min_decimals=min(places, default=0),
            max_decimals=max(places, default=_MOST_DECIMALS),
            offset=middle if abs(middle) > LARGEST_EXACT else 0,
        )

    def parse(self, cells: pd.Series) -> Array:
        if cells.dtype.kind in "biuf" and not self.offset:
            values = cells.to_numpy(np.float64, na_value=np.nan)
            values = np.where(np.isinf(values), STRAY, values)
        elif isinstance(cells.dtype, pd.StringDtype) and not self.offset:
            values = self._parse_strings(cells)
        else:
            values = super().parse(cells)
        return np.where(np.isin(values, self._marks), np.nan, values) if self._marks else values

    @cached_property
    def _marks(self) -> list[float]:
        """A mark such as -999 is a blank in every spelling."""
        marks = [self._parse_text(mark) for mark in self.blanks if re.search(r"\d", mark)]
        return [mark for mark in marks if mark != STRAY]

    @property
    def is_read_by_cell(self) -> bool:
        return not self._marks

    def _parse_strings(self, cells: pd.Series) -> Array:
        """Most cells are bare numbers, which Arrow converts many times faster."""
        pattern = rf"-?[0-9]{{1,40}}(?:{re.escape(self.decimal)}[0-9]+)?"
        texts = pa.array(cells.array, pa.large_string())
        matches = pc.match_substring_regex(texts, rf"^{pattern}$").fill_null(False)
        is_bare = np.asarray(matches)
        values = np.empty(len(cells))
        bare = pc.replace_substring(texts.filter(matches), self.decimal, ".")
        values[is_bare] = np.asarray(bare.cast(pa.float64()))
        if not is_bare.all():
            values[~is_bare] = super().parse(cells[~is_bare])
        return values

    def restore(self, values: Array) -> list[Any]:
        if self.offset:
            return [round(v) + self.offset if math.isfinite(v) else None for v in values.tolist()]
        return values.tolist()

    def round(self, values: Array) -> Array:
        return values.round(self.max_decimals) if self.max_decimals < 12 else values

    def convert(self, cells: pd.Series, values: Array) -> pd.Series:
        if not self.offset:
            return pd.Series(values, cells.index)
        return pd.Series(self.restore(values), cells.index, object).mask(np.isinf(values), "stray")

    @property
    def is_plain(self) -> bool:
        return not self.offset

    @property
    def unit(self) -> str:
        return _fold(self.written_unit)

    @property
    def written_unit(self) -> str:
        return self.prefix.strip() + self.suffix.strip()

    @property
    def shows_its_marks(self) -> bool:
        """Whether it was written with a mark that tells how the rest of its table is."""
        return 0 < self.max_decimals < _MOST_DECIMALS or self.thousands in (".", ",")

    @property
    def decisions(self) -> list[str]:
        found = {
            "a decimal comma": self.decimal == "," and self.max_decimals,
            f'"{self.thousands}" between thousands': self.thousands,
            f'the unit "{self.written_unit}"': self.unit,
            "brackets for negatives": self.has_brackets,
            "K, M and B for thousands, millions and billions": self.has_multipliers,
        }
        return [words for words, applies in found.items() if applies]

    def _parse_text(self, text: str) -> float:
        parts = split_number(text)
        parts = parts.multiplied() if parts and self.has_multipliers else parts
        found = parts and _grammar(self.decimal, self.thousands).fullmatch(parts.digits)
        if not parts or not found or parts.unit not in ("", self.unit):
            return STRAY
        whole = found[1].replace(found[2], "") if found[2] else found[1]
        if self.offset and not (found[3] or parts.exponent) and len(whole) < 40:
            return float(_SIGNS[parts.sign] * int(whole) - self.offset)
        value = _SIGNS[parts.sign] * float(f"{whole}.{found[3] or 0}{parts.exponent}")
        return self._parse_value(value)

    def _parse_value(self, value: Any) -> float:
        if isinstance(value, Integral) and not isinstance(value, np.timedelta64):
            return float(int(value) - self.offset) if abs(int(value)) < 1e308 else STRAY
        if not is_number(value):
            return STRAY
        return STRAY if math.isinf(value) else float(value) - self.offset

    def _write(self, value: float) -> str:
        number = round(value) + self.offset if self.offset else value
        if self.offset:
            text = str(abs(number))
        elif number and not 1e-9 < abs(number) < 1e21:
            text = np.format_float_scientific(abs(number), trim="-")
        else:
            text = np.format_float_positional(abs(number), min_digits=self.min_decimals)
        whole, _, fraction = text.partition(".")
        if self.thousands and whole.isdecimal():
            whole = f"{int(whole):,}".replace(",", self.thousands)
        text = self.prefix + whole + (self.decimal + fraction if fraction else "") + self.suffix
        return text if number >= 0 else f"({text})" if self.has_brackets else f"-{text}"


def _unit(written: Counter[_Parts], n_cells: int) -> tuple[str, str]:
    """Return what most numbers have before and after them. Few such cells are slips, as "12O"."""
    units, spellings = Counter[str](), Counter[tuple[str, str]]()
    for parts, count in written.items():
        if parts.unit:
            units[parts.unit] += count
            spellings[parts.prefix, parts.suffix] += count
    unit, count = units.most_common(1)[0] if units else ("", 0)
    if count < _least_for_a_unit(n_cells):
        return "", ""
    prefix, suffix = next(p for p, _ in spellings.most_common() if _fold("".join(p)) == unit)
    is_slip = len(suffix) == 1 and suffix.isalpha() and 2 * count < n_cells
    return ("", "") if is_slip else (prefix, suffix)


def _least_for_a_unit(n_cells: int) -> float:
    return min(max(3, 0.05 * n_cells), max(n_cells, 1) / 2)


def _decimal_mark(sample: Sample, parts: dict[str, _Parts], spelling: Spelling) -> str:
    """The flags decide, or else the cells that read one way only, or else the other columns."""
    votes, example = Counter[str](), {}
    for text, found in parts.items():
        marks = [] if found.digits.isdecimal() else ".,"
        readings = [mark for mark in marks if _grammar(mark, "").fullmatch(found.digits)]
        if len(readings) == 1:
            votes[readings[0]] += sample.texts[text]
            example[readings[0]] = text
    two_ways = [text for text, found in parts.items() if _TWO_WAYS.fullmatch(found.digits)]
    n_two_ways = sum(sample.texts[text] for text in two_ways)
    own, n_own = votes.most_common(1)[0] if votes else ("", 0)
    if given := spelling.decimal or {".": ",", ",": "."}.get(spelling.thousands or ""):
        if own in ("", given) or votes[given] or n_own <= (1 - NEARLY_ALL) * len(sample):
            return given
        if own != spelling.thousands:
            return own
        raise Ambiguous(
            f'has "{example[own]}" in row {sample.row_of(example[own])}, where "{own}" cannot '
            f"stand between thousands. Leave out {spelling.flag}thousands"
        )
    # One slip such as "12,5" decides nothing among whole numbers, or beside many like "1,234".
    is_common = n_own > min(max(2, 0.02 * len(sample)), len(sample) / 2 - 1)
    if n_own > 0.05 * n_two_ways and (own == "." or is_common):
        return own
    if spelling.peers is None and (two_ways or own):
        raise Ambiguous("depends on the other columns")
    peers = {c.decimal for c in spelling.peers or () if isinstance(c, Number) and c.shows_its_marks}
    if len(peers) == 1:
        return peers.pop()
    if not spelling.may_be_decimal_comma or not (two_ways or own):
        return "."
    if not two_ways:
        return own
    if not any(found.digits.isdecimal() and found.digits != "0" for found in parts.values()):
        return parts[two_ways[0]].digits[-4]  # the other reading would only change the scale
    raise Ambiguous(
        f'has "{two_ways[0]}" in row {sample.row_of(two_ways[0])}, whose mark may stand before '
        f"decimals or between thousands. Say which, with {spelling.flag}decimal ',' or "
        f"{spelling.flag}decimal '.'"
    )
