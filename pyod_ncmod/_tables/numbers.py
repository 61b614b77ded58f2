"""Numbers, with their marks, their sign, and one currency or unit."""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, cached_property
from numbers import Integral
from statistics import median_high
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from typing_extensions import Self

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array

from .cells import Sample, is_number
from .column import NEARLY_ALL, STRAY, Ambiguous, Column, Spelling, are_too_many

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
_TWO_WAYS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # its mark may be either
_MOST_DECIMALS = 17  # that a float can need; it also stands for "any number of decimals"
_MAX_LENGTH = 2000  # more than any float needs when it is written out in full
_MIN_UNIT_COUNT = 3
_MIN_UNIT_SHARE = 0.05
# One typo such as "12,5" decides nothing among whole numbers, or beside many like "1,234".
_COMMA_TYPO_COUNT = 2
_COMMA_TYPO_SHARE = 0.02
_MIN_VOTES_PER_TWO_WAYS = 0.05


class _Parts(NamedTuple):
    """A written number, cut into texts. ``digits`` includes the marks between them."""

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
    """Return the parts of a written number, or ``None`` if the text is none."""
    found = _WRITTEN.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    if not found:
        return None
    lead, prefix, sign, digits, exponent, close, suffix, end = found.groups("")
    sign = lead + sign + close + end
    if sign not in _SIGNS:
        return None
    digits = digits.rstrip(".,-")  # "12,-" is a whole amount, and no negative one
    return _Parts(sign, prefix, digits, exponent, suffix)


def _fold(unit: str) -> str:
    """Spell a unit without case, spaces, dots and a plural, which make no other unit."""
    unit = unit.lower().replace(" ", "").replace(".", "")
    return unit.removesuffix("s") if len(unit) > 2 else unit


@cache
def _grammar(decimal: str, thousands: str) -> re.Pattern[str]:
    """Return the pattern of a number's digits, with the groups "whole", "mark" and "fraction".

    Thousands stand in groups of three, or of two before the last, as in India.
    """
    marks = re.escape("".join(sorted(set(".,' " + thousands) - {decimal})))
    inner_groups = r"(?:(?:\d{3}(?P=mark))*|(?:\d\d(?P=mark))*)"
    grouped = rf"[1-9]\d{{0,2}}(?P<mark>[{marks}] ?){inner_groups}\d{{3}}"
    return re.compile(rf"(?P<whole>\d*|{grouped})(?:{re.escape(decimal)}(?P<fraction>\d+))?")


