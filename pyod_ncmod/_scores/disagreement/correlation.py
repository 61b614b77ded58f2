"""How badly a view fits what the others predict along their canonical directions.

Kernels weigh all directions of a view alike. This weighs each by how well it can be predicted.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.cca import Variates, cross_fit, linked
from pyod_ncmod._math.linalg import dot
from pyod_ncmod._scores.family import DISAGREEMENT, Family, FitContext
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._scores.rows import Parts, Rows
from pyod_ncmod._views.encoding.column_encoders import NumberEncoder
from pyod_ncmod._views.encoding.projection import Projection, fit_projections
from pyod_ncmod._views.plan import Plan
from pyod_ncmod._views.views import Views

_N_COMPONENTS = 48


@stored("correlation", "projections directions predictors variates")
@dataclass(frozen=True)
class CorrelationState:
    """Each view's canonical directions, by fold."""

    projections: list[Projection | None]  # None for a table, whose columns' bases serve
    directions: list[Array]  # these three are as ``cross_fit`` returns them
    predictors: list[Array]
    variates: list[list[Variates]]


class Correlation(Family[CorrelationState]):
    """The part that is a log ratio of independent views to correlated ones."""

    name = "correlation"
    parts: ClassVar = {
        "correlation": (DISAGREEMENT, "each view is predicted from the others by a regression")
    }

    @classmethod
    def obstacle(cls, plan: Plan) -> str | None:
        return None if len(plan.views) > 1 else "there is only one view"

    @classmethod
    def fit(cls, reference: Reference, context: FitContext) -> CorrelationState:
        views = reference.views
        projections: list[Projection | None] = []
        for view, block in enumerate(views.blocks):
            alone = Views([block], views.present[:, [view]])
            if _has_bases(reference, view):
                projections.append(None)
            else:
                projections += fit_projections(alone, _N_COMPONENTS, context.seed)
        rows = (
            reference.training_rows if any(each is None for each in projections) else reference.rows
        )
        design, spans = _design(projections, rows, reference)
        return CorrelationState(projections, *cross_fit(design, spans, views.present))

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        state = self.state
        part = np.empty(rows.views.present.shape)
        design, spans = _design(state.projections, rows, self.reference)
        folds = rows.folds(len(state.variates[0]))
        for fold in np.unique(folds):
            inputs = design[folds == fold]
            for view, span in enumerate(spans):
                given = dot(inputs[:, span], state.directions[view][fold])
                predicted = dot(inputs, state.predictors[view][fold])
                part[folds == fold, view] = state.variates[view][fold].log_ratio(given, predicted)
        return {"correlation": np.where(linked(rows.views.present), part, np.nan)}


def _has_bases(reference: Reference, view: int) -> bool:
    """Whether a view has words, or numbers so few that each gets a curve and not only a line."""
    encoders = [field.encoder for field in reference.fields if field.view == view]
    return any(not isinstance(each, NumberEncoder) or len(each.knots) > 2 for each in encoders)


def _design(
    projections: list[Projection | None], rows: Rows, reference: Reference
) -> tuple[Array, list[slice]]:
    """Put the views side by side, and say where each lies."""
    blocks = []
    for view, projection in enumerate(projections):
        if projection is None:
            blocks.append(reference.design_matrix(rows)[:, reference.design.view_spans[view]])
        else:
            compressed = projection.apply(rows.views.blocks[view], reference.device)[0]
            # A huge row must not swamp the regressions.
            blocks.append(np.arcsinh(compressed.cpu().numpy()) * rows.views.present[:, view, None])
    edges = np.cumsum([0, *(block.shape[1] for block in blocks)])
    return np.hstack(blocks).astype(np.float64), [slice(*pair) for pair in pairwise(edges)]
