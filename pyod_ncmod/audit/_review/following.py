"""Find the line of an earlier sheet that speaks of a finding, though other cells have changed."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._storage.legacy.sheets import former_contents, former_spelling
from pyod_ncmod._tables.cells import distinct
from pyod_ncmod.audit._checks.findings import Checked
from pyod_ncmod.audit._checks.identities import contents, identities, spelled

from .returned import Line, asks_for_a_change, title_of

_NUMBER = re.compile(r"[-+]?\d{1,12}(?:[.,]\d+)?")


def loosely(cell: Any) -> str:
    """Spell a cell without what a spreadsheet program changes: zeros, and the decimal mark."""
    text = spelled(cell)
    return spelled(float(text.replace(",", "."))) if _NUMBER.fullmatch(text) else text


class Follower:
    """A line is a finding's if it has its digest, or else the same suspect cells in the same row.

    A row is known by its id. Without one, it is known by most of its cells, if no other row has
    those too.
    """

    def __init__(self, checked: Checked, findings: pd.DataFrame) -> None:
        self._checked, self._findings = checked, findings
        self._positions = findings["position"].to_numpy()
        self._is_alone: dict[tuple[str, ...], pd.Series] = {}

    def lines_in(self, lines: list[Line]) -> list[list[int]]:
        """Return the numbers of each finding's lines."""
        by_digest = defaultdict(list)
        for number, line in enumerate(lines):
            by_digest[line["finding"]].append(number)
        today = set(self._findings["identity"])
        found = []
        for identity, *former in self._digests:
            # A record's digest fits each of its rows, but a change is meant for one of them.
            others = [
                number
                for digest in dict.fromkeys(former)
                for number in by_digest.get(digest, [])
                if not (digest in today and asks_for_a_change(lines[number]))
            ]
            found.append(by_digest.get(identity, others))
        free = sorted(set(range(len(lines))) - {number for own in found for number in own})
        if free and not all(found):
            names, theirs, ours = self._coded([lines[number] for number in free])
            for index, finding in enumerate(self._findings.to_dict("records")):
                if not found[index]:
                    is_same = (theirs == ours[0][index]) | (theirs == ours[1][index])
                    likely = self._likely(finding, names, is_same)
                    found[index] = [
                        free[i]
                        for i in likely
                        if self._is_it(finding, lines[free[i]], names, is_same[i])
                    ][:1]
        return found

    @cached_property
    def _digests(self) -> list[tuple[str, ...]]:
        """Release 0.2 spelled cells in another way, and may have blamed the row or the record."""
        checked, names = self._checked, [list(self._findings["identity"])]
        texts = former_contents(checked.rows, checked.parsed.spellings, self._positions)
        records = [join.columns for join in checked.judged]
        for is_of_record in False, bool(checked.matches):
            lines = self._findings.assign(is_of_record=is_of_record)
            names.append(identities(lines, texts, former_spelling, records, checked.id_column))
        return list(zip(*names, strict=True))

    def _coded(self, lines: list[Line]) -> tuple[list[str | None], Array, list[Array]]:
        """Return the shared columns, with None for a join's key, and codes for their cells.

        The findings have two sets of codes: as their cells are written, and by their values.
        """
        checked, codes = self._checked, dict[str, int]()
        suspect = {name for about in self._findings["about"] for name in about}
        names = [
            name
            for name, cells in checked.rows.items()
            if title_of(name) in lines[0]
            and (name in suspect or (checked.types[name] != "constant" and cells.notna().any()))
        ]
        tables = [
            pd.DataFrame([[line[title_of(n)] for n in names] for line in lines], dtype=object),
            checked.rows[names].iloc[self._positions],
            contents(checked.parsed, self._positions)[names],
        ]
        keys = [[line["key"] for line in lines], *[list(self._findings["key"])] * 2]
        theirs, *ours = (
            np.array(
                [
                    [codes.setdefault(loosely(cell), len(codes)) for cell in row]
                    + [codes.setdefault(loosely(key), len(codes))] * bool(checked.matches)
                    for row, key in zip(table.to_numpy(object), own, strict=True)
                ],
                int,
            )
            for table, own in zip(tables, keys, strict=True)
        )
        return [*names, *[None] * bool(checked.matches)], theirs, ours

    def _likely(self, finding: dict[str, Any], names: list[str | None], is_same: Array) -> Array:
        """Return the lines that have the suspect cells and half of the rest, the closest first."""
        needed, compared = list(finding["about"]), names
        if finding["is_of_record"]:
            compared = [n for n in names if n in self._checked.judged[finding["join"]].columns]
            needed = [name for name in needed if name in compared]
        needed += [None] * pd.notna(finding["record"])
        if not needed or not set(needed) <= set(names):
            return np.empty(0, int)
        lines = np.flatnonzero(is_same[:, [names.index(name) for name in needed]].all(axis=1))
        n_same = is_same[lines][:, [names.index(name) for name in compared]].sum(axis=1)
        order = np.argsort(-n_same, kind="stable")
        return lines[order[2 * n_same[order] >= len(compared)]][:20]

    def _is_it(
        self, finding: dict[str, Any], line: Line, names: list[str | None], is_same: Array
    ) -> bool:
        checked = self._checked
        differing = {name for name, same in zip(names, is_same, strict=True) if not same}
        if finding["is_of_record"]:  # any of its rows may stand for it
            record = checked.judged[finding["join"]].columns
            if line["column"] in record:
                return line["column"] not in differing
            is_shared = loosely(line.get("count", 1)) != "1"
            return is_shared and len(differing & set(record)) <= len(record) // 4
        if line["column"] in differing:  # what the reviewer judged is no longer there
            return False
        if 2 * len(names) < len(checked.types) - list(checked.types.values()).count("constant"):
            return False
        ids = {n for n in names if n and checked.types[n] == "id"} - set(checked.joined_columns)
        # A line that changes a cell must not reach a row that merely looks like its own.
        if differing <= ids and not (differing and asks_for_a_change(line)):
            return True
        if ids:
            return any(line[title_of(name)] != "" for name in ids - differing)
        is_in_place = loosely(line["row"]) == loosely(checked.rows.index[finding["position"]])
        return (
            len(differing) <= min(max(1, len(names) // 4), len(names) - 2)
            and (is_in_place or not asks_for_a_change(line))
            and self._stands_alone([n for n in names if n and n not in differing], finding)
        )

    def _stands_alone(self, names: list[str], finding: dict[str, Any]) -> bool:
        if (key := tuple(names)) not in self._is_alone:
            first = self._checked.duplicates.first
            codes = pd.DataFrame({name: distinct(self._checked.rows[name])[0] for name in names})
            self._is_alone[key] = ~codes.iloc[np.unique(first)].duplicated(keep=False)
        return bool(self._is_alone[key].get(finding["position"], False))
