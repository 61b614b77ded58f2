"""Tell totals and remarks below a table from its last records."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pyod_ncmod._tables.cells import Sample
from pyod_ncmod._tables.column import Ambiguous, Spelling
from pyod_ncmod._tables.inference import shape_of
from pyod_ncmod._tables.numbers import Number
from pyod_ncmod.audit._words import show

from .grid import is_filled

_TAIL_ROWS = 200
_MIN_RECORDS = 4
_MAX_FOOTER_ROWS = 30
_TOTAL = re.compile(r"(?i)\s*(?:grand )?(?:totals?|sum|summe|gesamt|totaal|totale):?\s*")
_MANY_TERMS = 10  # a sum of so many is not met by chance
_USUALLY_FILLED = 0.9  # of a column's rows; a blank in such a column is a gap
_SUM_TOLERANCE = 1e-4
_LABELLED_SUM_TOLERANCE = 0.1  # published totals may count rows that were withheld


def find_footer(table: pd.DataFrame, spelling: Spelling) -> dict[int, str]:
    """Return the last rows that are no records, each with what it holds instead."""
    found: dict[int, str] = {}
    while len(table) > _MIN_RECORDS and len(found) < _MAX_FOOTER_ROWS:
        tail = table.tail(_TAIL_ROWS)
        filled = is_filled(tail)
        if _is_remark(tail, filled) or _is_outside(tail, filled):
            found[table.index[-1]] = "remarks"
        elif "totals" not in found.values() and _holds_totals(table, filled, spelling):
            found[table.index[-1]] = "totals"
        else:
            break
        table = table[:-1]
    return found


def _is_remark(tail: pd.DataFrame, filled: pd.DataFrame) -> bool:
    """Whether the last row has words in its first column alone, unlike the records above it."""
    cell = tail.iat[-1, 0]
    n_filled = filled.sum(axis=1)
    is_alone = filled.iloc[:, 0] & (n_filled == 1)
    if not is_alone.iloc[-1] or is_alone.all() or not isinstance(cell, str) or shape_of(cell):
        return False
    last_record = np.flatnonzero(~is_alone)[-1]
    if tail.index[-1] - tail.index[last_record] > len(tail) - 1 - last_record:
        return True  # an empty row lies between them
    is_one_word = re.fullmatch(r"\S*\w\S*", cell.strip())
    has_such_records = is_alone.iloc[:last_record].any()
    return bool(not is_one_word and not has_such_records and n_filled.median() > 2)


def _is_outside(tail: pd.DataFrame, filled: pd.DataFrame) -> bool:
    """Whether the last row lies below empty ones, and fills none of the records' columns."""
    is_apart = tail.index[-1] - tail.index[-2] > 1
    return bool(is_apart and not (filled.iloc[-1] & filled.iloc[:-1].any()).any())


def _holds_totals(table: pd.DataFrame, filled: pd.DataFrame, spelling: Spelling) -> bool:
    """Whether the last row holds totals, by its label, its gaps and the sums of its columns."""
    last = table.iloc[-1][filled.iloc[-1]]
    numbers = [name for name, cell in last.items() if (shape_of(cell) or "").startswith("number")]
    words = last.drop(numbers)
    new_words = [
        cell
        for name, cell in words.items()
        if show(cell) not in map(show, table[name].tail(_TAIL_ROWS)[:-1])
    ]
    is_labelled = any(_TOTAL.fullmatch(str(word)) for word in new_words)
    has_gaps = bool((~filled.iloc[-1] & (filled[:-1].mean() > _USUALLY_FILLED)).any())
    if is_labelled:
        return has_gaps or any(_terms_of_sums(table[numbers], spelling, _LABELLED_SUM_TOLERANCE))
    # A record has a date, a code or a category. Totals have at most a label of their own.
    if len(words) > 1 or len(new_words) < len(words) or re.search(r"\d", str(list(words))):
        return False
    terms = list(_terms_of_sums(table[numbers], spelling, _SUM_TOLERANCE))
    if not terms:
        return False
    if len(terms) == 1:
        return len(numbers) == 1 and (has_gaps or terms[0] >= _MANY_TERMS)
    return 2 * len(terms) >= len(numbers)


def _terms_of_sums(table: pd.DataFrame, spelling: Spelling, tolerance: float) -> Iterator[int]:
    """For each column that ends in its own sum, yield how many numbers that adds up."""
    for _, cells in table.items():
        tail = cells.tail(_TAIL_ROWS)
        try:
            column = Number.infer(Sample.of(tail), replace(spelling, peers=()), is_declared=True)
        except Ambiguous:
            continue
        assert column
        near = np.nan_to_num(column.parse(tail), posinf=0)
        if near.min() >= 0 and near[-1] < (1 - tolerance) * near[:-1].sum():
            continue  # it is too small, as nearly every record is, so the rest need not be read
        values = np.nan_to_num(column.parse(cells), posinf=0)
        n_terms = np.count_nonzero(values[:-1])
        if n_terms > 1 and values[-1] and np.isclose(values[-1], values[:-1].sum(), tolerance, 0):
            yield int(n_terms)
