"""Turn views with words, dates and blanks into complete matrices of numbers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, Matrix, cells, compressed, map_cells
from pyod_ncmod._tables.column import Column
from pyod_ncmod._views.views import Views

from .clocks import Clock, fit_clocks, unwrap
from .column_encoders import NumberEncoder
from .encoder_stack import EncoderStack
from .fields import Field, cells_of, fit_fields
from .horizons import Horizon
from .imputation import GaussianImputer, count_rounds
from .rounding import Rounding
from .scaling import holds_counts
from .stacking import edges_of

_MAX_IMPUTED = 512  # with more features than this, a blank takes its column's centre


class Encoded(NamedTuple):
    """Rows after their encoder."""

    features: Views  # complete numbers
    cells: Views  # the prepared cells of tables, with their words; a vector has no columns here
    departures: Array  # (n_rows, n_views): the squared distance from the constant columns


@stored("encoder", "types fields medians keeps_units clocks embeddings imputer horizon rounding")
@dataclass(frozen=True)
class Encoder:
    """Turns views as they were read into complete matrices of numbers.

    A view is a table, whose columns each have a meaning, or else a vector, such as pixels.
    """

    types: list[list[Column]]
    fields: list[Field]  # of the tables
    medians: list[Array]  # of the vectors, for their blanks
    keeps_units: bool  # plain numbers stay as they are; beside words and dates they cannot
    clocks: list[Clock]
    embeddings: list[int]  # views
    imputer: GaussianImputer | None = None
    horizon: Horizon | None = None
    rounding: Rounding | None = None

    @classmethod
    def fit(
        cls,
        sample: Views,
        types: list[list[Column]],
        kinds: list[str],
        horizon: Horizon | None = None,
    ) -> Encoder:
        """Learn each column from a sample of the training rows.

        ``kinds`` says of each view whether it is a "table", a "vector" or an "embedding".
        """
        are_tables = [kind == "table" for kind in kinds]
        embeddings = [view for view, kind in enumerate(kinds) if kind == "embedding"]
        medians = [
            np.zeros(0) if table else _medians(sample.observed(v))
            for v, table in enumerate(are_tables)
        ]
        keeps_units = all(column.is_numeric for columns in types for column in columns)
        tables = [
            columns if table else [] for columns, table in zip(types, are_tables, strict=True)
        ]
        clocks = fit_clocks(sample, types)
        sample = unwrap(sample, clocks)
        fields = fit_fields(sample, tables)
        encoder = cls(types, fields, medians, keeps_units, clocks, embeddings, horizon=horizon)
        edges = encoder.stack.feature_edges
        if not 0 < edges[-1] <= _MAX_IMPUTED:
            return encoder
        groups = group_spans([field.view for field in encoder.fields], edges[:-1], edges[1:])
        given, prepared = encoder._prepare(sample)
        values = np.arcsinh(encoder.stack.features(prepared))
        n_rounds = count_rounds(np.isnan(values).mean(axis=0).max())
        imputer = GaussianImputer.fit(values, groups, 1, n_rounds)
        numbers = np.flatnonzero([types[f.view][f.column].type == "number" for f in fields])
        return replace(encoder, imputer=imputer, rounding=Rounding.fit(given, numbers))

    def encode(self, views: Views) -> Encoded:
        """Return the rows' features and prepared cells. A date past the horizon is made blank."""
        horizon = self.horizon
        if horizon is None:
            return self._encode(views)
        passed = horizon.passed(views)
        if not passed.any():
            return self._encode(views)
        # A later date is a blank cell. But distances need a date that could occur, and the mean of
        # a season or an hour is none.
        blanked = self._encode(horizon.blanked(views, passed))
        guesses = []
        periods = []
        for view, column in horizon.places:
            (encoder,) = (f.encoder for f in self.fields if (f.view, f.column) == (view, column))
            assert isinstance(encoder, NumberEncoder)
            first = np.argmax(self.feature_columns(view, 0) == column)
            guesses.append(encoder.centre + encoder.size * blanked.features.blocks[view][:, first])
            periods.append(max(encoder.periods, default=0))
        moved = horizon.moved_back(views, passed, np.column_stack(guesses), np.array(periods))
        return blanked._replace(features=self._encode(moved).features)

    def _encode(self, views: Views) -> Encoded:
        views = unwrap(views, self.clocks)
        values, prepared = self._prepare(views)
        has = views.present[:, self.owners]
        features = self._features(values, prepared, has)
        blocks = []
        prepared_blocks = []
        for view, (columns, span, feature_span) in enumerate(self._by_view):
            has_view = views.present[:, view, None]
            prepared_blocks.append(np.where(has_view, prepared[:, span], 0))
            blocks.append(
                features[:, feature_span] * has_view if len(columns) else self._vector(views, view)
            )
        cells = Views(prepared_blocks, views.present, views.words)
        return Encoded(Views(blocks, views.present), cells, self._departures(views))

    def side_by_side(self, cells: Views) -> Array:
        """Join prepared views as ``stack`` takes them, with NaN where a view is missing."""
        return _side_by_side(cells.blocks, cells.present)

    def feature_columns(self, view: int, width: int) -> Array:
        """Return the column of a view, of ``width`` features, from which each of them comes."""
        fields = [field for field in self.fields if field.view == view]
        if not fields:
            return np.flatnonzero([column.is_used for column in self.types[view]] or [True] * width)
        return np.repeat([f.column for f in fields], [f.encoder.feature_width for f in fields])

    @cached_property
    def stack(self) -> EncoderStack:
        return EncoderStack([field.encoder for field in self.fields])

    @cached_property
    def owners(self) -> Array:
        """The view of each field."""
        return np.array([field.view for field in self.fields], int)

    @cached_property
    def _by_view(self) -> list[tuple[Array, slice, slice]]:
        """Each view's used columns, and its spans among all prepared blocks and all features."""
        firsts = np.searchsorted(self.owners, np.arange(len(self.types) + 1))
        columns = np.array([field.column for field in self.fields], int)
        edges = edges_of(field.encoder.width for field in self.fields), self.stack.feature_edges
        return [
            (columns[a:b], slice(edges[0][a], edges[0][b]), slice(edges[1][a], edges[1][b]))
            for a, b in pairwise(firsts)
        ]

    def _prepare(self, views: Views) -> tuple[Array, Array]:
        """Return the values of all fields, and their prepared blocks side by side."""
        blocks = [
            block.take(columns, 1) if len(columns) else np.zeros((len(views), 0))
            for block, (columns, _, _) in zip(views.blocks, self._by_view, strict=True)
        ]
        values = _side_by_side(blocks, views.present)
        words = dict[int, Any]()
        if self.rounding:
            values = self.rounding.apply(values)
        for index in self.stack.text_columns:
            view = self.fields[index].view
            column = self.fields[index].column
            words[index] = cells_of(views, self.types[view], view, column)[1]
        return values, self.stack.prepare(values, words)

    def _features(self, values: Array, prepared: Array, has: Array) -> Array:
        """Return the features of all fields, without blanks."""
        if not self.keeps_units:
            return self._filled_features(prepared, has)
        given = self.stack.clean(values)
        is_known = np.isfinite(given)
        if is_known.all():
            return given
        given = given.copy()
        filled = self._filled_features(prepared, has)
        for index in np.flatnonzero(~is_known.all(axis=0)):
            encoder = self.fields[index].encoder
            rows = ~is_known[:, index]
            assert isinstance(encoder, NumberEncoder)
            given[rows, index] = encoder.restore(filled[rows, index])
        return given

    def _filled_features(self, prepared: Array, has: Array) -> Array:
        """Return standardised features, with the blanks imputed."""
        features = self.stack.features(prepared)
        edges = self.stack.feature_edges
        is_blank = ~np.isfinite(self.stack.cells(prepared))
        if not is_blank.any():
            return features
        rows = np.flatnonzero((is_blank & has).any(axis=1))
        if self.imputer and len(rows):
            guesses = np.sinh(self.imputer.fill(np.arcsinh(features[rows])).clip(-40, 40))
            for index in np.flatnonzero(is_blank[rows].any(axis=0)):
                span = slice(edges[index], edges[index + 1])
                here = is_blank[rows, index]
                guess = self.fields[index].encoder.nearest_features(guesses[here, span])
                features[rows[here], span] = guess
        return np.nan_to_num(features, copy=False)

    def _vector(self, views: Views, view: int) -> Matrix:
        """Return the used columns of a view that is no table, with their blanks filled."""
        block = views.blocks[view]
        medians = self.medians[view]
        if not np.isfinite(cells(block)).all():
            filling = 0 if sparse.issparse(block) else medians
            block = map_cells(block, lambda values: np.where(np.isfinite(values), values, filling))
        is_used = [column.is_used for column in self.types[view]]
        return block if all(is_used) else block[:, is_used]

    def _departures(self, views: Views) -> Array:
        """Return the squared distance from the constant columns, of shape (n_rows, n_views)."""
        result = np.zeros(views.present.shape)
        for view, index, constant, unit in self._constants:
            with np.errstate(over="ignore"):
                gaps = np.abs(views.blocks[view][:, index] - constant) / unit
            result[:, view] += np.nan_to_num(gaps).clip(max=1e15) ** 2
        return result * views.present

    @cached_property
    def _constants(self) -> list[tuple[int, int, float, float]]:
        """The view, position, value and unit of each constant number.

        A constant has no spread, so a tenth of its value stands in, or else a usual spread.
        """
        found = []
        for view, columns in enumerate(self.types):
            encoders = [field.encoder for field in self.fields if field.view == view]
            usual = np.median([e.size for e in encoders if isinstance(e, NumberEncoder)] or [1])
            found += [
                (view, index, column.constant, abs(column.constant) / 10 or float(usual))
                for index, column in enumerate(columns)
                if column.constant is not None
            ]
        return found


