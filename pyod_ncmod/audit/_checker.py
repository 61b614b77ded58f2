"""Fit detectors for one of the three checks, and keep them for the next file."""

from __future__ import annotations

import copy
import os
import pickle
import zlib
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
from .._data.views import Array
from .._estimators.ncmod import NCMOD
from .._explain.changes import Profile
from .._files import replacing
from ._alerts import conform, profile
from ._audit import Audit
from ._findings import Checked, Fold
from ._keys import Match, On, key_columns, match
from ._words import examples, show

_MIN_RECORDS = 40  # fewer are more like categories, which only their own rows can describe
_MANY_RECORDS = 1000
_MAX_CLASSES = 50


@_storage.stored("checker", "on label profiles joined_profiles detectors training_rows")
@dataclass(frozen=True, repr=False, eq=False)
class Checker:
    """What a check has learnt. :func:`load` returns one."""

    on: dict[str, str]
    label: str | None
    profiles: dict[str, Profile]
    joined_profiles: dict[str, Profile]
    detectors: list[NCMOD]  # with several, each judges the records that it never saw
    training_rows: list[dict[int, list[str]]]  # as text, to show beside a finding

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
        rows = _join(matched, *(change.table for change in changes))
        return self._audit(
            rows,
            matched,
            joined,
            [alert for change in changes for alert in change.alerts],
            [name for change in changes for name in change.unchecked],
            verbose,
        )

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

    def _has_cells(self, rows: pd.DataFrame) -> Array:
        used = [(name, column) for name, column in self._types.items() if column.is_used]
        return np.any([~np.isnan(column.read(rows[name])) for name, column in used], axis=0)

    def _fit(self, rows: pd.DataFrame, matched: Match | None, verbose: int) -> Checker:
        has_cells, samples = self._has_cells(rows), []
        if matched:
            # One row of each record, so that none is learnt by heart.
            order = np.random.RandomState(0).permutation(np.flatnonzero(matched.records >= 0))
            order = order[has_cells[order]]
            chosen = order[np.unique(matched.records[order], return_index=True)[1]]
            if _MIN_RECORDS <= len(chosen) < len(order):
                n_folds = 5 if len(chosen) < _MANY_RECORDS else 3
                folds = _folds(matched.loose_keys[chosen], n_folds)
                samples = [chosen[folds != fold] for fold in range(n_folds)]
        types = {name: column.type for name, column in self._types.items() if column.is_used}
        views = None if matched or self.label else "auto"
        detectors, texts = [], []
        for sample in samples or [np.flatnonzero(has_cells)]:
            detector = NCMOD(views=views, column_types=types, random_state=0, verbose=verbose)
            detectors.append(detector.fit(self._views(rows.iloc[sample])).set_params(verbose=0))
            kept = detector._model.reference_rows
            cells = rows.iloc[sample[kept]].astype(object).map(show).to_numpy().tolist()
            texts.append(dict(zip(kept.tolist(), cells, strict=True)))
        return replace(self, detectors=detectors, training_rows=texts)

    def _audit(
        self,
        rows: pd.DataFrame,
        matched: Match | None,
        joined: pd.DataFrame | None,
        alerts: list[str],
        unchecked: list[str],
        verbose: int,
        *,
        is_training: bool = False,
    ) -> Audit:
        has_cells, folds = self._has_cells(rows), []
        fold_of = _folds(matched.loose_keys, len(self.detectors)) if matched else 0
        for fold, (detector, texts) in enumerate(
            zip(self.detectors, self.training_rows, strict=True)
        ):
            if len(members := np.flatnonzero(has_cells & (fold_of == fold))):
                if is_training and len(self.detectors) == 1:
                    scores = detector.decision_scores_
                else:
                    shown = copy.copy(detector).set_params(verbose=verbose)
                    scores = shown.decision_function(self._views(rows.iloc[members]))
                folds.append(Fold(detector, members, scores, texts))
        checked = Checked(
            rows=rows,
            types={name: column.type for name, column in self._types.items()},
            views=self._views,
            folds=folds,
            label=self.label,
            match=matched,
            joined_columns=list(self.joined_profiles),
            joined_index=None if joined is None else joined.index,
        )
        return Audit(checked, alerts + (matched.alerts if matched else []), unchecked, self.save)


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
    checker = Checker(
        on, label, profile(left, types), {} if right is None else profile(right, types), [], []
    )
    rows = _join(matched, left, right)
    return checker._fit(rows, matched, verbose)._audit(
        rows, matched, joined, [], [], verbose, is_training=True
    )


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


def _folds(keys: Array, n_folds: int) -> Array:
    """A key stays in its fold from file to file."""
    codes, distinct = pd.factorize(keys)
    hashes = [zlib.crc32(key.encode(errors="replace")) for key in distinct]
    return np.array([*hashes, 0])[codes] % n_folds
