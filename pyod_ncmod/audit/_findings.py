"""From scored rows to findings: a line for each row, or for each record that rows share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._columns.column import STRAY
from .._compat.sheets import former_contents, former_spelling
from .._data.views import Array
from .._scoring.decisions import Decisions
from ._identities import contents, digest, spelled
from ._judges import Judge, Scored, Scores, Table
from ._keys import Match
from ._reasons import is_in_range, reason

COLUMNS = ["key", "column", "value", "expected", "low", "high", "reason", "count", "score"]

_CELL = ["column", "value", "expected", "low", "high"]
_N_SIMILAR = 3
_SURE = 2.0  # the log ratio at which even a value within its range is blamed
_ROWS_PER_RECORD = 4  # more would count one record as many discoveries, and so lower the bar


@dataclass(frozen=True)
class Checked:
    table: Table
    scores: Scores
    label: str | None
    match: Match | None
    joined_columns: list[str]

    @property
    def rows(self) -> pd.DataFrame:
        """The cells as they were written."""
        return self.table.rows.written

    @property
    def types(self) -> dict[str, str]:
        return {name: column.type for name, column in self.table.rows.columns.items()}

    @property
    def _ids(self) -> list[str]:
        return [name for name, kind in self.types.items() if kind == "id"]

    def findings(self, fdr: float) -> pd.DataFrame:
        """Return ``COLUMNS``, worst first, and what the sheet and the page need beside them."""
        scores = self.scores
        by_record = _select(scores.of_records, scores.record_decisions, fdr, self._first_rows())
        is_held = self._suspect_records(by_record)
        by_row = _select(scores.of_rows, scores.row_decisions, fdr, ~is_held)
        is_suspect = is_held | self._suspect_records(by_row)
        is_judged = np.zeros(len(self.rows), bool)
        for scored in scores.of_rows:
            is_judged[scored.members] = True
        by_row = [(judge, rows[~is_held[rows]]) for judge, rows in by_row]
        by_record = [(judge, rows[(is_held | ~is_judged)[rows]]) for judge, rows in by_record]
        lines = [
            line
            for judge, rows in self._with_stray_cells([*by_row, *by_record])
            if len(rows)
            for line in self._describe(judge, rows, is_suspect)
        ]
        names = [*COLUMNS, "position", "similar", "is_of_record", "record"]
        table = pd.DataFrame(lines, columns=names, dtype=object)
        table = table.astype({"count": int, "score": float, "position": int})
        table = table.sort_values("score", ascending=False, kind="stable")
        if self.match:
            shared = table.groupby("record")["count"].transform("size").fillna(1).astype(int)
            sizes = np.bincount(self.match.records + 1)[self.match.records + 1]
            rows = table["position"].to_numpy()
            table["count"] = np.where(is_suspect[rows], sizes[rows], shared)
            table["is_of_record"] = table["is_of_record"].astype(bool) | (table["count"] > 1)
            table = table[table["record"].isna() | ~table["record"].duplicated()]
        texts = contents(self.table.rows, table["position"].to_numpy())
        table["identity"] = self._identities(table, texts, spelled)
        return table.set_axis(self.rows.index[table["position"]])

    def former_identities(self, findings: pd.DataFrame) -> list[str]:
        """Return the names that a sheet of release 0.2 has for these findings."""
        positions = findings["position"].to_numpy()
        texts = former_contents(self.rows, self.table.rows.spellings, positions)
        return self._identities(findings, texts, former_spelling)

    def _identities(
        self, findings: pd.DataFrame, texts: pd.DataFrame, spell: Callable[[Any], str]
    ) -> list[str]:
        rows, records = texts.to_numpy(), texts[self.joined_columns].to_numpy()
        is_own = not self.match and self._ids
        keys = texts[self._ids[0]] if is_own else map(spell, findings["key"])
        lines = zip(keys, findings["is_of_record"], rows, records, strict=True)
        return [digest([key, *(record if is_it else row)]) for key, is_it, row, record in lines]

    def _with_stray_cells(self, selected: list[tuple[Judge, Array]]) -> list[tuple[Judge, Array]]:
        """A cell that its column cannot read is a fact, whatever the score of its row."""
        values = self.table.rows.values
        is_left = np.isinf(values[[self.label] if self.label else list(values)]).to_numpy().any(1)
        for _, rows in selected:
            is_left[rows] = False
        for part in (*self.scores.of_rows, *self.scores.of_records):
            selected.append((part.judge, part.members[is_left[part.members]]))
            is_left[part.members] = False
        return selected

    def _first_rows(self) -> Array:
        records = pd.Series(self.match.records if self.match else [])
        return records.groupby(records).cumcount().to_numpy() < _ROWS_PER_RECORD

    def _suspect_records(self, selected: list[tuple[Judge, Array]]) -> Array:
        """Mark the rows of each record that several rows share, and half of them do not fit."""
        if not self.match:
            return np.zeros(len(self.rows), bool)
        records = self.match.records + 1
        sizes, chosen = np.bincount(records), [row for _, rows in selected for row in rows]
        n_chosen = np.bincount(records[chosen], minlength=len(sizes))
        return ((n_chosen > 1) & (2 * n_chosen >= sizes))[records] & (records > 0)

    def _describe(self, judge: Judge, rows: Array, is_suspect: Array) -> Iterator[dict[str, Any]]:
        parsed, keys = self.table.rows, self._keys()
        explanation = judge.detector.explain(self.table.take(rows), n_neighbors=_N_SIMILAR)
        cells = explanation.cells(len(parsed.columns)).reset_index(drop=True)
        places = rows[cells["row"]], parsed.values.columns.get_indexer(cells["column"])
        cells["parsed"] = parsed.values.to_numpy()[places]
        for index, lines in cells.groupby("row"):
            if (cell := self._blame(lines))["column"] is None and self.label:
                continue
            position, score = rows[index], explanation.score[index]
            if cell["column"] is not None:
                cell["value"] = self.rows[cell["column"]].iloc[position]
            record = self.match.records[position] if self.match else -1
            is_mismatch = record >= 0 and explanation.parts["disagreement"][index] > score / 2
            is_mismatch = is_mismatch and cell.get("parsed") != STRAY
            is_in_record = cell["column"] in self.joined_columns
            is_shared = is_suspect[position] or is_mismatch or is_in_record
            similar = explanation.consensus_neighbors[index]
            yield {name: cell[name] for name in _CELL} | {
                "key": keys[position],
                "reason": reason(cell, parsed.columns.get(cell["column"]), is_mismatch=is_mismatch),
                "count": 1,
                "score": score,
                "position": position,
                "similar": [judge.training_rows[i] for i in similar[similar >= 0]],
                "is_of_record": is_in_record,
                "record": record if is_shared else None,
            }

    def _blame(self, cells: pd.DataFrame) -> dict[str, Any]:
        """Choose among a row's cells, which come worst first. Free text seldom says the most."""
        columns = self.table.rows.columns
        lines = [line for line in cells.to_dict("records") if self.label in (None, line["column"])]
        if strays := [line for line in lines if line["parsed"] == STRAY]:
            return strays[0]
        suspects = (
            line
            for line in sorted(lines, key=lambda line: columns[line["column"]].type == "text")
            if line["score"] > _SURE
            or (line["score"] > 0 and not is_in_range(line, columns[line["column"]]))
        )
        return next(suspects, dict.fromkeys(_CELL))

    def _keys(self) -> Array:
        if self.match:
            return self.match.keys
        ids = self._ids
        return self.rows[ids[0]].to_numpy(object) if ids else np.full(len(self.rows), None)


def _select(
    parts: list[Scored], decisions: Decisions | None, fdr: float, counts: Array
) -> list[tuple[Judge, Array]]:
    """Return each judge with its rows above one bar, which the rows marked in ``counts`` set."""
    if not parts or decisions is None:
        return []
    scores = np.concatenate([part.scores[counts[part.members]] for part in parts])
    bar = scores[decisions.select(scores, fdr)].min(initial=np.inf)
    return [(part.judge, part.members[part.scores >= bar]) for part in parts]
