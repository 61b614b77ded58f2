"""Change cells of a workbook in its XML, since openpyxl would lose charts and saved results."""

from __future__ import annotations

import copy
import datetime as dt
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import TypeAlias
from zipfile import ZipFile

from openpyxl.utils.datetime import to_excel

from pyod_ncmod._tables.numbers import Number
from pyod_ncmod.audit._read.files import Origin
from pyod_ncmod.audit._read.grid import Area, Format
from pyod_ncmod.audit._read.workbook import cell_value, format_kind
from pyod_ncmod.audit._read.xlsx import Cell, Package, escape
from pyod_ncmod.audit._review.spreadsheets import as_xml_text, is_workbook_date

from . import markup
from .edits import Edit, Obstacle

_Edits: TypeAlias = Mapping[tuple[int, int], Edit]  # by row number and position of the column
_MAX_TEXT = 32_767  # characters in a cell; Excel calls a workbook with more damaged


def obstacles(origin: Origin, form: Format, edits: list[Edit]) -> Iterator[Obstacle]:
    """Yield the edits of a formula's result or a part of a merged cell, and overlong ones."""
    placed = _placed(origin, edits)
    for place, edit in list(placed.items()):
        if origin.formulas.covers(*place):
            yield placed.pop(place), "is the result of a formula, so correct what that reads"
        elif len(edit.text) > _MAX_TEXT:
            yield placed.pop(place), f"cannot hold over {_MAX_TEXT:,} characters"
    by_row = defaultdict(list)
    for (row, position), edit in placed.items():
        by_row[row].append((position, edit))
    for rows, columns in origin.merged:
        own = [edit for row in rows for at, edit in by_row.get(row, ()) if at in columns]
        shown = [placed[row, columns[0]] for row in rows if (row, columns[0]) in placed]
        has_one_per_row = len(own) == len(shown) == len(rows)
        if not has_one_per_row or len({edit.text for edit in own}) > 1:
            why = "is part of a merged cell, so unmerge it or give all its rows the same correction"
            yield from ((edit, why) for edit in own)


def rewrite(origin: Origin, form: Format, edits: list[Edit], draft: Path) -> None:
    """Write the edited copy to ``draft``, and raise an error unless it reads back as intended."""
    placed = _placed(origin, edits)
    for rows, columns in origin.merged:  # each is stored in its first row
        for row in rows[1:]:
            placed.pop((row, columns[0]), None)
    with ZipFile(origin.path) as source:
        book = Package(source)
        sheet = _Sheet(book, form, placed)
        parts = sheet.changed_parts() if placed else {}
        with ZipFile(draft, "w") as target:
            target.comment = source.comment
            for member in source.infolist():
                content = parts.get(member.filename) or source.read(member)
                target.writestr(copy.copy(member), content)
        with ZipFile(draft) as target:
            _compare_parts(Package(source), Package(target), set(parts))
            _compare_cells(book, Package(target), form, placed)


def _placed(origin: Origin, edits: list[Edit]) -> dict[tuple[int, int], Edit]:
    """Return the edits by their row number and the position of their column."""
    return {(edit.row, origin.positions[edit.name]): edit for edit in edits}


