"""Broken shapes: a code, a date or a number that is not written as the rest of its column is."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd
from rapidfuzz.distance import OSA

from pyod_ncmod._tables.column import STRAY, Column
from pyod_ncmod._tables.numbers import Number, split_number

from .check import CellTable, Coded, Evidence, Suspicion, by_value

_PLACEHOLDER = re.compile(
    r"(?i)x{2,}|\?+|t\.?b\.?[acd]\.?|unk(?:nown)?|missing|undefined|test|#\w+[!?]|9{4,}|0{4,}"
)
TO_SHAPE = str.maketrans(
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "9" * 10 + "a" * 26 + "A" * 26
)
_RUNS = re.compile(r"(?<=9)9+|(?<=[aA])[aA]+")
_RARE = 25  # a shape is rare beside one that is so many times as common
_MAX_LENGTH = 80


def check(table: CellTable) -> Iterator[Evidence]:
    for name, cells in table.cells.items():
        column = table.columns[name]
        if column.is_spelled:
            yield from by_value("shape", name, cells, _odd_shapes(cells))
        elif column.is_used:
            yield from _unreadable(name, cells, column)
            if column.type == "date":
                yield from by_value("shape", name, cells, _odd_shapes(cells, only_digits=True))


def _unreadable(name: str, cells: Coded, column: Column) -> Iterator[Evidence]:
    """These are facts. Where one character too many is to blame, the repair is without it."""
    values = column.parse(pd.Series(cells.texts, dtype="string[pyarrow]"))
    strays = np.flatnonzero(values == STRAY).tolist()
    good = np.flatnonzero(np.isfinite(values))[:2000].tolist()
    shapes = {cells.texts[value].translate(TO_SHAPE) for value in good} if strays else set()
    by_kind: dict[str, dict[int, Suspicion]] = {"shape": {}, "unit": {}, "placeholder": {}}
    for value in strays:
        text = cells.texts[value]
        parts = split_number(text) if isinstance(column, Number) else None
        is_unit = parts and len(parts.unit) > (parts.suffix == parts.unit and parts.unit.isalpha())
        kind = (
            "unit"
            if is_unit
            else "shape"
            if re.search(r"\d", text) and text[0] != "#"
            else "placeholder"
        )
        repairs = [r for r in _repairs(text, shapes) if np.isfinite(column.parse_cell(r))]
        repair = repairs[0] if repairs and kind == "shape" else None
        # An O or an l may as well stand for a digit.
        sureness = 0.5 if re.search("[OoIl]", text) else 0.95 / max(len(repairs), 1)
        by_kind[kind][value] = Suspicion(1.0, repair, sureness, f"which is not {column.noun}")
    for kind, found in by_kind.items():
        yield from by_value(kind, name, cells, found)


def _repairs(text: str, shapes: set[str]) -> list[str]:
    """Return what one deletion or swap makes of a text, where that has one of the shapes."""
    places = range(len(text) if len(text) <= _MAX_LENGTH else 0)
    edits = [text[:i] + text[i + 1 :] for i in places]
    edits += [text[:i] + text[i + 1] + text[i] + text[i + 2 :] for i in places[:-1]]
    edits.append(re.sub(r"[^\w)]+$", "", text))
    return [
        edit for edit in dict.fromkeys(edits) if edit.translate(TO_SHAPE) in shapes and edit != text
    ]


def _odd_shapes(cells: Coded, *, only_digits: bool = False) -> dict[int, Suspicion]:
    """Shapes are compared letter by letter, and with runs of letters or digits as one."""
    counts = cells.counts
    has_digits = np.array([bool(re.search(r"\d", text)) for text in cells.texts[:1000]], bool)
    if 2 * counts[:1000][has_digits].sum() <= counts[:1000].sum():
        return {}
    exact = [text[:_MAX_LENGTH].translate(TO_SHAPE) for text in cells.texts]
    runs = {shape: _RUNS.sub("", shape).lower() for shape in set(exact)}
    found: dict[int, Suspicion] = {}
    for shapes in [exact] if only_digits else [[runs[shape] for shape in exact], exact]:
        totals = Counter[str]()
        for shape, count in zip(shapes, counts.tolist(), strict=True):
            totals[shape] += count
        odds = _against_shapes(totals, is_exact=shapes is exact)
        usual = {e for e, shape in zip(exact, shapes, strict=True) if shape not in odds}
        example = cells.texts[shapes.index(totals.most_common(1)[0][0])]
        for value in (value for value, shape in enumerate(shapes) if shape in odds):
            text = cells.texts[value]
            if only_digits and runs[exact[value]] not in map(runs.get, usual):
                continue
            # A slip is seldom made twice, unless it is a placeholder.
            own = 20.0 if _PLACEHOLDER.fullmatch(text) else odds[shapes[value]] / counts[value] ** 2
            repairs = _repairs(text, usual)
            if value not in found or own / (1 + own) > found[value].probability:
                sureness = 0.95 / max(len(repairs), 1)
                reason = f'which is not written like "{example}"'
                found[value] = Suspicion(
                    own / (1 + own), next(iter(repairs), None), sureness, reason
                )
    return found


def _against_shapes(totals: Counter[str], *, is_exact: bool) -> dict[str, float]:
    """Return the odds against each rare shape, in a column whose shapes are few."""
    common = [(shape, n) for shape, n in totals.most_common(8) if n >= 0.03 * totals.total()]
    if sum(n for _, n in common[: 2 if is_exact else 8]) < 0.6 * totals.total():
        return {}
    rare = {shape: n for shape, n in totals.items() if n * _RARE <= common[0][1]}
    is_near = {
        shape: any(
            m >= _RARE / 2 * n and OSA.distance(shape, c, score_cutoff=1) <= 1 for c, m in common
        )
        for shape, n in rare.items()
    }
    # Shapes that no one slip explains show how much the right ones vary.
    n_far = sum(n for shape, n in rare.items() if not is_near[shape])
    n_near, variety = sum(rare.values()) - n_far, len(common) ** (3 if is_exact else 1.5)
    near_odds = (
        8
        * (n_near + 2)
        / (n_far + 1)
        / variety
        / (1 + n_near / 4) ** (is_exact and len(common) > 1)
    )
    far_odds = 0.1 if is_exact else min(totals.total() / (100 * (n_far + 1)), 3) / variety
    return {shape: near_odds if is_near[shape] else far_odds for shape in rare}
