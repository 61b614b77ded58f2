"""Read a column of a later table as that of the first was read."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from .column import NEARLY_ALL, Column, Spelling, Unreadable, readable_share
from .dates import Date
from .durations import Duration
from .inference import Request, infer, with_blanks
from .numbers import Number
from .times import Time
from .unused import Constant


def follow(first: Column, cells: pd.Series, spelling: Spelling) -> Column:
    """Return ``first``, unless a flag or the cells show that they are spelled in another way.

    The values stay comparable: they keep the zone or the offset of the first table.
    """
    first = with_blanks(first, spelling.blanks)
    if isinstance(first, Constant) and first.number:
        number = follow(first.number, cells, spelling)
        return replace(first, number=number) if isinstance(number, Number) else first
    if not isinstance(first, Number | Date | Time | Duration) or cells.dtype.kind in "bmM":
        return first
    is_read = readable_share(first.parse(cells)) >= NEARLY_ALL
    if is_read and _is_settled(first, spelling):
        return first
    try:
        later = infer(Request(cells, None, first.type), replace(spelling, blanks=first.blanks))
    except Unreadable:
        return first
    if isinstance(first, Number) and isinstance(later, Number):
        if is_read:
            return replace(first, decimal=later.decimal, thousands=later.thousands)
        return replace(later, offset=first.offset)
    if isinstance(first, Date) and isinstance(later, Date):
        first_year = first.first_year if "%y" in first.format else later.first_year
        return replace(later, zone=first.zone, first_year=first_year)
    return later


def _is_settled(first: Column, spelling: Spelling) -> bool:
    """Whether the first table showed its marks or its order of fields, and no flag names others."""
    if isinstance(first, Number):
        return first.shows_its_marks and not (spelling.decimal or spelling.thousands)
    if isinstance(first, Date):
        return bool(first.order) and not spelling.date_format
    return True
