"""From suspect rows to findings: a line for each row, or for each record that rows share."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.column import STRAY
from pyod_ncmod.audit._read.keys import Match
from pyod_ncmod.audit._read.parsed import Parsed
from pyod_ncmod.audit._words import show

from .blocks import Review, merged
from .cell_list import list_cells
from .duplicates import Duplicates
from .identities import contents, identities, spelled
from .judges import CheckedTable, Scores
from .reasons import Cell, Verdict, blame
from .suspects import Suspect, likelier_partners, suspects

COLUMNS = ["key", "column", "value", "expected", "low", "high", "reason", "count", "score"]


class Judged(NamedTuple):
    """What the judges of one join saw and said. A check without a join has one too."""

    table: CheckedTable
    scores: Scores
    match: Match | None
    columns: list[str]  # of the joined table, or of the right side


@dataclass(frozen=True)
class Checked:
    task: str
    parsed: Parsed  # joined, and without their keys
    judged: list[Judged]
    evidence: pd.DataFrame  # from the checks of cells
    duplicates: Duplicates
    label: str | None
    is_former: bool  # the check was saved by release 0.2
    blocks: dict[int, Checked] = field(default_factory=dict)  # of a long table, by their first row

    @property
    def rows(self) -> pd.DataFrame:
        """The cells as they were written."""
        return self.parsed.written

    @property
    def types(self) -> dict[str, str]:
        return {name: column.type for name, column in self.parsed.columns.items()}

    @property
    def matches(self) -> list[Match]:
        return [join.match for join in self.judged if join.match]

    @cached_property
    def joined_columns(self) -> list[str]:
        return [name for join in self.judged for name in join.columns]

    def review(self, fdr: float) -> Review:
        """Return the findings, worst first, and the suspect cells, likeliest first.

        Beside their public columns, both have what the sheet, the page and the repairs need.
        """
        if self.blocks:
            return merged(block.review_from(start, fdr) for start, block in self.blocks.items())
        values = self.parsed.values[[self.label] if self.label else list(self.parsed.values)]
        has_stray = np.isinf(values.to_numpy()).any(axis=1) | self._departs.any(axis=1).to_numpy()
        found, joins = self._suspects(fdr, has_stray)
        verdicts = {row: verdict for row, s in found.items() if (verdict := self._verdict(s))}
        cells = list_cells(self.parsed, self.evidence, verdicts.values(), fdr)
        by_row = defaultdict(list)
        for cell in cells.to_dict("records"):
            by_row[cell["position"]].append(cell)
        lines = [
            self._line(row, found.get(row), joins.get(row, 0), verdicts.get(row), by_row[row])
            for row in dict.fromkeys([*verdicts, *by_row])
        ]
        return self._findings(lines), self._with_copies(cells)

    def review_from(self, start: int, fdr: float) -> Review:
        """Review a block whose first row is at ``start``, and say whose record each cell is in."""
        found, cells = self.review(fdr)
        positions, records = cells["position"].to_numpy(int), np.full(len(cells), -1)
        for join in self.judged:
            is_theirs = cells["column"].isin(join.columns).to_numpy()
            records[is_theirs] = join.table.records[positions[is_theirs]]
        found = found.assign(position=found["position"].to_numpy() + start)
        return found, cells.assign(position=positions + start, record=records)

    def _suspects(self, fdr: float, facts: Array) -> tuple[dict[int, Suspect], dict[int, int]]:
        """Return, for each suspect row, the strongest case against it and whose join that is."""
        found, joins = dict[int, Suspect](), dict[int, int]()
        for number, join in enumerate(self.judged):
            for suspect in suspects(join.table, join.scores, fdr, facts):
                rival = found.get(suspect.position)
                if not rival or _strength(suspect) > _strength(rival):
                    found[suspect.position], joins[suspect.position] = suspect, number
        return found, joins

    def _findings(self, lines: list[dict[str, Any]]) -> pd.DataFrame:
        names = [
            *COLUMNS,
            "position",
            "pattern",
            "marked",
            "about",
            "similar",
            "is_of_record",
            "record",
        ]
        table = pd.DataFrame(lines, columns=[*names, "join", "n_sharing"], dtype=object)
        table = table.astype({"count": int, "score": float, "position": int, "n_sharing": int})
        table = table.sort_values("score", ascending=False, kind="stable")
        if self.matches:
            shared = table.groupby("record")["count"].transform("sum").fillna(table["count"])
            table["count"] = np.where(table["n_sharing"], table["n_sharing"], shared.astype(int))
            is_shared = table["record"].notna() & (table["count"] > 1)
            table["is_of_record"] = table["is_of_record"].astype(bool) | is_shared
            table = table[table["record"].isna() | ~table["record"].duplicated()]
        if self.task == "pairs":
            table = self._with_partners(table)
        texts = contents(self.parsed, table["position"].to_numpy())
        records = [join.columns for join in self.judged]
        table["identity"] = identities(table, texts, spelled, records, self.id_column)
        return table.set_axis(self.rows.index[table["position"]])

    def _with_copies(self, cells: pd.DataFrame) -> pd.DataFrame:
        """What is wrong in a row is wrong in its duplicates, whose ids are their own."""
        copies = pd.DataFrame({"position": self.duplicates.first, "row": range(len(self.rows))})
        cells = cells.merge(copies, on="position", how="left")
        cells = cells[
            (cells["row"] == cells["position"]) | cells["column"].isin(self.parsed.values.columns)
        ]
        cells = cells.assign(position=cells["row"]).drop(columns="row")
        return cells.set_axis(self.rows.index[cells["position"].to_numpy(int)])

    def _verdict(self, suspect: Suspect) -> Verdict | None:
        cells = [self._cell(line, suspect.position) for line in suspect.cells]
        cells = [cell for cell in cells if self.label in (None, cell.name)]
        cells = self._departures(suspect.position) + cells
        if not cells or (self.label and not cells[0].is_suspect and self.is_former):
            return None  # a check of release 0.2 also scores the rest of the row
        return blame(cells, suspect, self.task, self.joined_columns)

    def _line(
        self,
        row: int,
        suspect: Suspect | None,
        join: int,
        verdict: Verdict | None,
        cells: list[dict[str, Any]],
    ) -> dict[str, Any]:
        """The detector's verdict leads if it is of a mismatch, or if no other check has more."""
        own = [cell for cell in cells if cell["kind"] != "unexpected"]
        # A mismatch shares its line with its record's other rows, which would hide a misspelling.
        is_misspelt = any(cell["kind"] == "misspelling" for cell in own)
        is_mismatch = bool(suspect and suspect.is_mismatch and not is_misspelt)
        line = verdict.line if verdict else {}
        says_more = own and (own[0]["repair"] is not None or own[0]["column"] != line.get("column"))
        if not verdict or (says_more and not is_mismatch):
            line = {
                name: (own or cells)[0][name] for name in ("column", "value", "expected", "reason")
            }
            line |= {"low": None, "high": None, "pattern": line["reason"].partition(", but")[0]}
        marked = [cell["column"] for cell in cells] + [
            c.name for c in (verdict.culprits if verdict else [])
        ]
        marked = list(dict.fromkeys(filter(None, [line["column"], *marked])))
        others = [cell for cell in cells if line["column"] not in (None, cell["column"])]
        also = "".join(f"; also {cell['reason']}" for cell in others[:2])
        owner = next((n for n, j in enumerate(self.judged) if line["column"] in j.columns), None)
        is_in_record = bool(self.matches) and owner is not None
        is_whole = suspect.has_suspect_record if suspect and owner in (None, join) else is_in_record
        join = join if owner is None else owner
        # On the scale of the detectors' scores: minus the log of the share of rows that are as odd.
        sure = max((np.log(len(self.rows) / (1.001 - c["probability"])) for c in own), default=0)
        is_shared = self.matches and (is_whole or is_mismatch or is_in_record)
        return line | {
            "reason": line["reason"] + also,
            "key": self.keys[join][row],
            "count": self._n_copies[row],
            "score": suspect.score
            if suspect and (self.is_former or suspect.score > sure)
            else sure,
            "position": row,
            "marked": marked,
            "about": list(dict.fromkeys([*line.get("about", []), *marked])),
            "similar": suspect.similar if suspect else [],
            "is_of_record": is_in_record,
            "record": f"{join} {self.judged[join].table.records[row]}" if is_shared else None,
            "join": join,
            "n_sharing": self._n_sharing[join][row] if is_whole else 0,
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
        (pairs,) = self.judged
        found = likelier_partners(pairs.table, pairs.scores, table["position"].to_numpy())
        labels = [self.rows.index[position] if position >= 0 else None for position in found]
        more = [f"; the right side of row {show(x)} fits better" * (x is not None) for x in labels]
        partners = pd.Series(labels, table.index, object)
        return table.assign(partner=partners, reason=table["reason"] + np.array(more, object))

    @cached_property
    def id_column(self) -> str | None:
        """The column that names the rows, unless a join's key does."""
        ids = (name for name, kind in self.types.items() if kind == "id" and not self.matches)
        return next(ids, None)

    @cached_property
    def keys(self) -> list[Array]:
        """What names each row, for each join."""
        if self.id_column:
            return [self.rows[self.id_column].to_numpy(object)]
        return [matched.keys for matched in self.matches] or [np.full(len(self.rows), None)]

    @cached_property
    def _n_sharing(self) -> list[Array]:
        """How many rows have each row's record, for each join."""
        return [np.bincount(m.records + 1)[m.records + 1] for m in self.matches]

    @cached_property
    def _n_copies(self) -> Array:
        return np.bincount(self.duplicates.first, minlength=len(self.rows))


def public(findings: pd.DataFrame) -> pd.DataFrame:
    return findings[COLUMNS + ["partner"] * ("partner" in findings)]


def _strength(suspect: Suspect) -> tuple[bool, float]:
    return suspect.has_suspect_record, suspect.score
