"""Broken shapes: a code, a date or a number that is not written as the rest of its column is.

A text's exact shape has 9 for each digit, and a or A for each letter. Its loose shape has one such
character for each run of them.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd
from rapidfuzz.distance import OSA

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.column import STRAY, Column
from pyod_ncmod._tables.numbers import Number, split_number

from .check import CellTable, Coded, Evidence, Reason, Suspicion, by_value

_PLACEHOLDER = re.compile(
    r"(?i)x{2,}|\?+|t\.?b\.?[acd]\.?|unk(?:nown)?|missing|undefined|test|#\w+[!?]|9{4,}|0{4,}"
)
TO_SHAPE = str.maketrans(
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "9" * 10 + "a" * 26 + "A" * 26
)
_RUNS = re.compile(r"(?<=9)9+|(?<=[aA])[aA]+")
_DIGITS = re.compile(r"[0-9]+")
_GROWTH = 1.25  # a count goes on up to so many times the highest one with fewer digits
_RARE = 25  # a shape is rare beside one that is so many times as common
_MAX_LENGTH = 80  # characters that count for a shape
_SAMPLE_VALUES = 1000  # which show whether a column mostly has digits
_READABLE_VALUES = 2000  # whose shapes a repair may take
_MAX_COMMON = 8  # shapes
_MIN_COMMON_SHARE = 0.03  # of the cells, for one common shape
_MIN_COVERED = 0.6  # of the cells, for all common loose shapes, or for the two commonest exact ones
_NEAR_ODDS = 8  # scales the odds against a rare shape that lies one edit from a common one
_FAR_EXACT_ODDS = 0.1  # against any other rare exact shape
_MAX_FAR_LOOSE_ODDS = 3
_PLACEHOLDER_ODDS = 20.0
_CONFIDENCE = 0.95  # which the possible repairs share
_LOOKALIKE_CONFIDENCE = 0.5  # an O or an l may as well stand for a digit


def check(table: CellTable) -> Iterator[Evidence]:
    """Yield the malformed cells, but for those in which a number has merely grown by a digit."""
    for evidence in malformed(table):
        cells = table.cells[evidence.column]
        is_date = table.columns[evidence.column].type == "date"
        texts = [cells.texts[code] for code in cells.codes[evidence.rows]]
        counted = {
            text: _counts_on(text, reason.texts[0], cells.texts, is_date=is_date)
            for text, reason in dict(zip(texts, evidence.reason, strict=True)).items()
            if reason.name == "shape"
        }
        yield evidence.without([counted.get(text, False) for text in texts])


def _counts_on(text: str, example: str, column: list[str], *, is_date: bool) -> bool:
    """Whether a text differs from the example's shape only as numbers without padding do."""
    if _DIGITS.sub("9", text).translate(TO_SHAPE) != _DIGITS.sub("9", example).translate(TO_SHAPE):
        return False
    shape = example.translate(TO_SHAPE)
    usual = [_DIGITS.findall(each) for each in column if each.translate(TO_SHAPE) == shape]
    for run, others in zip(_DIGITS.findall(text), zip(*usual, strict=True), strict=False):
        if len(run) != len(others[0]):
            is_padded = any(digits[0] == "0" and len(digits) > 1 for digits in (run, *others))
            follows = len(run) > len(others[0]) and float(run) <= _GROWTH * float(max(others))
            if is_padded or not (is_date or follows):
                return False
    return True


def malformed(table: CellTable) -> Iterator[Evidence]:
    """Yield the cells that cannot be read as their column's type, or that have a rare shape."""
    for name, cells in table.cells.items():
        column = table.columns[name]
        if column.is_spelled:
            yield from by_value("shape", name, cells, _odd_shapes(cells))
        elif column.is_used:
            yield from _unreadable(name, cells, column)
            if column.type == "date":
                yield from by_value("shape", name, cells, _odd_shapes(cells, only_digits=True))


def _unreadable(name: str, cells: Coded, column: Column) -> Iterator[Evidence]:
    """Yield the cells that are no number, date or time in a column of those. These are facts."""
    values = column.parse(pd.Series(cells.texts, dtype="string[pyarrow]"))
    strays = np.flatnonzero(values == STRAY).tolist()
    if not strays:
        return
    readable = np.flatnonzero(np.isfinite(values))[:_READABLE_VALUES].tolist()
    shapes = {cells.texts[value].translate(TO_SHAPE) for value in readable}
    by_kind: dict[str, dict[int, Suspicion]] = {"shape": {}, "unit": {}, "placeholder": {}}
    for value in strays:
        text = cells.texts[value]
        kind = _kind_of_stray(text, column)
        repairs = [edit for edit in _repairs(text, shapes) if np.isfinite(column.parse_cell(edit))]
        repair = repairs[0] if repairs and kind == "shape" else None
        has_lookalike = re.search("[OoIl]", text)
        confidence = _LOOKALIKE_CONFIDENCE if has_lookalike else _CONFIDENCE / max(len(repairs), 1)
        by_kind[kind][value] = Suspicion(1.0, repair, confidence, Reason("unreadable"))
    for kind, found in by_kind.items():
        yield from by_value(kind, name, cells, found)


