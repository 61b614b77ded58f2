"""Write the review sheet as a workbook, with its further tabs."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.styles import Font, PatternFill
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from pyod_ncmod.audit._read.workbook import opened
from pyod_ncmod.audit._words import show

from .report import Report
from .returned import VERDICTS
from .sheet import sheet_lines
from .spreadsheets import as_workbook_cell

_TABS = "Findings", "Summary", "Columns", "Cells", "Duplicates", "Keys"
_MAX_LINES = 100_000
_MEASURED_LINES = 50  # for the width of a column
_MARGIN = 4  # in characters, with room for the filter's button
_MAX_WIDTH = 90
_SHOWN_IN_FULL = 11  # characters of a number, in a spreadsheet's general format
_SUSPECT = PatternFill("solid", fgColor="FFE08A")


def write_xlsx(report: Report, path: Path) -> None:
    book = _workbook(report.replaced)
    _fill_findings(book.create_sheet("Findings", 0), report)
    book.active = 0
    notes = [*map(str, report.alerts), report.headline, *report.notes]
    _fill(book.create_sheet("Summary"), [["summary"], *([note] for note in notes)])
    columns = [
        (c.name, c.type, c.why_unused, c.n_blank, "; ".join(c.faults)) for c in report.columns
    ]
    titles = ["column", "read as", "why not checked", "blanks", "suspect cells"]
    _fill(book.create_sheet("Columns"), [titles, *columns])
    for title, table in ("Cells", report.cells_frame()), ("Duplicates", report.duplicates):
        if len(table):
            lines = table.head(_MAX_LINES).itertuples()
            _fill(book.create_sheet(title), [["row", *table.columns], *lines])
    if len(report.keys):
        lines = report.keys.head(_MAX_LINES).itertuples(index=False)
        _fill(book.create_sheet("Keys"), [report.keys.columns, *lines])
    book.save(path)


def _fill_findings(sheet: Worksheet, report: Report) -> None:
    """Write the lines to review, with their suspect cells marked and a choice of verdicts."""
    table, n_own = sheet_lines(report)
    for index, kind in enumerate(report.checked.types.values(), n_own):
        if kind == "number":
            table.isetitem(index, table.iloc[:, index].map(_as_number).astype(object))
    _fill(sheet, [table.columns, *table.itertuples(index=False)])
    sheet.freeze_panes = "C2"
    sheet.auto_filter.ref = sheet.dimensions
    names = report.checked.rows.columns
    for line, finding in enumerate(report.findings, 2):
        marked = [n_own + names.get_loc(name) for name in finding.marked]
        if finding.cell:
            marked.append(table.columns.get_loc("value"))
        for column in marked:
            sheet.cell(line, column + 1).fill = _SUSPECT
    choices = DataValidation("list", f'"{",".join(VERDICTS)}"', allow_blank=True)
    choices.add(f"A2:A{len(table) + 2}")
    sheet.add_data_validation(choices)


def _workbook(replaced: Path | None) -> Workbook:
    """Return a workbook with only the tabs that reviewers added to the one that is replaced."""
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


def _fill(sheet: Worksheet, lines: Iterable[Iterable[Any]]) -> None:
    """Write the lines below their titles, with no text taken for a formula."""
    for row, line in enumerate(lines, 1):
        for column, value in enumerate(map(as_workbook_cell, line), 1):
            cell = sheet.cell(row, column, value)
            if isinstance(value, str):
                cell.data_type = "s"
                cell.quotePrefix = value.startswith(tuple("=+-@"))
    for cells in sheet.iter_cols(max_row=_MEASURED_LINES):
        cells[0].font = Font(bold=True)
        width = max(len(c.number_format if c.is_date else show(c.value, 6)) for c in cells)
        sheet.column_dimensions[cells[0].column_letter].width = min(width + _MARGIN, _MAX_WIDTH)


def _as_number(cell: Any) -> Any:
    """Return text as a number, which can be sorted, if a spreadsheet would show the same."""
    is_bare = isinstance(cell, str) and re.fullmatch(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]*[1-9])?", cell)
    return float(cell) if is_bare and len(cell) <= _SHOWN_IN_FULL else cell
