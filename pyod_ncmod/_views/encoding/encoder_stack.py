"""The encoders of all columns, applied at once.

``prepare`` turns each column's cells into a block whose first column stands for the cell. From
these blocks, side by side, come ``features``, in which distances are measured, and a ``basis``, in
which one column is predicted from the others. Both are NaN for a blank cell.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from pyod_ncmod._math.arrays import Array

from .column_encoders import CategoryEncoder, ColumnEncoder, NumberEncoder, periodic_splines
from .stacking import Intervals, edges_of, ranges, stacked


class EncoderStack:
    """Applies the encoders of all columns in a few array operations.

    Arrays of cells have the shape (n_rows, n_columns).
    """

    def __init__(self, encoders: Sequence[ColumnEncoder]) -> None:
        self._numbers = {i: e for i, e in enumerate(encoders) if isinstance(e, NumberEncoder)}
        self._words = {i: e for i, e in enumerate(encoders) if isinstance(e, CategoryEncoder)}
        self.numbers, self.categories = (np.array([*d], int) for d in (self._numbers, self._words))
        self._cleaned = {i: e.cleaner for i, e in self._numbers.items() if not e.cleaner.is_idle}
        self._periodic = {i: e for i, e in self._numbers.items() if e.periods}
        self._texts = {i: e for i, e in self._words.items() if e.text}
        self._edges = edges_of(encoder.width for encoder in encoders)
        self.feature_edges = edges_of(encoder.feature_width for encoder in encoders)
        self.basis_widths = np.array([encoder.basis_width for encoder in encoders], int)
        self._n_levels = np.array([len(e.ranks) for e in self._words.values()], int)

    @property
    def text_columns(self) -> list[int]:
        return list(self._texts)

    def clean(self, values: Array) -> Array:
        """Return the values after each column's ``Cleaner``."""
        values = values.copy() if self._cleaned else values
        for index, cleaner in self._cleaned.items():
            values[:, index] = cleaner.apply(values[:, index])
        return values

    def prepare(self, values: Array, words: Mapping[int, Array]) -> Array:
        """Return the prepared blocks of all columns, side by side.

        ``words`` has the cells of the ``text_columns`` as they were written.
        """
        values, prepared = self.clean(values), np.empty((len(values), self._edges[-1]))
        for index, cleaner in self._cleaned.items():
            values[:, index] = cleaner.mark_rare_codes(values[:, index])
        if len(self.numbers) == prepared.shape[1] > 0:
            return self._scales.standardise(values)
        prepared[:, self._edges[:-1]] = values
        if self._numbers:
            standard = self._scales.standardise(values.take(self.numbers, 1))
            prepared[:, self._edges[self.numbers]] = standard
        for index, encoder in self._periodic.items():
            self._rest(prepared, index)[:] = encoder.phases(values[:, index])
        for index, text in self._texts.items():
            self._rest(prepared, index)[:] = text.project(words[index])
        return prepared

    def cells(self, prepared: Array) -> Array:
        """Return standardised numbers and digests. A blank is NaN, and a stray cell infinite."""
        is_plain = len(self._edges) == prepared.shape[1] + 1
        return prepared if is_plain else prepared.take(self._edges[:-1], 1)

    def identify(self, prepared: Array) -> Array:
        """Return finite numbers that differ where the cells do."""
        cells = self.cells(prepared)
        marks = np.minimum(np.arcsinh(cells), 50)
        marks[:, self.categories] = cells[:, self.categories] / 2**30
        return np.fmax(marks, -50)

    def levels(self, cells: Array) -> Array:
        """Return the level in each of the ``categories``. Rare and unseen values share the last."""
        if not self._words:
            return np.zeros((len(cells), 0), int)
        (digests, ranks) = self._lookup
        cells = cells.take(self.categories, 1)
        place = digests.find(cells) + 1
        return np.where(digests.edges[place] == cells, ranks[place], self._n_levels)

    def features(self, prepared: Array) -> Array:
        """Return the columns in which distances are measured, with NaN for a blank cell."""
        edges = self.feature_edges
        cells = self.cells(prepared)
        result = np.zeros((len(prepared), edges[-1]))
        result[:, edges[self.numbers]] = cells.take(self.numbers, 1)
        levels = np.minimum(self.levels(cells), self._last_indicators)
        np.put_along_axis(result, edges[self.categories] + levels, 1, axis=1)
        for index in self._periodic:
            angles = 2 * np.pi * self._rest(prepared, index)
            circle = np.hstack([np.sin(angles), np.cos(angles)])
            result[:, edges[index] + 1 : edges[index + 1]] = circle
        for index, text in self._texts.items():
            leading = self._rest(prepared, index)[:, : text.n_text_features]
            result[:, edges[index + 1] - leading.shape[1] : edges[index + 1]] = leading
        return _blanked(result, cells, edges[:-1], np.diff(edges))

    def write_basis(self, prepared: Array, result: Array, starts: Array) -> None:
        """Put each column's basis into a matrix of zeros, from its place in ``starts`` on.

        A category has the indicators of its levels, and then the components of its text. A number
        has linear B-splines on its knots, its coarse knots and its periods, and then a line.
        """
        cells = self.cells(prepared)
        stops = starts + self.basis_widths
        known = np.where(np.isfinite(cells), cells, 0)
        np.put_along_axis(result, starts[self.categories] + self.levels(cells), 1, axis=1)
        for index in self._texts:
            rest = self._rest(prepared, index)
            result[:, stops[index] - rest.shape[1] : stops[index]] = rest
        if self._numbers:
            result[:, stops[self.numbers] - 1] = self._scales.line(known.take(self.numbers, 1))
        if self._knots:
            self._write_splines(known, result, starts)
        for index, encoder in self._periodic.items():
            size = encoder.n_cyclic_knots
            phases = self._rest(prepared, index).T
            splines = np.hstack([periodic_splines(phase, size) for phase in phases])
            result[:, stops[index] - 1 - splines.shape[1] : stops[index] - 1] = splines
        _blanked(result, cells, starts, self.basis_widths)

    def _write_splines(self, known: Array, result: Array, starts: Array) -> None:
        """Write each number's linear B-splines, which go on for one interval past each end."""
        assert self._knots
        columns, offsets, knots = self._knots
        values = known.take(columns, 1)
        left = knots.find(values)
        low = knots.edges[left]
        share = ((values - low) / (knots.edges[left + 1] - low)).clip(-1, 2)
        places = left + (starts[columns] + offsets - knots.starts)
        np.put_along_axis(result, places, 1 - share, axis=1)
        np.put_along_axis(result, places + 1, share, axis=1)

    def _rest(self, prepared: Array, index: int) -> Array:
        """The columns of a prepared block after its first."""
        return prepared[:, self._edges[index] + 1 : self._edges[index + 1]]

    @cached_property
    def _scales(self) -> NumberEncoder:
        return stacked(list(self._numbers.values()), "centre size largest bounds line_length")

    @cached_property
    def _knots(self) -> tuple[Array, Array, Intervals] | None:
        """For each set of knots its column, its place in that column's basis, and the knots."""
        sets = [
            (index, offset, knots)
            for index, e in self._numbers.items()
            for offset, knots in ((0, e.knots), (len(e.knots), e.coarse_knots))
            if len(knots) > 1
        ]
        if not sets:
            return None
        columns, offsets, knots = zip(*sets, strict=True)
        return np.array(columns), np.array(offsets), Intervals(knots)

    @cached_property
    def _lookup(self) -> tuple[Intervals, Array]:
        """The digests of the levels between two that no cell has, and the level of each."""
        words = self._words.values()
        digests = Intervals([np.concatenate([[-1], e.digests, [-1]]) for e in words])
        return digests, np.concatenate([np.pad(e.ranks, 1) for e in words]).astype(int)

    @cached_property
    def _last_indicators(self) -> Array:
        return np.array([encoder.n_indicators - 1 for encoder in self._words.values()], int)


def _blanked(result: Array, cells: Array, starts: Array, widths: Array) -> Array:
    """Write NaN into the block of each cell that is blank or stray, and return ``result``."""
    is_blank = ~np.isfinite(cells)
    gappy = np.flatnonzero(is_blank.any(axis=0))
    if len(gappy):
        columns = ranges(starts[gappy], widths[gappy])
        marks = np.repeat(is_blank[:, gappy], widths[gappy], axis=1)
        result[:, columns] = np.where(marks, np.nan, result[:, columns])
    return result


class Readout:
    """Reads, from predicted bases, the shares of each column's levels or of its ``grid``.

    ``starts`` says where the bases lie, and ``edges`` where the shares do.
    """

    def __init__(self, encoders: Sequence[ColumnEncoder], starts: Sequence[int]) -> None:
        columns, gains, offsets = zip(*(encoder.readout for encoder in encoders), strict=True)
        self.edges = edges_of(map(len, columns))
        self._columns = np.concatenate(columns) + np.repeat(starts, np.diff(self.edges))
        self._gains = np.concatenate(gains)
        self._offsets = np.concatenate(offsets)

    def __call__(self, bases: Array) -> Array:
        return bases.take(self._columns, 1) * self._gains + self._offsets
