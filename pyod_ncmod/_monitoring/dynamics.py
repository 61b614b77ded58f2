"""The evidence in time: how odd a row is together with the mean of its window."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._views.views import by_pattern

from .filters import Filtered
from .normal import fit_normal


@stored("dynamics", "centres spreads precision longest_runs largest")
@dataclass(frozen=True)
class Dynamics:
    """A normal distribution of the readings and their means, and the longest usual runs."""

    centres: Array  # (2 * n_sensors,): of the readings, and then of their means
    spreads: Array
    precision: Array  # of the standardised values
    longest_runs: Array  # (n_sensors,): infinite for a sensor that never moved
    largest: float = 1e15  # squares must stay finite

    @classmethod
    def fit(cls, filtered: Filtered, rows: Array) -> Dynamics:
        """Learn from some of the rows. All of them give the units."""
        values = np.ma.masked_invalid(np.hstack([filtered.levelled, filtered.means]))
        sizes = np.abs(values).max(axis=0).filled(0)
        spreads = values.std(axis=0).filled(0)
        moves = spreads > 1e-12 * sizes
        spreads = np.where(moves, spreads, np.where(sizes > 0, sizes, 1))
        standard = (values[rows] / spreads).filled(np.nan)
        normal = fit_normal(standard)
        # A sensor that these rows lack says nothing of where it lies.
        is_seen = ~np.isnan(standard).all(axis=0)
        centres = np.where(is_seen, normal.mean * spreads, np.nan)
        runs = filtered.runs[rows].max(axis=0)
        return cls(centres, spreads, normal.precision, np.where(moves[: len(runs)], runs, np.inf))

    def standardise(self, filtered: Filtered) -> Array:
        """Return the readings and their means in deviations, with NaN for a blank."""
        values = np.hstack([filtered.levelled, filtered.means])
        with np.errstate(over="ignore"):
            return ((values - self.centres) / self.spreads).clip(-self.largest, self.largest)

    def features(self, filtered: Filtered) -> Array:
        """Return rows as ``Feedback`` takes them: how far each sensor departs, and from the others.

        The second part is the same for a fault at any load, which the readings themselves are not.
        """
        standard = self._filled(self.standardise(filtered))
        errors = standard @ self.precision / np.sqrt(np.diag(self.precision))
        return np.arcsinh(np.hstack([standard, errors, self._stuck(filtered)]))

    def squared_distances(self, filtered: Filtered) -> Array:
        """Return each row's squared Mahalanobis distance, plus that of its stuck sensors."""
        standard = self._filled(self.standardise(filtered))
        distances = np.einsum("ij,ij->i", standard, standard @ self.precision)
        return distances + self._stuck(filtered).sum(axis=1)

    def contributions(self, filtered: Filtered) -> Array:
        """Return how far each sensor is at fault, as squares of shape (n_rows, n_sensors).

        That is by how much the distance would fall without the sensor. Its own departure is added,
        which decides between two sensors that contradict only each other.
        """
        standard = self.standardise(filtered)
        of_reading, of_mean = np.hsplit(self._filled(standard) @ self.precision, 2)
        # Each sensor's own 2 x 2 block of the precision is inverted in closed form.
        a, d = np.split(np.diag(self.precision), 2)
        b = np.diag(self.precision, len(a))
        fall = (d * of_reading**2 - 2 * b * of_reading * of_mean + a * of_mean**2) / (a * d - b**2)
        own = np.nan_to_num(standard[:, : len(a)]) ** 2
        return fall + own + self._stuck(filtered)

    def _stuck(self, filtered: Filtered) -> Array:
        """Return a squared distance for each sensor that has outlasted its longest run.

        It grows with the excess, and by a usual row's distance for each time that run.
        """
        excess = np.maximum(filtered.runs / self.longest_runs - 1, 0)
        return excess * (excess + len(self.precision))

    def _filled(self, standard: Array) -> Array:
        """Give each blank its mean given the rest of its row, at which it adds nothing."""
        is_blank = np.isnan(standard)
        filled = np.where(is_blank, 0, standard)
        if is_blank.any():
            for blanks, rows in by_pattern(is_blank):
                pulls = self.precision[blanks] @ filled[rows].T
                means = -np.linalg.solve(self.precision[np.ix_(blanks, blanks)], pulls)
                filled[np.ix_(rows, blanks)] = means.T
        return filled
