"""A column's profile of format 2 or 3, which kept no history."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod.audit._gate.profiles import Profile


@stored(
    "former profile", "column n_rows n_blank history categories n_single texts longest_run in_runs"
)
@dataclass(frozen=True)
class FormerProfile(Profile):
    """A profile whose history was made up when it was opened."""

    def advance(self, dates: Array, level: float) -> float:
        # The findings of those formats rest on the distance from the last date.
        return float(np.quantile(dates, level) - np.quantile(self.values, 0.998, method="nearest"))

    def missing_groups(self, values: Array) -> list[Any]:
        # Format 2 kept neither the texts nor the counts of categories, so any may have been rare.
        if self.column.type == "category" and not self.texts:
            return []
        return super().missing_groups(values)
