"""The likelihoods of all cells at once: given their row, in their column, and as wild values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._views.encoding.stacking import Intervals, edges_of, ranges, stacked

from .cell_models import CategoryCell, NumberCell, Prediction
from .conditionals import Bins, ErrorModel, LevelModel, extrapolate, transforms

_MIN_ON_KNOTS = 0.95  # of the values of a discrete column
_FAULT_SHARE = 0.01  # of the cells; it keeps faults from deciding between two models
_LEVEL_SHARES = np.array([0, 0.05, 0.2, 0.5, 0.8, 0.95, 0.995])  # that are tried


class Predictions(NamedTuple):
    """A ``Prediction`` for each column, side by side. A blank has some value too."""

    values: Array  # (n_rows, n_columns)
    basis: Array  # (n_rows, edges[-1])
    leverage: Array  # (n_rows, n_columns)
    is_fitted: Array  # (n_rows, 1)
    votes: Array | None  # like ``basis``
    edges: Array  # (n_columns + 1,): of the columns in ``basis``

    def column(self, index: int, rows: Array, *, is_category: bool) -> Prediction:
        """Return the prediction of one column, for some rows."""
        span = slice(self.edges[index], self.edges[index + 1])
        values = self.values[rows, index]
        return Prediction(
            values.astype(int) if is_category else values,
            self.basis[rows, span],
            self.leverage[rows, index],
            self.is_fitted[rows, 0],
            self.votes[rows, span] if is_category and self.votes is not None else None,
        )


class Likelihoods:
    """The models of all columns, stacked so that one call evaluates them all.

    ``edges`` are those of the ``Predictions`` that it will be given.
    """

    def __init__(self, models: Sequence[CategoryCell | NumberCell | None], edges: Array) -> None:
        numbers = {i: m for i, m in enumerate(models) if isinstance(m, NumberCell)}
        categories = {i: m for i, m in enumerate(models) if isinstance(m, CategoryCell)}
        self._kinds: list[_Numbers | _Categories] = []
        if numbers:
            self._kinds.append(_Numbers(numbers, edges))
        if categories:
            self._kinds.append(_Categories(categories, edges))

    def __call__(self, given: Predictions) -> Array:
        """Return each cell's conditional, marginal and wild likelihood, as (3, n_rows, n_columns).

        A column without a model has NaN.
        """
        result = np.full((3, *given.values.shape), np.nan)
        for kind in self._kinds:
            for each, values in zip(result, kind.likelihoods(given), strict=True):
                each[:, kind.columns] = values
        return result


class _Levels:
    """The level models of some columns. The tables have an entry for each level of each."""

    def __init__(self, models: Mapping[int, LevelModel], edges: Array) -> None:
        n_features = max(len(model.coefficients) for model in models.values())
        self._has_votes = n_features > 3
        padded = [
            replace(model, coefficients=np.append(model.coefficients, 0)[:n_features])
            for model in models.values()
        ]
        sizes = np.array([len(model.counts) for model in padded])
        names = "coefficients prior_weight bounds"
        self._by_column = stacked(padded, names)
        self._by_level = stacked(padded, names, sizes)
        self._places = ranges(edges[list(models)], sizes)  # of the levels in ``basis``
        self.starts = edges_of(sizes)[:-1]  # of the columns in the tables
        self.counts = np.concatenate([model.counts for model in padded])
        self._prior = np.concatenate([model.prior(np.array([-1]))[0] for model in padded])
        self._left_out_prior = np.concatenate(
            [model.prior(np.arange(len(model.counts))).diagonal() for model in padded]
        )

    def shares(self, given: Predictions, own: Array) -> tuple[Array, Array]:
        """Return the probability and the prior of the levels ``own``, which index the tables."""
        predicted = given.basis.take(self._places, 1)
        votes = None
        if self._has_votes and given.votes is not None:
            votes = given.votes.take(self._places, 1)
        # The features and their coefficients are bounded, so the exponentials cannot overflow.
        odds = np.exp(self._by_level.logits(predicted, self._prior, votes))
        cells = np.arange(len(own))[:, None], own
        prior = np.where(given.is_fitted, self._left_out_prior[own], self._prior[own])
        if given.is_fitted.any():
            own_votes = None if votes is None else votes[cells]
            odds[cells] = np.exp(self._by_column.logits(predicted[cells], prior, own_votes))
        return odds[cells] / np.add.reduceat(odds, self.starts, axis=1), prior


class _Categories:
    """The stacked models of the columns of categories."""

    def __init__(self, models: Mapping[int, CategoryCell], edges: Array) -> None:
        self.columns = np.array(list(models))
        cells = list(models.values())
        self._levels = _Levels({index: model.levels for index, model in models.items()}, edges)
        self._cell = stacked(cells, "trust_power rare_floor rare_count")
        self._sizes = np.array([len(cell.levels.counts) for cell in cells])
        exceptions = [
            np.zeros(len(cell.levels.counts)) if cell.exceptions is None else cell.exceptions
            for cell in cells
        ]
        self._exceptions = np.concatenate(exceptions)

    def likelihoods(self, given: Predictions) -> tuple[Array, Array, Array]:
        """Return the conditional, marginal and wild likelihoods of these columns' cells."""
        cell = self._cell
        levels = given.values.take(self.columns, 1).astype(int)
        own = self._levels.starts + levels
        conditional, marginal = self._levels.shares(given, own)
        # A value that was seen twice is too little known to be called wrong anywhere. And where
        # many values are rare, another may turn up in any row.
        counts = np.maximum(self._levels.counts[own] - given.is_fitted, 0)
        if_rare = cell.rare_floor * counts / (counts + cell.rare_count)
        if_named = 1 / (1 + counts**cell.trust_power)
        floor = np.where(levels < self._sizes - 1, if_named, if_rare)
        return conditional + marginal * (floor + self._exceptions[own]), marginal, 1 / self._sizes


