"""Fill blanks with their mean given the rest of the row, so that they raise no suspicion."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.linalg import cholesky, dot, gram, inverse

_FEW_BLANKS = 0.02  # up to this share, filling in means hardly weakens the correlations


@stored("imputer", "mean precision groups n_sweeps")
@dataclass(frozen=True)
class GaussianImputer:
    """A normal model that fills blanks, by sweeps over the groups of columns that are blank.

    An exact solution would take a matrix inverse for each pattern of blanks.
    """

    mean: Array  # (n_columns,)
    precision: Array  # (n_columns, n_columns)
    groups: Array  # (n_groups, 2): where each starts and stops; those that hold others come first
    n_sweeps: int = 4

    @classmethod
    def fit(cls, values: Array, groups: Array, ridge: float, n_rounds: int) -> GaussianImputer:
        """Fit by stochastic EM. ``values``, of shape (n_rows, n_columns), has NaN for a blank."""
        is_known = ~np.isnan(values)
        rng = np.random.RandomState(0)
        mean = np.where(is_known, values, 0).sum(axis=0) / np.maximum(is_known.sum(axis=0), 1)
        centred = np.where(is_known, values - mean, 0)
        for rounds_left in reversed(range(n_rounds)):
            imputer = cls(mean, inverse(gram(centred), ridge) * len(values), groups)
            centred = imputer.fill(values, rng) - mean if rounds_left else centred
        return imputer

    def fill(self, values: Array, rng: np.random.RandomState | None = None) -> Array:
        """Fill in means, or with ``rng`` draws.

        Means fit the row too well to learn from: every complete row would then seem to be wrong.
        """
        is_blank = np.isnan(values)
        centred = np.where(is_blank, 0, values - self.mean)
        pending = is_blank.copy()
        steps = []
        for start, stop in self.groups[is_blank[:, self.groups[:, 0]].any(axis=0)].tolist():
            rows = np.flatnonzero(pending[:, start:stop].all(axis=1))
            if len(rows):
                pending[rows, start:stop] = False
                steps.append((rows, slice(start, stop), *self._conditional(start, stop)))
        for _ in range(self.n_sweeps):
            for rows, group, to_residual, to_noise in steps:
                centred[rows, group] -= dot(centred[rows], to_residual)
                if rng:
                    centred[rows, group] += dot(rng.randn(len(rows), len(to_noise)), to_noise)
        return np.where(is_blank, centred + self.mean, values)

    def _conditional(self, start: int, stop: int) -> tuple[Array, Array]:
        """Return the maps from a row to a group's residual, and from white noise to the group's."""
        if (start, stop) not in self._conditionals:
            covariance = inverse(self.precision[start:stop, start:stop])
            to_residual = dot(self.precision[:, start:stop], covariance)
            self._conditionals[start, stop] = to_residual, cholesky(covariance).T
        return self._conditionals[start, stop]

    @cached_property
    def _conditionals(self) -> dict[tuple[int, int], tuple[Array, Array]]:
        return {}


def count_rounds(blank_share: float) -> int:
    """Return how many rounds of EM the column with the most blanks needs."""
    return 1 if blank_share <= _FEW_BLANKS else 2 if blank_share <= 5 * _FEW_BLANKS else 4
