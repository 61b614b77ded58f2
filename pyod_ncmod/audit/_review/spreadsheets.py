"""What a spreadsheet can hold, and how cells are written so that it shows them as they are."""

from __future__ import annotations

import csv
import datetime as dt
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyod_ncmod._base.files import as_csv_text
from pyod_ncmod.audit._words import show

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_FIRST_DAY = (1900, 3, 1)  # programs disagree on the days before it, or have none


def write_text_cells(table: pd.DataFrame, path: Path) -> None:
    """Write a table as CSV that a spreadsheet shows as it is.

    Every cell is quoted, since some releases of Python leave a carriage return bare.
    """
    texts = table.map(lambda cell: as_csv_text(show(cell))).rename(columns=as_csv_text)
    texts.to_csv(
        path, index=False, quoting=csv.QUOTE_ALL, encoding="utf-8-sig", errors="backslashreplace"
    )


def as_workbook_cell(value: Any) -> Any:
    """Return a value as a workbook holds it exactly: as a number, a date, or else as text."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    # A spreadsheet keeps 15 digits.
    is_number = isinstance(value, int | float) and abs(value) < 1e15
    return value if is_number or is_workbook_date(value) else as_xml_text(show(value))


def is_workbook_date(value: Any) -> bool:
    is_naive = isinstance(value, dt.date) and not getattr(value, "tzinfo", None)
    return is_naive and (value.year, value.month, value.day) >= _FIRST_DAY


def as_xml_text(text: str) -> str:
    """Spell out the characters that XML cannot hold."""
    return _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], text)
