"""Choose the repairs to apply: typos unasked, and all others by a verdict or by their kind."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import pandas as pd

from pyod_ncmod.audit._checks.checked import Checked
from pyod_ncmod.audit._checks.findings import UNEXPECTED, Finding, Found, SuspectCell
from pyod_ncmod.audit._read.files import Written
from pyod_ncmod.audit._words import in_rows, quoted, show

from .copies import obstacles
from .places import is_ours
from .requests import Refused, estimate_as_text, requested_text
from .returned import WILL_CHANGE, WILL_STAY, Line, asks_for_a_change, verdict_of
from .typos import is_typo
from .verdicts import Verdicts
from .wording import cell_reason, reason

LOG = ["column", "before", "after", "source", "reason"]
SURE = 0.9  # the least probability that the repair of a typo is right, to be applied unasked
_PROTECTING = "fine", "always fine", "unsure"
_UNASKED = "sure repair"
_BY_KIND = "accepted by kind"


class Change(NamedTuple):
    """The new text of a cell, who asked for it, and why."""

    after: str
    source: str
    reason: str


class Request(NamedTuple):
    """A sheet's line, and the row that it speaks of."""

    line: Line
    position: int | None
    doubt: str  # why it cannot change that row
    finding: Finding | None  # None for a line that a reviewer added


