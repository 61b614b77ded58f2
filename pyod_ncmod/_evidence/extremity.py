"""How far a view lies from its centre, before scaling tames its tails."""

from __future__ import annotations

from collections.abc import Collection

from .family import Family, FitContext, Parts, Reference, Rows


class Extremity(Family[None]):
    name = "extremity"
    oddness_parts = ("extremity",)
    is_recalled = False  # scaling can make a huge row equal to a reference row

    @classmethod
    def fit(cls, reference: Reference, context: FitContext) -> None:
        return None

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        return {"extremity": rows.extremity}
