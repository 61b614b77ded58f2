"""The one or two tables of a check, with their keys matched and taken out."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, TypeAlias

import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.cells import NULLS, as_code, distinct
from pyod_ncmod._views.reading.containers import shared_index, to_pandas
from pyod_ncmod.audit._words import examples

from .files import Written, require
from .keys import Match, match
from .limits import check_cell_lengths, check_width

Names: TypeAlias = str | Iterable[Any]


@dataclass(frozen=True)
class Inputs:
    """The tables of a check as they were written, and how their rows belong together."""

    tables: list[Written]  # without their keys, since keys are no evidence
    matches: list[Match]  # one for each joined table
    sides: list[str] | None = None  # as in ``Checker``

    @classmethod
    def of(
        cls,
        table: Any,
        joins: Sequence[tuple[Any, dict[str, str]]],
        blank: Names,
        known: Sequence[Collection[str]] | None = None,
    ) -> Inputs:
        """Match a table to those that it is joined to, each given with its key.

        A joined column gets another name if an earlier table has its own. ``known`` has the columns
        of a stored check's tables, which then decide that.
        """
        left = _as_written(table, "The table", blank)
        keys = list(dict.fromkeys(name for _, on in joins for name in on))
        require(left, keys)
        tables = [replace(left, cells=left.cells.drop(columns=keys))]
        matches = []
        for number, (joined, on) in enumerate(joins, 1):
            title = f"Joined table {number}" if len(joins) > 1 else "The joined table"
            right = _as_written(joined, title, blank)
            matches.append(_matched(left, right, on, is_later=bool(known)))
            earlier = known[:number] if known else [each.cells for each in tables]
            suffix = f"(joined {number})" if number > 1 else "(joined)"
            names = {name: f"{name} {suffix}" for name in chain(keys, *earlier)}
            rest = right.cells.drop(columns=list(on.values())).rename(columns=names)
            tables.append(replace(right, cells=rest))
        return cls(tables, matches)

    @classmethod
    def of_pairs(cls, table: Any, other: Any, taken: list[str] | None, blank: Names) -> Inputs:
        """Set the two sides of pairs apart.

        ``other`` is the right side, or the names of its columns in ``table``. ``taken`` has the
        left side's columns at the first check, if this is a later one.
        """
        left = _as_written(table, "The left side", blank)
        if isinstance(other, str | list | tuple):
            sides = _listed(other)
            if taken is None:  # a later table may have lost some, which is an alert
                require(left, sides)
            mine = [name for name in sides if name in left.cells]
            right = replace(left, cells=left.cells[mine], notes=[], alerts=[])
            return cls([replace(left, cells=left.cells.drop(columns=mine)), right], [], sides)
        right = _as_written(other, "The right side", blank)
        if len(left.cells) != len(right.cells):
            raise ValueError(
                f"{left.name} has {len(left.cells):,} rows, and {right.name} has "
                f"{len(right.cells):,}. Pairs go by position. To match keys, join the tables."
            )
        if left.form is None and right.form is None:
            shared_index({"the left side": table, "the right side": other})
        names = {name: f"{name} (right)" for name in (left.cells if taken is None else taken)}
        return cls([left, replace(right, cells=right.cells.rename(columns=names))], [], [])

    @property
    def key_codes(self) -> list[Array]:
        """What tells the table's rows apart beside its own cells."""
        if self.matches:
            return [pd.factorize(matched.loose_keys)[0] for matched in self.matches]
        return [distinct(cells)[0] for table in self.tables[1:] for _, cells in table.cells.items()]

    def named(self, names: Names, others: Collection[str] = ()) -> list[str]:
        """Return the names as a list, once sure that each is a column's, or among ``others``."""
        known = dict.fromkeys(chain(*(table.cells for table in self.tables), others))
        unknown = [name for name in _listed(names) if name not in known]
        if unknown:
            raise ValueError(
                f"{self.tables[0].name} has no column {examples(unknown)} to check. It has "
                f"{examples(known, 30)}."
            )
        return _listed(names)


def some_rows(table: Any, rows: range) -> Written:
    written = _as_written(table, "The table", ())
    return replace(written, cells=written.cells.iloc[rows.start : rows.stop : rows.step])


def _listed(names: Names) -> list[str]:
    """Return one name, or several, as a list of texts."""
    is_one = isinstance(names, str) or not isinstance(names, Iterable)
    return [str(name) for name in ([names] if is_one else names) if name is not None]


def _as_written(data: Any, title: str, blank: Names) -> Written:
    """Return a frame of any library, or a file that was read, once sure that it can be checked."""
    if not isinstance(data, Written):
        frame = to_pandas(data, title)
        frame = frame.to_frame() if isinstance(frame, pd.Series) and frame.name else frame
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(f"A check takes a data frame, but got {type(data).__name__}.")
        check_width(title, frame.shape[1])
        cells = frame.set_axis([str(name) for name in frame.columns], axis=1)
        check_cell_lengths(title, cells, cells.columns)
        data = Written(cells, title, whole=frame)
    if data.cells.columns.has_duplicates:
        names = examples(data.cells.columns[data.cells.columns.duplicated()])
        raise ValueError(f"{data.name} has several columns named {names}. Give each its own name.")
    if data.cells.empty:
        raise ValueError(f"{data.name} has no rows.")
    return replace(data, spelling=replace(data.spelling, blanks=tuple(_listed(blank))))


def _matched(left: Written, right: Written, on: dict[str, str], *, is_later: bool) -> Match:
    """Match the keys of two tables, and raise a ``ValueError`` if none matches.

    Keys of two kinds are a mistake in the call, but blank ones in a later table are an alert.
    """
    theirs = _keys(right, list(on.values()))
    matched = match(_keys(left, list(on)), theirs)
    is_blank = pd.isna(matched.loose_keys).all() or theirs.isna().any(axis=1).all()
    if (matched.records < 0).all() and not (is_later and is_blank):
        raise ValueError(
            f"No key matches: {examples(matched.keys)} in {left.name}, against "
            f"{examples(theirs.iloc[:, 0])} in {right.name}."
        )
    return matched


def _keys(table: Written, names: list[str]) -> pd.DataFrame:
    """Return the key's columns, without marks for a blank. A workbook's 7 is a text file's "7"."""
    require(table, names)
    keys = table.cells[names].astype(object)
    if not table.spelling.has_types:
        keys = keys.map(str, na_action="ignore").astype(object)
    marks = {*NULLS, *map(as_code, table.spelling.blanks)}
    for name, cells in keys.items():
        keys[name] = cells.mask(cells.isin([c for c in cells.unique() if as_code(c) in marks]))
    return keys
