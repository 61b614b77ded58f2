"""Edit the XML of a workbook as text, so that all around an edit stays byte for byte."""

from __future__ import annotations

import re
from collections import defaultdict
from xml.sax.saxutils import escape

from openpyxl.utils import column_index_from_string, get_column_letter

from pyod_ncmod.audit._read.xlsx import Cell

_PREFIX = r"(?P<prefix>(?:\w+:)?)"
_UNNUMBERED = "its cells are not numbered. Save it from a spreadsheet program first"
# What the schema puts between a workbook's sheets and its settings for calculation.
_BEFORE_CALCULATION = "sheets|functionGroups|externalReferences|definedNames"


def _elements(tag: str) -> re.Pattern[str]:
    """Return a pattern for the elements with a tag.

    Its groups are ``open``, the start tag without its closing bracket, ``prefix``, that of the
    namespace, and ``inner``, the content.
    """
    return re.compile(
        rf"(?s)(?P<open><{_PREFIX}{tag}(?=[\s/>])[^>]*?)"
        rf"(?:/>|>(?P<inner>.*?)</(?P=prefix){tag}>)"
    )


def _attribute(opening: str, name: str) -> str:
    found = re.search(rf"""\s{name}=["']([^"']*)""", opening)
    return found[1] if found else ""


def _with_attribute(opening: str, name: str, value: object) -> str:
    """Return a start tag, which lacks its closing bracket, with one attribute set."""
    return re.sub(rf"""\s{name}=["'][^"']*["']""", "", opening).rstrip() + f' {name}="{value}"'


def has_formulas(sheet: bytes) -> bool:
    return bool(re.search(rb"<(?:\w+:)?f[\s/>]", sheet))


def with_cells(sheet: bytes, cells: list[Cell]) -> bytes:
    """Return a sheet in which these cells replace those at their places."""
    by_row = defaultdict(list)
    for cell in cells:
        by_row[str(cell.row)].append(cell)

    def edit(row: re.Match[str]) -> str:
        own = by_row.pop(_attribute(row["open"], "r"), [])
        if not own:
            return row[0]
        inner = row["inner"] or ""
        for cell in own:
            inner = _with_cell(inner, row["prefix"], cell)
        return f"{row['open']}>{inner}</{row['prefix']}row>"

    text = _elements("row").sub(edit, sheet.decode())
    if by_row:
        raise ValueError(_UNNUMBERED)
    return text.encode()


def _with_cell(row: str, prefix: str, cell: Cell) -> str:
    """Replace a cell among those of a row, or insert it in its place."""
    start = stop = 0
    for found in _elements("c").finditer(row):
        letters = _attribute(found["open"], "r").rstrip("0123456789")
        if not letters:
            raise ValueError(_UNNUMBERED)
        position = column_index_from_string(letters) - 1
        if position <= cell.position:
            start = found.start() if position == cell.position else found.end()
            stop = found.end()
    inner = f"<{prefix}v>{cell.text}</{prefix}v>" if cell.text else ""
    if cell.kind == "inlineStr":
        text = f'<{prefix}t xml:space="preserve">{escape(cell.text)}</{prefix}t>'
        inner = f"<{prefix}is>{text}</{prefix}is>"
    attributes = f'r="{get_column_letter(cell.position + 1)}{cell.row}" s="{cell.style}"'
    return f'{row[:start]}<{prefix}c {attributes} t="{cell.kind}">{inner}</{prefix}c>{row[stop:]}'


def with_styles(styles: bytes, pairs: list[tuple[int, int]]) -> bytes:
    """Add, for each pair of styles, a copy of the first with the number format of the second."""

    def edit(table: re.Match[str]) -> str:
        known = list(_elements("xf").finditer(table["inner"]))
        added = ""
        for own, model in pairs:
            opening = known[own]["open"]
            rest = known[own][0].removeprefix(opening)
            number_format = _attribute(known[model]["open"], "numFmtId") or 0
            opening = _with_attribute(opening, "numFmtId", number_format)
            added += _with_attribute(opening, "applyNumberFormat", 1) + rest
        counted = _with_attribute(table["open"], "count", len(known) + len(pairs))
        return f"{counted}>{table['inner']}{added}</{table['prefix']}cellXfs>"

    return _elements("cellXfs").sub(edit, styles.decode(), count=1).encode()


def with_recalculation(book: bytes) -> bytes:
    """Ask whatever opens the workbook to compute its formulas again."""
    text = book.decode()
    found = _elements("calcPr").search(text)
    if found:
        if _attribute(found["open"], "fullCalcOnLoad") in ("1", "true"):
            return book
        opening = _with_attribute(found["open"], "fullCalcOnLoad", 1)
        return (text[: found.start()] + opening + text[found.end("open") :]).encode()
    closing_tag = rf"<(?=/|[\w:]+\s*/>)/?{_PREFIX}(?:{_BEFORE_CALCULATION})\s*/?>"
    *_, last = re.finditer(closing_tag, text)
    settings = f'<{last["prefix"]}calcPr fullCalcOnLoad="1"/>'
    return (text[: last.end()] + settings + text[last.end() :]).encode()
