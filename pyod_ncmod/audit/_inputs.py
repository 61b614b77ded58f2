"""The one or two tables of a check, with their keys matched and taken out."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import pandas as pd

from .._columns.cells import NULLS, Array, as_code, distinct
from .._data.containers import shared_index, to_pandas
from ._keys import Match, match
from ._reading.files import Written
from ._words import examples

Names: TypeAlias = str | Iterable[Any]


@dataclass(frozen=True)
class Inputs:
    tables: list[Written]  # without their keys, since keys are no evidence
    on: dict[str, str]
    match: Match | None
    sides: list[str] | None = None  # as in ``Checker``

    @classmethod
    def of(
        cls, table: Any, joined: Any, on: dict[str, str], taken: list[str] | None, blank: Names
    ) -> Inputs:
        """Joined columns with a name that is ``taken``, by default by the table, get another."""
        left = _as_written(table, "The table", blank)
        if not on:
            return cls([left], on, None)
        right = _as_written(joined, "The joined table", blank)
        keys = _keys(left, list(on)), _keys(right, list(on.values()))
        matched = match(*keys)
        if (matched.records < 0).all():
            raise ValueError(
                f"No key matches: {examples(matched.keys)} in {left.name}, against "
                f"{examples(keys[1].iloc[:, 0])} in {right.name}."
            )
        names = {name: f"{name} (joined)" for name in (left.cells if taken is None else taken)}
        rest = right.cells.drop(columns=list(on.values())).rename(columns=names)
        tables = [
            replace(left, cells=left.cells.drop(columns=list(on))),
            replace(right, cells=rest),
        ]
        return cls(tables, on, matched)

    @classmethod
    def of_pairs(cls, table: Any, other: Any, taken: list[str] | None, blank: Names) -> Inputs:
        """``other`` is the right side, or the names of its columns in ``table``."""
        left = _as_written(table, "The left side", blank)
        if isinstance(other, str | list | tuple):
            sides = _listed(other)
            if taken is None:  # a later table may have lost some, which is an alert
                require(left, sides)
            mine = [name for name in sides if name in left.cells]
            right = replace(left, cells=left.cells[mine], notes=[], alerts=[])
            return cls([replace(left, cells=left.cells.drop(columns=mine)), right], {}, None, sides)
        right = _as_written(other, "The right side", blank)
        if len(left.cells) != len(right.cells):
            raise ValueError(
                f"{left.name} has {len(left.cells):,} rows, and {right.name} has "
                f"{len(right.cells):,}. Pairs go by position. To match keys, join the tables."
            )
        if left.form is None and right.form is None:
            shared_index({"the left side": table, "the right side": other})
        names = {name: f"{name} (right)" for name in (left.cells if taken is None else taken)}
        return cls([left, replace(right, cells=right.cells.rename(columns=names))], {}, None, [])

    @property
    def key_codes(self) -> list[Array]:
        """What tells the table's rows apart beside its own cells."""
        if self.match:
            return [pd.factorize(self.match.loose_keys)[0]]
        return [distinct(cells)[0] for table in self.tables[1:] for _, cells in table.cells.items()]

    def named(self, names: Names, others: Collection[str] = ()) -> list[str]:
        """Return the names as a list, once sure that each is a column's, or among ``others``."""
        known = [*(name for table in self.tables for name in table.cells), *others]
        if unknown := [name for name in _listed(names) if name not in known]:
            raise ValueError(
                f"{self.tables[0].name} has no column {examples(unknown)} to check. It has "
                f"{examples(dict.fromkeys(known), 30)}."
            )
        return _listed(names)


def require(table: Written, names: list[str]) -> None:
    if lacking := [name for name in names if name not in table.cells]:
        raise ValueError(
            f"{table.name} has no column {examples(lacking)}. It has {examples(table.cells, 30)}."
        )


def _listed(names: Names) -> list[str]:
    is_one = isinstance(names, str) or not isinstance(names, Iterable)
    return [str(name) for name in ([names] if is_one else names) if name is not None]


def _as_written(data: Any, title: str, blank: Names) -> Written:
    if not isinstance(data, Written):
        frame = to_pandas(data, title)
        frame = frame.to_frame() if isinstance(frame, pd.Series) and frame.name else frame
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(f"A check takes a data frame, but got {type(data).__name__}.")
        cells = frame.set_axis([str(name) for name in frame.columns], axis=1)
        data = Written(cells, title, whole=frame)
    if data.cells.columns.has_duplicates:
        names = examples(data.cells.columns[data.cells.columns.duplicated()])
        raise ValueError(f"{data.name} has several columns named {names}. Give each its own name.")
    if data.cells.empty:
        raise ValueError(f"{data.name} has no rows.")
    return replace(data, spelling=replace(data.spelling, blanks=tuple(_listed(blank))))


def _keys(table: Written, names: list[str]) -> pd.DataFrame:
    """A workbook's 7 is a text file's "7", and a mark for a blank is no key."""
    require(table, names)
    keys = table.cells[names].astype(object)
    if not table.spelling.has_types:
        keys = keys.map(str, na_action="ignore").astype(object)
    marks = {*NULLS, *map(as_code, table.spelling.blanks)}
    for name, cells in keys.items():
        keys[name] = cells.mask(cells.isin([c for c in cells.unique() if as_code(c) in marks]))
    return keys
