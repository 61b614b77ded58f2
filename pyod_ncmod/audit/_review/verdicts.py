"""Add up what reviewers wrote in any number of sheets, and put it to today's findings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod.audit._checks.checked import Checked
from pyod_ncmod.audit._checks.findings import Finding, SuspectCell, positions_of
from pyod_ncmod.audit._gate.alerts import Alert
from pyod_ncmod.audit._words import show

from .following import Follower, loosely
from .places import Place, Places
from .returned import OWN, Line, Sheet, title_of, verdict_of

_OF_VALUES = "new categories", "renamed", "changed constant", "collapsed"


@dataclass(frozen=True)
class Verdicts:
    """The lines of all sheets that say something, with those of one finding made one."""

    of_findings: list[Line | None]  # in the findings' order
    others: list[Line]  # of findings that this table does not have, and lines that were added
    places: list[Place]  # of the others

    @classmethod
    def of(cls, checked: Checked, findings: list[Finding], sheets: list[Sheet]) -> Verdicts:
        """Add up the sheets. Where they disagree, the later one decides."""
        titles = set(map(title_of, checked.rows))
        labels = checked.rows.index[positions_of(findings)]
        locator = Places(checked)
        own: list[list[Line]] = [[] for _ in findings]
        others = defaultdict(list)
        places: dict[Any, Place] = {}
        for follower, lines in _with_followers(checked, findings, sheets):
            # Of two lines in one sheet, "fine" decides.
            lines = sorted(lines, key=lambda line: verdict_of(line) == "fine")
            # The columns of another table cannot be told from notes.
            has_notes = 2 * len(titles & set(lines[0])) >= len(titles)
            is_kept = [_says_something(line, titles if has_notes else line) for line in lines]
            found = follower.lines_in(lines) if any(is_kept) and own else [[] for _ in own]
            found, lines = _without_copies(findings, labels, found, lines)
            for mine, numbers in zip(own, found, strict=True):
                mine += [lines[number] for number in numbers if is_kept[number]]
            taken = {number for numbers in found for number in numbers}
            is_of_this_table = _stand_at_their_rows(labels, found, lines)
            for number, line in enumerate(lines):
                if is_kept[number] and number not in taken:
                    place = locator.of(line, is_of_this_table=is_of_this_table)
                    name = _name(line, place)
                    others[name].append(line)
                    if not places.get(name, Place()).is_sure:
                        places[name] = place

        def added(lines: list[Line]) -> Line:
            return reduce(lambda earlier, later: _add(earlier, later, titles), lines)

        of_findings = [added(lines) if lines else None for lines in own]
        return cls(of_findings, [*map(added, others.values())], [*places.values()])

    def fine_findings(self, checked: Checked, findings: list[Finding]) -> Array:
        """Mark the findings that are fine, by their own verdict or by their values.

        One that blames other cells beside a value that is always fine still stands.
        """
        is_fine = [bool(x and verdict_of(x) in ("fine", "always fine")) for x in self.of_findings]
        if self._values:
            for index, finding in enumerate(findings):
                row = checked.rows.iloc[finding.position]
                allowed = [self._allows(name, row[name]) for name in finding.about]
                is_fine[index] |= all(allowed) if finding.cell else any(allowed)
        return np.array(is_fine, bool)

    def allow(self, cell: SuspectCell) -> bool:
        """Whether the cell's value is always fine."""
        return bool(self._values) and self._allows(cell.name, cell.written)

    def settle(self, alert: Alert) -> bool:
        """Whether every value that the alert is about is always fine."""
        return alert.kind in _OF_VALUES and all(
            self._allows(alert.columns[0], value) for value in alert.values
        )

    def _allows(self, column: str, value: Any) -> bool:
        return (column, loosely(value)) in self._values

    @cached_property
    def _values(self) -> set[tuple[str, str]]:
        """The columns and values that are always fine."""
        lines = [*filter(None, self.of_findings), *self.others]
        always = (line for line in lines if verdict_of(line) == "always fine")
        return {(line["column"], loosely(line["value"])) for line in always}


def notes_in(line: Line, titles: Collection[str]) -> Line:
    """Return the cells in columns that reviewers added. ``titles`` are those of the data."""
    return {t: cell for t, cell in line.items() if t not in OWN and t not in titles and cell != ""}


def _with_followers(
    checked: Checked, findings: list[Finding], sheets: list[Sheet]
) -> Iterator[tuple[Follower, list[Line]]]:
    """Yield the lines of each sheet that has any, with what matches them to the findings."""
    follower = Follower(checked, findings)
    for sheet in sheets:
        if not sheet.lines:
            continue
        if sheet.is_current:
            yield follower, sheet.lines
        else:
            from pyod_ncmod._storage.legacy.sheets import with_follower

            yield with_follower(checked, findings, sheet.lines)


def _without_copies(
    findings: list[Finding], labels: pd.Index, found: list[list[int]], lines: list[Line]
) -> tuple[list[list[int]], list[Line]]:
    """Return each finding's lines, and all lines, with copies turned into added lines.

    A copy has a finding's digest, but names another row or column.
    """
    originals = set()
    for label, finding, numbers in zip(labels, findings, found, strict=True):
        cells = {n: (loosely(lines[n]["row"]), lines[n]["column"]) for n in numbers}
        named = [cell for cell in cells.values() if cell[0]]
        blamed = (loosely(label), finding.column or "")
        original = blamed if blamed in named else next(iter(named), None)
        originals |= {n for n in numbers if cells[n] == original or not cells[n][0]}
    copies = {number for numbers in found for number in numbers} - originals
    unnamed = {"finding": "", "reason": ""}
    return (
        [[number for number in numbers if number in originals] for numbers in found],
        [line | unnamed if number in copies else line for number, line in enumerate(lines)],
    )


def _stand_at_their_rows(labels: pd.Index, found: list[list[int]], lines: list[Line]) -> bool:
    """Whether a sheet has lines of these findings, and all of them with today's row numbers."""
    is_same = []
    for label, numbers in zip(labels, found, strict=True):
        rows = {loosely(lines[number]["row"]) for number in numbers} - {""}
        if rows:
            is_same.append(loosely(label) in rows)
    return bool(is_same) and all(is_same)


def _name(line: Line, place: Place) -> Any:
    """Return what the lines of several sheets have in common if they are the same line."""
    if line["finding"]:
        return line["finding"], line["column"]
    if place.is_sure:
        return place.position, line["column"], loosely(line["correction"])
    return tuple(filter(None, map(loosely, line.values())))


def _says_something(line: Line, titles: Collection[str]) -> bool:
    is_remark = not line["finding"] and any(cell != "" for cell in line.values())
    return is_remark or _is_decided(line) or bool(notes_in(line, titles))


def _is_decided(line: Line) -> bool:
    return line["verdict"] != "" or line["correction"] != ""


def _add(earlier: Line, later: Line, titles: Collection[str]) -> Line:
    """Return two lines as one, with the notes of both. An overruled verdict becomes a note."""
    line = earlier | later if _is_decided(later) else later | earlier
    notes = [notes_in(each, titles) for each in (earlier, later)]
    said = [
        " ".join(filter(None, [show(each["verdict"]), show(each["correction"])]))
        for each in (earlier, line)
    ]
    if said[0] and said[0].lower() != said[1].lower():
        notes.append({"overruled": said[0]})
    for title in dict.fromkeys(title for each in notes for title in each):
        texts = (text for each in notes for text in show(each.get(title, "")).split(" | "))
        line[title] = " | ".join(dict.fromkeys(filter(None, texts)))
    return line