def _kind_of_stray(text: str, column: Column) -> str:
    """Return what is wrong with an unreadable cell: "unit", "shape" or "placeholder"."""
    parts = split_number(text) if isinstance(column, Number) else None
    if parts and parts.unit:
        is_one_letter = len(parts.unit) == 1 and parts.unit.isalpha()
        if not (is_one_letter and parts.suffix == parts.unit):  # as in "12O"
            return "unit"
    return "shape" if re.search(r"\d", text) and not text.startswith("#") else "placeholder"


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
    """Return the values with a rare loose or exact shape, in a column that mostly has digits.

    With ``only_digits``, a value is suspect only for the length of a run, as within a date.
    """
    counts = cells.counts
    if not _mostly_has_digits(cells.texts[:_SAMPLE_VALUES], counts[:_SAMPLE_VALUES]):
        return {}
    exact = [text[:_MAX_LENGTH].translate(TO_SHAPE) for text in cells.texts]
    loosened = {shape: _RUNS.sub("", shape).lower() for shape in set(exact)}
    loose = [loosened[shape] for shape in exact]
    found: dict[int, Suspicion] = {}
    for shapes in [exact] if only_digits else [loose, exact]:
        totals = Counter[str]()
        for shape, count in zip(shapes, counts.tolist(), strict=True):
            totals[shape] += count
        odds_by_shape = _against_shapes(totals, is_exact=shapes is exact)
        usual = {exact[value] for value, shape in enumerate(shapes) if shape not in odds_by_shape}
        usual_loose = {loosened[shape] for shape in usual}
        commonest, _ = totals.most_common(1)[0]
        reason = Reason("shape", (cells.texts[shapes.index(commonest)],))
        for value, shape in enumerate(shapes):
            if shape not in odds_by_shape or (only_digits and loose[value] not in usual_loose):
                continue
            text = cells.texts[value]
            if _PLACEHOLDER.fullmatch(text):
                odds = _PLACEHOLDER_ODDS
            else:  # a typo is seldom made twice
                odds = odds_by_shape[shape] / counts[value] ** 2
            probability = odds / (1 + odds)
            if value not in found or probability > found[value].probability:
                repairs = _repairs(text, usual)
                repair = repairs[0] if repairs else None
                confidence = _CONFIDENCE / max(len(repairs), 1)
                found[value] = Suspicion(probability, repair, confidence, reason)
    return found


def _mostly_has_digits(texts: list[str], counts: Array) -> bool:
    has_digits = np.array([bool(re.search(r"\d", text)) for text in texts], bool)
    return bool(2 * counts[has_digits].sum() > counts.sum())


def _against_shapes(totals: Counter[str], *, is_exact: bool) -> dict[str, float]:
    """Return the odds against each rare shape, in a column whose shapes are few."""
    n_cells = totals.total()
    common = {
        shape: n for shape, n in totals.most_common(_MAX_COMMON) if n >= _MIN_COMMON_SHARE * n_cells
    }
    sizes = list(common.values())
    if sum(sizes[:2] if is_exact else sizes) < _MIN_COVERED * n_cells:
        return {}
    rare = {shape: n for shape, n in totals.items() if n * _RARE <= sizes[0]}
    near = {shape for shape, n in rare.items() if _is_near_common(shape, n, common)}
    n_near = sum(rare[shape] for shape in near)
    # Shapes that no one typo explains show how much the right ones vary.
    n_far = sum(rare.values()) - n_near
    variety = len(common) ** (3 if is_exact else 1.5)
    near_odds = _NEAR_ODDS * (n_near + 2) / (n_far + 1) / variety
    if is_exact and len(common) > 1:
        near_odds /= 1 + n_near / 4
    if is_exact:
        far_odds = _FAR_EXACT_ODDS
    else:
        far_odds = min(n_cells / (100 * (n_far + 1)), _MAX_FAR_LOOSE_ODDS) / variety
    return {shape: near_odds if shape in near else far_odds for shape in rare}


def _is_near_common(shape: str, n_cells: int, common: dict[str, int]) -> bool:
    """Whether a shape lies one edit from one that is far commoner."""
    return any(
        n_other >= _RARE / 2 * n_cells and OSA.distance(shape, other, score_cutoff=1) <= 1
        for other, n_other in common.items()
    )
