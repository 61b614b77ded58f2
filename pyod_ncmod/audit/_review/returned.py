"""Read a review sheet as it comes back from people and their spreadsheet programs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias
from zipfile import ZipFile, is_zipfile

import pandas as pd

from pyod_ncmod._base.files import FilePath, from_csv_text
from pyod_ncmod.audit._read.delimited import read_delimited, unpacked
from pyod_ncmod.audit._read.files import naming_the_cause
from pyod_ncmod.audit._read.grid import Format
from pyod_ncmod.audit._read.header import column_names
from pyod_ncmod.audit._words import examples, show

Reviewed: TypeAlias = FilePath | Iterable[FilePath] | None
Line: TypeAlias = dict[str, Any]  # a sheet's cells by their titles, with "" for a blank

VERDICTS = "fine", "always fine", "accept", "wrong", "fixed", "unsure"
GRADE = "grade of finding"
KIND = "kind of finding"
SHOWN = ["key", "count", "reason", "column", "value", "expected", "low", "high"]
OWN = {"verdict", "row", "joined row", "joined on", "likelier partner", "finding", "correction"}
OWN |= {*SHOWN, GRADE, KIND}
# This column is known by its words and not by its title, which data and reviewers may have too.
APPLIED = "applied by --corrected"
WILL_CHANGE = "this row will change:"
WILL_STAY = "this row will stay"

_TITLE_ROWS = 20  # among so many of the first rows the titles are sought
_SYNONYMS = {"ok": "fine", "accepted": "accept", "fine always": "always fine"}
_BEFORE_A_NOTE = re.compile(r"(?s)\s*(?:[-\u2013\u2014:;,.(\n].*)?$")
_SEPARATOR = re.compile(rb'(?im)([,;\t|]) *"? *(?:finding|verdict) *"? *(?:\1|\r|$)')


class NoSheet(ValueError):
    """A file lacks the columns of a review sheet."""


class Sheet(NamedTuple):
    """The lines of a sheet that has come back."""

    path: Path
    lines: list[Line]
    is_garbled: bool  # it is not in UTF-8, so only its ASCII is known

    @property
    def is_current(self) -> bool:
        """Whether it has the column on corrections, which this release writes into every sheet."""
        return any(title.startswith(APPLIED) for line in self.lines[:1] for title in line)


def title_of(column: str) -> str:
    """Return the title under which a sheet shows a column of the data."""
    return f"{column} (data)" if column.strip().lower() in OWN else column


def verdict_of(line: Line) -> str:
    """Return a line's verdict, without a note such as in "fine: the supplier confirmed it"."""
    text = re.sub(r"fine\W+always", "fine always", show(line["verdict"]).strip().lower())
    word = " ".join(_BEFORE_A_NOTE.sub("", text, count=1).split()) or text
    return _SYNONYMS.get(word, word)


def asks_for_a_change(line: Line) -> bool:
    return line["correction"] != "" or verdict_of(line) == "accept"


def reviewed_paths(reviewed: Reviewed) -> list[Path]:
    paths = [reviewed] if isinstance(reviewed, str | os.PathLike) else reviewed or []
    return [Path(path).expanduser() for path in paths]


def read_reviewed(reviewed: Reviewed) -> list[Sheet]:
    """Read the sheets, and refuse what could only be obeyed by guessing."""
    sheets = [_read(path) for path in reviewed_paths(reviewed)]
    for path, lines, _ in sheets:
        # A line with nothing else in it is a remark on the whole sheet.
        said = {verdict_of(line) for line in lines if line["finding"] or line["column"]}
        unknown = sorted(said - {*VERDICTS, ""})
        if unknown:
            raise ValueError(
                f"{path} has the verdicts {examples(unknown)}. Write one of {', '.join(VERDICTS)}."
            )
        always = [line for line in lines if verdict_of(line) == "always fine"]
        if not all(line["column"] for line in always):
            raise ValueError(
                f'{path} has "always fine" on a line that names no cell. Fill in its column and '
                'value, or write "fine".'
            )
        typed = [*(line["correction"] for line in lines), *(line["value"] for line in always)]
        if any("\ufffd" in show(cell) for cell in typed):
            raise ValueError(f"{path} is in another encoding. Save it as UTF-8 or xlsx.")
    return sheets


