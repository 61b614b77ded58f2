"""The parts of a workbook, and a sheet's cells as they are stored.

openpyxl and calamine fill the gaps between cells, so that one cell far out costs a whole sheet, and
openpyxl garbles escaped characters. Neither gives a cell's formula beside its saved result.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from .grid import Area

# East Asian and Thai editions number their formats for dates, and do not spell them out.
LOCAL_DATE = "[local]yyyy-mm-dd"
_LOCAL_DATES = dict.fromkeys([*range(27, 37), *range(50, 59), *range(71, 82)], LOCAL_DATE)
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class Cell(NamedTuple):
    """A cell as a sheet's XML has it."""

    row: int
    position: int
    kind: str  # "n" for a number, "s" for shared text, "b" for a truth value, and so on
    text: str  # of its value or its saved result, still escaped
    style: int
    formula: tuple[str, dict[str, str]] | None  # with its attributes


class Sheet(NamedTuple):
    """The member of the archive that holds a sheet, and whether the sheet is shown."""

    part: str
    is_visible: bool


class Package:
    """An open workbook. A part is a member of its archive."""

    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self.book_part = dict(self._links("").values())["officeDocument"]
        book = fromstring(archive.read(self.book_part))
        links = self._links(self.book_part)
        self.parts = dict(links.values())  # by their kind, such as "styles"
        self.sheets: dict[str, Sheet] = {}
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), "")
            kind, part = links.get(link, ("", ""))
            if kind == "worksheet":
                is_visible = sheet.get("state", "visible") == "visible"
                self.sheets[sheet.attrib["name"]] = Sheet(part, is_visible)
        settings = book.iterfind("{*}workbookPr")
        is_mac = any(each.get("date1904") in ("1", "true") for each in settings)
        self.epoch = MAC_EPOCH if is_mac else WINDOWS_EPOCH

    def cells(self, sheet: str, merged: list[Area]) -> Iterator[Cell]:
        """Yield the cells in the file's order. ``merged`` gets the sheet's merged areas."""
        row = 0
        for tag, element in self._elements(self.sheets[sheet].part, "row", "mergeCell"):
            if tag == "mergeCell":
                merged.append(area(element.attrib["ref"]))
                continue
            row = int(float(element.get("r", row + 1)))
            position = -1
            namespace = element.tag.removesuffix(tag)
            for cell in element.iterfind(namespace + "c"):
                letters = cell.get("r", "").rstrip("0123456789")
                position = column_index_from_string(letters) - 1 if letters else position + 1
                yield self._cell(cell, namespace, row, position)

    def number_format(self, style: int) -> str:
        return self.number_formats[style] if style < len(self.number_formats) else "General"

    @cached_property
    def styles(self) -> Element:
        part = self.parts.get("styles")
        return fromstring(self.archive.read(part)) if part else Element("styleSheet")

    @cached_property
    def number_formats(self) -> list[str]:
        """The number format of each style."""
        own = self.styles.iterfind("{*}numFmts/{*}numFmt")
        codes = _LOCAL_DATES | BUILTIN_FORMATS
        codes |= {int(each.attrib["numFmtId"]): each.get("formatCode", "") for each in own}
        styles = self.styles.iterfind("{*}cellXfs/{*}xf")
        return [codes.get(int(style.get("numFmtId", 0)), "General") for style in styles]

    @cached_property
    def _shared_texts(self) -> list[str]:
        items = self._elements(self.parts["sharedStrings"], "si")
        return [_text(item, item.tag.removesuffix(tag)) for tag, item in items]

    def _cell(self, cell: Element, namespace: str, row: int, position: int) -> Cell:
        kind = cell.get("t", "n")
        text = cell.findtext(namespace + "v", "")
        if kind == "s" and text:
            text = self._shared_texts[int(text)]
        elif kind == "inlineStr":
            text = "".join(_text(item, namespace) for item in cell.iterfind(namespace + "is"))
        found = cell.find(namespace + "f")
        formula = None if found is None else (found.text or "", found.attrib)
        return Cell(row, position, kind, text, int(cell.get("s") or 0), formula)

    def _elements(self, part: str, *tags: str) -> Iterator[tuple[str, Element]]:
        """Yield the elements with these tags, and hold only one of them at a time."""
        with self.archive.open(part) as file:
            for _, element in iterparse(file):
                tag = element.tag.rpartition("}")[2]
                if tag in tags:
                    yield tag, element
                    element.clear()

    def _links(self, part: str) -> dict[str, tuple[str, str]]:
        """Return the kind and the name of each part that this one refers to, by the link's id."""
        folder, name = posixpath.split(part)
        members = set(self.archive.namelist())
        links = {}
        for link in fromstring(self.archive.read(posixpath.join(folder, "_rels", f"{name}.rels"))):
            target = posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
            if target in members:
                links[link.attrib["Id"]] = (posixpath.basename(link.attrib["Type"]), target)
        return links


def _text(item: Element, namespace: str) -> str:
    """Join the runs of a text, without the phonetic guide that Japanese ones carry."""
    runs = [item, *item.iterfind(namespace + "r")]
    return "".join(run.findtext(namespace + "t", "") for run in runs)


def area(reference: str) -> Area:
    """Return the cells of a reference such as "B2:B9"."""
    left, top, right, bottom = range_boundaries(reference)
    return Area(range(top, bottom + 1), range(left - 1, right))


def unescape(text: str) -> str:
    """Turn Excel's _x000D_ into the character that it stands for."""
    if "_x" not in text:
        return text
    units = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def escape(text: str) -> str:
    """Write the characters that XML cannot hold as Excel does. ``unescape`` undoes it."""
    return _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
