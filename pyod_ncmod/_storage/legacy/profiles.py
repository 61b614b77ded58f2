"""A column's profile of format 2, which kept no runs, no drift and no counts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod.audit._gate.profiles import Profile


@stored(
    "former profile",
    "column n_rows n_blank values n_single counts texts longest_run follows_time drift",
)
@dataclass(frozen=True)
class FormerProfile(Profile):
    """A profile that makes cautious guesses at what it did not keep."""

    def has_more_blanks(self, values: Array) -> bool:
        # The rows of a constant were not counted.
        return bool(self.n_rows) and super().has_more_blanks(values)

    def _share_of(self, value: float) -> float:
        if self.column.type != "category":
            return super()._share_of(value)
        return 0.9 if value in self.values else 0.0  # any category may have been the usual one

    def _category_counts(self) -> Array:
        return np.ones(len(self.values), int)

    def _usual_run(self) -> float:
        # Each value is taken for one run.
        return 1.5 * (self.n_rows - self.n_blank) / len(np.unique(self.values))

    def _independent_share(self, values: Array, dates: Sequence[Array]) -> float:
        return 1

    def _wanders(self, values: Array, dates: Sequence[Array]) -> bool:
        return False
