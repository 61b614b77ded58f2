"""From scored rows to findings: a line for each row, or for each record that rows share."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._data.columns import plain
from .._data.views import Array
from .._scoring.decisions import Decisions
from ._judges import Judge, Scored, Scores
from ._keys import Match
from ._words import is_in_range, reason, show

COLUMNS = ["key", "column", "value", "expected", "low", "high", "reason", "count", "score"]

_CELL = ["column", "value", "expected", "low", "high"]
_N_SIMILAR = 3
_SURE = 2.0  # the log ratio at which even a value within its range is blamed
_ROWS_PER_RECORD = 4  # more would count one record as many discoveries, and so lower the bar


@dataclass(frozen=True)
class Checked:
    rows: pd.DataFrame  # joined, and without their keys
    types: dict[str, str]
    views: Callable[[pd.DataFrame], Any]
    scores: Scores
    label: str | None
    match: Match | None
    joined_columns: list[str]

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
            for judge, rows in (*by_row, *by_record)
            if len(rows)
            for line in self._describe(judge, rows, is_suspect)
        ]
        names = [*COLUMNS, "position", "similar", "identity", "record"]
        table = pd.DataFrame(lines, columns=names, dtype=object)
        table = table.astype({"count": int, "score": float, "position": int})
        table = table.sort_values("score", ascending=False, kind="stable")
        if self.match:
            shared = table.groupby("record")["count"].transform("size").fillna(1).astype(int)
            sizes = np.bincount(self.match.records + 1)[self.match.records + 1]
            rows = table["position"].to_numpy()
            table["count"] = np.where(is_suspect[rows], sizes[rows], shared)
            table["identity"] = table["record"].where(table["count"] > 1, table["identity"])
            table = table[table["record"].isna() | ~table["record"].duplicated()]
        return table.set_axis(self.rows.index[table["position"]])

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
        explanation = judge.detector.explain(
            self.views(self.rows.iloc[rows]), n_neighbors=_N_SIMILAR
        )
        cells, keys = explanation.cells(len(self.types)), self._keys()
        for index, lines in cells.reset_index(drop=True).groupby("row"):
            if (cell := self._blame(lines))["column"] is None and self.label:
                continue
            position, score = rows[index], explanation.score[index]
            row, key = self.rows.iloc[position], keys[position]
            has_record = self.match is not None and self.match.records[position] >= 0
            is_mismatch = has_record and explanation.parts["disagreement"][index] > score / 2
            is_in_record = cell["column"] in self.joined_columns
            is_shared = is_suspect[position] or is_mismatch or is_in_record
            record = _digest([key, *row[self.joined_columns]]) if is_shared else None
            similar = explanation.consensus_neighbors[index]
            yield {name: cell[name] for name in _CELL} | {
                "key": key,
                "reason": reason(cell, self.types.get(cell["column"]), is_mismatch=is_mismatch),
                "count": 1,
                "score": score,
                "position": position,
                "similar": [judge.training_rows[i] for i in similar[similar >= 0]],
                "identity": record if is_in_record else _digest([key, *row]),
                "record": record,
            }

    def _blame(self, cells: pd.DataFrame) -> dict[str, Any]:
        """Choose among a row's cells, which come worst first. Free text seldom says the most."""
        lines = cells[cells["score"] > 0].to_dict("records")
        lines = [line for line in lines if self.label in (None, line["column"])]
        lines = [line for line in lines if line["score"] > _SURE or not is_in_range(line)]
        lines.sort(key=lambda line: self.types[line["column"]] == "text")
        return lines[0] if lines else dict.fromkeys(_CELL)

    def _keys(self) -> Array:
        if self.match:
            return self.match.keys
        ids = [name for name, kind in self.types.items() if kind == "id"]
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


def _digest(cells: Iterable[Any]) -> str:
    """Name a finding by its content, which outlasts sorting and another file's row numbers."""
    text = "\0".join(plain(show(cell)) for cell in cells)
    # The letter keeps spreadsheets from reading it as a number.
    return "f" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
