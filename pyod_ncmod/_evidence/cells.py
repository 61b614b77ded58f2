"""How much likelier each cell is as a fault than given the rest of its row."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from .._data.views import Array
from .._preprocessing.column_encoders import CategoryEncoder, ColumnEncoder, NumberEncoder
from .._stats.cell_models import CategoryCell, NumberCell, Prediction
from .._stats.columnwise_ridge import ColumnwiseRidge
from .._stats.conditionals import LevelModel
from .._stats.mixture import fault_share, temper
from .._stats.robust import soft_maximum
from .._storage import stored
from .family import Family, FitContext, Parts, Reference, Rows

_TINY = 1e-100
_MIN_FAULT_SHARE = 0.02  # of the rows


@stored("cells", "weights models stray_ratios shares view_offsets ridge wild_share slope")
@dataclass(frozen=True)
class CellsState:
    weights: Array  # (n_reference,): low for rows with a gross error
    models: list[CategoryCell | NumberCell | None]  # by field; None where too little is known
    stray_ratios: Array  # (n_fields,): the log ratio of a cell that is no number or date
    shares: Array  # (n_fields,): of the cells that seem to be wrong
    view_offsets: Array  # (n_views,): the log of each view's prior weight
    ridge: float = 3.0
    wild_share: float = 0.1  # of the faults; the others are values of other rows
    slope: float = 0.35  # see ``temper``


class Cells(Family[CellsState]):
    name = "cells"
    oddness_parts = ("cell",)
    is_log_ratio = True

    @classmethod
    def applies(cls, reference: Reference) -> bool:
        return bool(reference.fields)

    @classmethod
    def fit(cls, reference: Reference, context: FitContext) -> CellsState:
        fields, n_views = reference.fields, len(reference.views.blocks)
        strays = np.array([np.isinf(f.of(reference.rows.cells)[:, 0]).mean() for f in fields])
        # A view that the user named, such as a label, is as suspect as one of many columns.
        sizes = np.bincount([field.view for field in fields], minlength=n_views).clip(min=1)
        state = CellsState(
            weights=_robust_weights(reference),
            models=[],
            stray_ratios=-3 * np.log(np.maximum(strays, 1e-3)),
            shares=np.zeros(len(fields)),
            view_offsets=np.log(sizes / sizes.mean()) * context.is_automatic,
        )
        family = cls(state, reference)
        predictions = list(family.predictions(reference.training_rows))
        pairs = zip(fields, predictions, strict=True)
        family.state = state = replace(
            state, models=[_fit_model(f.encoder, p[1]) for f, p in pairs]
        )
        ratios = family._log_ratios(predictions)
        reference.remember(
            cls.name, ratios, lambda rows: family._log_ratios(family.predictions(rows))
        )
        # One or two faults do not yet make a column unreliable.
        shares = np.maximum(fault_share(ratios) - 2 / len(reference), 0)
        return replace(state, shares=shares + _MIN_FAULT_SHARE / len(fields))

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        ratios = self._tempered(rows, self.log_ratios(rows))
        owners = np.array([field.view for field in self.reference.fields])
        part = np.full(rows.views.present.shape, np.nan)
        for view in np.unique(owners):
            part[:, view] = soft_maximum(ratios[:, owners == view])
        return {"cell": part + self.state.view_offsets}

    def log_ratios(self, rows: Rows) -> Array:
        """Return an array of shape (n_rows, n_fields), with NaN for a blank."""
        if self.name not in rows.cache:
            rows.cache[self.name] = self._log_ratios(self.predictions(rows))
        return rows.cache[self.name]

    def _tempered(self, rows: Rows, ratios: Array) -> Array:
        state = self.state
        return np.where(
            self._is_stray(rows), state.stray_ratios, temper(ratios, state.shares, state.slope)
        )

    def judge(self, rows: Rows) -> tuple[Array, Array]:
        """Return each cell's log ratio, and its expected value with a 90% range.

        The shapes are (n_rows, n_fields) and (n_rows, n_fields, 3).
        """
        predictions = list(self.predictions(rows))
        scores = self._tempered(rows, self._log_ratios(predictions))
        if self._is_stray(rows).any():
            predictions = list(self.predictions(rows, blanks=True))
        estimates = np.full((*scores.shape, 3), np.nan)
        for index, (has, given) in enumerate(predictions):
            if model := self.state.models[index]:
                estimates[has, index] = model.estimate(given).T
        return scores, estimates

    def _is_stray(self, rows: Rows) -> Array:
        return np.isinf([field.of(rows.cells)[:, 0] for field in self.reference.fields]).T

    def _log_ratios(self, predictions: Iterable[tuple[Array, Prediction]]) -> Array:
        state, columns = self.state, []
        for model, (has, given) in zip(state.models, predictions, strict=True):
            columns.append(np.full(len(has), np.nan))
            if model:
                conditional, marginal, wild = model.likelihoods(given)
                as_fault = (1 - state.wild_share) * marginal + state.wild_share * wild
                columns[-1][has] = np.log(as_fault) - np.log(conditional + _TINY)
        return np.column_stack(columns)

    def predictions(
        self, rows: Rows, *, blanks: bool = False
    ) -> Iterator[tuple[Array, Prediction]]:
        """Yield, for each field, a mask of the rows that have a value, and their predictions."""
        design = self.reference.design
        results = self._ridge.predict(self.reference.design_matrix(rows), rows.self_index)
        for index, (field, (basis, leverage)) in enumerate(
            zip(design.fields, results, strict=True)
        ):
            prepared, encoder = field.of(rows.cells), field.encoder
            basis = basis + design.means(index)
            if isinstance(encoder, CategoryEncoder):
                values, basis = encoder.levels(prepared), basis[:, : len(encoder.ranks) + 1]
            else:
                values, basis = prepared[:, 0], encoder.as_hats(basis)
            has = np.isfinite(prepared[:, 0]) | blanks
            yield has, Prediction(values[has], basis[has], leverage[has], rows.self_index[has] >= 0)

    @cached_property
    def _ridge(self) -> ColumnwiseRidge:
        design = self.reference.design
        return ColumnwiseRidge(
            design.training, self.state.weights, design.columns, self.state.ridge
        )


def _robust_weights(reference: Reference) -> Array:
    """Least squares would let one gross error blur an exact relation between numbers."""
    design, worst = reference.design, np.zeros(len(reference))
    numbers = [i for i, f in enumerate(design.fields) if isinstance(f.encoder, NumberEncoder)]
    if numbers:
        bases = [design.training[:, design.columns[index]] for index in numbers]
        edges = np.cumsum([0, *(basis.shape[1] for basis in bases)])
        matrix, blocks = np.hstack(bases), [slice(*pair) for pair in pairwise(edges)]
        ridge = ColumnwiseRidge(matrix, np.ones(len(matrix)), blocks, CellsState.ridge)
        results = ridge.predict(matrix, reference.rows.self_index)
        for index, (predicted, _) in zip(numbers, results, strict=True):
            field = design.fields[index]
            assert isinstance(field.encoder, NumberEncoder)
            hats = field.encoder.as_hats(predicted + design.means(index))
            errors = field.of(reference.rows.cells)[:, 0] - np.einsum(
                "ij,j", hats, field.encoder.grid
            )
            errors = np.abs(np.nan_to_num(errors, posinf=0))
            worst = (
                np.maximum(worst, errors / (np.quantile(errors[errors > 0], 0.95) + 1e-3))
                if errors.any()
                else worst
            )
    return 1 / (1 + (worst / 4) ** 4) + 1e-3


def _fit_model(encoder: ColumnEncoder, given: Prediction) -> CategoryCell | NumberCell | None:
    if len(given.values) < 2:
        return None
    if isinstance(encoder, CategoryEncoder):
        return CategoryCell(LevelModel.fit(given.basis, given.values))
    return NumberCell.fit(given, encoder.grid, has_levels=len(encoder.knots) > 1)
