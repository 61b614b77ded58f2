"""Whether a number that was the same in every training row has moved."""

from __future__ import annotations

from collections.abc import Collection
from typing import ClassVar

import numpy as np

from pyod_ncmod._scores.family import CELL, Family, FitContext
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._scores.rows import Parts, Rows
from pyod_ncmod._views.plan import Plan


class Constants(Family[None]):
    """The part for a constant that has moved."""

    name = "constants"
    parts: ClassVar = {"constant": (CELL, "it finds a row in which a constant has moved")}
    is_recalled = False  # rows are recognised by their other columns

    @classmethod
    def obstacle(cls, plan: Plan) -> str | None:
        return None if plan.n_constants else "no number is the same in every row"

    @classmethod
    def fit(cls, reference: Reference, context: FitContext) -> None:
        return None

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        """Return the log ratio of a fault to a right row.

        What none of ``n`` right rows did is ``n`` times likelier as a fault, or more if far.
        """
        with np.errstate(divide="ignore"):
            ratios = np.log(len(self.reference) * rows.departures)
        return {"constant": np.where(rows.views.present & (rows.departures > 0), ratios, np.nan)}
