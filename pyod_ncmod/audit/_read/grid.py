"""What the user says about a file, and its cells before any of them is known to be a header."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array


@stored(
    "file format",
    "sep decimal thousands date_format encoding skip_rows sheet prefix",
    is_literal="skips_decoding",
)
@dataclass(frozen=True)
class Format:
    """The flags of one file. ``prefix`` is what they begin with on the command line."""

    sep: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    date_format: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    prefix: str = "--"
    # Whether to take cells at face value. A workbook's escapes then stay as they are, a clock shows
    # no span, and a local date is a number. Parquet's INT96 stamps are read in nanoseconds.
    skips_decoding: bool = False


class Area(NamedTuple):
    """A rectangle of cells: row numbers from 1, and positions of columns from 0."""

    rows: range
    columns: range

    def covers(self, row: int, position: int) -> bool:
        return row in self.rows and position in self.columns


@dataclass
class Formulas:
    """Where a sheet holds the results of formulas."""

    rows: dict[int, set[int]] = field(default_factory=dict)  # by the position of the column
    arrays: list[Area] = field(default_factory=list)  # each is filled by one formula

    def covers(self, row: int, position: int) -> bool:
        """Whether a formula fills this cell."""
        is_own = row in self.rows.get(position, ())
        return is_own or any(array.covers(row, position) for array in self.arrays)


@dataclass
class Grid:
    """Cells under the file's own row numbers and positions, with a null for an empty cell.

    Empty columns, and a sheet's empty rows, are left out, so a cell far out costs no more than any.
    """

    cells: pd.DataFrame
    form: Format  # with the separator, or the sheet, that was used
    notes: list[str] = field(default_factory=list)
    alerts: list[str] = field(default_factory=list)
    lengths: Array | None = None  # (n_rows,): how many cells each line of a text file has
    positions: dict[str, int] = field(default_factory=dict)  # of the columns, once they are named
    short_rows: list[int] = field(default_factory=list)  # those with fewer than the header
    merged: list[Area] = field(default_factory=list)
    formulas: Formulas = field(default_factory=Formulas)
    unsaved: list[tuple[int, int]] = field(default_factory=list)  # formulas without a value


def is_filled(cells: pd.DataFrame) -> pd.DataFrame:
    """Mark the cells that hold more than spaces. It is slow, and meant for a few rows."""
    values = cells.to_numpy(object)
    marks = ~pd.isna(values)
    marks[marks] = np.array([bool(str(cell).strip()) for cell in values[marks]], bool)
    return pd.DataFrame(marks, cells.index, cells.columns)