class Corrections:
    """What the corrected copy changes, and what it refuses of the reviewers' lines.

    ``found`` includes the findings marked as fine, in the order of ``verdicts.of_findings``.
    """

    def __init__(
        self,
        checked: Checked,
        table: Written,
        found: Found,
        verdicts: Verdicts,
        accept: Collection[str],
    ) -> None:
        self._checked = checked
        standing = compress(found.findings, ~verdicts.fine_findings(checked, found.findings))
        self._findings = {finding.position: finding for finding in standing}
        self._suspects: dict[int, dict[str, SuspectCell]] = defaultdict(dict)
        for cell in found.cells:
            if not verdicts.allow(cell):
                self._suspects[cell.position][cell.name] = cell
        self._requests = [
            Request(line, finding.position, "", finding)
            for line, finding in zip(verdicts.of_findings, found.findings, strict=True)
            if line
        ]
        self._requests += [
            Request(line, place.position, place.doubt, None)
            for line, place in zip(verdicts.others, verdicts.places, strict=True)
        ]
        self._changes: dict[int, dict[str, Change]] = defaultdict(dict)
        self._refused: dict[int, str] = {}  # by the id() of a line
        self._protected = self._protected_cells()
        self._add_repairs(accept)
        self._add_requests()
        # By position: the changes that the row's cells cannot take, each with its column and why.
        self._left: dict[int, list[tuple[str, Change, str]]] = defaultdict(list)
        for edit, why in obstacles(table, self.log, checked.parsed.columns):
            change = self._changes[edit.position].pop(edit.name)
            self._left[edit.position].append((edit.name, change, why))

    @property
    def log(self) -> pd.DataFrame:
        """``LOG`` with each change's ``position``, in the table's order."""
        rows = self._checked.rows
        lines = [
            (name, rows[name].iat[position], *changes[name], position)
            for position, changes in sorted(self._changes.items())
            for name in sorted(changes, key=rows.columns.get_loc)
        ]
        table = pd.DataFrame(lines, columns=[*LOG, "position"], dtype=object)
        table = table.astype({"position": int})
        return table.set_axis(rows.index[table["position"]])

    @property
    def refusals(self) -> list[str]:
        """A sentence for each reason why what a sheet or ``accept`` asks for is not applied."""
        rows = defaultdict(list)
        for request in self._requests:
            why = self._refused.get(id(request.line))
            if why:
                rows["The sheet", why].append(self._name_of(request))
        for position, left in sorted(self._left.items()):
            for name, change, why in left:
                if change.source != _UNASKED:
                    asker = "An accepted repair" if change.source == _BY_KIND else "The sheet"
                    rows[asker, f"{name} {why}"].append(self._checked.rows.index[position])
        return [
            f"{asker} is not applied to {in_rows(labels)}: {why}."
            for (asker, why), labels in rows.items()
        ]

    def outcome(self, position: int | None, line: Line | None) -> str:
        """Say what becomes of the row at this position, for its line in the sheet."""
        changes = {} if position is None else self._changes.get(position, {})
        listed = ", ".join(f"{n} to {quoted(c.after)} ({c.source})" for n, c in changes.items())
        text = f"{WILL_CHANGE} {listed}" if changes else WILL_STAY
        if position in self._left:
            text += "".join(f"; {name} {why}" for name, _, why in self._left[position])
        why = self._refused.get(id(line))
        return f"{text}; this line is refused: {why}" if why else text

    def _protected_cells(self) -> set[tuple[int, str | None]]:
        """Return the positions and columns that a verdict keeps from being changed.

        A finding's line protects its whole row, as None. An added line protects the cell it names.
        """
        protected = set()
        for line, position, _, finding in self._requests:
            if position is not None and verdict_of(line) in _PROTECTING:
                name = None if finding or line["finding"] else line["column"] or None
                protected |= {(row, name) for row in self._copies(position, finding)}
                protected.add((position, line["column"] or None))
        return protected

    def _add_repairs(self, accept: Collection[str]) -> None:
        """Add the sure repairs of typos, and those of the kinds in ``accept``."""
        for position, cells in self._suspects.items():
            finding = self._findings.get(self._checked.duplicates.first[position])
            # A row without a line in the sheet could be neither shown nor protected.
            if not finding or (position, None) in self._protected:
                continue
            for name, cell in cells.items():
                if name in self._checked.joined_columns or (position, name) in self._protected:
                    continue
                text = self._repair(cell, finding) if cell.kind in accept else None
                if text:
                    self._set(position, name, Change(text, _BY_KIND, cell_reason(cell)))
                elif cell.repair is not None and _is_sure_typo(cell, cell.repair):
                    self._set(position, name, Change(cell.repair, _UNASKED, cell_reason(cell)))

    def _repair(self, cell: SuspectCell, finding: Finding) -> str | None:
        """Return the text that a cell gets if its kind is accepted."""
        if cell.kind != UNEXPECTED:
            return cell.repair
        # An estimate trusts the rest of its row, so it holds only for a row's one culprit.
        kinds = [other.kind for other in self._suspects[cell.position].values()]
        if finding.cell is None or kinds.count(UNEXPECTED) > 1:
            return None
        return estimate_as_text(cell.column, cell.expected)

    def _add_requests(self) -> None:
        """Add the changes that the sheets ask for, or note why they are refused."""
        wanted = defaultdict(list)
        for request in filter(_expects_a_change, self._requests):
            try:
                position, name, change = self._requested(request)
            except Refused as refusal:
                self._refused[id(request.line)] = str(refusal)
                continue
            # Duplicates of a row have ids of their own.
            is_shared = name in self._checked.parsed.values
            for row in self._copies(position, request.finding if is_shared else None):
                wanted[row, name].append((request.line, change))
        for (row, name), requests in wanted.items():
            if (row, name) in self._protected:
                why = "another line marks the cell as fine or unsure"
            elif len({change.after for _, change in requests}) > 1:
                why = "two lines correct the cell differently"
            else:
                self._set(row, name, requests[0][1])
                continue
            self._changes[row].pop(name, None)
            self._refused |= {id(line): why for line, _ in requests}

    def _requested(self, request: Request) -> tuple[int, str, Change]:
        """Return the row and the column that a line changes, and how, or raise ``Refused``."""
        line, position, doubt, finding = request
        if verdict_of(line) in _PROTECTING:
            raise Refused(f'the line has a correction, but is marked as "{verdict_of(line)}"')
        if doubt or position is None:
            raise Refused(doubt)
        name = line["column"] or (finding and finding.column) or ""
        if name in self._checked.joined_columns:
            raise Refused("a joined table is corrected by a check of its own")
        if name not in self._checked.rows:
            raise Refused("the line needs the name of a checked column under column")
        cell = self._suspects.get(position, {}).get(name)
        if finding and finding.column == name:
            cell = finding.cell
            why = reason(finding)
        elif cell:
            why = cell_reason(cell)
            cell = replace(cell, low=None, high=None)  # the sheet did not show this cell's range
        else:
            why = line.get("reason", "")
        text = requested_text(self._checked.parsed.columns[name], line, cell)
        source = "typed in the sheet" if line["correction"] != "" else "accepted in the sheet"
        return position, name, Change(text, source, why)

    def _set(self, position: int, name: str, change: Change) -> None:
        self._changes[position][name] = change
        if change.after == show(self._checked.rows[name].iat[position]):
            del self._changes[position][name]

    def _copies(self, position: int, finding: Finding | None) -> list[int]:
        """Return the rows that a line stands for: its own, and a finding's duplicates."""
        if finding is None or finding.count == 1:
            return [position]
        return (self._checked.duplicates.first == position).nonzero()[0].tolist()

    def _name_of(self, request: Request) -> Any:
        """Return what a message calls the row of a line."""
        if request.position is not None:
            return self._checked.rows.index[request.position]
        name = show(request.line["row"]) or show(request.line["key"]) or "?"
        return int(name) if name.isdecimal() else name


def _is_sure_typo(cell: SuspectCell, repair: str) -> bool:
    is_sure = cell.kind == "misspelling" and cell.probability * cell.confidence >= SURE
    return is_sure and is_typo(show(cell.written), repair)


def _expects_a_change(request: Request) -> bool:
    """Whether a reviewer would miss it if the line changed nothing."""
    line, position, doubt, finding = request
    if finding:
        return asks_for_a_change(line)
    if position is None and (not doubt or verdict_of(line) == "fixed"):
        return False  # it is of an earlier table
    names_a_wrong_cell = line["column"] and verdict_of(line) in ("", "wrong") and not is_ours(line)
    return asks_for_a_change(line) or bool(names_a_wrong_cell)
