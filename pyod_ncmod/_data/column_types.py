"""Decide what each column of a table holds, from its values and not from its container."""

from __future__ import annotations

import re
import warnings
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from pandas.tseries.api import guess_datetime_format

from .columns import Column, as_texts, has_zone, is_blank_word, plain
from .containers import LARGEST_EXACT
from .views import Array

_NEARLY_ALL = 0.8  # of the cells must be numbers or dates; the others are then stray
_NEARLY_UNIQUE = 0.95  # not 1, since a bad join repeats a few ids
_MIN_ID_ROWS = 20
_MAX_CATEGORIES = 50  # a column with more values, of several words each, is text
_SAMPLE_ROWS = 20_000

_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|guid)$|^(?:index|unnamed: 0)$)|[a-z](?:Id|ID)$")
_FORMATTED = r"(?=.*[,$€£¥%])[-+(]?[$€£¥]? ?[-+]?\d[\d.,' ]*[%$€£¥)]?"
_DURATION = r"(?:-?\d+ days?,? \+?)?\d+:\d\d(?::\d\d(?:\.\d+)?)?|-?\d+ days?"
_PLAUSIBLE_FORMAT = r"(?!%Y\W?%d).*%[mbB]"  # has a month, and no day right after a leading year
_BY_KIND = {"b": "boolean", "i": "number", "u": "number", "f": "number", "m": "duration"}


