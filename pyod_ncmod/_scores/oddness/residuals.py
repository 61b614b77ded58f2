"""How odd a wide row is: the largest error when each column is predicted from the rest.

A distance adds up all columns, so among hundreds it hardly notices one wild cell.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._scores.family import ODDNESS, Family, FitContext
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._scores.rows import BATCH_ROWS, Parts, Rows
from pyod_ncmod._views.plan import Plan

from .distances import Distances


@stored("residuals", "views steps largest_step least_variance floor")
@dataclass(frozen=True)
class ResidualsState:
    """The columns whose errors are measured, and the bounds on their spreads."""

    views: list[int]  # those in which one column has a meaning
    steps: Array  # (n_columns,): the least by which each column moves
    largest_step: float = 8.0  # deviations; it bounds the error of a flag that is seldom set
    least_variance: float = 0.01  # of a column's errors, as a share of the mean of all columns
    floor: float = 0.02  # keeps the logarithm finite


class Residuals(Family[ResidualsState]):
    """The part that is the log of a row's largest standardised regression error."""

    name = "residuals"
    parts: ClassVar = {"largest_residual": (ODDNESS, "it finds one wild cell among many")}
    needs_trust = True
    needs = (Distances,)

    @classmethod
    def obstacle(cls, plan: Plan) -> str | None:
        return None if _measured(plan) else "every view is sparse or an embedding"

    @classmethod
    def fit(cls, reference: Reference, context: FitContext) -> ResidualsState:
        views = _measured(context.plan)
        steps = [reference.smallest_steps[view] for view in views]
        return ResidualsState(views, np.concatenate(steps))

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        largest = [
            np.abs(self._errors(batch) / self._spreads).max(axis=1)
            for batch in rows.batches(2 * BATCH_ROWS)
        ]
        logs = np.log(np.concatenate(largest) + self.state.floor)
        present = rows.views.present
        is_known = present & present[:, self.state.views].any(axis=1, keepdims=True)
        return {"largest_residual": np.where(is_known, logs[:, None], np.nan)}

    def _errors(self, rows: Rows) -> Array:
        """Return the shape (n_rows, n_columns), with 0 in a view that a row lacks."""
        (distances,) = self.needed
        views = self.state.views
        errors = distances.regression_errors(rows, views)
        widths = [rows.views.blocks[view].shape[1] for view in views]
        return errors * np.repeat(rows.views.present[:, views], widths, axis=1)

    @cached_property
    def _spreads(self) -> Array:
        """The usual error of each column."""
        (distances,) = self.needed
        variances = np.square(self._errors(self.reference.rows[distances.state.pool])).mean(axis=0)
        least = self.state.least_variance * (variances.mean() or 1)
        return np.sqrt(variances + (self.state.steps / self.state.largest_step) ** 2 + least)


def _measured(plan: Plan) -> list[int]:
    """Return the views in which one column has a meaning."""
    return [view for view, (_, kind) in enumerate(plan.views) if kind in ("table", "vector")]
