"""The one place where a user's ``X`` becomes views."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.table import Table

from . import containers, specs, tables
from .embeddings import PRECOMPUTED, Embedding, EncoderOptions, Encoders, as_column
from .layout import Layout, find_label
from .source import Source

MIN_ROWS = 4

_MAX_CLASSES = 50
_QUIET = EncoderOptions()


class InputSpec(NamedTuple):
    """What a detector's parameters say about how to read its input."""

    views: specs.ViewsSpec = None
    column_types: tables.ColumnTypes = None
    label: Any = None
    encoders: Encoders = None
    needs_two_views: bool = False  # so one matrix without named views is cut in halves


Wishes = InputSpec  # the name under which ``datasets`` imports it


def read_training(X: Any, input_spec: InputSpec, options: EncoderOptions = _QUIET) -> Source:
    """Read the input of ``fit``, and work out its layout and the types of its columns."""
    encoders, label, declared = input_spec.encoders or {}, input_spec.label, input_spec.column_types
    raw = [key for key, e in encoders.items() if not (isinstance(e, str) and e == PRECOMPUTED)]
    n_blocks = 2 if input_spec.needs_two_views else 1
    arranged = _arrange_training(
        _with_columns(X, raw), input_spec.views, n_blocks, label, [*encoders]
    )
    layout, views = arranged.layout, arranged.views()
    if label is not None and isinstance(declared or {}, Mapping):
        declared = {**_classes_as_categories(views, layout, label), **(declared or {})}
    by_view = {_find_view(key, layout): encoder for key, encoder in encoders.items()}
    if label is not None and find_label(label, layout)[0] in by_view:
        raise ValueError(f"The label {label!r} lies in a view that has an encoder. Set it apart.")
    # Encoding is slow, so whatever is wrong with the other views is said first.
    layout = replace(layout, embeddings=dict.fromkeys(by_view, Embedding(None, 0)))
    types = tables.infer_types(views, layout, declared)
    fitted = {v: Embedding.fit(by_view[v], views[v], layout.titles[v], options) for v in by_view}
    layout = replace(layout, types=types, embeddings={v: fitted[v][0] for v in sorted(fitted)})
    return replace(arranged, layout=layout).read(options, {v: fitted[v][1] for v in fitted})


def _with_columns(X: Any, keys: Collection[Any]) -> Any:
    """Make each of these views, which may hold any objects, a table."""
    if isinstance(X, Mapping):
        return {key: as_column(view) if key in keys else view for key, view in X.items()}
    if isinstance(X, list | tuple) and keys and containers.rank(X) > 1:
        return [as_column(view) if index in keys else view for index, view in enumerate(X)]
    return X


def _find_view(key: Any, layout: Layout) -> int:
    keys = layout.keys or list(range(len(layout.widths)))
    if key not in keys:
        raise ValueError(f"encoders names {key!r}, but the views of X are {keys}.")
    return keys.index(key)


def _classes_as_categories(views: list[Any], layout: Layout, label: Any) -> dict[Any, str]:
    """Classes are often numbered, and class 3 is no nearer to 2 than to 7."""
    view, column = find_label(label, layout)
    if isinstance(views[view], Table) or (column is None and layout.widths[view] > 1):
        return {}
    cells = containers.column_of(views[view], column or 0)
    if not 1 < cells.astype(str).nunique() <= min(_MAX_CLASSES, len(cells) / 2):
        return {}
    return {layout.column_names(view)[column or 0]: "category"}


def regroup(X: Any, whole: Layout, groups: list[Array]) -> Source:
    """Read one table, which ``whole`` describes as a single view, in these groups of columns."""
    assert whole.types is not None
    (labels,), (types,) = whole.labels, whole.types
    layout = replace(
        whole,
        columns=groups,
        labels=[labels and [labels[column] for column in group] for group in groups],
        types=[[types[column] for column in group] for group in groups],
    )
    return read(X, layout, "")


def read_numbers(X: Any, spec: specs.ViewsSpec) -> Source:
    """The same for methods that take only numbers, and no blank cell."""
    if specs.is_auto(spec):
        raise ValueError("views='auto' is for NCMOD, RCPMOD and their ensemble. Name the views.")
    return _arrange_training(X, spec, 2).read()


def read(X: Any, layout: Layout, detector: str, options: EncoderOptions = _QUIET) -> Source:
    """Read input to be scored, in either form, and check that it matches the layout."""
    raw = [view for view, embedding in layout.embeddings.items() if embedding.encoder is not None]
    X = _with_columns(
        X, [layout.keys[v] for v in raw] if layout.keys and isinstance(X, Mapping) else raw
    )
    if _holds_views(X, layout):
        given = _convert_views(_in_fitted_order(X, layout), layout.titles)
        for view, (table, labels) in enumerate(zip(given.contents, given.labels, strict=True)):
            _check_names(layout, view, _names(labels))
            if table is not None and table.shape[1] != layout.widths[view]:
                raise ValueError(
                    f"{layout.titles[view]} has {table.shape[1]} columns, but had "
                    f"{layout.widths[view]} at fit. Pass the same views in the same order, each "
                    "with one row per sample."
                )
        return _Arranged(layout, given.contents, given.row_labels).read(options)
    (matrix,), (labels,), index = _convert_matrix(X)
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
    return _Arranged(layout, [matrix], index, joined=True).read(options)


class _Converted(NamedTuple):
    contents: list[Any]  # matrices, pandas frames, or None
    labels: list[list[Any] | None]
    row_labels: Any


