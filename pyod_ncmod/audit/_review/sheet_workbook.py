"""Write the review sheet as a workbook, with its further tabs."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from openpyxl import Workbook
from openpyxl.styles import Font, PatternFill
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from pyod_ncmod.audit._checks.cell_list import COLUMNS as CELL_COLUMNS
from pyod_ncmod.audit._read.workbook import opened
from pyod_ncmod.audit._words import show

from .report import Report
from .returned import VERDICTS
from .sheet import sheet_lines
from .spreadsheets import as_workbook_cell

_TABS = "Findings", "Summary", "Columns", "Cells", "Duplicates", "Keys"
_MAX_LINES = 100_000
_SUSPECT = PatternFill("solid", fgColor="FFE08A")


def write_xlsx(report: Report, path: Path) -> None:
    (table, n_own), book = sheet_lines(report), _workbook(report.replaced)
    kinds = list(report.checked.types.values())
    for index in np.flatnonzero(np.equal(kinds, "number")):
        table.isetitem(n_own + index, table.iloc[:, n_own + index].map(_as_number).astype(object))
    sheet = _fill(book.create_sheet("Findings", 0), [table.columns, *table.itertuples(index=False)])
    book.active, sheet.freeze_panes, sheet.auto_filter.ref = 0, "C2", sheet.dimensions
    value, names = table.columns.get_loc("value"), report.checked.rows.columns
    for line, (name, marked) in enumerate(report.findings[["column", "marked"]].to_numpy(), 2):
        for column in [value] * (name is not None) + [n_own + names.get_loc(n) for n in marked]:
            sheet.cell(line, column + 1).fill = _SUSPECT
    choices = DataValidation("list", f'"{",".join(VERDICTS)}"', allow_blank=True)
    choices.add(f"A2:A{len(table) + 2}")
    sheet.add_data_validation(choices)
    notes = [*map(str, report.alerts), report.headline, *report.notes]
    _fill(book.create_sheet("Summary"), [["summary"], *([note] for note in notes)])
    columns = [
        (c.name, c.type, c.why_unused, c.n_blank, "; ".join(c.faults)) for c in report.columns
    ]
    titles = ["column", "read as", "why not checked", "blanks", "wrong cells"]
    _fill(book.create_sheet("Columns"), [titles, *columns])
    for title, lines in {
        "Cells": report.cells[CELL_COLUMNS],
        "Duplicates": report.duplicates,
    }.items():
        if len(lines := lines.head(_MAX_LINES)):
            _fill(book.create_sheet(title), [["row", *lines.columns], *lines.itertuples()])
    if len(keys := report.keys.head(_MAX_LINES)):
        _fill(book.create_sheet("Keys"), [keys.columns, *keys.itertuples(index=False)])
    book.save(path)


def _workbook(replaced: Path | None) -> Workbook:
    """Keep the tabs that reviewers added to the workbook which is being replaced."""
    if replaced is None:
        book = Workbook()
        book.remove(book.active)
        return book
    with opened(replaced, data_only=False, read_only=False) as book:
        for tab in book.worksheets:
            tab.sheet_view.tabSelected = False
            titles = {show(cell.value).lower() for cell in next(tab.rows, ())}
            is_renamed = "Findings" not in book and {"verdict", "finding"} <= titles
            if tab.title in _TABS or (is_renamed and len(book.worksheets) == 1):
                book.remove(tab)
        return book


def _fill(sheet: Worksheet, lines: Iterable[Iterable[Any]]) -> Worksheet:
    for row, line in enumerate(lines, 1):
        for column, value in enumerate(map(as_workbook_cell, line), 1):
            cell = sheet.cell(row, column, value)
            if isinstance(value, str):
                cell.data_type, cell.quotePrefix = "s", value.startswith(tuple("=+-@"))
    for cells in sheet.iter_cols(max_row=50):
        cells[0].font = Font(bold=True)
        width = max(len(show(cell.value, 6)) for cell in cells)
        sheet.column_dimensions[cells[0].column_letter].width = min(width + 4, 90)
    return sheet


def _as_number(cell: Any) -> Any:
    """Text becomes a number, which can be sorted, only if a spreadsheet shows the same."""
    is_bare = isinstance(cell, str) and re.fullmatch(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]*[1-9])?", cell)
    return float(cell) if is_bare and len(cell) < 12 else cell
