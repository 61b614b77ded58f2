"""Checked input, from which any rows can be taken as ``Views``."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from pyod_ncmod._math.arrays import Array, Matrix, cells, dense
from pyod_ncmod._tables.table import Table
from pyod_ncmod._views.views import Views

from .containers import as_floats, count_by_row
from .embeddings import Embedded
from .layout import Layout
from .tables import UNREAD, ParsedView

_CHUNK_ROWS = 4096
_CHUNK_CELLS = 2**23


class Source:
    """Input that has been read. Matrices are converted by chunks, so memory maps stay on disk.

    ``contents`` has a matrix, a ``ParsedView``, an ``Embedded`` or ``None`` per view. ``given`` has
    the views before their cells were read, and ``index`` the labels of their rows.
    """

    def __init__(self, layout: Layout, contents: list[Any], given: list[Any], index: Any) -> None:
        self.layout = layout
        self.given = given
        self.index = index
        self._contents = contents
        self._n_rows = next(content.shape[0] for content in contents if content is not None)

    def __len__(self) -> int:
        return self._n_rows

    def take(self, rows: Array | slice = slice(None)) -> Views:
        """Return some rows as floats, with the views that each has."""
        layout = self.layout
        numbers = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        blocks = []
        present = np.zeros((len(numbers), len(layout.columns)), bool)
        words = {}
        for view, (content, title) in enumerate(zip(self._contents, layout.titles, strict=True)):
            types = layout.types_of(view)
            is_text = view in layout.embeddings and layout.embeddings[view].is_text
            n_words = 1 if is_text else sum(column.holds_words for column in types)
            if n_words and content is None:
                words[view] = np.full((len(numbers), n_words), None)
            elif n_words:
                words[view] = content.words[rows]
            if content is None:
                block = sparse.csr_array((len(numbers), layout.encoded_width(view)))  # may be wide
            elif isinstance(content, ParsedView):
                block = content.values[rows].copy()
            else:
                block = as_floats(content[rows], title, numbers)
            if types or view in layout.embeddings:
                block = dense(block)
            unread = [index for index, column in enumerate(types) if column.type in UNREAD]
            if unread:
                block[:, unread] = 0
            if content is not None:
                present[:, view] = self._clear_missing(block, view, numbers)
            blocks.append(block)
        if not present.any(axis=1).all():
            raise ValueError(
                f"Row {numbers[present.any(axis=1).argmin()]} has no view: all of its cells are "
                "missing (NaN). Drop such rows."
            )
        return Views(blocks, present, words)

    def _clear_missing(self, block: Matrix, view: int, numbers: Array) -> Array:
        """Return which rows have the view, and set the others to zero."""
        layout = self.layout
        if not np.isnan(cells(block)).any():
            return np.ones(len(numbers), bool)
        types = layout.types_of(view)
        used = block[:, [column.is_used for column in types]] if types else block
        blanks = count_by_row(used, np.isnan)
        missing = blanks == used.shape[1]
        with_gaps = np.flatnonzero((blanks > 0) & (layout.automatic | ~missing))
        if layout.types is None and len(with_gaps):
            raise ValueError(
                f"{layout.titles[view]} contains NaN in row {numbers[with_gaps[0]]}. Impute single "
                "cells first, or fit a new NCMOD, which takes them. A view counts as missing only "
                "if all of its cells are NaN and you have said what the views are."
            )
        is_cleared = (
            np.repeat(missing, np.diff(block.indptr)) if sparse.issparse(block) else missing
        )
        cells(block)[is_cleared] = 0
        return ~missing

    def words_of_embedding(self, view: int) -> Array:
        """Return each row's text or the path of its image in an embedding, or else ``None``."""
        content = self._contents[view]
        return content.words[:, 0] if isinstance(content, Embedded) else np.full(len(self), None)

    def chunks(self) -> Iterator[tuple[slice, Views]]:
        """Yield all rows in order, in pieces that are small enough to score at once."""
        step = int(np.clip(_CHUNK_CELLS // self.cells_per_row, 1, _CHUNK_ROWS))
        for start in range(0, len(self), step):
            rows = slice(start, start + step)
            yield rows, self.take(rows)

    @property
    def expects_later_dates(self) -> bool:
        """Whether time may pass before other rows are scored. Only a ``Table`` can deny it."""
        return all(data.expects_later_dates for data in self.given if isinstance(data, Table))

    @property
    def cells_per_row(self) -> float:
        n_cells = sum(content.size for content in self._contents if content is not None)
        return max(n_cells / len(self), 1)

    @cached_property
    def present(self) -> Array:
        """Check every cell, and return which views each row has."""
        return np.concatenate([views.present for _, views in self.chunks()])
