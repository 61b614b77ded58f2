"""Find the line of an earlier sheet that speaks of a finding, though other cells have changed."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.cells import distinct
from pyod_ncmod.audit._checks.checked import Checked
from pyod_ncmod.audit._checks.findings import Finding, positions_of
from pyod_ncmod.audit._checks.identities import contents, identities, spelled

from .returned import Line, asks_for_a_change, title_of

_NUMBER = re.compile(r"[-+]?\d{1,12}(?:[.,]\d+)?")
_MAX_CANDIDATES = 20  # lines that are tried for one finding
_CHANGED_SHARE = 0.25  # of its cells may differ in a row that is still the same

_Names = list[str | None]  # of columns, with None for a join's key


def loosely(cell: Any) -> str:
    """Spell a cell without what a spreadsheet program changes: zeros, and the decimal mark."""
    text = spelled(cell)
    return spelled(float(text.replace(",", "."))) if _NUMBER.fullmatch(text) else text


class Follower:
    """Matches the lines of a sheet to today's findings.

    A line is a finding's if it has its digest, or else the same suspect cells in the same row. A
    row is known by its id. Without one, it is known by most of its cells, if no other row has those
    too.
    """

    def __init__(self, checked: Checked, findings: list[Finding]) -> None:
        self._checked = checked
        self._findings = findings
        self._positions = positions_of(findings)
        self._is_alone: dict[tuple[str, ...], pd.Series] = {}

    def lines_in(self, lines: list[Line]) -> list[list[int]]:
        """Return the numbers of each finding's lines."""
        found = self._by_digest(lines)
        taken = {number for numbers in found for number in numbers}
        free = [number for number in range(len(lines)) if number not in taken]
        if not free or all(found):
            return found
        names = self._shared_columns(lines[0])
        theirs, as_written, as_values = self._coded([lines[number] for number in free], names)
        for index, finding in enumerate(self._findings):
            if found[index]:
                continue
            is_same = (theirs == as_written[index]) | (theirs == as_values[index])
            for candidate in self._candidates(finding, names, is_same):
                if self._is_it(finding, lines[free[candidate]], names, is_same[candidate]):
                    found[index] = [free[candidate]]
                    break
        return found

    def _by_digest(self, lines: list[Line]) -> list[list[int]]:
        """Return the numbers of the lines that have one of each finding's digests."""
        by_digest = defaultdict(list)
        for number, line in enumerate(lines):
            by_digest[line["finding"]].append(number)
        today = {finding.identity for finding in self._findings}
        found = []
        for finding, digests in zip(self._findings, self._other_digests, strict=True):
            # A record's digest fits each of its rows, but a change is meant for one of them.
            others = [
                number
                for digest in dict.fromkeys(digests)
                for number in by_digest.get(digest, [])
                if not (digest in today and asks_for_a_change(lines[number]))
            ]
            found.append(by_digest.get(finding.identity, others))
        return found

    @cached_property
    def _other_digests(self) -> list[tuple[str, str]]:
        """Each finding's digests as one of its row, and as one of its record."""
        checked = self._checked
        texts, spell = self._spelled_rows()

        def digests(is_of_record: bool) -> list[str]:
            findings = [replace(each, is_of_record=is_of_record) for each in self._findings]
            return identities(findings, texts, spell, checked.joins, checked.id_column)

        return list(zip(digests(False), digests(bool(checked.matches)), strict=True))

    def _spelled_rows(self) -> tuple[pd.DataFrame, Callable[[Any], str]]:
        """Return the findings' rows as the sheet's digests spell them, and how they spell a key."""
        return contents(self._checked.parsed, self._positions), spelled

    def _shared_columns(self, line: Line) -> _Names:
        """Return the columns that the sheet has and that tell rows apart."""
        checked = self._checked
        suspect = {name for finding in self._findings for name in finding.about}
        names: _Names = [
            name
            for name, cells in checked.rows.items()
            if title_of(name) in line
            and (name in suspect or (checked.types[name] != "constant" and cells.notna().any()))
        ]
        return [*names, None] if checked.matches else names

    def _coded(self, lines: list[Line], names: _Names) -> tuple[Array, Array, Array]:
        """Return codes for the cells of the lines, and of the findings as written and as values."""
        codes: dict[str, int] = {}

        def coded(rows: Iterable[Any], keys: list[Any]) -> Array:
            if self._checked.matches:
                rows = [[*row, key] for row, key in zip(rows, keys, strict=True)]
            return np.array(
                [[codes.setdefault(loosely(cell), len(codes)) for cell in row] for row in rows], int
            )

        columns = [name for name in names if name is not None]
        theirs = [[line[title_of(name)] for name in columns] for line in lines]
        written = self._checked.rows[columns].iloc[self._positions]
        values = contents(self._checked.parsed, self._positions)[columns]
        keys = [finding.key for finding in self._findings]
        return (
            coded(theirs, [line["key"] for line in lines]),
            coded(written.to_numpy(object), keys),
            coded(values.to_numpy(object), keys),
        )

    def _candidates(self, finding: Finding, names: _Names, is_same: Array) -> Array:
        """Return the lines that have the suspect cells and half of the rest, the closest first."""
        needed: _Names = [*finding.about]
        compared = names
        if finding.is_of_record:
            compared = [name for name in names if name in self._checked.joins[finding.join].columns]
            needed = [name for name in needed if name in compared]
        if finding.record is not None:
            needed.append(None)
        if not needed or not set(needed) <= set(names):
            return np.empty(0, int)
        lines = np.flatnonzero(is_same[:, [names.index(name) for name in needed]].all(axis=1))
        n_same = is_same[lines][:, [names.index(name) for name in compared]].sum(axis=1)
        order = np.argsort(-n_same, kind="stable")
        return lines[order[2 * n_same[order] >= len(compared)]][:_MAX_CANDIDATES]

    def _is_it(self, finding: Finding, line: Line, names: _Names, is_same: Array) -> bool:
        """Whether a line is a finding's, given which of their cells are the same."""
        checked = self._checked
        differing = {name for name, same in zip(names, is_same, strict=True) if not same}
        if finding.is_of_record:  # any of its rows may stand for it
            record = checked.joins[finding.join].columns
            if line["column"] in record:
                return line["column"] not in differing
            is_shared = loosely(line.get("count", 1)) != "1"
            return is_shared and len(differing & set(record)) <= _CHANGED_SHARE * len(record)
        if line["column"] in differing:  # what the reviewer judged is no longer there
            return False
        n_varying = sum(kind != "constant" for kind in checked.types.values())
        if 2 * len(names) < n_varying:
            return False
        ids = {n for n in names if n and checked.types[n] == "id"} - set(checked.joined_columns)
        # A line that changes a cell must not reach a row that merely looks like its own.
        if differing <= ids and not (differing and asks_for_a_change(line)):
            return True
        if ids:
            return any(line[title_of(name)] != "" for name in ids - differing)
        most_changed = min(max(1, _CHANGED_SHARE * len(names)), len(names) - 2)
        is_in_place = loosely(line["row"]) == loosely(checked.rows.index[finding.position])
        return (
            len(differing) <= most_changed
            and (is_in_place or not asks_for_a_change(line))
            and self._stands_alone([n for n in names if n and n not in differing], finding)
        )

    def _stands_alone(self, names: list[str], finding: Finding) -> bool:
        """Whether no other row, duplicates aside, has the finding's cells in these columns."""
        key = tuple(names)
        if key not in self._is_alone:
            first = self._checked.duplicates.first
            codes = pd.DataFrame({name: distinct(self._checked.rows[name])[0] for name in names})
            self._is_alone[key] = ~codes.iloc[np.unique(first)].duplicated(keep=False)
        return bool(self._is_alone[key].get(finding.position, False))
