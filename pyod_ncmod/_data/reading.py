"""The one place where a user's ``X`` becomes views."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from .._storage import stored
from . import containers, specs
from .views import Array, Matrix, Views

MIN_ROWS = 4
_CHUNK_ROWS = 4096
_CHUNK_CELLS = 2**23


@stored("layout", "n_features columns keys labels automatic")
@dataclass(frozen=True)
class Layout:
    """What the views looked like at ``fit``, so that later input can be checked against it."""

    n_features: int
    columns: list[Array]  # where each view lies in the one-matrix form
    keys: list[Any] | None  # the user's names for the views
    labels: list[list[str] | None]  # column names; empty for a frame with numbered columns
    automatic: bool  # we chose the split, so NaN cannot mean a missing view

    @property
    def names(self) -> list[str]:
        keys = self.keys or [f"view {index}" for index in range(len(self.columns))]
        return [str(key) for key in keys]

    @property
    def titles(self) -> list[str]:
        """How messages refer to each view."""
        if self.automatic:
            return ["X"] * len(self.columns)
        return [f"view {key!r}" for key in self.keys or range(len(self.columns))]

    @property
    def widths(self) -> list[int]:
        return [len(columns) for columns in self.columns]


class Source:
    """Checked input that is converted a chunk at a time, so memory maps stay on disk."""

    def __init__(self, layout: Layout, tables: list[Matrix], *, joined: bool = False) -> None:
        self.layout, self._tables, self._joined = layout, tables, joined
        self._n_rows = next(table.shape[0] for table in tables if table is not None)

    def __len__(self) -> int:
        return self._n_rows

    def take(self, rows: Array | slice = slice(None)) -> Views:
        layout = self.layout
        numbers = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        if self._joined:
            matrix = self._tables[0][rows]
            blocks = [matrix[:, columns] for columns in layout.columns]
        else:
            # One NaN stands for the row, since an absent view may be far too wide to fill.
            absent = np.full((len(numbers), 1), np.nan)
            blocks = [absent if table is None else table[rows] for table in self._tables]
        views = containers.as_views(blocks, layout.titles, numbers, not layout.automatic)
        for view, width in enumerate(layout.widths):
            if views.blocks[view].shape[1] != width:
                views.blocks[view] = sparse.csr_array((len(numbers), width))
        return views

    def chunks(self) -> Iterator[tuple[slice, Views]]:
        step = int(np.clip(_CHUNK_CELLS // self.cells_per_row, 1, _CHUNK_ROWS))
        for start in range(0, len(self), step):
            rows = slice(start, start + step)
            yield rows, self.take(rows)

    @property
    def cells_per_row(self) -> float:
        return max(sum(table.size for table in self._tables if table is not None) / len(self), 1)

    @cached_property
    def present(self) -> Array:
        """Check every cell, and return which views each row has."""
        return np.concatenate([views.present for _, views in self.chunks()])


def read_training(X: Any, spec: specs.ViewsSpec) -> Source:
    """Read the input of ``fit``, and work out its layout."""
    if _holds_views(X, None):
        source = _read_training_views(X, spec)
    else:
        labels = containers.column_labels(X)
        matrix = X if containers.is_frame(X) else containers.as_matrix(X, "X", is_view=False)
        columns = specs.resolve(spec, matrix.shape[1], labels)
        keys = list(spec) if isinstance(spec, Mapping) else None
        names = [_names(labels, view) for view in columns]
        source = _read_matrix(matrix, Layout(matrix.shape[1], columns, keys, names, spec is None))
    if len(source) < MIN_ROWS:
        raise ValueError(
            f"X has {len(source)} sample(s), too few rows: fitting needs at least {MIN_ROWS}."
        )
    return source


def read(X: Any, layout: Layout, detector: str) -> Source:
    """Read input to be scored, in either form, and check that it matches the layout."""
    if _holds_views(X, layout):
        items = _in_fitted_order(X, layout)
        for view, item in enumerate(items):
            _check_names(layout, view, _names(containers.column_labels(item)))
        tables = _read_views(items, layout.titles)
        for title, table, width in zip(layout.titles, tables, layout.widths, strict=True):
            if table is not None and table.shape[1] != width:
                raise ValueError(
                    f"{title} has {table.shape[1]} columns, but had {width} at fit. Pass the "
                    "same views in the same order, each with one row per sample."
                )
        return Source(layout, tables)
    labels = containers.column_labels(X)
    matrix = X if containers.is_frame(X) else containers.as_matrix(X, "X", is_view=False)
    if matrix.shape[1] != layout.n_features:
        known = [name for names in layout.labels for name in names or []]
        lost = [name for name in known if labels and name not in labels][:5]
        raise ValueError(
            f"X has {matrix.shape[1]} features, but {detector} is expecting {layout.n_features} "
            f"features as input. Pass the columns seen at fit{f', with {lost}' if lost else ''}."
        )
    for view, columns in enumerate(layout.columns):
        _check_names(layout, view, _names(labels, columns))
    return _read_matrix(matrix, layout)


def _holds_views(X: Any, layout: Layout | None) -> bool:
    """Tell a collection of views from a list of rows."""
    if isinstance(X, Mapping):
        return True
    if not isinstance(X, list | tuple) or not X:
        return False
    if any(item is None or containers.rank(item) > 1 for item in X):
        return True
    if containers.rank(X[0]) == 0 or isinstance(X[0], list | tuple):
        return False
    # Only 1-D arrays: these may be rows, or views of one column.
    if layout and 1 < len(X) < layout.n_features and [len(x) for x in X] == layout.widths:
        raise ValueError("X looks like one row of each view. Keep two dimensions, as in view[:1].")
    if layout is None:
        as_rows, as_views = len(X) >= MIN_ROWS, len(X[0]) > len(X)
    else:
        as_rows, as_views = len(X[0]) == layout.n_features, layout.widths == [1] * len(X)
    if as_rows and as_views:
        raise ValueError(
            f"X is {len(X)} arrays of length {len(X[0])}, which could be rows or one-column "
            "views. Pass np.vstack(X) if they are rows, or reshape each to (-1, 1) if views."
        )
    return as_views


def _read_training_views(X: Any, spec: specs.ViewsSpec) -> Source:
    keys = list(X) if isinstance(X, Mapping) else None
    if isinstance(spec, Mapping):
        if keys is not None and set(keys) != set(spec):
            raise ValueError(f"X has the views {keys}, but views names {list(spec)}. Use the same.")
        keys = list(spec)
    items = [X[key] for key in keys or []] if isinstance(X, Mapping) else list(X)
    if keys is not None and len(keys) != len(items):
        raise ValueError(f"X has {len(items)} views, but views names {keys}. Use the same.")
    titles = [f"view {key!r}" for key in keys or range(len(items))]
    for title, item in zip(titles, items, strict=True):
        if item is None:
            raise ValueError(f"{title} is None. Only scoring can do without a view; leave it out.")
    tables = _read_views(items, titles)
    if len(tables) > tables[0].shape[0] >= MIN_ROWS:
        raise ValueError(
            f"X is read as {len(tables)} views of only {tables[0].shape[0]} rows. If each item is "
            "one sample, such as an image, pass [np.stack(X)] instead."
        )
    widths = [table.shape[1] for table in tables]
    labels = [containers.column_labels(item) for item in items]
    columns = specs.resolve(widths, sum(widths), None)
    if spec is not None and not (isinstance(spec, Integral) and spec == len(widths)):
        joined = [label for view in labels for label in view or [] if isinstance(label, str)]
        columns = specs.resolve(spec, sum(widths), joined if len(joined) == sum(widths) else None)
        if [len(view) for view in columns] != widths:
            raise ValueError(
                f"X is already cut into views of widths {widths}, which views={spec!r} does not "
                "describe. Leave views=None, or pass one matrix."
            )
    return Source(Layout(sum(widths), columns, keys, [_names(v) for v in labels], False), tables)


def _read_views(items: list[Any], titles: list[str]) -> list[Matrix]:
    given = {title: item for title, item in zip(titles, items, strict=True) if item is not None}
    if not given:
        raise ValueError("X has no view. Give at least one that is not None.")
    tables = [
        None if item is None else containers.as_matrix(item, title, is_view=True)
        for title, item in zip(titles, items, strict=True)
    ]
    lengths = [(t, m.shape[0]) for t, m in zip(titles, tables, strict=True) if m is not None]
    for title, length in lengths:
        if length != lengths[0][1]:
            raise ValueError(
                f"{title} has {length} rows, but {lengths[0][0]} has {lengths[0][1]}. Every view "
                "needs one row per sample; fill a row with NaN where its view is missing."
            )
    containers.check_same_index(given)
    return tables


def _read_matrix(matrix: Any, layout: Layout) -> Source:
    if not containers.is_frame(matrix):
        return Source(layout, [matrix], joined=True)
    # Columns are picked first, because those outside every view may hold text.
    frames = [containers.select_columns(matrix, columns) for columns in layout.columns]
    return Source(layout, _read_views(frames, layout.titles))


def _in_fitted_order(X: Any, layout: Layout) -> list[Any]:
    cure = "Pass every view, with None for one that is missing."
    if not isinstance(X, Mapping):
        if len(X) != len(layout.columns):
            raise ValueError(f"X has {len(X)} views, but had {len(layout.columns)} at fit. {cure}")
        return list(X)
    if layout.keys is None:
        raise ValueError(
            f"X names its views {list(X)}, but they had no names at fit. Pass a list in the "
            "fitted order."
        )
    if set(X) != set(layout.keys):
        raise ValueError(f"X has the views {list(X)}, but had {layout.keys} at fit. {cure}")
    return [X[key] for key in layout.keys]


def _names(labels: list[Any] | None, columns: Array | None = None) -> list[str] | None:
    if labels is None:
        return None
    if columns is not None:
        labels = [labels[column] for column in columns]
    numbered = all(isinstance(label, Integral) for label in labels) and labels == sorted(labels)
    return [] if numbered else [str(label) for label in labels]


def _check_names(layout: Layout, view: int, names: list[str] | None) -> None:
    expected = layout.labels[view]
    if names is None or expected is None or names == expected:
        return
    lost = [name for name in expected if name not in names]
    cause = f"{lost[:5]} missing or renamed" if lost else "reordered or added"
    raise ValueError(
        f"The columns of {layout.titles[view]} differ from those at fit ({cause}). Pass the same "
        "column names in the same order."
    )
