"""A table whose columns have been read: each cell as it was written, beside its value."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.cells import NULLS, distinct
from pyod_ncmod._tables.column import Column, Spelling, Unreadable
from pyod_ncmod._tables.inference import Request, infer_table
from pyod_ncmod._tables.unused import Ignored
from pyod_ncmod._views.reading.tables import Complaints
from pyod_ncmod.audit._words import count, examples, show

from .files import Written


@dataclass(frozen=True)
class Parsed:
    written: pd.DataFrame
    columns: dict[str, Column]
    values: pd.DataFrame  # of the columns that are used, as ``Column.parse`` gives them
    inputs: pd.DataFrame  # the same columns, in the form that the detectors take
    spellings: dict[str, Spelling]  # of the table from which each column came
    hidden: tuple[str, ...] = ()
    shifts: dict[str, Array] = field(default_factory=dict)  # seconds taken from dates in ``inputs``
    departures: dict[str, Array] = field(default_factory=dict)  # marks, in columns of one number

    @classmethod
    def of(cls, table: Written, columns: Mapping[str, Column]) -> Parsed:
        written, values, inputs = table.cells.reset_index(drop=True), {}, {}
        for name, column in columns.items():
            if column.is_used:
                cells = column.prepare(written[name], table.spelling)
                values[name] = column.parse(cells)
                inputs[name] = column.convert(cells, values[name])
        return cls(
            table.cells,
            dict(columns),
            pd.DataFrame(values, written.index),
            pd.DataFrame(inputs, written.index),
            dict.fromkeys(columns, table.spelling),
        )

    def without(self, names: Collection[str]) -> Parsed:
        """Hide these columns from the detectors. They are still shown as they were written."""
        blanks = {name: np.nan for name in names if name in self.values}
        return replace(
            self,
            hidden=tuple(name for name in self.columns if name in names),
            values=self.values.assign(**blanks),
            inputs=self.inputs.assign(**blanks),
        )

    def with_inputs(self, values: Mapping[str, Array]) -> Parsed:
        """Give the detectors other values in some columns."""
        converted = {n: self.columns[n].convert(self.inputs[n], v) for n, v in values.items()}
        return replace(self, inputs=self.inputs.assign(**converted))

    def joined(self, other: Parsed, records: Array) -> Parsed:
        """Put beside each row the row of ``other`` that ``records`` names, or blanks for -1."""

        def join(left: pd.DataFrame, right: pd.DataFrame) -> pd.DataFrame:
            # Nullable integers stay whole where a row has no record.
            right = right.astype(
                dict.fromkeys(right.select_dtypes("signedinteger", "timedelta"), "Int64")
            )
            taken = right.reset_index(drop=True).reindex(records).reset_index(drop=True)
            return pd.concat([left.reset_index(drop=True), taken], axis=1).set_axis(left.index)

        return Parsed(
            join(self.written, other.written),
            self.columns | other.columns,
            join(self.values, other.values),
            join(self.inputs, other.inputs),
            self.spellings | other.spellings,
            self.hidden + other.hidden,
            self.shifts | {name: shifts[records] for name, shifts in other.shifts.items()},
            self.departures
            | {n: marks[records] & (records >= 0) for n, marks in other.departures.items()},
        )

    def is_blank(self, name: str) -> Array:
        """Mark the blanks of a column that is not used, and so has no values."""
        cells, marks = self.written[name], {*NULLS, *self.columns[name].blanks}
        marks |= {mark.strip().lower() for mark in self.spellings[name].blanks}
        codes, found = distinct(cells)
        return np.array([*(str(cell).strip().lower() in marks for cell in found), True])[codes]

    def notes(self) -> list[str]:
        """Say what was decided about the columns that are used, each thing once."""
        names: dict[str, list[str]] = {}
        for name, values in self.values.drop(columns=list(self.hidden), errors="ignore").items():
            column, cells = self.columns[name], self.written[name]
            said = [f"read with {', '.join(column.decisions)}"] if column.decisions else []
            marks = cells[values.isna().to_numpy()].dropna().astype(object).map(show).astype(str)
            if len(marks := marks[marks.str.strip() != ""]):
                said.append(f"{examples(marks.value_counts().index)} taken for a blank")
            if n_stray := np.isinf(values).sum():
                said.append(f"not {column.noun} in {count(n_stray, 'row')}")
            for words in said:
                names.setdefault(words, []).append(name)
        return [f"{', '.join(columns)}: {words}." for words, columns in names.items()]


def parse_first(
    table: Written,
    declared: Mapping[str, str],
    alerts: list[str],
    rows: Array | slice = slice(None),
) -> Parsed:
    """Infer each column's type from some ``rows``. An unreadable one is left out, with an alert."""
    requests = {
        name: Request(cells, name, declared.get(name))
        for name, cells in table.cells.iloc[rows].items()
    }
    columns, complaints = {}, Complaints()
    for name, column in infer_table(requests, table.spelling).items():
        with complaints.about(table.name, name):
            if isinstance(column, Unreadable):
                column = Ignored(reason=f"it {column}")
                if name in declared:
                    alerts.append(
                        f'{table.name}: column "{name}" was not checked: {column.reason}.'
                    )
            if isinstance(column, ValueError):
                raise column
            columns[name] = column
    complaints.raise_any()
    return Parsed.of(table, columns)
