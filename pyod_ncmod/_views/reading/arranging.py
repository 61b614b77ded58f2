"""Find the views in a user's ``X``, at ``fit`` or by the layout of a fit. No cell is read yet."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.table import Table

from . import by_name, containers, specs
from .layout import Layout

MIN_ROWS = 4


@dataclass(frozen=True)
class Arranged:
    """Input whose views are known, and whose cells are not yet read."""

    layout: Layout
    contents: list[Any]  # the views, or else the one matrix that holds them all
    index: Any
    is_one_matrix: bool = False

    def views(self) -> list[Any]:
        return [self.view(view) for view in range(len(self.layout.columns))]

    def view(self, view: int) -> Any:
        """Return a view as a frame, a ``Table``, a matrix, a ``Selection`` or ``None``."""
        if not self.is_one_matrix:
            return self.contents[view]
        (data,) = self.contents
        columns = self.layout.columns[view]
        if isinstance(data, Table):
            names = list(data.columns)
            return data.select(names[position] for position in columns)
        if not containers.is_frame(data):
            return containers.Selection(data, columns)
        # Columns are picked first, because those outside every view may hold anything.
        return containers.as_table(data.iloc[:, columns], self.layout.titles[view], is_view=True)


class _Converted(NamedTuple):
    """Input in the containers that we read."""

    contents: list[Any]  # matrices, pandas frames, tables, or None
    labels: list[list[Any] | None]  # of their columns
    row_labels: Any


def arrange_training(
    X: Any, spec: specs.ViewsSpec, n_blocks: int, label: Any = None, encoded: Collection[Any] = ()
) -> Arranged:
    """Find the views in the input of ``fit``.

    ``n_blocks`` is the number of views in one matrix for which none are named.
    """
    if _holds_views(X, None):
        arranged = _arrange_training_views(X, spec)
    else:
        arranged = _arrange_training_matrix(X, spec, n_blocks, label, encoded)
    n_rows = arranged.contents[0].shape[0]
    if n_rows < MIN_ROWS:
        raise ValueError(
            f"X has {n_rows} sample(s), too few rows: fitting needs at least {MIN_ROWS}."
        )
    return arranged


def arrange(X: Any, layout: Layout, detector: str) -> Arranged:
    """Find the views in later input, in either form, and check that it matches the layout."""
    if _holds_views(X, layout):
        return _arrange_views(X, layout)
    (matrix,), (labels,), index = _convert_matrix(X, layout)
    if matrix.shape[1] != layout.n_features:
        known = [name for names in layout.labels for name in names or []]
        lost = [name for name in known if labels and name not in labels]
        raise ValueError(
            f"X has {matrix.shape[1]} features, but {detector} is expecting {layout.n_features} "
            f"features as input. Pass the columns seen at fit{f', with {lost}' if lost else ''}."
        )
    for view, columns in enumerate(layout.columns):
        # Groups that we found list numbered columns in any order.
        is_numbered = layout.labels[view] == [] and _names(labels) == []
        _check_names(layout, view, [] if is_numbered else _names(labels, columns))
    return Arranged(layout, [matrix], index, is_one_matrix=True)


def _arrange_views(X: Any, layout: Layout) -> Arranged:
    given = _convert_views(_in_fitted_order(X, layout), layout.titles, layout)
    for view, (table, labels) in enumerate(zip(given.contents, given.labels, strict=True)):
        _check_names(layout, view, _names(labels))
        if table is not None and table.shape[1] != layout.widths[view]:
            raise ValueError(
                f"{layout.titles[view]} has {table.shape[1]} columns, but had "
                f"{layout.widths[view]} at fit. Pass the same views in the same order, each "
                "with one row per sample."
            )
    return Arranged(layout, given.contents, given.row_labels)


def _arrange_training_matrix(
    X: Any, spec: specs.ViewsSpec, n_blocks: int, label: Any, encoded: Collection[Any]
) -> Arranged:
    (matrix,), (labels,), index = _convert_matrix(X)
    width = matrix.shape[1]
    spec = specs.call(spec, X)
    is_automatic = spec is None or specs.is_auto(spec)
    if is_automatic and encoded:
        apart = [*encoded] if label is None else [*encoded, label]
        spec = specs.around_columns(apart, width, labels)
    elif is_automatic and label is not None:
        spec = specs.around_label(label, width, labels)
    elif is_automatic:
        spec = min(n_blocks, width) if spec is None else 1
    columns = specs.resolve(spec, width, labels)
    layout = Layout(
        n_features=width,
        columns=columns,
        keys=list(spec) if isinstance(spec, Mapping) else None,
        labels=[_names(labels, view) for view in columns],
        automatic=is_automatic and not encoded and label is None,
        feature_names=_names(labels) or None,
    )
    return Arranged(layout, [matrix], index, is_one_matrix=True)


def _holds_views(X: Any, layout: Layout | None) -> bool:
    """Whether ``X`` is a collection of views, and not a list of rows."""
    if isinstance(X, Mapping):
        return True
    if not isinstance(X, list | tuple) or not X or containers.are_events(X):
        return False
    if any(item is None or containers.rank(item) > 1 for item in X):
        return True
    if containers.rank(X[0]) == 0 or isinstance(X[0], list | tuple):
        return False
    # Only 1-D arrays: these may be rows, or views of one column.
    if layout and 1 < len(X) < layout.n_features and [len(x) for x in X] == layout.widths:
        raise ValueError("X looks like one row of each view. Keep two dimensions, as in view[:1].")
    if layout is None:
        as_rows = len(X) >= MIN_ROWS
        as_views = len(X[0]) > len(X)
    else:
        as_rows = len(X[0]) == layout.n_features
        as_views = layout.widths == [1] * len(X)
    if as_rows and as_views:
        raise ValueError(
            f"X is {len(X)} arrays of length {len(X[0])}, which could be rows or one-column "
            "views. Pass np.vstack(X) if they are rows, or reshape each to (-1, 1) if views."
        )
    return as_views


def _arrange_training_views(X: Any, spec: specs.ViewsSpec) -> Arranged:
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
    views, labels, index = _convert_views(items, titles)
    if len(views) > views[0].shape[0] >= MIN_ROWS:
        raise ValueError(
            f"X is read as {len(views)} views of only {views[0].shape[0]} rows. If each item is "
            "one sample, such as an image, pass [np.stack(X)] instead."
        )
    widths = [view.shape[1] for view in views]
    joined = [label for view in labels for label in view or [] if isinstance(label, str)]
    feature_names = joined if len(joined) == sum(widths) else None
    columns = specs.resolve(widths, sum(widths), None)
    is_count = isinstance(spec, Integral) and spec == len(widths)
    if not (spec is None or is_count or specs.is_auto(spec)):
        columns = specs.resolve(spec, sum(widths), feature_names)
        if [len(view) for view in columns] != widths:
            raise ValueError(
                f"X is already cut into views of widths {widths}, which views={spec!r} does not "
                "describe. Leave views=None, or pass one matrix."
            )
    layout = Layout(sum(widths), columns, keys, [_names(v) for v in labels], False, feature_names)
    return Arranged(layout, views, index)


def _convert_views(items: list[Any], titles: list[str], layout: Layout | None = None) -> _Converted:
    given = {title: item for title, item in zip(titles, items, strict=True) if item is not None}
    if not given:
        raise ValueError("X has no view. Give at least one that is not None.")
    converted = {title: containers.to_pandas(item, title) for title, item in given.items()}
    for view, title in enumerate(titles):
        if layout and title in converted:
            converted[title] = by_name.pick_view(converted[title], layout, view)
    views = {t: containers.as_table(item, t, is_view=True) for t, item in converted.items()}
    lengths = {title: view.shape[0] for title, view in views.items()}
    first, n_rows = next(iter(lengths.items()))
    for title, length in lengths.items():
        if length != n_rows:
            raise ValueError(
                f"{title} has {length} rows, but {first} has {n_rows}. Every view needs one row "
                "per sample; fill a row with NaN where its view is missing."
            )
    labels = [containers.column_labels(converted.get(title)) for title in titles]
    return _Converted([views.get(t) for t in titles], labels, containers.shared_index(given))


def _convert_matrix(X: Any, layout: Layout | None = None) -> _Converted:
    data = containers.to_pandas(X, "X")
    if layout:
        data = by_name.pick_all(data, layout)
    table = containers.as_table(data, "X", is_view=False)
    return _Converted([table], [containers.column_labels(data)], containers.shared_index({"X": X}))


def _in_fitted_order(X: Any, layout: Layout) -> list[Any]:
    """Return a list or dict of views as a list, in the order of the layout."""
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
    """Return the labels of some columns as text, or an empty list if they only number them."""
    if labels is None:
        return None
    if columns is not None:
        labels = [labels[column] for column in columns]
    return [] if _is_numbered(labels) else [str(label) for label in labels]


def _is_numbered(labels: list[Any]) -> bool:
    return all(isinstance(label, Integral) for label in labels) and labels == sorted(labels)


def _check_names(layout: Layout, view: int, names: list[str] | None) -> None:
    """Raise a ``ValueError`` if a view's columns had other names at ``fit``."""
    expected = layout.labels[view]
    if names is None or expected is None or names == expected:
        return
    lost = [name for name in expected if name not in names]
    cause = f"{lost} missing or renamed" if lost else "reordered or added"
    raise ValueError(
        f"The columns of {layout.titles[view]} differ from those at fit ({cause}). Pass the same "
        "column names in the same order."
    )
