"""All that a check holds a table's cells to, beside its detectors."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod.audit._checks.cells.check import Check, Evidence, Reason
from pyod_ncmod.audit._checks.cells.registry import STAGES, surest
from pyod_ncmod.audit._checks.findings import UNEXPECTED, Finding
from pyod_ncmod.audit._read.parsed import Parsed
from pyod_ncmod.audit._words import show

from . import extents, relations
from .angles import find_angles, whole_turns
from .codes import is_lone, known_codes
from .discovery import find_relations
from .relations import Equation, Order, unit_of

_AMOUNTS = "number", "date", "duration"  # the types of column that can be added and compared
_LARGEST = 1e30  # products of larger numbers could overflow, and a detector finds them anyway


@stored("rulebook", "equations orders extents angles codes")
@dataclass(frozen=True)
class Rulebook:
    """The checks of cells, and the rules that the first table's numbers and dates obey."""

    equations: list[Equation] = field(default_factory=list)
    orders: list[Order] = field(default_factory=list)
    extents: dict[str, Array] = field(default_factory=dict)
    angles: list[list[str]] = field(default_factory=list)  # groups of columns
    codes: dict[str, Array] = field(default_factory=dict)  # as ``known_codes`` returns them

    stages: ClassVar[list[list[Check]]] = STAGES
    keeps_grades_apart: ClassVar[bool] = True  # in selecting and in sorting
    # The log ratio with which a row's cells together must speak against it, for a detector's sake.
    least_support: ClassVar[float] = 2.0

    @classmethod
    def fit(cls, table: Parsed, rows: Array) -> Rulebook:
        """Learn the rules from these rows."""
        written = _amounts(table)
        numbers = [name for name in written if table.columns[name].type == "number"]
        found = {name: extents.extent_of(written[name][rows]) for name in numbers}
        found = {name: extent for name, extent in found.items() if len(extent)}
        amounts = {n: values[rows] for n, values in cls(extents=found)._known(table).items()}
        equations, orders = find_relations(amounts, table.columns)
        angles = find_angles({name: amounts[name] for name in numbers})
        words = table.adjusted.values[_categories(table)].iloc[rows]
        codes = {name: known for name in numbers if len(known := known_codes(amounts[name], words))}
        return cls(equations, orders, found, angles, codes)

    def check(self, table: Parsed) -> list[Evidence]:
        """Return the evidence against the cells that break a rule."""
        amounts = _amounts(table)
        known = self._known(table)
        is_vouched = relations.vouched(self.equations, known)
        found = [*relations.check(self.equations, self.orders, known, table.columns)]
        for name, extent in self.extents.items():
            values = np.where(is_vouched.get(name, False), np.nan, amounts[name])
            found += extents.check(name, values, extent)
        for name, departs in table.departures.items():
            value = show(table.columns[name].constant)
            for row in np.flatnonzero(departs).tolist():
                found.append(
                    Evidence(row, name, UNEXPECTED, 1, Reason("constant", (value,)), value)
                )
        return surest(found)

    def vouched(self, table: Parsed) -> dict[str, Array]:
        """Mark, in some columns, the cells that are not to be blamed, however unusual they are.

        An equation confirms them, or they are a lone code and the words that would follow from it.
        """
        known = self._known(table)
        marks = relations.vouched(self.equations, known)
        for code, values in self.codes.items():
            lone = is_lone(known[code], values)
            marks |= {name: marks.get(name, False) | lone for name in (code, *_categories(table))}
        return marks

    def as_magnitudes(self, table: Parsed) -> Parsed:
        """Return the table for the detectors, which take each number for a magnitude.

        Codes for a blank are hidden, and the angles of each row lie side by side.
        """
        values = dict(table.adjusted.values.items())
        for name, extent in self.extents.items():
            values[name] = values[name].mask(extents.is_blank_code(values[name].to_numpy(), extent))
        amounts = self._known(table) if self.angles else {}
        shifts = {n: s for names in self.angles for n, s in whole_turns(amounts, names).items()}
        values |= {name: values[name] - shift for name, shift in shifts.items()}
        adjusted = replace(table.adjusted, values=pd.DataFrame(values, table.values.index))
        return replace(table, adjusted=adjusted, shifts=table.shifts | shifts)

    def rank(self, finding: Finding) -> tuple[bool, float]:
        """Return what findings are sorted by: the likely wrong ones first, and then by score."""
        return not (self.keeps_grades_apart and finding.likely_wrong), -finding.score

    def _known(self, table: Parsed) -> dict[str, Array]:
        """Return the amounts without the codes for a blank."""
        amounts = _amounts(table)
        for name, extent in self.extents.items():
            amounts[name][extents.is_blank_code(amounts[name], extent)] = np.nan
        return amounts


def _categories(table: Parsed) -> list[str]:
    return [name for name in table.values if table.columns[name].type == "category"]


def _amounts(table: Parsed) -> dict[str, Array]:
    """Return the numbers, dates and durations, with NaN for a blank, stray or absurd cell."""
    amounts = {}
    for name, values in table.values.items():
        column = table.columns[name]
        if column.type in _AMOUNTS and not getattr(column, "offset", 0):
            amounts[name] = np.where(values.abs() < _LARGEST, values / unit_of(column), np.nan)
    return amounts
