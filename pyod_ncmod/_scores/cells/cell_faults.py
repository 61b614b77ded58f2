"""How much likelier each cell is as a fault than given the rest of its row."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.mixture import fault_share, temper
from pyod_ncmod._math.robust import soft_maximum
from pyod_ncmod._scores.family import CELL, Family, FitContext
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._scores.rows import Parts, Rows
from pyod_ncmod._views.encoding.column_encoders import CategoryEncoder, ColumnEncoder
from pyod_ncmod._views.encoding.encoder_stack import Readout
from pyod_ncmod._views.plan import Plan

from .cell_models import CategoryCell, NumberCell
from .columnwise_ridge import ColumnwiseRidge
from .conditionals import LevelModel
from .gross_errors import robust_weights
from .likelihoods import Likelihoods, Predictions, fit_number
from .votes import VoteRule, Votes, tally

_SLOPE_ALONE = 0.2  # see ``temper``; it is for a stated task
_BATCH_CELLS = 2**15  # keeps the many temporary arrays in the processor's cache
_MIN_FAULT_SHARE = 0.02  # of the rows


@stored(
    "cells",
    "weights models stray_ratios shares view_offsets ridge wild_share slope "
    "min_likelihood regressions votes",
)
@dataclass(frozen=True)
class CellsState:
    """The regressions, and the distribution of each column's cells around them."""

    weights: Array  # (n_reference,): low for rows with a gross error
    models: list[CategoryCell | NumberCell | None]  # by field; None where too little is known
    stray_ratios: Array  # (n_fields,): the log ratio of a cell that is no number or date
    shares: Array  # (n_fields,): of the cells that seem to be wrong
    view_offsets: Array  # (n_views,): the log of each view's prior weight
    ridge: float = 3.0
    wild_share: float = 0.1  # of the faults; the others are values of other rows
    slope: float = 0.35  # see ``temper``
    min_likelihood: float = 1e-100
    regressions: ColumnwiseRidge | None = None  # solved on first use where they are not given
    votes: VoteRule | None = None  # where there are embeddings


