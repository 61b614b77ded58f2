"""The one place where a user's ``X`` becomes views."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.table import Table

from . import containers, events, specs, tables
from .arranging import MIN_ROWS as MIN_ROWS
from .arranging import Arranged, arrange, arrange_training
from .embeddings import Embedding, EncoderOptions, Encoders, as_column, is_named, is_precomputed
from .layout import Layout, find_label
from .source import Source

_MAX_CLASSES = 50
_QUIET = EncoderOptions()


class InputSpec(NamedTuple):
    """What a detector's parameters say about how to read its input."""

    views: specs.ViewsSpec = None
    column_types: tables.ColumnTypes = None
    label: Any = None
    encoders: Encoders = None
    needs_two_views: bool = False  # so one matrix without named views is cut in halves


def read_training(X: Any, spec: InputSpec, options: EncoderOptions = _QUIET) -> Source:
    """Read the input of ``fit``, and work out its layout and the types of its columns."""
    encoders = spec.encoders or {}
    label = spec.label
    raw = [key for key, encoder in encoders.items() if not is_precomputed(encoder)]
    n_blocks = 2 if spec.needs_two_views else 1
    arranged = arrange_training(_with_columns(X, raw), spec.views, n_blocks, label, [*encoders])
    layout = arranged.layout
    views = arranged.views()
    declared = spec.column_types
    if label is not None and isinstance(declared or {}, Mapping):
        declared = {**_classes_as_categories(views, layout, label), **(declared or {})}
    by_view = {_find_view(key, layout): encoder for key, encoder in encoders.items()}
    if label is not None and find_label(label, layout)[0] in by_view:
        raise ValueError(f"The label {label!r} lies in a view that has an encoder. Set it apart.")
    # Encoding is slow, so whatever is wrong with the other views is said first.
    layout = replace(layout, embeddings=dict.fromkeys(by_view, Embedding(None, 0)))
    types = tables.infer_types(views, layout, declared)
    embeddings = {}
    encoded = {}
    for view, encoder in by_view.items():
        title = layout.titles[view]
        embeddings[view], encoded[view] = Embedding.fit(encoder, views[view], title, options)
    layout = replace(layout, types=types, embeddings=dict(sorted(embeddings.items())))
    return _read_cells(replace(arranged, layout=layout), options, encoded)


def _with_columns(X: Any, keys: Collection[Any]) -> Any:
    """Make each of these views, which may hold any objects, a table."""
    if isinstance(X, Mapping):
        return {
            key: as_column(view, X.values()) if key in keys else view for key, view in X.items()
        }
    is_list = isinstance(X, list | tuple) and not containers.are_events(X)
    if is_list and keys and containers.rank(X) > 1:
        return [as_column(view, X) if index in keys else view for index, view in enumerate(X)]
    return X


def _find_view(key: Any, layout: Layout) -> int:
    """Return the position of the view that a key of ``encoders`` names."""
    keys = layout.keys or list(range(len(layout.widths)))
    if key not in keys:
        raise ValueError(f"encoders names {key!r}, but the views of X are {keys}.")
    return keys.index(key)


def with_moved_encoders(layout: Layout, encoders: Encoders) -> Layout:
    """Return a layout that opens each named model under the name that ``encoders`` has for it."""
    given = encoders if isinstance(encoders, Mapping) else {}
    keys = layout.keys or range(len(layout.widths))
    moved = {
        view: replace(embedding, encoder=os.fspath(given[keys[view]]))
        for view, embedding in layout.embeddings.items()
        if embedding.to_fetch and is_named(given.get(keys[view]))
    }
    return replace(layout, embeddings=layout.embeddings | moved)


def _classes_as_categories(views: list[Any], layout: Layout, label: Any) -> dict[Any, str]:
    """Declare a label with few values a category, unless a ``Table`` has settled its type.

    Classes are often numbered, and class 3 is no nearer to 2 than to 7.
    """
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
    (labels,) = whole.labels
    (types,) = whole.types
    layout = replace(
        whole,
        columns=groups,
        labels=[labels and [labels[column] for column in group] for group in groups],
        types=[[types[column] for column in group] for group in groups],
    )
    return read(X, layout, "")


def read_numbers(X: Any, spec: specs.ViewsSpec) -> Source:
    """Read the input of ``fit`` for a method that takes only numbers, and no blank cell."""
    if specs.is_auto(spec):
        raise ValueError("views='auto' is for NCMOD, RCPMOD and their ensemble. Name the views.")
    return _read_cells(arrange_training(X, spec, n_blocks=2))


def read(X: Any, layout: Layout, detector: str, options: EncoderOptions = _QUIET) -> Source:
    """Read input to be scored, in either form, and check that it matches the layout."""
    X = events.as_fitted(X, layout)
    raw = layout.encoded_views
    if layout.keys and isinstance(X, Mapping):
        raw = [layout.keys[view] for view in raw]
    return _read_cells(arrange(_with_columns(X, raw), layout, detector), options)


def _read_cells(
    arranged: Arranged, options: EncoderOptions = _QUIET, encoded: Mapping[int, Any] | None = None
) -> Source:
    """Parse or embed each view. ``encoded`` has the embeddings that are already made, by view."""
    layout = arranged.layout
    given = []
    contents = []
    complaints = tables.Complaints()
    few_of_all = tables.few_cells(arranged.contents[0]) if arranged.is_one_matrix else None
    for view, (columns, title) in enumerate(zip(layout.columns, layout.titles, strict=True)):
        types = layout.types_of(view)
        few: Array | None
        if few_of_all is not None and types:
            data: Any = containers.Selection(arranged.contents[0], columns)
            few = few_of_all[:, columns]
        else:
            data = arranged.view(view)
            few = tables.few_cells(data)
        given.append(data)
        is_matrix = few is None and not (containers.is_frame(data) or isinstance(data, Table))
        if data is None:
            content = None
        elif encoded and view in encoded:
            content = encoded[view]
        elif view in layout.embeddings:
            cells = layout.cells_to_embed(data) if isinstance(data, Table) else data
            content = layout.embeddings[view].apply(cells, title, options)
        elif is_matrix and all(column.is_plain for column in types):
            content = data
        elif types:
            content = tables.read_table(data, few, layout, view, complaints)
        else:
            content = containers.as_matrix(containers.as_frame(data), title, is_view=True)
        contents.append(content)
    complaints.raise_any()
    return Source(layout, contents, given, arranged.index)
