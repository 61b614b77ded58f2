"""Workbooks for tests, also with XML that Excel writes and openpyxl does not."""

import re
import zipfile

import openpyxl

SHEET = "xl/worksheets/sheet1.xml"


def save_rows(path, rows, cells=None, **formats):
    """``formats`` has a number format by a column's letter. It is given to the numbers."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for letter, code in formats.items():
        for cell in book.active[letter]:
            if cell.value is not None and not isinstance(cell.value, str):
                cell.number_format = code
    for place, value in (cells or {}).items():
        book.active[place] = value
    book.save(path)


def read_parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def edit_parts(path, edits):
    """``edits`` has a pattern and its replacement by the name of a part."""
    parts = read_parts(path)
    for name, (pattern, replacement) in edits.items():
        parts[name], n_found = re.subn(pattern, replacement, parts[name])
        assert n_found
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
