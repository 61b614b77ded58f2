"""Read the views that are tables: each column by its type, and all complaints in one error."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array, dense
from pyod_ncmod._tables.column import Column, Spelling
from pyod_ncmod._tables.inference import TYPES, Request, infer_table
from pyod_ncmod._tables.numbers import Number
from pyod_ncmod._tables.table import Table

from .containers import HEAD_ROWS, column_of
from .layout import Layout

ColumnTypes: TypeAlias = Mapping[Any, str] | None

MAX_COLUMNS = 1024  # a wider view of numbers is a vector, whose columns are not told apart
UNREAD = ("id", "ignored")  # a model holds no cell of these types
_MANY_COLUMNS = 100
_FEW_ROWS = 16
_MOSTLY_DISTINCT = 0.7  # of the first rows, in a column that may be an id


@dataclass(frozen=True)
class ParsedView:
    """One view's cells, with the columns that are not used left at zero."""

    values: Array  # (n_rows, n_columns): see ``Column.parse``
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
        """Note a ``ValueError`` about this column, and go on."""
        try:
            yield
        except ValueError as error:
            self._lines.append(f"{title}: column {name!r} {error}")

    def raise_any(self, cure: str = "") -> None:
        if self._lines:
            raise ValueError(".\n".join(self._lines) + f". {cure}".rstrip())


def _check_declared(declared: ColumnTypes, known: list[list[list[Any]]]) -> None:
    """Refuse unknown types and columns. ``known`` has the keys that may name each column."""
    if declared is None:
        return
    if not isinstance(declared, Mapping):
        raise TypeError(f"column_types must be a dict from column to type; got {declared!r}.")
    wrong = {key: kind for key, kind in declared.items() if kind not in TYPES}
    if wrong:
        raise ValueError(f"column_types has {wrong}, but the types are {list(TYPES)}.")
    keys = {key for view in known for column in view for key in column}
    unknown = [key for key in declared if key not in keys]
    if unknown:
        raise ValueError(f"column_types names {unknown}, but no view has such columns.")


def infer_types(views: list[Any], layout: Layout, declared: ColumnTypes) -> list[list[Column]]:
    """Return the columns of each view. An embedding or a very wide matrix has none."""
    titles = layout.titles
    requests: dict[tuple[int, int], Request] = {}
    types: list[list[Column]] = []
    for view, (data, kinds) in enumerate(zip(views, _declared(layout, declared), strict=True)):
        if view in layout.embeddings and set(kinds) & set(UNREAD):
            raise ValueError(
                f"column_types leaves out a column of {titles[view]}, but its encoder reads every "
                "column. Take that column out of the view."
            )
        is_matrix = not isinstance(data, pd.DataFrame | Table)
        is_vector = is_matrix and data.shape[1] > MAX_COLUMNS and set(kinds) <= {None, "number"}
        if is_vector or view in layout.embeddings:
            types.append([])
            continue
        is_typed = isinstance(data, Table)
        types.append(list(data.columns.values()) if is_typed else [Number()] * len(kinds))
        asked = _requests(data, layout.column_names(view), kinds)
        requests |= {(view, index): request for index, request in asked.items()}
    _fill(types, requests, titles)
    # These views were chosen for what looks like an id or a constant.
    idle = [view for view, columns in enumerate(types) if not any(c.is_used for c in columns)]
    again = {key: each._replace(ignorable=()) for key, each in requests.items() if key[0] in idle}
    _fill(types, again, titles)
    for title, columns in zip(titles, types, strict=True):
        if columns and not any(column.is_used for column in columns):
            raise ValueError(f"column_types leaves {title} no column to use. Leave the view out.")
    return types