def read_replaced(path: FilePath) -> Sheet | None:
    """Return the sheet that writing to this path would replace, if there is one."""
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    is_sheet = suffix == ".csv" or (suffix == ".xlsx" and is_zipfile(path))
    if not (is_sheet and path.is_file() and path.stat().st_size):
        return None
    try:
        sheet = _read(path)
    except NoSheet:
        return None
    except ValueError as error:
        raise ValueError(f"{path} may hold verdicts, and was not replaced. {error}") from error
    if sheet.is_garbled:
        raise ValueError(
            f"{path} is in another encoding, so replacing it would garble its notes. Save it as "
            "UTF-8, or write to another name."
        )
    return sheet


def with_replaced(sheets: list[Sheet], replaced: Sheet | None) -> list[Sheet]:
    """Return the sheets with the replaced one, which has the last word if it was saved last."""
    if not replaced or any(replaced.path.samefile(sheet.path) for sheet in sheets):
        return sheets
    is_last = all(replaced.path.stat().st_mtime >= s.path.stat().st_mtime for s in sheets)
    return [*sheets, replaced] if is_last else [replaced, *sheets]


def _read(path: Path) -> Sheet:
    notes: dict[int, str] = {}
    is_garbled = False
    with naming_the_cause(path):
        if path.suffix.lower() == ".xlsx":
            from pyod_ncmod.audit._read.workbook import read_workbook

            grid = read_workbook(path, Format(), Format(sheet="Findings"))
            cells = grid.cells
            notes = _cell_notes(path, grid.form.sheet)
        else:  # the verdicts are in ASCII, which nearly every encoding shares
            content = unpacked(path)
            is_garbled = content.decode(errors="ignore").encode() != content
            # Reasons hold both commas and semicolons, so only the header tells the separator.
            found = _SEPARATOR.search(content)
            form = Format(sep=found[1].decode() if found else None)
            cells = read_delimited(path, form, Format(), errors="replace").cells
            cells = cells.astype(object).map(from_csv_text, na_action="ignore")
    cells = cells.dropna(how="all").astype(object)
    cells = cells.where(cells.notna(), "").map(lambda c: c.strip() if isinstance(c, str) else c)
    for row, titles in cells.head(_TITLE_ROWS).iterrows():
        if {"verdict", "finding"} <= {show(title).lower() for title in titles}:
            return Sheet(path, _lines(cells.loc[row + 1 :], list(titles), notes), is_garbled)
    raise NoSheet(f"{path} is no review sheet: it needs the columns verdict and finding.")


def _lines(cells: pd.DataFrame, titles: list[Any], notes: dict[int, str]) -> list[Line]:
    """Return the rows below the titles as lines, with the ``notes`` on each row's cells."""
    names = column_names([t.lower() if show(t).lower() in OWN else t for t in titles])
    cells = cells.set_axis(names, axis=1)
    if not titles[0] and cells[names[0]].map(show).astype(str).str.isdecimal().all():
        cells = cells.drop(columns=names[0])  # the index that pandas adds in saving
    for name in [name for name in cells if name.startswith(APPLIED)]:
        is_outcome = cells[name].map(lambda cell: show(cell).startswith((WILL_CHANGE, WILL_STAY)))
        cells[name] = cells[name].mask(is_outcome.astype(bool), "")
    blank = dict.fromkeys(["row", "key", "column", "value", "expected", "correction"], "")
    lines = {row: blank | line for row, line in cells.to_dict("index").items()}
    for row in notes.keys() & lines.keys():
        earlier = show(lines[row].get("cell notes", ""))
        lines[row]["cell notes"] = " | ".join(filter(None, [earlier, notes[row]]))
    return [line | {"column": show(line["column"])} for line in lines.values()]


def _cell_notes(path: Path, sheet: str | None) -> dict[int, str]:
    """Return the notes that are attached to each row's cells."""
    with ZipFile(path) as archive:
        if not any("comment" in name.lower() for name in archive.namelist()):
            return {}
    from pyod_ncmod.audit._read.workbook import opened

    with opened(path, data_only=True, read_only=False) as book:
        rows = ([c.comment.text.strip() for c in row if c.comment] for row in book[sheet].rows)
        return {number: " | ".join(texts) for number, texts in enumerate(rows, 1) if texts}
