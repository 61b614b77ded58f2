"""Fit detectors for one of the three checks, and keep them for the next file."""

from __future__ import annotations

import os
import pickle
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import _storage
from .._data.column_types import infer
from .._data.columns import TYPES, Column
from .._data.containers import to_pandas
from .._data.tables import Complaints
from .._explain.changes import Profile
from .._files import replacing
from ._alerts import conform, profile
from ._audit import Audit
from ._findings import Checked
from ._judges import Judges, Table
from ._keys import Match, On, key_columns, match
from ._words import examples

_MAX_CLASSES = 50


@_storage.stored("checker", "on label profiles joined_profiles judges")
@dataclass(frozen=True, repr=False, eq=False)
class Checker:
    """What a check has learnt. :func:`load` returns one."""

    on: dict[str, str]
    label: str | None
    profiles: dict[str, Profile]
    joined_profiles: dict[str, Profile]
    judges: Judges | None  # None only until they are fitted

    def check(self, table: Any, joined: Any = None, *, verbose: int = 0) -> Audit:
        """Check another table of the same form, without learning from it.

        Parameters
        ----------
        table : data frame
        joined : data frame, default=None
            The table to join it to, if the first check was of a join.
        verbose : int, default=0
            1 shows progress.

        Returns
        -------
        Audit
            Its alerts say what changed as a whole.
        """
        if (joined is None) == bool(self.on):
            need = f"a table to join on {examples(self.on)}" if self.on else "no table to join"
            raise ValueError(f"This model takes {need}.")
        table, joined = _as_frame(table), None if joined is None else _as_frame(joined)
        matched, left, right = _split(table, joined, self.on, [*self.profiles, *self.on])
        changes = [conform(left, self.profiles)]
        if right is not None:
            changes.append(conform(right, self.joined_profiles))
        rows = self._table(_join(matched, *(change.table for change in changes)), matched)
        alerts = [alert for change in changes for alert in change.alerts]
        unchecked = [name for change in changes for name in change.unchecked]
        checked = self._checked(rows, matched, verbose, is_training=False)
        return Audit(checked, alerts, unchecked, self.save)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Store it for :func:`load`. The file is a pickle, and contains rows of the data."""
        with replacing(path) as draft:
            draft.write_bytes(pickle.dumps(_storage.pack({}, {"checker": self})))

    @property
    def _types(self) -> dict[str, Column]:
        return {name: p.column for name, p in (self.profiles | self.joined_profiles).items()}

    def _views(self, rows: pd.DataFrame) -> Any:
        used = [name for name, column in self._types.items() if column.is_used]
        second = [name for name in used if name == self.label or name in self.joined_profiles]
        if not second:
            return rows[used]
        return {
            "first": rows[[name for name in used if name not in second]],
            "second": rows[second],
        }

    def _table(self, rows: pd.DataFrame, matched: Match | None) -> Table:
        used = [(name, column) for name, column in self._types.items() if column.is_used]
        has_cells = np.any([~np.isnan(column.read(rows[name])) for name, column in used], axis=0)
        keys = np.full(len(rows), None)
        if matched:
            keys = np.where(matched.records >= 0, matched.loose_keys, keys)
        return Table(rows, self._views, has_cells, keys)

    def _checked(
        self, table: Table, matched: Match | None, verbose: int, *, is_training: bool
    ) -> Checked:
        assert self.judges
        return Checked(
            rows=table.rows,
            types={name: column.type for name, column in self._types.items()},
            views=self._views,
            scores=self.judges.score(table, verbose, is_training=is_training),
            label=self.label,
            match=matched,
            joined_columns=list(self.joined_profiles),
        )


def check_table(
    table: Any, *, column_types: Mapping[str, str] | None = None, verbose: int = 0
) -> Audit:
    """Look for wrong cells and odd rows in one table.

    Parameters
    ----------
    table : pandas, polars or pyarrow table
    column_types : dict, default=None
        How to read some of the columns, as for :class:`~pyod_ncmod.NCMOD`.
    verbose : int, default=0
        1 shows progress.

    Returns
    -------
    Audit
    """
    return _check(table, None, {}, None, column_types or {}, verbose)


def check_labels(
    table: Any, label: str, *, column_types: Mapping[str, str] | None = None, verbose: int = 0
) -> Audit:
    """Look for wrong values in the column ``label``. The rest is as for :func:`check_table`."""
    return _check(table, None, {}, str(label), column_types or {}, verbose)


def check_join(
    table: Any,
    joined: Any,
    on: On,
    *,
    column_types: Mapping[str, str] | None = None,
    verbose: int = 0,
) -> Audit:
    """Look for rows that do not fit the record they are joined to, and for faulty keys.

    Parameters
    ----------
    table : pandas, polars or pyarrow table
    joined : pandas, polars or pyarrow table
        One record for each key.
    on : str, list of str, or dict
        The key's columns. A dict maps their names in ``table`` to those in ``joined``.
    column_types, verbose
        As for :func:`check_table`.

    Returns
    -------
    Audit
    """
    return _check(table, _as_frame(joined), key_columns(on), None, column_types or {}, verbose)


def load(path: str | os.PathLike[str]) -> Checker:
    """Open what :meth:`Audit.save` stored. It is a pickle, so open only files that you trust."""
    content = Path(path).expanduser().read_bytes()
    try:
        state = pickle.loads(content)
        state["fitted"]["checker"]
    except Exception as error:  # pickle raises nearly anything for a file of another kind
        raise ValueError(f"{path} is no model that a check has saved ({error}).") from error
    return _storage.unpack(state, "checker")[1]["checker"]


def _check(
    table: Any,
    joined: pd.DataFrame | None,
    on: dict[str, str],
    label: str | None,
    declared: Mapping[str, str],
    verbose: int,
) -> Audit:
    table = _as_frame(table)
    matched, left, right = _split(table, joined, on, list(table))
    if label is not None:
        _require(table, [label], "The table")
        if table[label].nunique() <= _MAX_CLASSES:
            declared = {label: "category", **declared}
    types = _infer([left] if right is None else [left, right], declared)
    sides = {"The table": [name for name in left if name != label]}
    sides |= (
        {"The label": [label]} if label else {} if right is None else {"The joined table": right}
    )
    for side, names in sides.items():
        if not any(types[name].is_used for name in names):
            raise ValueError(f"{side} has nothing to check beside keys, ids and constants.")
    profiles = profile(left, types), {} if right is None else profile(right, types)
    checker = Checker(on, label, *profiles, None)
    rows = checker._table(_join(matched, left, right), matched)
    judges = Judges.fit(
        rows,
        views=None if matched or label else "auto",
        column_types={name: column.type for name, column in types.items() if column.is_used},
        verbose=verbose,
    )
    checker = replace(checker, judges=judges)
    return Audit(checker._checked(rows, matched, verbose, is_training=True), [], [], checker.save)


def _as_frame(data: Any) -> pd.DataFrame:
    frame = to_pandas(data, "The table")
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"A check takes a data frame, but got {type(data).__name__}.")
    frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    if frame.columns.has_duplicates:
        names = examples(frame.columns[frame.columns.duplicated()])
        raise ValueError(f"Several columns are named {names}. Give each its own name.")
    if frame.empty:
        raise ValueError("The table has no rows.")
    return frame


def _require(table: pd.DataFrame, names: list[str], title: str) -> None:
    if lacking := [name for name in names if name not in table]:
        raise ValueError(
            f"{title} has no column {examples(lacking)}. It has {examples(table, 30)}."
        )


def _split(
    table: pd.DataFrame, joined: pd.DataFrame | None, on: dict[str, str], taken: list[str]
) -> tuple[Match | None, pd.DataFrame, pd.DataFrame | None]:
    """Match the keys, and return both tables without them, since keys are no evidence."""
    if joined is None:
        return None, table, None
    _require(table, list(on), "The table")
    _require(joined, list(on.values()), "The joined table")
    matched = match(table[list(on)], joined[list(on.values())])
    if (matched.records < 0).all():
        theirs = examples(joined[next(iter(on.values()))])
        raise ValueError(f"No key matches: {examples(matched.keys)} against {theirs}.")
    right = joined.drop(columns=list(on.values()))
    right = right.rename(columns={name: f"{name} (joined)" for name in taken})
    return matched, table.drop(columns=list(on)), right


def _join(
    matched: Match | None, left: pd.DataFrame, right: pd.DataFrame | None = None
) -> pd.DataFrame:
    if matched is None or right is None:
        return left
    # Nullable integers stay whole where a row has no record.
    right = right.astype(dict.fromkeys(right.select_dtypes("signedinteger"), "Int64"))
    records = right.reset_index(drop=True).reindex(matched.records).reset_index(drop=True)
    return pd.concat([left.reset_index(drop=True), records], axis=1).set_axis(left.index)


def _infer(tables: list[pd.DataFrame], declared: Mapping[str, str]) -> dict[str, Column]:
    """Each table is read before the join, which would repeat its ids."""
    columns = {name: cells for table in tables for name, cells in table.items()}
    if wrong := {k: v for k, v in declared.items() if k not in columns or v not in TYPES}:
        raise ValueError(f"Cannot read columns as {wrong}. Name a column, and one of {TYPES}.")
    types, complaints = {}, Complaints()
    for name, cells in columns.items():
        with complaints.about("The table", name):
            types[name] = infer(cells, name, declared.get(name), ["id", "constant"])
    complaints.raise_any()
    return types
