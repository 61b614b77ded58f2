"""Release 0.2 let pandas guess the types in a file. Its checks and sheets rest on those guesses."""

from __future__ import annotations

import pandas as pd

from pyod_ncmod._tables.column import Spelling

# Full-width forms and the minus sign.
_TO_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0x2212: ord("-")}


def as_texts(cells: pd.Series) -> pd.Series:
    """Return the cells as text, with ASCII digits and signs."""
    texts = cells.astype(str).str.strip()
    return texts.str.translate(_TO_ASCII) if texts.str.contains("[^ -~]").any() else texts


def guessed(cells: pd.Series, spelling: Spelling) -> pd.Series:
    """Return a column of a file as that release read it. A frame's column stays as it is."""
    if spelling.flag is None or cells.dtype.kind != "O":
        return cells
    cells = cells.astype(object).where(cells.notna(), None)
    is_text = cells.map(lambda cell: isinstance(cell, str)).astype(bool)
    texts = as_texts(cells.where(is_text, "")).astype(object)
    digits = texts.str.replace(spelling.thousands or "\0", "")
    digits = digits.str.replace(spelling.decimal or ".", ".")
    if not spelling.has_types:
        # A workbook's cell that shows 60% holds 0.6.
        numbers = pd.to_numeric(digits.str.removesuffix("%").where(is_text, cells), errors="coerce")
        is_value = cells.map(lambda cell: not hasattr(cell, "isoformat")).all()
        if is_value and numbers.count() == cells.count():
            return numbers / 100 if texts.str.endswith("%").sum() == cells.count() else numbers
    if spelling.date_format:
        dates = pd.to_datetime(texts, format=spelling.date_format, errors="coerce")
        if dates.count() > cells.count() / 2:
            return dates.astype(str).astype(object).where(dates.notna(), cells)
    is_number = pd.to_numeric(digits, errors="coerce").notna()
    has_flags = spelling.date_format or spelling.thousands or spelling.decimal not in (None, ".")
    is_respelled = has_flags and is_number.sum() > cells.count() / 2
    return digits.where(is_number, cells) if is_respelled else cells
