"""The reference rows: the training rows that a model keeps, and compares other rows with."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, least_nonzero, spread
from pyod_ncmod._tables.words import digest
from pyod_ncmod._views.encoding.design import Design, DesignState
from pyod_ncmod._views.encoding.encoding import Encoder
from pyod_ncmod._views.training_rows import LookupRule, SignatureIndex
from pyod_ncmod._views.views import Views

from .rows import Rows


@stored("tables", "encoder cells design")
@dataclass(frozen=True)
class Encoding:
    """How a model encodes its input, and the cells of its reference rows."""

    encoder: Encoder
    cells: Views
    design: DesignState | None  # None if all views are vectors


def _rows(
    views: Views,
    extremity: Array,
    found: tuple[Array, Array, Array],
    cells: Views,
    departures: Array,
) -> Rows:
    """Return rows that are no decoys. ``found`` is the result of ``SignatureIndex.find``."""
    return Rows(views, extremity, *found, cells, departures, np.full(len(views), -1))


class Reference:
    """The training rows that a model keeps, in random order, and compares other rows with."""

    def __init__(
        self,
        views: Views,
        extremity: Array,
        lookup: LookupRule,
        device: torch.device,
        encoding: Encoding,
    ) -> None:
        every = np.arange(len(views))
        departures = np.zeros(views.present.shape)
        self.views = views
        self.rows = _rows(views, extremity, (every, every, every >= 0), encoding.cells, departures)
        self.trusted = np.ones(len(views), bool)  # false for suspected outliers
        self.device = device
        self.lookup = lookup
        self.encoding = encoding
        self.encoder = encoding.encoder
        self.fields = encoding.encoder.fields
        self.embeddings = encoding.encoder.embeddings
        self.is_gross = np.zeros(
            (len(views), len(self.fields)), bool
        )  # the masked errors, during a fit

    def __len__(self) -> int:
        return len(self.views)

    def trusting(self, trusted: Array) -> Reference:
        """Return it with other trusted rows."""
        result = copy.copy(self)
        result.trusted = trusted
        return result

    def look_up(self, scaled: Views, extremity: Array, cells: Views, departures: Array) -> Rows:
        """Return scaled rows ready to be measured, with any reference rows recognised."""
        found = self._index.find(self._identify(scaled, cells))
        return _rows(scaled, extremity, found, cells, departures)

    def cell_values(self, rows: Rows) -> Array:
        """Return ``EncoderStack.cells`` of all fields, with NaN where a view is missing."""
        if "cell values" not in rows.cache:
            encoder = self.encoder
            rows.cache["cell values"] = encoder.stack.cells(encoder.side_by_side(rows.cells))
        return rows.cache["cell values"]

    def design_matrix(self, rows: Rows) -> Array:
        """Return the rows' design matrix, which is kept with them."""
        if rows is self.rows:
            rows.cache["design"] = self.design.reference
        elif "design" not in rows.cache:
            rows.cache["design"] = self.design.matrix(rows.views, rows.cells)
        return rows.cache["design"]

    @cached_property
    def training_rows(self) -> Rows:
        """The reference rows, with blanks in their design matrix drawn at random."""
        rows = replace(self.rows)
        rows.cache["design"] = self.design.training
        return rows

    def remember(self, key: str, values: Array, measure: Callable[[Rows], Array]) -> None:
        """Keep for ``rows`` what was measured on ``training_rows``, where the two are equal."""
        self.rows.cache[key] = values = values.copy()
        drawn = self.design.drawn
        if len(drawn):
            rows = self.rows[drawn]
            rows.cache["design"] = self.design.reference[drawn]
            values[drawn] = measure(rows)

    @cached_property
    def design(self) -> Design:
        assert self.encoding.design
        return Design(self.encoding.design, self.encoding.encoder, self.views, self.rows.cells)

    @cached_property
    def first_copies(self) -> Array:
        """For each reference row, the index of the first one that equals it."""
        return self._index.find(self._identify(self.views, self.rows.cells))[0]

    @cached_property
    def spreads(self) -> list[float]:
        """The root of each view's total variance."""
        return [spread(self.views.observed(view)) for view in range(len(self.views.blocks))]

    @cached_property
    def smallest_steps(self) -> list[Array]:
        """By view and column, the smallest departure from the median, which scaling put at 0."""
        return [least_nonzero(self.views.observed(view)) for view in range(len(self.views.blocks))]

    @cached_property
    def _index(self) -> SignatureIndex:
        cells = self.rows.cells
        widths = [block.shape[1] or view in cells.words for view, block in enumerate(cells.blocks)]
        spreads = [width**0.5 or size for width, size in zip(widths, self.spreads, strict=True)]
        return SignatureIndex(self._identify(self.views, self.rows.cells), spreads, self.lookup)

    def _identify(self, scaled: Views, cells: Views) -> Views:
        """Return the columns by which rows are recognised.

        Tables are known by their cells, since features merge rare words and fill blanks.

        So are encoded texts, since an embedding varies a little with its batch.
        """
        marks: list[list[Array]] = [[] for _ in scaled.blocks]
        if self.fields:
            encoder = self.encoder
            of_fields = encoder.stack.identify(encoder.side_by_side(cells))
            for view in set(encoder.owners.tolist()):
                marks[view].append(of_fields[:, encoder.owners == view])
        for view in set(self.embeddings) & set(cells.words):
            marks[view].append(np.array([digest(t or "") for t in cells.words[view].flat]) / 2**30)
        blocks = [
            np.column_stack(columns) * has[:, None] if columns else block
            for columns, block, has in zip(marks, scaled.blocks, scaled.present.T, strict=True)
        ]
        return Views(blocks, scaled.present)
