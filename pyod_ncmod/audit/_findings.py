"""From suspect rows to findings: a line for each row, or for each record that rows share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._columns.column import STRAY
from .._compat.sheets import former_contents, former_spelling
from .._data.views import Array
from .._review.judges import Scores, Table
from .._review.partners import likelier_partners
from .._review.suspects import Suspect, suspects
from ._identities import contents, digest, spelled
from ._keys import Match
from ._parsed import Parsed
from ._reasons import Cell, blame
from ._words import show

COLUMNS = ["key", "column", "value", "expected", "low", "high", "reason", "count", "score"]


@dataclass(frozen=True)
class Checked:
    task: str
    parsed: Parsed  # joined, and without their keys
    table: Table
    scores: Scores
    label: str | None
    match: Match | None
    joined_columns: list[str]
    is_former: bool  # the check was saved by release 0.2

    @property
    def rows(self) -> pd.DataFrame:
        """The cells as they were written."""
        return self.parsed.written

    @property
    def types(self) -> dict[str, str]:
        return {name: column.type for name, column in self.parsed.columns.items()}

    def findings(self, fdr: float) -> pd.DataFrame:
        """Return ``COLUMNS``, worst first, and what the sheet and the page need beside them."""
        values = self.parsed.values[[self.label] if self.label else list(self.parsed.values)]
        has_stray = np.isinf(values.to_numpy()).any(axis=1) | self._departs.any(axis=1).to_numpy()
        found = suspects(self.table, self.scores, fdr, has_stray)
        lines = [line for suspect in found if (line := self._line(suspect))]
        names = [*COLUMNS, "position", "pattern", "similar", "is_of_record", "record", "is_whole"]
        table = pd.DataFrame(lines, columns=names, dtype=object)
        table = table.astype({"count": int, "score": float, "position": int, "is_whole": bool})
        table = table.sort_values("score", ascending=False, kind="stable")
        rows = table["position"].to_numpy()
        if self.match:
            shared = table.groupby("record")["count"].transform("size").fillna(1).astype(int)
            sizes = np.bincount(self.match.records + 1)[self.match.records + 1]
            table["count"] = np.where(table["is_whole"], sizes[rows], shared)
            table["is_of_record"] = table["is_of_record"].astype(bool) | (table["count"] > 1)
            table = table[table["record"].isna() | ~table["record"].duplicated()]
        if self.task == "pairs":
            table = self._with_partners(table)
        texts = contents(self.parsed, table["position"].to_numpy())
        table["identity"] = self._identities(table, texts, spelled)
        return table.set_axis(self.rows.index[table["position"]])

    def former_identities(self, findings: pd.DataFrame) -> Array:
        """Return the names that a sheet of release 0.2 may have for these findings.

        That release blamed cells in another way, so each finding has two: by row, and by record.
        """
        texts = former_contents(self.rows, self.parsed.spellings, findings["position"].to_numpy())
        kinds = [findings.assign(is_of_record=kind) for kind in (False, bool(self.match))]
        return np.array([self._identities(kind, texts, former_spelling) for kind in kinds], str)

    def _identities(
        self, findings: pd.DataFrame, texts: pd.DataFrame, spell: Callable[[Any], str]
    ) -> list[str]:
        rows, records = texts.to_numpy(), texts[self.joined_columns].to_numpy()
        keys = texts[self._id] if self._id and not self.match else map(spell, findings["key"])
        lines = zip(keys, findings["is_of_record"], rows, records, strict=True)
        return [digest([key, *(record if is_it else row)]) for key, is_it, row, record in lines]

    def _line(self, suspect: Suspect) -> dict[str, Any]:
        position = suspect.position
        cells = [self._cell(line, position) for line in suspect.cells]
        cells = [cell for cell in cells if self.label in (None, cell.name)]
        cells = self._departures(position) + cells
        if not cells or (self.label and not cells[0].is_suspect and self.is_former):
            return {}  # a check of release 0.2 also scores the rest of the row
        found = blame(cells, suspect, self.task, self.joined_columns)
        is_in_record = bool(self.match) and found["column"] in self.joined_columns
        is_shared = suspect.has_suspect_record or suspect.is_mismatch or is_in_record
        return found | {
            "key": self._keys[position],
            "count": 1,
            "score": suspect.score,
            "position": position,
            "similar": suspect.similar,
            "is_of_record": is_in_record,
            "record": self.match.records[position] if self.match and is_shared else None,
            "is_whole": suspect.has_suspect_record,
        }

    def _cell(self, line: dict[str, Any], position: int) -> Cell:
        name, parsed = line["column"], self.parsed
        expected, low, high = line["expected"], line["low"], line["high"]
        if name in parsed.shifts:
            seconds = pd.Timedelta(seconds=parsed.shifts[name][position])
            expected, low, high = expected + seconds, low + seconds, high + seconds
        written, value = self.rows[name].iat[position], parsed.values[name].iat[position]
        return Cell(name, parsed.columns[name], written, value, expected, low, high, line["score"])

    def _departures(self, position: int) -> list[Cell]:
        cells = []
        for name in self._departs.columns[self._departs.iloc[position].to_numpy(bool)]:
            column, written = self.parsed.columns[name], self.rows[name].iat[position]
            cells.append(Cell(name, column, written, STRAY, column.constant, None, None, np.inf))
        return cells

    @cached_property
    def _departs(self) -> pd.DataFrame:
        return pd.DataFrame(self.parsed.departures if not self.label else {}, range(len(self.rows)))

    def _with_partners(self, table: pd.DataFrame) -> pd.DataFrame:
        words = [name for name, column in self.parsed.columns.items() if column.holds_words]
        sides = [
            [n for n in words if (n in self.joined_columns) == is_right] for is_right in (0, 1)
        ]
        left, right = (self.parsed.inputs[names] for names in sides)
        found = likelier_partners(left, right, table["position"].to_numpy())
        labels = [self.rows.index[position] if position >= 0 else None for position in found]
        more = [f"; the right side of row {show(x)} fits better" * (x is not None) for x in labels]
        partners = pd.Series(labels, table.index, object)
        return table.assign(partner=partners, reason=table["reason"] + np.array(more, object))

    @cached_property
    def _id(self) -> str | None:
        return next((name for name, kind in self.types.items() if kind == "id"), None)

    @cached_property
    def _keys(self) -> Array:
        if self.match:
            return self.match.keys
        return self.rows[self._id].to_numpy(object) if self._id else np.full(len(self.rows), None)
