"""Read one sheet of a workbook. Numbers and dates stay as such, unless a format adds to them."""

from __future__ import annotations

import contextlib
import datetime as dt
import re
import threading
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils.datetime import from_excel, from_ISO8601

from pyod_ncmod._tables.days import DAY_NUMBERS
from pyod_ncmod._tables.times import seconds_of
from pyod_ncmod.audit._words import examples

from .grid import Area, Format, Formulas, Grid
from .limits import check_extent, check_size
from .xlsx import LOCAL_DATE, Cell, Package, area, unescape

_TABLE_ROWS = 20  # a sheet with fewer may be a cover, so the next one is read too
_FILTERS = threading.Lock()  # threads that overlap would restore each other's filters for good


def read_workbook(path: Path, form: Format, first: Format) -> Grid:
    """Return the cells of the sheet that was named, or else of the one that holds the table.

    ``first`` is how the first file of a stored check was read.
    """
    with ZipFile(path) as archive:
        check_size(path.name, sum(member.file_size for member in archive.infolist()))
        book = Package(archive)
        sheets = book.sheets
        if form.sheet and form.sheet not in sheets:
            raise ValueError(
                f'{path.name} has no sheet "{form.sheet}". Choose one of {examples(sheets, 20)} '
                f"with {form.prefix}sheet."
            )
        visible = [name for name, sheet in sheets.items() if sheet.is_visible]
        known = form.sheet or (first.sheet if first.sheet in sheets else None)
        grids = []
        for name in [known] if known else visible or list(sheets):
            grids.append(_read_sheet(book, replace(form, sheet=name), path.name))
            if grids[-1].cells.loc[:, 1:].notna().any(axis=1).sum() >= _TABLE_ROWS:
                break
    grid = max(grids, key=lambda grid: grid.cells.count().sum())
    if len(sheets) > 1 and not form.sheet:
        others = [other for other in sheets if other != grid.form.sheet]
        grid.notes.append(
            f'{path.name}: the sheet "{grid.form.sheet}" was read, and not {examples(others, 5)}. '
            f"{form.prefix}sheet chooses another."
        )
    return grid


@contextlib.contextmanager
def opened(path: Path, *, data_only: bool, read_only: bool = True) -> Iterator[Any]:
    """Yield a workbook as openpyxl reads it, without its warnings."""
    with _FILTERS, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it cannot keep
        book = openpyxl.load_workbook(path, read_only, data_only=data_only)
        with contextlib.closing(book):
            yield book


def _read_sheet(book: Package, form: Format, name: str) -> Grid:
    assert form.sheet
    rows = defaultdict(list)  # by the position of the column, like the values
    values = defaultdict(list)
    used_rows = set()
    merged: list[Area] = []
    formulas = Formulas()
    unsaved = []
    for cell in book.cells(form.sheet, merged):
        if cell.formula:
            _add_formula(formulas, cell)
        if cell.text:
            rows[cell.position].append(cell.row)
            values[cell.position].append(cell_value(cell, book, form))
            used_rows.add(cell.row)
        elif cell.formula and cell.kind == "n":
            unsaved.append((cell.row, cell.position))
    positions = [p for p in sorted(values) if any(str(value).strip() for value in values[p])]
    check_extent(name, len(used_rows), len(positions))
    numbers = np.array(sorted(used_rows), int)
    cells = np.full((len(numbers), len(positions)), None)
    for index, position in enumerate(positions):
        column = values[position] if form.skips_decoding else _times_or_spans(values[position])
        cells[numbers.searchsorted(rows[position]), index] = column
    table = pd.DataFrame(cells, numbers, np.array(positions, int), dtype=object)
    return Grid(table, form, merged=merged, formulas=formulas, unsaved=unsaved)


def _add_formula(formulas: Formulas, cell: Cell) -> None:
    """Note the cells that a formula fills. An array's formula stands only in the first."""
    assert cell.formula
    _, attributes = cell.formula
    formulas.rows.setdefault(cell.position, set()).add(cell.row)
    if attributes.get("t") in ("array", "dataTable") and ":" in attributes.get("ref", ""):
        formulas.arrays.append(area(attributes["ref"]))


def _times_or_spans(values: list[Any]) -> list[Any]:
    """Return a column's times of day as spans if it has a span, as a clock shows both alike."""
    if not any(isinstance(v, dt.timedelta) and v != dt.timedelta(days=1) for v in values):
        return values
    return [dt.timedelta(seconds=seconds_of(v)) if isinstance(v, dt.time) else v for v in values]


def cell_value(cell: Cell, book: Package, form: Format) -> Any:
    """Return what a cell holds.

    A percentage, and a code whose zeros only its format supplies, become the text that they show.
    """
    if cell.kind == "b":
        return bool(int(cell.text))
    if cell.kind == "d":
        return from_ISO8601(cell.text)
    if cell.kind == "n":
        return _formatted_number(cell, book, form)
    if form.skips_decoding:
        return cell.text.replace("x005F_", "") if cell.kind == "s" else cell.text
    return unescape(cell.text)


def _formatted_number(cell: Cell, book: Package, form: Format) -> Any:
    """Return what a cell's format makes of its number: a text, a date, a time, a span or itself."""
    number = int(cell.text) if cell.text.lstrip("-").isdecimal() else float(cell.text)
    code = book.number_format(cell.style)
    kind = format_kind(code)
    if form.skips_decoding and code == LOCAL_DATE:
        return number
    if form.skips_decoding and kind == "clock":
        kind = "date"
    if kind == "percent":
        return f"{number * 100:.15g}%".replace(".", form.decimal or ".")
    if kind == "padded" and number >= 0 and number % 1 == 0:
        return f"{int(number):0{len(_placeholders(code))}}"
    if kind in ("date", "clock", "span"):
        # A clock hides whole days. They are those of a span, unless there are as many as a date's.
        is_span = kind == "span" or (kind == "clock" and not 0 <= number < 1)
        is_stamp = kind == "clock" and number >= DAY_NUMBERS.start
        with contextlib.suppress(OverflowError, ValueError):  # no calendar reaches so far
            return from_excel(number, book.epoch, timedelta=is_span and not is_stamp)
    return number


@lru_cache(2**10)
def format_kind(code: str) -> str:
    """Return what a number format makes of a number: "span", "clock", "date" and so on."""
    placeholders = _placeholders(code)
    if is_timedelta_format(code):
        return "span"
    if is_date_format(code):
        return "clock" if re.fullmatch(r"(?i)[^dy]*[hs][^dy]*", placeholders) else "date"
    if "%" in placeholders:
        return "percent"
    return "padded" if re.fullmatch("00+", placeholders) else "number"


@lru_cache(2**10)
def _placeholders(code: str) -> str:
    """Return the format for positive numbers, without its literal text and its colours."""
    return re.sub(r'"[^"]*"|\\.|\[.*?\]', "", code).partition(";")[0]
