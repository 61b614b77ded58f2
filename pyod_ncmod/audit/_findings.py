"""From scored rows to findings: a line for each row, or for each record that rows share."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._data.columns import plain
from .._data.views import Array
from .._estimators.ncmod import NCMOD
from ._keys import Match
from ._words import reason, show

COLUMNS = ["key", "column", "value", "expected", "low", "high", "reason", "count", "score"]

_CELL = ["column", "value", "expected", "low", "high"]
_N_SIMILAR = 3


class Fold(NamedTuple):
    detector: NCMOD
    members: Array  # the positions of the rows that it judges
    scores: Array
    training_rows: dict[int, list[str]]


@dataclass(frozen=True)
class Checked:
    rows: pd.DataFrame  # joined, and without their keys
    types: dict[str, str]
    views: Callable[[pd.DataFrame], Any]
    folds: list[Fold]
    label: str | None
    match: Match | None
    joined_columns: list[str]
    joined_index: pd.Index | None

    def findings(self, fdr: float) -> pd.DataFrame:
        """Return ``COLUMNS``, worst first, and what the sheet and the page need beside them."""
        chosen = [f.members[f.detector._decide().select(f.scores, fdr)] for f in self.folds]
        is_suspect = self._suspect_records(np.concatenate([np.zeros(0, int), *chosen]))
        lines = [
            line
            for fold, rows in zip(self.folds, chosen, strict=True)
            if len(rows)
            for line in self._describe(fold, rows, is_suspect)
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

    def _suspect_records(self, chosen: Array) -> Array:
        """Mark the rows of each record that several rows share, and half of them do not fit."""
        if not self.match:
            return np.zeros(len(self.rows), bool)
        records = self.match.records + 1
        sizes = np.bincount(records)
        n_chosen = np.bincount(records[chosen], minlength=len(sizes))
        return ((n_chosen > 1) & (2 * n_chosen >= sizes))[records] & (records > 0)

    def _describe(self, fold: Fold, rows: Array, is_suspect: Array) -> Iterator[dict[str, Any]]:
        explanation = fold.detector.explain(
            self.views(self.rows.iloc[rows]), n_neighbors=_N_SIMILAR
        )
        cells, keys = explanation.cells(len(self.types)), self._keys()
        for index, lines in cells.reset_index(drop=True).groupby("row"):
            if (cell := self._blame(lines)) is None:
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
                "reason": reason(cell, self.types[cell["column"]], is_mismatch=is_mismatch),
                "count": 1,
                "score": score,
                "position": position,
                "similar": [fold.training_rows[i] for i in similar[similar >= 0]],
                "identity": record if is_in_record else _digest([key, *row]),
                "record": record,
            }

    def _blame(self, cells: pd.DataFrame) -> dict[str, Any] | None:
        """Choose among a row's cells, which come worst first. Free text seldom says the most."""
        is_suspect = cells["score"] > 0
        if self.label:
            cells = cells[is_suspect & (cells["column"] == self.label)]
        elif (is_plain := is_suspect & (cells["column"].map(self.types) != "text")).any():
            cells = cells[is_plain]
        return cells.iloc[0].to_dict() if len(cells) else None

    def _keys(self) -> Array:
        if self.match:
            return self.match.keys
        ids = [name for name, kind in self.types.items() if kind == "id"]
        return self.rows[ids[0]].to_numpy(object) if ids else np.full(len(self.rows), None)


def _digest(cells: Iterable[Any]) -> str:
    """Name a finding by its content, which outlasts sorting and another file's row numbers."""
    text = "\0".join(plain(show(cell)) for cell in cells)
    # The letter keeps spreadsheets from reading it as a number.
    return "f" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