class _Numbers:
    """The stacked models of the columns of numbers."""

    def __init__(self, models: Mapping[int, NumberCell], edges: Array) -> None:
        self.columns = np.array(list(models))
        cells = list(models.values())
        errors = [cell.errors for cell in cells]
        bins = [cell.bins for cell in cells]
        self._errors = stacked(errors, "line spread centre_range heavy_share reach normal_scale")
        sizes = [len(each.heights) for each in errors]
        self._places = ranges(edges[self.columns], sizes)  # of the knots in ``basis``
        self._starts = edges_of(sizes)[:-1]
        self._heights = np.concatenate([each.heights for each in errors])
        # These tables have an entry for each edge, so each column's last one stands for no bin.
        self._bins = Intervals([each.edges for each in bins])
        self._edges = np.concatenate(
            [extrapolate(c.bins.edges, c.errors.knots, c.errors.heights) for c in cells]
        )
        self._counts = np.concatenate([np.append(each.counts, 0) for each in bins])
        self._wide = np.concatenate([np.append(each.wide, 0) for each in bins])
        self._totals = np.array([each.counts.sum() for each in bins])
        self._with_levels = np.flatnonzero([cell.levels is not None for cell in cells])
        if len(self._with_levels):
            self._levels = _Levels({i: m.levels for i, m in models.items() if m.levels}, edges)
            self._bin_levels = np.concatenate([np.append(c.bin_levels, 0) for c in cells])
            self._level_shares = np.array([cell.level_share for cell in cells if cell.levels])

    def likelihoods(self, given: Predictions) -> tuple[Array, Array, Array]:
        """Return the conditional, marginal and wild likelihoods of these columns' cells."""
        found = self._bins.find(given.values.take(self.columns, 1))
        heights = np.add.reduceat(
            given.basis.take(self._places, 1) * self._heights, self._starts, 1
        )
        conditional = self._errors.mass(
            heights,
            given.leverage.take(self.columns, 1),
            self._edges[found],
            self._edges[found + 1],
        )
        counts = np.maximum(self._counts[found] - given.is_fitted, 0)
        columns = self._with_levels
        if len(columns):
            own = self._levels.starts + self._bin_levels[found.take(columns, 1)]
            in_level = np.maximum(self._levels.counts[own] - given.is_fitted, 1)
            stepped = self._levels.shares(given, own)[0] * counts.take(columns, 1) / in_level
            smooth = conditional.take(columns, 1)
            share = self._level_shares
            conditional[:, columns] = share * stepped + (1 - share) * smooth
        return conditional, counts / self._totals, self._wide[found]


def fit_number(given: Prediction, knots: Array, *, has_levels: bool) -> NumberCell:
    """Return the model of a column of numbers, with the likeliest transform and share of levels."""
    bins = Bins.fit(given.values, knots)
    extent = np.array([given.values.min(), given.values.max()])
    is_discrete = bool(np.isin(given.values, knots).mean() > _MIN_ON_KNOTS)
    options = []
    for heights in transforms(given.values, knots):
        errors = ErrorModel.fit(given.basis, given.leverage, given.values, knots, heights)
        options.append(NumberCell(bins, errors, extent, is_discrete))
    if len(options) == 1 and not has_levels:
        return options[0]
    fits = [_of_one_column(option, given) for option in options]
    best = int(np.argmax([_log_likelihood(*fit) for fit in fits]))
    cell = options[best]
    if not has_levels:
        return cell
    smooth, marginal = fits[best]
    levels = LevelModel.fit(given.basis, cell.bin_levels[bins.find(given.values)])
    stepped, _ = _of_one_column(replace(cell, levels=levels, level_share=1.0), given)
    shares = _LEVEL_SHARES[:, None]
    mixed = shares * stepped + (1 - shares) * smooth
    share = float(_LEVEL_SHARES[_log_likelihood(mixed, marginal).argmax()])
    return replace(cell, levels=levels, level_share=share) if share else cell


def _log_likelihood(conditional: Array, marginal: Array) -> Array:
    """Return the log likelihood of the cells along the last axis, a few of which may be faults."""
    return np.log(conditional + _FAULT_SHARE * marginal + 1e-9).sum(axis=-1)


def _of_one_column(model: NumberCell, given: Prediction) -> tuple[Array, Array]:
    """Return the conditional and the marginal likelihood of each cell of one column."""
    values, basis, leverage, is_fitted, _ = given
    edges = np.array([0, basis.shape[1]])
    alone = Predictions(values[:, None], basis, leverage[:, None], is_fitted[:, None], None, edges)
    conditional, marginal, _ = Likelihoods([model], edges)(alone)[..., 0]
    return conditional, marginal
