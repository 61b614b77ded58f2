"""What the input looked like at ``fit``."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.column import Column
from pyod_ncmod._tables.table import ParsedColumn, Table

from .embeddings import Embedding


@stored("layout", "n_features columns keys labels automatic types feature_names embeddings")
@dataclass(frozen=True)
class Layout:
    """The views and columns of the input of ``fit``. Later input is read in the same way."""

    n_features: int
    columns: list[Array]  # where each view lies in the one-matrix form
    keys: list[Any] | None  # the user's names for the views
    labels: list[list[str] | None]  # column names; empty for a frame with numbered columns
    automatic: bool  # we chose the views
    feature_names: list[str] | None  # of all columns, with those that no view covers
    # By view and column, and empty for a vector. None admits only numbers, and no blank cell.
    types: list[list[Column]] | None = None
    embeddings: dict[int, Embedding] = field(default_factory=dict)  # by view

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

    @property
    def encoded_views(self) -> list[int]:
        """The views that an encoder reads."""
        return [view for view, each in self.embeddings.items() if each.encoder is not None]

    @property
    def named_encoders(self) -> set[str]:
        """The names and folders of the models that reading opens."""
        return {name for embedding in self.embeddings.values() for name in embedding.to_fetch}

    def types_of(self, view: int) -> list[Column]:
        """Return a view's typed columns. A vector has none."""
        return self.types[view] if self.types else []

    def encoded_width(self, view: int) -> int:
        return self.embeddings[view].width if view in self.embeddings else self.widths[view]

    def values_of(self, parsed: ParsedColumn, column: Column) -> Array:
        """Return the values of a ``Table``'s column for one of ``types``."""
        return parsed.read_as(column)

    def cells_to_embed(self, table: Table) -> pd.DataFrame:
        """Return the cells of a ``Table`` as an encoder is to read them."""
        return table.restored()

    def column_names(self, view: int) -> list[Any]:
        """Name a view's columns, or else give their positions in the one-matrix form."""
        return self.labels[view] or self.columns[view].tolist()

    def column_keys(self) -> list[list[Any]]:
        """Return ``column_names`` for all views, with the view added to a name that two share."""
        names = [self.column_names(view) for view in range(len(self.columns))]
        distinct = {
            (name, position)
            for view, positions in zip(names, self.columns, strict=True)
            for name, position in zip(view, positions.tolist(), strict=True)
        }
        counts = Counter(name for name, _ in distinct)
        return [
            [name if counts[name] == 1 else (key, name) for name in view]
            for key, view in zip(self.keys or range(len(names)), names, strict=True)
        ]

    def column_types(self) -> dict[Any, str]:
        """Return the type of each column, by its key."""
        result: dict[Any, str] = {}
        for view, keys in enumerate(self.column_keys()):
            types = [column.type for column in self.types_of(view)]
            embedding = self.embeddings.get(view)
            plain = embedding.column_type if embedding else "number"
            result.update(zip(keys, types or [plain] * len(keys), strict=True))
        return result


def find_label(label: Any, layout: Layout) -> tuple[int, int | None]:
    """Return the label's view, and its column there unless it is the whole view."""
    keys = layout.keys or list(range(len(layout.widths)))
    if label in keys and (layout.keys or not layout.automatic):
        view = keys.index(label)
        column = None
    else:
        places = [
            (view, names.index(label))
            for view, names in enumerate(map(layout.column_names, range(len(keys))))
            if label in names
        ]
        if len(places) != 1:
            raise ValueError(
                f"label={label!r} must name one view or one column of X, but it names "
                f"{len(places)}. The views are {keys}."
            )
        ((view, column),) = places
    if len(keys) == 1 and (column is None or layout.widths == [1]):
        raise ValueError(f"X has nothing beside the label {label!r} to judge it by.")
    return view, None if layout.widths[view] == 1 else column
