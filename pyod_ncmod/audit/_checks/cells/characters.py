"""Words that differ only in case or spaces, broken characters, and a spreadsheet's errors."""

from __future__ import annotations

import re
from collections.abc import Iterator

import ftfy
import numpy as np

from .check import CellTable, Evidence, Reason
from .groups import argmax_by_group

_ERROR = re.compile(r"#[^\s#a-z]{3,}[!?]|#{4,}|Err:5\d\d")  # in any language: #REF!, #BEZUG!
_LOST = "\ufffd"  # what a decoder puts for a character that it cannot read
_CERTAIN = 0.99
_LEAD = 9  # a spelling is a slip beside one that is so many times as common
_MIN_USUAL = 5  # rows that show how a value is written


def check(table: CellTable) -> Iterator[Evidence]:
    """Yield the cells of words whose characters are not what their writer meant."""
    for name, cells in table.words():
        for value, text in enumerate(cells.texts):
            repair = _decoded(text) if "&" in text or not text.isascii() else text
            if _ERROR.fullmatch(text):
                reason = Reason("error", is_proof=True)
                for row in cells.rows[value]:
                    yield Evidence(row, name, "placeholder", _CERTAIN, reason)
            elif repair != text or _LOST in text:
                known = None if _LOST in repair else repair
                reason = Reason("characters", is_proof=True)
                for row in cells.rows[value]:
                    yield Evidence(row, name, "characters", _CERTAIN, reason, known, _CERTAIN)
        if name in table.as_written:
            yield from _variants(name, table)


def _decoded(text: str) -> str:
    """Undo a wrong encoding, and the escapes of HTML in a text that is no HTML."""
    text = ftfy.fix_encoding(text)
    return text if "<" in text else ftfy.fixes.unescape_html(text)


def _variants(name: str, table: CellTable) -> Iterator[Evidence]:
    """Yield the cells that differ in case or spaces from the usual spelling of their value."""
    spellings = table.as_written[name]
    values = np.full(len(spellings.texts) + 1, -1)  # of each spelling
    values[spellings.codes] = table.cells[name].codes
    _, group = np.unique(values[:-1], return_inverse=True)
    counts = spellings.counts
    is_tidy = np.array([text == " ".join(text.split()) for text in spellings.texts], bool)
    merits = counts + is_tidy * counts.sum()  # no repair adds stray spaces
    usual = argmax_by_group(merits, group)[group]
    is_shown = np.maximum(counts, counts[usual]) >= _MIN_USUAL
    is_variant = (values[:-1] >= 0) & (merits < merits[usual]) & is_shown
    for own in np.flatnonzero(is_variant).tolist():
        repair = spellings.texts[usual[own]]
        rows = spellings.rows[own]
        if counts[usual[own]] >= _LEAD * len(rows):
            reason = Reason("variant", (repair,), n_rows=counts[usual[own]], is_proof=True)
            yield from (Evidence(r, name, "variant", _CERTAIN, reason, repair, 1) for r in rows)
        else:  # a convention, for which one cell stands
            reason = Reason("usual variant", (repair,), n_rows=len(rows))
            yield Evidence(rows[0], name, "variant", _CERTAIN, reason)
