"""Columns of whole numbers that name things, as zip codes do, and measure nothing."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array

_MAX_ROWS = 50_000
_MIN_CODES = 20  # that recur
_DETERMINES = 0.9  # how often, beyond chance, two rows with one code agree in another column
_MIN_CHANGES = 0.1  # of the steps from one code to the next, at which that column changes


@stored("code", "known determined")
@dataclass(frozen=True)
class Code:
    """A number that determines some words. A detector expects of it what its neighbours have."""

    known: Array  # the values that recur, sorted
    determined: list[str]

    @classmethod
    def fit(cls, values: Array, words: pd.DataFrame) -> Code | None:
        """Return a column as a code, if its equal values share words and adjacent ones do not."""
        rows = np.flatnonzero(np.isfinite(values))[:_MAX_ROWS]
        rows = rows[np.argsort(values[rows], kind="stable")]
        is_repeat = np.diff(values[rows]) == 0
        known = np.unique(values[rows[1:][is_repeat]])
        if len(known) < _MIN_CODES or np.any(known % 1):
            return None
        determined = []
        for name, cells in words.items():
            codes, _ = pd.factorize(cells.to_numpy()[rows], use_na_sentinel=False)
            changes = np.diff(codes) != 0
            by_chance = 1 - np.sum((np.bincount(codes) / len(codes)) ** 2)
            is_determined = changes[is_repeat].mean() < (1 - _DETERMINES) * by_chance
            if is_determined and changes[~is_repeat].mean() > _MIN_CHANGES:
                determined.append(name)
        return cls(known, determined) if determined else None

    def is_lone(self, values: Array) -> Array:
        """Mark the plausible codes that too few rows have for anything to be expected of them."""
        is_within = (values > self.known[0] / 2) & (values < 2 * self.known[-1])
        return is_within & (values % 1 == 0) & ~np.isin(values, self.known)
