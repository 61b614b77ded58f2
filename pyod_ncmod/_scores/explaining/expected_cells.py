"""What each cell should have been, given the rest of its row."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.column import Column
from pyod_ncmod._views.encoding.column_encoders import CategoryEncoder, ColumnEncoder
from pyod_ncmod._views.reading.containers import column_of
from pyod_ncmod._views.reading.source import Source


@dataclass(frozen=True)
class JudgedColumn:
    """A column whose cells have estimates, with what is needed to show them."""

    key: Any  # as in ``column_types_``
    column: Column
    encoder: ColumnEncoder
    given: pd.Series  # all rows that were explained, as the user wrote them

    def write(self, values: Array) -> list[Any]:
        """Put standardised numbers, or levels, in the user's units and words."""
        if isinstance(self.encoder, CategoryEncoder):
            labels = np.array([*self.encoder.labels, None], object)
            return labels[np.nan_to_num(values, nan=-1).astype(int)].tolist()
        restored = self.encoder.restore(values)
        return self.column.restore(self.encoder.cleaner.undo(restored, 1e-3 * self.encoder.size))


@dataclass(frozen=True)
class CellEstimates:
    """Each cell's log ratio of wrong to right, and its expected value."""

    columns: list[JudgedColumn]
    scores: Array  # (n_rows, n_columns); NaN for a blank
    estimates: Array  # (n_rows, n_columns, 3): expected, low and high
    is_candidate: Array  # (n_rows, n_columns): the culprit, and the cells that could as well be it

    def __getitem__(self, rows: Array) -> CellEstimates:
        return CellEstimates(
            self.columns, self.scores[rows], self.estimates[rows], self.is_candidate[rows]
        )

    def rivals_of(self, row: int) -> list[Any]:
        """Name the candidates but for the most suspect one."""
        first = np.nan_to_num(self.scores[row], nan=-np.inf).argmax()
        return [self.columns[i].key for i in np.flatnonzero(self.is_candidate[row]) if i != first]

    def valued_from(self, source: Source) -> CellEstimates:
        """Show the cells of a source that has the same columns, under the same keys."""
        places = {
            key: (view, index)
            for view, keys in enumerate(source.layout.column_keys())
            for index, key in enumerate(keys)
        }
        columns = [
            replace(c, given=given_column(source, *places[c.key])) if c.key in places else c
            for c in self.columns
        ]
        return replace(self, columns=columns)

    def most_suspect(self, n: int, positions: Array) -> tuple[Array, dict[str, Any]]:
        """Return the row of each line, and the lines. ``positions`` are the rows' in the data."""
        best = np.argsort(-np.nan_to_num(self.scores, nan=-np.inf), axis=1, kind="stable")[:, :n]
        rows = np.repeat(np.arange(len(best)), best.shape[1])
        chosen = best.ravel()
        is_judged = ~np.isnan(self.scores[rows, chosen])
        rows = rows[is_judged]
        chosen = chosen[is_judged]
        names = ("column", "value", "expected", "low", "high")
        lines = {name: np.full(len(rows), None) for name in names}
        for index in np.unique(chosen):
            column = self.columns[index]
            here = np.flatnonzero(chosen == index)
            estimates = map(column.write, self.estimates[rows[here], index].T.astype(np.float64))
            found = [[column.key] * len(here), column.given.iloc[positions[rows[here]]], *estimates]
            for name, values in zip(names, found, strict=True):
                lines[name][here] = np.fromiter(values, object, len(here))
        columns = {name: pd.Series(v, dtype=object).infer_objects() for name, v in lines.items()}
        return rows, {"row": positions[rows], **columns, "score": self.scores[rows, chosen]}


def given_column(source: Source, view: int, index: int) -> pd.Series:
    """Return one column of a view as the user gave it."""
    data = source.given[view]
    return pd.Series(np.nan, range(len(source))) if data is None else column_of(data, index)
