"""Find the row of a sheet's line that belongs to no finding, such as one that a reviewer added."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod.audit._checks.checked import Checked
from pyod_ncmod.audit._words import show

from .following import loosely
from .returned import Line, title_of

ADDED = "added by a reviewer"  # the reason on such a line, once a later sheet carries it


class Place(NamedTuple):
    """The row that a line means. A line of an earlier table has neither position nor doubt."""

    position: int | None = None
    doubt: str = ""  # why the line must not change that row, or any

    @property
    def is_sure(self) -> bool:
        return self.position is not None and not self.doubt


class Places:
    """Finds the rows of lines. A row's number fits any table, so more must show which is meant."""

    def __init__(self, checked: Checked) -> None:
        self._checked = checked

    def of(self, line: Line, *, is_of_this_table: bool) -> Place:
        """Return the row of a line.

        ``is_of_this_table`` says whether the sheet's findings stand at their row numbers.
        """
        if line["row"] != "":
            positions = _matching(self._labels, line["row"])
        elif is_ours(line):
            return Place()
        elif line["key"] != "" and self._checked.id_column:
            positions = _matching(self._ids, line["key"])
        else:
            return Place(doubt="it needs a number under row")
        fitting = [position for position in positions.tolist() if self._fits(line, position)]
        if not len(positions):
            return Place(doubt="the table has no such row")
        if not fitting:
            return Place(doubt="the row has another value, key or cells than the line")
        if len(fitting) > 1:
            return Place(doubt="several rows fit the line")
        has_id = line["key"] != "" and self._checked.id_column
        if is_of_this_table or has_id or self._shows_whole_row(line, fitting[0]):
            return Place(fitting[0])
        doubt = "the sheet may be of another table, so the line needs the row's id or its cells"
        return Place(fitting[0], doubt)

    def _fits(self, line: Line, position: int) -> bool:
        """Whether all that the line says of its row is true of this one."""
        row = self._checked.rows.iloc[position]
        said = [(line.get(title_of(name), ""), cell) for name, cell in row.items()]
        if self._checked.id_column:
            said.append((line["key"], row[self._checked.id_column]))
        # A copy of a finding's line may still have the value of the column that it named.
        if line["column"] in row and not self._shows_whole_row(line, position):
            said.append((line["value"], row[line["column"]]))
        return all(loosely(theirs) == loosely(ours) for theirs, ours in said if theirs != "")

    def _shows_whole_row(self, line: Line, position: int) -> bool:
        row = self._checked.rows.iloc[position]
        return all(loosely(line.get(title_of(n), "")) == loosely(cell) for n, cell in row.items())

    @cached_property
    def _labels(self) -> pd.Index:
        return pd.Index([show(label) for label in self._checked.rows.index], object)

    @cached_property
    def _ids(self) -> pd.Index:
        return pd.Index(
            [show(cell) for cell in self._checked.rows[self._checked.id_column]], object
        )


def is_ours(line: Line) -> bool:
    """Whether a check wrote this line, and so filled in the row's cells."""
    return bool(line["finding"]) or line.get("reason") == ADDED


def _matching(texts: pd.Index, cell: object) -> Array:
    """Return the positions of a cell, which a spreadsheet may have turned from 5 into 5.0."""
    positions = texts.get_indexer_for([show(cell), loosely(cell)])
    return np.unique(positions[positions >= 0])