def _declared(layout: Layout, declared: ColumnTypes) -> list[list[str | None]]:
    """Return the type that is declared for each column of each view, if any."""
    keys = []
    for view, owner in enumerate(layout.keys or range(len(layout.columns))):
        pairs = zip(layout.column_names(view), layout.columns[view].tolist(), strict=True)
        keys.append([[(owner, name), position, name] for name, position in pairs])
    _check_declared(declared, keys)
    given = declared or {}

    def kind(names: list[Any]) -> str | None:
        return next((given[key] for key in names if key in given), None)

    return [list(map(kind, view)) for view in keys]


def _requests(data: Any, names: list[Any], kinds: list[str | None]) -> dict[int, Request]:
    """Return the columns whose type is yet to be inferred, by position."""
    if isinstance(data, Table):
        return {
            index: Request(data.column_at(index).restored(), names[index], kind)
            for index, (column, kind) in enumerate(zip(data.columns.values(), kinds, strict=True))
            if kind not in (None, column.type)
        }
    needs_look = np.ones(len(names), bool)
    ignorable = ["id", "constant"]
    if not isinstance(data, pd.DataFrame):
        # Among pixels or word counts, a constant column is one that was not yet used.
        ignorable = ["id"] if len(names) >= _MANY_COLUMNS else ignorable
        # A look at the first rows spares most columns of a large matrix a pass each.
        head = np.sort(np.asarray(dense(data[:HEAD_ROWS]), np.float64), axis=0)
        changes = (head[1:] > head[:-1]).mean(axis=0) if len(head) > 1 else np.zeros(len(names))
        is_counter = ~(head > np.floor(head)).any(axis=0) & (changes > _MOSTLY_DISTINCT)
        needs_look = is_counter | ((changes == 0) & ("constant" in ignorable))
    return {
        index: Request(column_of(data, index), name, kind, ignorable)
        for index, (name, kind) in enumerate(zip(names, kinds, strict=True))
        if kind or needs_look[index]
    }


def _fill(
    types: list[list[Column]], requests: dict[tuple[int, int], Request], titles: list[str]
) -> None:
    """Infer the requested columns, and put them into ``types``."""
    complaints = Complaints()
    for (view, index), column in infer_table(requests, Spelling()).items():
        with complaints.about(titles[view], requests[view, index].name):
            if isinstance(column, ValueError):
                raise column
            types[view][index] = column
    complaints.raise_any("Or say how to read it, with column_types.")


def few_cells(data: Any) -> Array | None:
    """Return a short frame's cells as objects, with ``None`` for a null.

    pandas takes longer to hand out one column than we take to read a few rows.
    """
    if not isinstance(data, pd.DataFrame) or len(data) > _FEW_ROWS:
        return None
    cells = data.to_numpy(object)
    return np.where(pd.isna(cells), np.array(None), cells)


def read_table(
    data: Any, few: Array | None, layout: Layout, view: int, complaints: Complaints
) -> ParsedView:
    """Parse one view's columns. ``few`` are their ``few_cells``."""
    columns = layout.types_of(view)
    title = layout.titles[view]
    names = layout.column_names(view)
    values = np.zeros(data.shape)
    words = []
    for index, (column, name) in enumerate(zip(columns, names, strict=True)):
        if not column.is_used and column.constant is None:
            continue
        cells: Any
        if isinstance(data, Table):
            parsed = data.column_at(index)
            cells = parsed.written
            with complaints.about(title, name):
                values[:, index] = layout.values_of(parsed, column)
            if column.holds_words and not parsed.column.holds_words:
                cells = parsed.restored()
        elif few is not None and column.is_read_by_cell:
            cells = few[:, index]
            values[:, index] = [np.nan if c is None else column.parse_cell(c) for c in cells]
        else:
            cells = column_of(data, index)
            with complaints.about(title, name):
                column.check(cells)
                values[:, index] = column.parse(cells)
        if column.holds_words:
            is_blank = np.isnan(values[:, index])
            words.append(np.where(is_blank, np.array(None), np.asarray(cells, object)))
    return ParsedView(values, np.array(words, object).reshape(len(words), len(values)).T)