def _side_by_side(blocks: list[Array], present: Array) -> Array:
    if not present.all():
        pairs = zip(present.T, blocks, strict=True)
        blocks = [np.where(has[:, None], block, np.nan) for has, block in pairs]
    return np.concatenate(blocks, axis=1, dtype=np.float64)


def group_spans(views: list[int], starts: Array, stops: Array) -> Array:
    """Return the spans that are blank together: those of whole views, then those of columns."""
    edges = np.flatnonzero(np.diff(views, prepend=-1, append=-1))
    whole = [(starts[first], stops[last - 1]) for first, last in pairwise(edges)]
    return np.array([*whole, *zip(starts, stops, strict=True)])


def is_table(block: Matrix, columns: list[Column]) -> bool:
    """Whether a view's columns each have a meaning, and are not counts of words or pixels."""
    if not columns or not all(column.is_numeric for column in columns):
        return bool(columns)
    used = compressed(block)[:, [column.is_used for column in columns]]
    return not holds_counts(map_cells(used, lambda values: np.nan_to_num(values, posinf=0)))


def _medians(block: Matrix) -> Array:
    """Return the values that fill a vector's blanks.

    A view that is mostly zero needs none, and a wide one has no time for them.
    """
    if sparse.issparse(block) or np.mean(block[:64] == 0) > 0.5:
        return np.zeros(1)
    return np.ma.median(np.ma.masked_invalid(block[:256]), axis=0).filled(0)
