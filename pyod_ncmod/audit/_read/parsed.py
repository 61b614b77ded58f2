"""Parse the table of a check."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.cells import NULLS, distinct
from pyod_ncmod._tables.column import Column, Spelling, Unreadable
from pyod_ncmod._tables.inference import Request, infer_table
from pyod_ncmod._tables.later import follow
from pyod_ncmod._tables.table import Table
from pyod_ncmod._tables.unused import Ignored
from pyod_ncmod._views.reading.tables import Complaints
from pyod_ncmod.audit._words import count, examples, show

from .files import Written


@dataclass(frozen=True)
class Parsed:
    """A check's table as it was read, and as its detectors are to see it."""

    table: Table
    adjusted: Table  # without what is merely new or misspelt
    spellings: dict[str, Spelling]  # of the file from which each column came
    hidden: tuple[str, ...] = ()
    shifts: dict[str, Array] = field(default_factory=dict)  # seconds taken from ``adjusted``
    departures: dict[str, Array] = field(default_factory=dict)  # marks, in columns of one number

    @classmethod
    def of(cls, given: Written, columns: Mapping[str, Column]) -> Parsed:
        """Parse a table by these columns."""
        cells = given.cells.reset_index(drop=True)
        for name, column in columns.items():
            if column.is_used:
                cells[name] = column.prepare(cells[name], given.spelling)
        table = Table.parse(cells, columns)
        return cls(
            replace(table, written=given.cells),
            # A check moves a later table's dates back. One that still lies ahead has slipped.
            replace(table, expects_later_dates=False),
            dict.fromkeys(columns, given.spelling),
        )

    @property
    def written(self) -> pd.DataFrame:
        return self.table.written

    @property
    def columns(self) -> dict[str, Column]:
        return self.table.columns

    @property
    def values(self) -> pd.DataFrame:
        return self.table.values

    @property
    def inputs(self) -> pd.DataFrame:
        """The columns that are used, as a frame that needs no spelling. Stray cells stay as is."""
        restored = self.adjusted.select(self.values).restored()
        for name, values in self.values.items():
            is_stray = np.isinf(values.to_numpy())
            if is_stray.any():
                written = self.written[name].to_numpy(object)
                restored[name] = restored[name].astype(object).mask(is_stray, written)
        return restored

    def without(self, names: Collection[str]) -> Parsed:
        """Hide these columns from the detectors. They are still shown as they were written."""
        return replace(
            self,
            table=self.table.blanked(names),
            adjusted=self.adjusted.blanked(names),
            hidden=tuple(name for name in self.columns if name in names),
        )

    def joined(self, other: Parsed, records: Array) -> Parsed:
        """Put beside each row the row of ``other`` that ``records`` names, or blanks for -1."""
        shifts = {name: seconds[records] for name, seconds in other.shifts.items()}
        has_record = records >= 0
        departures = {name: marks[records] & has_record for name, marks in other.departures.items()}
        return Parsed(
            self.table.joined(other.table, records),
            self.adjusted.joined(other.adjusted, records),
            self.spellings | other.spellings,
            self.hidden + other.hidden,
            self.shifts | shifts,
            self.departures | departures,
        )

    def is_blank(self, name: str) -> Array:
        """Mark the blanks of a column that is not used, and so has no values."""
        cells = self.written[name]
        marks = {*NULLS, *self.columns[name].blanks}
        marks |= {mark.strip().lower() for mark in self.spellings[name].blanks}
        codes, found = distinct(cells)
        return np.array([*(str(cell).strip().lower() in marks for cell in found), True])[codes]

    def notes(self) -> list[str]:
        """Say what was decided about the columns that are used, each thing once."""
        names: dict[str, list[str]] = {}
        for name, values in self.values.drop(columns=list(self.hidden), errors="ignore").items():
            column = self.columns[name]
            cells = self.written[name]
            said = [f"read with {', '.join(column.decisions)}"] if column.decisions else []
            marks = cells[values.isna().to_numpy()].dropna().astype(object).map(show).astype(str)
            marks = marks[marks.str.strip() != ""]
            if len(marks):
                said.append(f"{examples(marks.value_counts().index)} taken for a blank")
            n_stray = np.isinf(values).sum()
            if n_stray:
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
    columns = {}
    complaints = Complaints()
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


def parse_later(table: Written, first: dict[str, Column], ignored: Collection[str]) -> Parsed:
    """Parse the first table's columns, in their new spelling if they plainly have one."""
    table = replace(table, cells=table.cells.reindex(columns=list(first)))
    spelling = replace(table.spelling, peers=tuple(first.values()))
    columns = dict(first)
    complaints = Complaints()
    for name, cells in table.cells.items():
        if name not in ignored:
            with complaints.about(table.name, name):
                columns[name] = follow(first[name], cells, spelling)
    complaints.raise_any()
    parsed = Parsed.of(table, columns)
    # However the cells are spelled, their values are in the terms of the first table's columns.
    return replace(parsed, adjusted=replace(parsed.adjusted, columns=first))