class _Sheet:
    """The cells that are to change, and the styles of their columns."""

    def __init__(self, book: Package, form: Format, edits: _Edits) -> None:
        assert form.sheet
        self._book = book
        self._form = form
        self._edits = edits
        self._part = book.sheets[form.sheet].part
        self._old: dict[tuple[int, int], Cell] = {}
        # By position: how many numbers have each style, and under None how many cells are text.
        self._styles: dict[int, Counter[int | None]] = defaultdict(Counter)
        self._new_styles: list[tuple[int, int]] = []  # a style, and one whose format it takes
        for cell in book.cells(form.sheet, []):
            if (cell.row, cell.position) in edits:
                self._old[cell.row, cell.position] = cell
            if cell.text:
                self._styles[cell.position][cell.style if cell.kind == "n" else None] += 1

    def changed_parts(self) -> dict[str, bytes]:
        """Return the new content of each member of the archive that the edits change."""
        book = self._book
        read = book.archive.read
        cells = [self._new_cell(*place, edit) for place, edit in self._edits.items()]
        parts = {self._part: markup.with_cells(read(self._part), cells)}
        if self._new_styles:
            styles = book.parts["styles"]
            parts[styles] = markup.with_styles(read(styles), self._new_styles)
        if any(markup.has_formulas(read(sheet.part)) for sheet in book.sheets.values()):
            parts[book.book_part] = markup.with_recalculation(read(book.book_part))
        return parts

    def _new_cell(self, row: int, position: int, edit: Edit) -> Cell:
        """Return a number where the column holds numbers, in a format that shows it rightly."""
        style = self._old[row, position].style if (row, position) in self._old else 0
        cell = Cell(row, position, "n", "", style, None)
        if edit.value is None:
            return cell
        if isinstance(edit.value, bool):
            return cell._replace(kind="b", text=str(int(edit.value)))
        styles = self._styles[position]
        numeric = [each for each, _ in styles.most_common() if each is not None]
        is_held_as_text = 2 * styles[None] >= styles.total() and isinstance(edit.value, str)
        if numeric and not is_held_as_text:
            number = self._number(edit, format_kind(self._book.number_format(numeric[0])))
            if math.isfinite(number):
                cell = cell._replace(text=repr(number))
                if self._book.number_format(style) != "@" and self._shows(cell, edit):
                    return cell
                if self._shows(cell._replace(style=numeric[0]), edit):
                    return cell._replace(style=self._with_format(style, numeric[0]))
        text = as_xml_text(edit.text) if self._form.skips_decoding else escape(edit.text)
        return cell._replace(kind="inlineStr", text=text)

    def _number(self, edit: Edit, kind: str) -> float:
        """Return the number that stands for a value in this kind of format, or NaN."""
        value = edit.value
        epoch = self._book.epoch
        if isinstance(value, dt.date) and (not is_workbook_date(value) or value.year < epoch.year):
            return math.nan
        if isinstance(value, dt.date | dt.time | dt.timedelta):
            return float(to_excel(value, epoch))
        if not isinstance(value, str):
            return value
        if kind == "percent":
            number = Number(decimal=self._form.decimal or ".", suffix="%").parse_cell(value)
            return float(f"{number / 100:.15g}")
        return int(value) if kind == "padded" and value.isdecimal() else math.nan

    def _shows(self, cell: Cell, edit: Edit) -> bool:
        return edit.is_met_by(cell_value(cell, self._book, self._form))

    def _with_format(self, style: int, model: int) -> int:
        """Return a new style: the cell's own font, fill and borders, with another's format."""
        if (style, model) not in self._new_styles:
            self._new_styles.append((style, model))
        return len(self._book.number_formats) + self._new_styles.index((style, model))


def _compare_parts(old: Package, new: Package, changed: set[str]) -> None:
    """Raise an error if the copy differs in a part that was not to change."""
    if old.archive.namelist() != new.archive.namelist():
        raise ValueError("the copy would have other parts")
    for name in old.archive.namelist():
        if name not in changed and old.archive.read(name) != new.archive.read(name):
            raise ValueError(f"the copy would differ in its part {name}")
    has_formats = new.number_formats[: len(old.number_formats)] == old.number_formats
    if not has_formats or new.sheets != old.sheets or new.epoch != old.epoch:
        raise ValueError("the copy would differ in its sheets or its number formats")


def _compare_cells(old: Package, new: Package, form: Format, edits: _Edits) -> None:
    """Raise an error unless the edits were made, and every other cell is stored as it was."""
    assert form.sheet
    changed: dict[tuple[int, int], Cell] = {}

    def others(book: Package, merged: list[Area]) -> Iterator[Cell]:
        assert form.sheet
        for cell in book.cells(form.sheet, merged):
            if (cell.row, cell.position) not in edits:
                yield cell
            elif book is new:
                changed[cell.row, cell.position] = cell
            elif cell.formula:
                raise ValueError(f"the copy would lose a formula in row {cell.row}")

    merged_before: list[Area] = []
    merged_after: list[Area] = []
    for was, now in zip_longest(others(old, merged_before), others(new, merged_after)):
        if was != now:
            raise ValueError(f"the copy would differ in row {(was or now).row} beyond its changes")
    if merged_before != merged_after:
        raise ValueError("the copy would differ in its merged cells")
    for place, edit in edits.items():
        cell = changed.get(place)
        if not cell or not edit.is_met_by(cell_value(cell, new, form) if cell.text else None):
            raise ValueError(f'the copy would not be read with "{edit.text}" in {edit.place}')
