"""Read the views that are tables: each column by its type, and all complaints in one error."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from . import column_types
from .columns import TYPES, Column
from .containers import column_of
from .layout import Layout
from .views import Array, dense

ColumnTypes: TypeAlias = Mapping[Any, str] | None

MAX_COLUMNS = 1024  # a wider view of numbers is a vector, whose columns are not told apart
_MANY_COLUMNS = 100


@dataclass(frozen=True)
class Table:
    """One view's cells, with the columns that are not used left at zero."""

    values: Array  # (n_rows, n_columns): see ``Column.read``
    words: Array  # (n_rows, n_word_columns): categories and text as they were written

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def size(self) -> int:
        return self.values.size


class Complaints:
    """Gathers what is wrong with several columns."""

    def __init__(self) -> None:
        self._lines: list[str] = []

    @contextmanager
    def about(self, title: str, name: Any) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self._lines.append(f"{title}: column {name!r} {error}")

    def raise_any(self, cure: str = "") -> None:
        if self._lines:
            raise ValueError(".\n".join(self._lines) + f". {cure}".rstrip())


def _check_declared(declared: ColumnTypes, known: list[list[list[Any]]]) -> None:
    """``known`` lists, by view and column, the keys that may name a column."""
    if declared is None:
        return
    if not isinstance(declared, Mapping):
        raise TypeError(f"column_types must be a dict from column to type; got {declared!r}.")
    if wrong := {key: kind for key, kind in declared.items() if kind not in TYPES}:
        raise ValueError(f"column_types has {wrong}, but the types are {list(TYPES)}.")
    keys = {key for view in known for column in view for key in column}
    if unknown := [key for key in declared if key not in keys]:
        raise ValueError(f"column_types names {unknown}, but no view has such columns.")


def infer_types(views: list[Any], layout: Layout, declared: ColumnTypes) -> list[list[Column]]:
    """Return the columns of each view. A very wide matrix has none."""
    titles, keys = layout.titles, []
    for view, owner in enumerate(layout.keys or range(len(views))):
        pairs = zip(layout.column_names(view), layout.columns[view].tolist(), strict=True)
        keys.append([[(owner, name), position, name] for name, position in pairs])
    _check_declared(declared, keys)
    given, complaints = declared or {}, Complaints()
    types: list[list[Column]] = []
    for data, title, names in zip(views, titles, keys, strict=True):
        kinds = [next((given[key] for key in column if key in given), None) for column in names]
        is_matrix = not isinstance(data, pd.DataFrame)
        if is_matrix and data.shape[1] > MAX_COLUMNS and set(kinds) <= {None, "number"}:
            types.append([])
            continue
        # Among pixels or word counts, a constant column is one that was not yet used.
        ignorable = ["id"] if is_matrix and data.shape[1] >= _MANY_COLUMNS else ["id", "constant"]
        columns = _infer_view(data, title, names, kinds, ignorable, complaints)
        if len(columns) == len(names) and not any(column.is_used for column in columns):
            # The view was chosen for what looks like an id or a constant.
            columns = _infer_view(data, title, names, kinds, [], complaints)
        types.append(columns)
    complaints.raise_any("Or say how to read it, with column_types.")
    for title, columns in zip(titles, types, strict=True):
        if columns and not any(column.is_used for column in columns):
            raise ValueError(f"column_types leaves {title} no column to use. Leave the view out.")
    return types


def _infer_view(
    data: Any,
    title: str,
    names: list[list[Any]],
    kinds: list[str | None],
    ignorable: list[str],
    complaints: Complaints,
) -> list[Column]:
    needs_look = np.ones(len(names), bool)
    if not isinstance(data, pd.DataFrame):
        # A look at the first rows spares most columns of a large matrix a pass each.
        head = np.sort(np.asarray(dense(data[:64]), np.float64), axis=0)
        changes = (head[1:] > head[:-1]).mean(axis=0) if len(head) > 1 else np.zeros(len(names))
        is_counter = ~(np.trunc(head) < head).any(axis=0) & (changes > 0.7)
        needs_look = is_counter | ((changes == 0) & ("constant" in ignorable))
    columns = []
    for index, (keys, kind) in enumerate(zip(names, kinds, strict=True)):
        with complaints.about(title, keys[-1]):
            columns.append(
                column_types.infer(column_of(data, index), keys[-1], kind, ignorable)
                if kind or needs_look[index]
                else Column("number")
            )
    return columns


def read_table(
    data: Any, columns: list[Column], title: str, names: list[Any], complaints: Complaints
) -> Table:
    values, words = np.zeros(data.shape), []
    for index, (column, name) in enumerate(zip(columns, names, strict=True)):
        if not column.is_used and column.value is None:
            continue
        cells = column_of(data, index)
        with complaints.about(title, name):
            if cells.dtype.kind == "f" and np.isinf(cells).any():
                row = np.flatnonzero(np.isinf(cells).to_numpy(bool, na_value=False))[0]
                raise ValueError(f"contains infinity, first in row {row}; replace or blank it")
            if column.type in ("date", "duration") and cells.dtype.kind in "biuf" and cells.count():
                raise ValueError(f"holds plain numbers, which are no {column.type}s; convert it")
            values[:, index] = column.read(cells)
        if column.holds_words:
            words.append(np.where(np.isnan(values[:, index]), None, cells.to_numpy(object)))
    return Table(values, np.array(words, object).reshape(len(words), len(values)).T)
