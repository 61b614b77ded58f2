"""How far a view lies from its centre, before scaling tames its tails."""

from __future__ import annotations

from collections.abc import Collection

from pyod_ncmod._scores.rows import Parts, Rows

from .retired import Retired


class Extremity(Retired[None]):
    """The retired part "extremity", which needs no state."""

    name = "extremity"
    is_recalled = False  # scaling can make a huge row equal to a reference row

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        return {"extremity": rows.extremity}