@dataclass(frozen=True)
class _Arranged:
    """Input whose views are known, and whose cells are not yet read."""

    layout: Layout
    contents: list[Any]
    index: Any
    joined: bool = False

    def views(self) -> list[Any]:
        return [self._view(view) for view in range(len(self.layout.columns))]

    def _view(self, view: int) -> Any:
        if not self.joined:
            return self.contents[view]
        (data,), columns = self.contents, self.layout.columns[view]
        if isinstance(data, Table):
            names = list(data.columns)
            return data.select(names[position] for position in columns)
        if not containers.is_frame(data):
            return containers.Selection(data, columns)
        # Columns are picked first, because those outside every view may hold anything.
        return containers.as_table(data.iloc[:, columns], self.layout.titles[view], is_view=True)

    def read(
        self, options: EncoderOptions = _QUIET, encoded: Mapping[int, Any] | None = None
    ) -> Source:
        """``encoded`` has the embeddings, by view, if they are already made."""
        layout, given, read, complaints = self.layout, [], [], tables.Complaints()
        few_of_all = tables.few_cells(self.contents[0]) if self.joined else None
        for view, (columns, title) in enumerate(zip(layout.columns, layout.titles, strict=True)):
            types = layout.types[view] if layout.types else []
            few: Array | None
            if few_of_all is not None and types:
                data, few = containers.Selection(self.contents[0], columns), few_of_all[:, columns]
            else:
                few = tables.few_cells(data := self._view(view))
            given.append(data)
            is_matrix = few is None and not (containers.is_frame(data) or isinstance(data, Table))
            if data is not None and view in layout.embeddings:
                embedding = layout.embeddings[view]
                data = layout.cells_to_embed(data) if isinstance(data, Table) else data
                read.append(encoded[view] if encoded else embedding.apply(data, title, options))
            elif data is None or (is_matrix and all(column.is_plain for column in types)):
                read.append(data)
            elif types:
                read.append(tables.read_table(data, few, layout, view, complaints))
            else:
                read.append(containers.as_matrix(containers.as_frame(data), title, is_view=True))
        complaints.raise_any()
        return Source(layout, read, given, self.index)


def _arrange_training(
    X: Any, spec: specs.ViewsSpec, n_blocks: int, label: Any = None, encoded: Collection[Any] = ()
) -> _Arranged:
    """``n_blocks`` is the number of views in one matrix for which none are named."""
    if _holds_views(X, None):
        arranged = _arrange_training_views(X, spec)
    else:
        (matrix,), (labels,), index = _convert_matrix(X)
        spec = specs.call(spec, X)
        if encoded and (spec is None or specs.is_auto(spec)):
            apart = [*encoded] if label is None else [*encoded, label]
            spec = specs.around_columns(apart, matrix.shape[1], labels)
        elif label is not None and (spec is None or specs.is_auto(spec)):
            spec = specs.around_label(label, matrix.shape[1], labels)
        is_auto = specs.is_auto(spec)
        unnamed = 1 if is_auto else min(n_blocks, matrix.shape[1])
        columns = specs.resolve(
            unnamed if is_auto or spec is None else spec, matrix.shape[1], labels
        )
        keys = list(spec) if isinstance(spec, Mapping) else None
        names = [_names(labels, view) for view in columns]
        layout = Layout(
            matrix.shape[1], columns, keys, names, spec is None or is_auto, _names(labels) or None
        )
        arranged = _Arranged(layout, [matrix], index, joined=True)
    if (n_rows := arranged.contents[0].shape[0]) < MIN_ROWS:
        raise ValueError(
            f"X has {n_rows} sample(s), too few rows: fitting needs at least {MIN_ROWS}."
        )
    return arranged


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


def _arrange_training_views(X: Any, spec: specs.ViewsSpec) -> _Arranged:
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
    return _Arranged(layout, views, index)


def _convert_views(items: list[Any], titles: list[str]) -> _Converted:
    given = {title: item for title, item in zip(titles, items, strict=True) if item is not None}
    if not given:
        raise ValueError("X has no view. Give at least one that is not None.")
    converted = {title: containers.to_pandas(item, title) for title, item in given.items()}
    views = {t: containers.as_table(item, t, is_view=True) for t, item in converted.items()}
    (first, n_rows), *lengths = ((title, view.shape[0]) for title, view in views.items())
    for title, length in lengths:
        if length != n_rows:
            raise ValueError(
                f"{title} has {length} rows, but {first} has {n_rows}. Every view needs one row "
                "per sample; fill a row with NaN where its view is missing."
            )
    labels = [containers.column_labels(converted.get(title)) for title in titles]
    return _Converted([views.get(t) for t in titles], labels, containers.shared_index(given))


def _convert_matrix(X: Any) -> _Converted:
    data = containers.to_pandas(X, "X")
    table = containers.as_table(data, "X", is_view=False)
    return _Converted([table], [containers.column_labels(data)], containers.shared_index({"X": X}))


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
    return [] if _is_numbered(labels) else [str(label) for label in labels]


def _is_numbered(labels: list[Any]) -> bool:
    return all(isinstance(label, Integral) for label in labels) and labels == sorted(labels)


def _check_names(layout: Layout, view: int, names: list[str] | None) -> None:
    expected = layout.labels[view]
    if names is None or expected is None or names == expected:
        return
    lost = [name for name in expected if name not in names]
    cause = f"{lost} missing or renamed" if lost else "reordered or added"
    raise ValueError(
        f"The columns of {layout.titles[view]} differ from those at fit ({cause}). Pass the same "
        "column names in the same order."
    )
