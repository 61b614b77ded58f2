"""Normal scores: a rising map that makes each column about normal, whatever its shape."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.linalg import search_rows

_LEVELS = ndtr(np.linspace(-3, 3, 25))
_LONGEST_STEP = 1.0  # in deviations; a flag that is seldom set would otherwise lie far out


@stored("normal scores", "knots heights")
@dataclass(frozen=True)
class NormalScores:
    """A map to normal scores: linear between quantiles, flat past the outer ones, and 0 at 0."""

    knots: Array  # (n_columns, n_knots)
    heights: Array

    @classmethod
    def fit(cls, values: Array, gain: float) -> NormalScores:
        """Fit it to values of shape (n_rows, n_columns). ``gain`` scales its result."""
        ordered = np.sort(np.ascontiguousarray(values.T), axis=1)
        knots = ordered[:, (_LEVELS * len(values)).astype(int)]
        below = search_rows(ordered, knots)
        up_to = search_rows(ordered, np.nextafter(knots, np.inf))
        scores = ndtri((below + up_to + 1) / (2 * len(values) + 2))
        steps = np.minimum(np.diff(scores, axis=1, prepend=scores[:, :1]), _LONGEST_STEP)
        result = cls(knots, gain * steps.cumsum(axis=1))
        return cls(knots, result.heights - result(np.zeros((1, len(knots)))).T)

    def __call__(self, values: Array) -> Array:
        # The columns are laid end to end, so that one call interpolates them all.
        offsets = np.ptp(self.knots) + 1 + np.zeros(len(self.knots))
        offsets = offsets.cumsum()[:, None]
        inside = values.T.clip(self.knots[:, :1], self.knots[:, -1:]) + offsets
        return np.interp(inside, (self.knots + offsets).ravel(), self.heights.ravel()).T
