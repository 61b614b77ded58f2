"""The text that a reviewer's line asks to be written into a cell."""

from __future__ import annotations

from typing import Any

import pandas as pd

from pyod_ncmod._tables.column import Column
from pyod_ncmod.audit._checks.findings import SuspectCell
from pyod_ncmod.audit._words import show

from .following import loosely
from .returned import Line, verdict_of


class Refused(Exception):
    """A line cannot be applied. The message is the reason."""


def requested_text(column: Column, line: Line, suspect: SuspectCell | None) -> str:
    """Return the text that a line types or accepts, or raise ``Refused``.

    ``suspect`` is what today's check says of the line's cell, if anything.
    """
    typed = line["correction"]
    if typed != "":
        if column.is_spelled or isinstance(typed, str):
            return show(typed)
        return column.write(_parsed(column, typed))[0] or show(typed)
    if verdict_of(line) != "accept":
        raise Refused("the line has no correction")
    text = estimate_as_text(column, suspect.expected) if suspect else ""
    if not (suspect and text):
        raise Refused("the line accepts a repair, but there is none, so type a correction")
    seen = line["expected"]
    # On a line whose column was changed, the value and its repair are another cell's.
    is_of_cell = loosely(line["value"]) == loosely(suspect.written)
    if seen == "" or not is_of_cell or loosely(seen) == loosely(suspect.expected):
        return text
    return _as_seen(column, seen, suspect, text)


def estimate_as_text(column: Column, expected: Any) -> str:
    """Spell an expected value as the column's cells are spelled. It is empty if there is none."""
    if column.is_spelled or not column.is_used or not show(expected):
        return show(expected)
    return column.write(column.round(_parsed(column, expected)))[0]


def _as_seen(column: Column, seen: Any, suspect: SuspectCell, text: str) -> str:
    """Return the value that the reviewer saw and accepted, where a later check expects ``text``."""
    if column.is_spelled:
        return show(seen)
    if estimate_as_text(column, seen) == text:
        return text
    # The range guards against a spreadsheet program that took the point for a mark of thousands.
    number, low, high = pd.to_numeric(
        [loosely(cell) for cell in (seen, suspect.low, suspect.high)], "coerce"
    )
    if low <= number <= high:
        return estimate_as_text(column, float(number))
    raise Refused("the check now expects another value than the line, so type a correction")


def _parsed(column: Column, value: Any) -> Any:
    return column.parse(pd.Series([value], dtype=object))