def infer(cells: pd.Series, name: Any, declared: str | None, ignorable: Collection[str]) -> Column:
    """Return how to read a column, or raise a ``ValueError`` that says why it is ambiguous.

    ``ignorable`` says whether to look for an "id", and for a "constant".
    """
    if declared in ("id", "constant", "category", "text", "number", "boolean", "duration"):
        return Column(declared, offset=_offset(cells) if declared == "number" else 0)
    filled = cells.dropna()
    sample = filled.iloc[:: 1 + len(filled) // _SAMPLE_ROWS]
    column = _by_values(sample, declared)
    if declared:
        return column
    values = column.read(sample)
    values = values[~np.isnan(values)]
    if "constant" in ignorable and _is_constant(values) and _is_constant(column.read(filled)):
        # A number that departs later is still evidence; a new word or date of export is not.
        is_number = column.type == "number" and len(values) and np.isfinite(values[0])
        return Column("constant", value=float(values[0]) + column.offset if is_number else None)
    if "id" in ignorable and _is_id(column, sample, values, name):
        return Column("id")
    return column


def _offset(cells: pd.Series) -> int:
    if cells.dtype.kind not in "iu" or not cells.count():
        return 0
    middle = int(cells.dropna().sort_values().iloc[cells.count() // 2])
    return middle if abs(middle) > LARGEST_EXACT else 0


def _is_constant(values: Array) -> bool:
    values = values[~np.isnan(values)]
    return bool((values == values[:1]).all())


def _by_values(cells: pd.Series, declared: str | None) -> Column:
    if cells.dtype.kind == "M":
        return Column("date", _zone_name(cells.dt.tz))
    if cells.dtype.kind in _BY_KIND and not declared:
        return Column(_BY_KIND[cells.dtype.kind], offset=_offset(cells))
    is_categorical = isinstance(cells.dtype, pd.CategoricalDtype)
    cells = cells.astype(object)
    kind = infer_dtype(cells)
    if kind == "complex" or (kind != "string" and cells.map(pd.api.types.is_list_like).any()):
        raise ValueError("holds lists or complex numbers; give each part a column of its own")
    if is_categorical and kind in ("integer", "floating") and not declared:
        return Column("category")
    texts = as_texts(cells)
    texts = texts[~is_blank_word(texts)]
    if len(texts) and (column := _readable(texts, declared)):
        zone = getattr(cells.iloc[0], "tzinfo", None) if kind == "datetime" else None
        return replace(column, zone=_zone_name(zone)) if zone else column
    if declared:
        raise ValueError("cannot be read as dates; convert it with pandas.to_datetime")
    words = pd.Series([plain(text) for text in texts.unique()], dtype=object).drop_duplicates()
    is_wordy = len(words) > _MAX_CATEGORIES and words.str.contains(" ").mean() > 0.5
    is_varied = len(words) > max(len(texts) / 2, _MAX_CATEGORIES)
    return Column("text" if is_wordy or is_varied else "category")


def _readable(texts: pd.Series, declared: str | None) -> Column | None:
    """Return the type that nearly all of these texts spell, if there is one."""
    if not declared:
        if texts.str.lower().isin(["true", "false"]).all():
            return Column("boolean")
        if texts.str.contains(r"\d").mean() < _NEARLY_ALL:
            return None
        numbers = pd.to_numeric(texts, errors="coerce").notna()
        formatted = texts.str.fullmatch(_FORMATTED)
        if (numbers | formatted).mean() >= _NEARLY_ALL:
            if formatted.sum() > max(2, 0.02 * len(texts)):
                example = texts[formatted].iloc[0]
                raise ValueError(
                    f"holds numbers with separators or units, such as {example!r}; "
                    "convert it, as pandas.read_csv does with decimal= and thousands="
                )
            return Column("number")
        if texts.str.fullmatch(_DURATION).mean() >= _NEARLY_ALL:
            return Column("duration")
    return _as_dates(texts, 0 if declared else _NEARLY_ALL)


def _as_dates(texts: pd.Series, least: float) -> Column | None:
    zone = "UTC" if has_zone(texts) else None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas warns when a guess goes against dayfirst
        guesses = {
            guess_datetime_format(text, dayfirst=dayfirst)
            for text in texts.iloc[:: 1 + len(texts) // 12]
            for dayfirst in (False, True)
        }
    formats = sorted(f for f in guesses if f and re.match(_PLAUSIBLE_FORMAT, f))
    readings = {
        spelling: pd.to_datetime(texts, format=spelling, errors="coerce", utc=True)
        for spelling in ["ISO8601", *formats]
    }
    best = max(readings, key=lambda spelling: readings[spelling].count())
    if readings[best].count() <= max(least * len(texts) - 1, 0):
        return None
    for spelling, dates in readings.items():
        if dates.count() == readings[best].count() and not dates.equals(readings[best]):
            raise ValueError(
                f"holds dates that could be {best} or {spelling}; convert it with "
                "pandas.to_datetime and a format"
            )
    return Column("date", zone, best)


def _zone_name(zone: Any) -> str | None:
    if zone is None:
        return None
    name = str(zone)
    return name if re.fullmatch(r"[\w/+:-]+", name) else "UTC"  # dateutil's zones have no name


def _is_id(column: Column, cells: pd.Series, values: Array, name: Any) -> bool:
    """Ids hardly repeat, and are named as ids, or are counters, or follow one template."""
    distinct = np.unique(values[np.isfinite(values)])
    if len(values) < _MIN_ID_ROWS or len(distinct) < _NEARLY_UNIQUE * len(values):
        return False
    is_named = isinstance(name, str) and bool(_ID_NAME.search(name))
    if column.holds_words:
        texts = cells.map(plain).astype(object)
        counters = texts.str.replace(r"\d+", "0", n=2, regex=True)
        codes = texts[texts.str.fullmatch(r"(?=.*[a-z])[\w-]+")].str.len()
        shares = [kinds.value_counts().max() / len(texts) for kinds in (counters, codes)]
        return is_named or any(share >= _NEARLY_UNIQUE for share in shares)
    if column.type != "number" or (distinct % 1).any():
        return False
    if (
        not is_named and not column.offset and np.abs(distinct).max() > LARGEST_EXACT
    ):  # where every float is whole
        return False
    span = np.ptp(distinct)
    unevenness = np.abs((distinct - distinct[0]) / span - np.linspace(0, 1, len(distinct))).max()
    is_even = unevenness < 2 / np.sqrt(len(distinct))  # the Kolmogorov-Smirnov test
    is_dense = span < 2 * len(distinct)
    return is_named or is_dense or (is_even and len(distinct) >= 10 * _MIN_ID_ROWS)
