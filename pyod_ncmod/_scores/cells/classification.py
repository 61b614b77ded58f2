"""How much likelier a label is as a fault than given the other views."""

from __future__ import annotations

from collections.abc import Collection
from typing import ClassVar

import numpy as np

from pyod_ncmod._math.cca import linked
from pyod_ncmod._scores.family import DISAGREEMENT, Family, FitContext
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._scores.rows import Parts, Rows
from pyod_ncmod._views.plan import Plan

from .cell_faults import Cells


class Classification(Family[None]):
    """The log ratio of a view that is one cell, such as a label, as a part of disagreement.

    It is judged as any cell is, but a wrong one makes the views disagree.
    """

    name = "classification"
    parts: ClassVar = {
        "classification": (DISAGREEMENT, "a view is one cell, which the other views predict")
    }
    needs = (Cells,)

    @classmethod
    def obstacle(cls, plan: Plan) -> str | None:
        return None if 1 in plan.n_cells else "no view is a single cell"

    @classmethod
    def fit(cls, reference: Reference, context: FitContext) -> None:
        return None

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        ratios = self.needed[0].log_ratios(rows)
        present = rows.views.present
        owners = self.reference.encoder.owners
        part = np.full(present.shape, np.nan)
        is_alone_in_view = np.bincount(owners)[owners] == 1
        for field in np.flatnonzero(is_alone_in_view):
            part[:, owners[field]] = ratios[:, field]
        if present.shape[1] == 2 or len(owners) == 1:  # the others disagree with it as much
            part[:] = np.fmax.reduce(part, axis=1, keepdims=True)
        return {"classification": np.where(linked(present), part, np.nan)}