@stored(
    "number column",
    "blanks decimal thousands prefix suffix has_brackets has_multipliers min_decimals "
    "max_decimals offset",
)
@dataclass(frozen=True, kw_only=True)
class Number(Column):
    """A column of numbers, with one decimal mark and at most one unit.

    A unit may be left out, and never scales a value: "60.2%" is 60.2.
    """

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
        n_unsplit = sample.count_texts(lambda text: text not in parts)
        if are_too_many(n_unsplit, sample) and not is_declared:
            return None
        n_multiplied = sum(sample.texts[t] for t, p in parts.items() if p.suffix in ("k", "K", "M"))
        has_multipliers = n_multiplied >= _least_for_a_unit(len(sample))
        written = Counter[_Parts]()
        for text, found in parts.items():
            written[found.multiplied() if has_multipliers else found] += sample.texts[text]
        prefix, suffix = _unit(written, len(sample))
        if _fold(suffix) == "day" and not is_declared:  # these are durations
            return None
        values = [value for value in sample.values if is_number(value) and math.isfinite(value)]
        column = cls(
            decimal=_decimal_mark(sample, parts, spelling),
            thousands=spelling.thousands or "",
            prefix=prefix,
            suffix=suffix,
            has_brackets=any(found.sign == "()" for found in written),
            has_multipliers=has_multipliers,
        )
        return column._with_digits(written, values)

    def _with_digits(self, written: Counter[_Parts], values: list[Any]) -> Self:
        """Return the column with its mark between thousands, its decimals and its offset."""
        grammar = _grammar(self.decimal, self.thousands)
        marks = Counter[str]()
        places = _decimal_places(values)
        wholes = [int(value) for value in values if isinstance(value, Integral)]
        for parts, count in written.items():
            found = grammar.fullmatch(parts.digits)
            if not found:
                continue
            if found["mark"]:
                marks[found["mark"][0]] += count
            places |= {0, _MOST_DECIMALS} if parts.exponent else {len(found["fraction"] or "")}
            if parts.digits.isdecimal() and len(parts.digits) < 40:
                wholes.append(_SIGNS[parts.sign] * int(parts.digits))
        unusual_mark = self.thousands.strip(".,' ")  # the user's, which no cell need show
        middle = median_high(wholes) if wholes else 0
        return replace(
            self,
            thousands=marks.most_common(1)[0][0] if marks else unusual_mark,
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
        if self._blank_values:
            return np.where(np.isin(values, self._blank_values), np.nan, values)
        return values

    @cached_property
    def _blank_values(self) -> list[float]:
        """The numbers, such as -999, that stand for a blank however they are spelled."""
        marks = [self._parse_text(mark) for mark in self.blanks if re.search(r"\d", mark)]
        return [mark for mark in marks if mark != STRAY]

    @property
    def is_read_by_cell(self) -> bool:
        return not self._blank_values

    def _parse_strings(self, cells: pd.Series) -> Array:
        """Parse a column of strings. Arrow converts the bare numbers, many times faster."""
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

    @property
    def is_plain(self) -> bool:
        return not self.offset

    @property
    def unit(self) -> str:
        """The unit in the form in which units are compared."""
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
        if not parts:
            return STRAY
        if self.has_multipliers:
            parts = parts.multiplied()
        found = _grammar(self.decimal, self.thousands).fullmatch(parts.digits)
        if not found or parts.unit not in ("", self.unit):
            return STRAY
        whole, mark, fraction = found.groups("")
        whole = whole.replace(mark, "")
        sign = _SIGNS[parts.sign]
        if self.offset and not (fraction or parts.exponent) and len(whole) < 40:
            return float(sign * int(whole) - self.offset)  # a float would lose the last digits
        return self._parse_value(sign * float(f"{whole}.{fraction or 0}{parts.exponent}"))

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
        digits = whole + self.decimal + fraction if fraction else whole
        text = self.prefix + digits + self.suffix
        if number >= 0:
            return text
        return f"({text})" if self.has_brackets else f"-{text}"


def _decimal_places(values: list[Any]) -> set[int]:
    """Return the counts of decimals of cells that are numbers, and not text."""
    exact = [value for value in values if isinstance(value, Decimal)]
    places = {max(0, -int(value.as_tuple().exponent)) for value in exact}
    if len(values) > len(exact):  # floats do not tell how many were written
        places.add(0)
        if any(value % 1 for value in values):
            places.add(_MOST_DECIMALS)
    return places


def _unit(written: Counter[_Parts], n_cells: int) -> tuple[str, str]:
    """Return what most numbers have before and after them. Few such cells are typos, as "12O"."""
    units = Counter[str]()
    spellings = Counter[tuple[str, str]]()
    for parts, count in written.items():
        if parts.unit:
            units[parts.unit] += count
            spellings[parts.prefix, parts.suffix] += count
    unit, count = units.most_common(1)[0] if units else ("", 0)
    if count < _least_for_a_unit(n_cells):
        return "", ""
    prefix, suffix = next(p for p, _ in spellings.most_common() if _fold("".join(p)) == unit)
    is_typo = len(suffix) == 1 and suffix.isalpha() and 2 * count < n_cells
    return ("", "") if is_typo else (prefix, suffix)


def _least_for_a_unit(n_cells: int) -> float:
    """Return how many cells must have a unit for it to be the column's. Half always suffice."""
    return min(max(_MIN_UNIT_COUNT, _MIN_UNIT_SHARE * n_cells), max(n_cells, 1) / 2)


def _decimal_mark(sample: Sample, parts: dict[str, _Parts], spelling: Spelling) -> str:
    """Return a column's decimal mark, or raise ``Ambiguous``.

    The flags decide, or else the cells that read one way only, or else the other columns.
    """
    votes, examples = _votes(sample, parts)
    own, n_own = votes.most_common(1)[0] if votes else ("", 0)
    given = spelling.decimal or {".": ",", ",": "."}.get(spelling.thousands or "")
    if given:
        if own in ("", given) or votes[given] or n_own <= (1 - NEARLY_ALL) * len(sample):
            return given
        if own != spelling.thousands:
            return own
        raise Ambiguous(
            f'has "{examples[own]}" in row {sample.row_of(examples[own])}, where "{own}" cannot '
            f"stand between thousands. Leave out {spelling.flag}thousands"
        )
    two_ways = [text for text, found in parts.items() if _TWO_WAYS.fullmatch(found.digits)]
    n_two_ways = sum(sample.texts[text] for text in two_ways)
    most_typos = min(max(_COMMA_TYPO_COUNT, _COMMA_TYPO_SHARE * len(sample)), len(sample) / 2 - 1)
    if n_own > _MIN_VOTES_PER_TWO_WAYS * n_two_ways and (own == "." or n_own > most_typos):
        return own
    if spelling.peers is None and (two_ways or own):
        raise Ambiguous("depends on the other columns")
    peers = {c.decimal for c in spelling.peers or () if isinstance(c, Number) and c.shows_its_marks}
    if len(peers) == 1:
        return peers.pop()
    if not spelling.may_be_decimal_comma:
        return "."
    if not two_ways:
        return own or "."
    if not any(found.digits.isdecimal() and found.digits != "0" for found in parts.values()):
        return parts[two_ways[0]].digits[-4]  # the other reading would only change the scale
    raise Ambiguous(
        f'has "{two_ways[0]}" in row {sample.row_of(two_ways[0])}, whose mark may stand before '
        f"decimals or between thousands. Say which, with {spelling.flag}decimal ',' or "
        f"{spelling.flag}decimal '.'"
    )


def _votes(sample: Sample, parts: dict[str, _Parts]) -> tuple[Counter[str], dict[str, str]]:
    """Return, for each decimal mark, the number of cells that only it reads, and one of them."""
    votes = Counter[str]()
    examples = {}
    for text, found in parts.items():
        if found.digits.isdecimal():
            continue
        readings = [mark for mark in ".," if _grammar(mark, "").fullmatch(found.digits)]
        if len(readings) == 1:
            votes[readings[0]] += sample.texts[text]
            examples[readings[0]] = text
    return votes, examples
