"""The base of the score parts that only older models have."""

from __future__ import annotations

from pyod_ncmod._scores.family import Family, FitContext, State
from pyod_ncmod._scores.reference import Reference


class Retired(Family[State]):
    """A family that measures with a stored state, and is never fitted."""

    @classmethod
    def fit(cls, reference: Reference, context: FitContext) -> State:
        raise ValueError(f"The model lacks the state of its part {cls.name!r}.")