class Cells(Family[CellsState]):
    """The part that is a log ratio of a wrong cell to a right one."""

    name = "cells"
    parts: ClassVar = {"cell": (CELL, "it finds a cell that does not fit the rest of its row")}

    @classmethod
    def obstacle(cls, plan: Plan) -> str | None:
        return None if any(plan.n_cells) else "no view is a table"

    @classmethod
    def fit(cls, reference: Reference, context: FitContext) -> CellsState:
        """Fit a model of each column given the others, and estimate its share of wrong cells."""
        fields = reference.fields
        n_views = len(reference.views.blocks)
        plan = context.plan
        strays = np.isinf(reference.cell_values(reference.rows)).mean(axis=0)
        # Every cell is as suspect as any other, however many its view has.
        sizes = np.bincount([field.view for field in fields], minlength=n_views).clip(min=1)
        state = CellsState(
            weights=robust_weights(reference),
            models=[],
            stray_ratios=-3 * np.log(np.maximum(strays, 1e-3)),
            shares=np.zeros(len(fields)),
            view_offsets=np.log(sizes / sizes.mean()),
            votes=VoteRule() if reference.embeddings else None,
        )
        family = cls(state, reference)
        rows = reference.rows
        given = family._predict(reference.training_rows)
        has = np.isfinite(reference.cell_values(rows))
        models = [
            _fit_model(field.encoder, given, index, has[:, index] & ~reference.is_gross[:, index])
            if plan.judges(field.view, field.column)
            else None
            for index, field in enumerate(fields)
        ]
        state = replace(state, models=models, regressions=family._ridge)
        ratios = cls(state, reference)._log_ratios(given, rows)
        if plan.task != "auto":
            state = replace(state, slope=_SLOPE_ALONE)
        if plan.task == "cells":
            for index, (model, known) in enumerate(zip(models, has.T, strict=True)):
                if isinstance(model, CategoryCell):
                    levels = given.values[known, index].astype(int)
                    models[index] = model.with_exceptions(levels, ratios[known, index])
            ratios = cls(state, reference)._log_ratios(given, rows)
        reference.remember(cls.name, ratios, cls(state, reference).log_ratios)
        # One or two faults do not yet make a column unreliable.
        shares = np.maximum(fault_share(ratios) - 2 / len(reference), 0)
        shares += _MIN_FAULT_SHARE / len(fields)
        return replace(state, shares=shares)

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        ratios = self._tempered(rows, self.log_ratios(rows))
        owners = self.reference.encoder.owners
        part = np.full(rows.views.present.shape, np.nan)
        for view in set(owners.tolist()):
            part[:, view] = soft_maximum(ratios[:, owners == view])
        return {"cell": part + self.state.view_offsets}

    def log_ratios(self, rows: Rows) -> Array:
        """Return an array of shape (n_rows, n_fields), with NaN for a blank."""
        if self.name not in rows.cache:
            width = self.reference.design_matrix(rows).shape[1]
            each = rows.batches(max(_BATCH_CELLS // width, 128))
            rows.cache[self.name] = np.vstack([self._log_ratios(self._predict(b), b) for b in each])
        return rows.cache[self.name]

    def _tempered(self, rows: Rows, ratios: Array) -> Array:
        """Return the log ratios flattened by ``temper``, and those of the stray cells."""
        state = self.state
        is_stray = np.isinf(self.reference.cell_values(rows))
        return np.where(is_stray, state.stray_ratios, temper(ratios, state.shares, state.slope))

    def judge(self, rows: Rows) -> tuple[Array, Array]:
        """Return each cell's log ratio, and its expected value with a 90% range.

        The shapes are (n_rows, n_fields) and (n_rows, n_fields, 3).
        """
        given = self._predict(rows)
        is_filled = ~np.isnan(self.reference.cell_values(rows))
        scores = self._tempered(rows, self._log_ratios(given, rows))
        estimates = np.full((*scores.shape, 3), np.nan)
        for index, (model, has) in enumerate(zip(self.state.models, is_filled.T, strict=True)):
            if model:
                column = given.column(index, has, is_category=isinstance(model, CategoryCell))
                estimates[has, index] = model.estimate(column).T
        return scores, estimates

    def _log_ratios(self, given: Predictions, rows: Rows) -> Array:
        """Return each cell's log ratio of wrong to right, with NaN for a blank."""
        state = self.state
        has = np.isfinite(self.reference.cell_values(rows))
        conditional, marginal, wild = self._likelihoods(given)
        as_fault = (1 - state.wild_share) * marginal + state.wild_share * wild
        return np.where(has, np.log(as_fault / (conditional + state.min_likelihood)), np.nan)

    @cached_property
    def _likelihoods(self) -> Likelihoods:
        return Likelihoods(self.state.models, self._readout.edges)

    def _predict(self, rows: Rows) -> Predictions:
        """Return what the other columns say of each cell, with the row itself left out."""
        reference = self.reference
        design = self.reference.design
        matrix = reference.design_matrix(rows)
        is_fitted = rows.self_index >= 0
        originals = self._originals(rows, matrix)
        predicted, leverage = self._ridge.predict(matrix, rows.self_index, originals)
        basis = self._readout(predicted + design.mean)
        edges = self._readout.edges
        votes = self._tally(rows) if self.state.votes else None
        return Predictions(self._values(rows), basis, leverage, is_fitted[:, None], votes, edges)

    def _originals(self, rows: Rows, matrix: Array) -> Array | None:
        """Return the design of the reference rows as they were fitted, if any has changed since."""
        is_fitted = rows.self_index >= 0
        if not is_fitted.any():
            return None
        fitted = self.reference.design.training[rows.self_index]
        originals = np.where(is_fitted[:, None], fitted, matrix)
        return None if np.array_equal(originals, matrix) else originals

    def _values(self, rows: Rows) -> Array:
        """Return standardised numbers and levels, with some finite value for a blank."""
        stack = self.reference.encoder.stack
        cells = self.reference.cell_values(rows)
        values = np.where(np.isfinite(cells), cells, 0)
        values[:, stack.categories] = stack.levels(cells)
        return values

    def _tally(self, rows: Rows) -> Array:
        """Return the votes of the nearest embeddings for each level of each category."""
        reference = self.reference
        edges = self._readout.edges
        (weights, indices) = self._votes.weights(rows)
        votes = np.zeros((len(rows), edges[-1]))
        levels = self._values(reference.rows)
        cells = reference.cell_values(reference.rows)
        for index in reference.encoder.stack.categories:
            start, stop = edges[index : index + 2]
            known = weights * np.isfinite(cells[:, index])[indices]
            votes[:, start:stop] = tally(known, levels[:, index].astype(int)[indices], stop - start)
        return votes

    @cached_property
    def _readout(self) -> Readout:
        design = self.reference.design
        return Readout([field.encoder for field in design.fields], design.starts.tolist())

    @cached_property
    def _votes(self) -> Votes:
        assert self.state.votes
        return Votes(self.state.votes, self.reference)

    @cached_property
    def _ridge(self) -> ColumnwiseRidge:
        design = self.reference.design
        return self.state.regressions or ColumnwiseRidge.fit(
            design.training, self.state.weights, design.columns, self.state.ridge
        )


def _fit_model(
    encoder: ColumnEncoder, predictions: Predictions, index: int, rows: Array
) -> CategoryCell | NumberCell | None:
    """Return the model of one column from the marked rows, or ``None`` if they are too few."""
    given = predictions.column(index, rows, is_category=isinstance(encoder, CategoryEncoder))
    if len(given.values) < 2:
        return None
    if isinstance(encoder, CategoryEncoder):
        return CategoryCell(LevelModel.fit(given.basis, given.values, given.votes))
    return fit_number(given, encoder.grid, has_levels=len(encoder.knots) > 1)
