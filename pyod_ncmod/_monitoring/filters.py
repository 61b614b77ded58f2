"""Causal filters that put each reading beside its past. Any cut into batches gives one result."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array

from .channels import Channels
from .lags import find_delays
from .normal import fit_normal

# The variance of a sensor's level between stretches, over that within them, at which the level may
# go as far again. The leash grows with the square, so that a level which held still gets none.
_WANDERING = 0.1
_NEGLIGIBLE = 0.01  # a leash of so few deviations is not worth its time


@stored("past readings", "readings levelled sums last runs")
@dataclass(frozen=True)
class Past:
    """All that the filters remember. Each array ends in an axis of sensors."""

    readings: Array  # as many rows as the longest delay
    levelled: Array  # the window but for its last row
    sums: Array  # (2, n_sensors): of the recent departures from the centre, and of their weights
    last: Array
    runs: Array


class Filtered(NamedTuple):
    """Readings after the filters. Each array has the shape (n_rows, n_sensors)."""

    levelled: Array  # delayed, and without the wander of their level; NaN for a blank
    means: Array  # of those over the window; NaN unless it is full
    runs: Array  # for how many rows each reading has stayed the same

    def take(self, rows: Array) -> Filtered:
        return Filtered(*(values[rows] for values in self))


@stored("filters", "window delays centres bounds leashes pulls level_span n_sweeps")
@dataclass(frozen=True)
class Filters:
    """Delays the sensors that lead, takes out a wandering level, and averages over a window."""

    window: int
    delays: Array  # (n_sensors,)
    centres: Array
    bounds: Array  # (2, n_sensors): a wild reading moves the level no more than one at these
    leashes: Array  # how far from its centre a level is followed; 0 if it did not wander
    pulls: Array  # (n_sensors, n_sensors): row j gives j's error when the others predict it
    level_span: float  # in rows
    n_sweeps: int = 4

    @classmethod
    def fit(cls, readings: Array, channels: Channels, window: int, n_stretches: int) -> Filters:
        """Learn from readings of shape (n_rows, n_sensors), with NaN for a blank."""
        known = np.ma.masked_invalid(readings)
        centres = known.mean(axis=0)
        levels = np.ma.vstack([each.mean(axis=0) for each in np.array_split(known, n_stretches)])
        between = levels.var(axis=0)
        within = (known.var(axis=0) - between).clip(min=1e-3 * between)
        leashes = (np.ma.sqrt(between) * (between / within / _WANDERING) ** 2).filled(0)
        leashes *= channels.may_wander
        spreads = np.ma.masked_equal(known.std(axis=0), 0).filled(1)
        leashes[leashes < _NEGLIGIBLE * spreads] = 0
        precision = fit_normal(((known - centres) / spreads).filled(np.nan)).precision
        precision = precision / np.outer(spreads, spreads)
        lowest = (known.min(axis=0) - centres).filled(0) - leashes
        highest = (known.max(axis=0) - centres).filled(0) + leashes
        return cls(
            window,
            find_delays(readings, channels.owners),
            centres.filled(0),
            np.array([lowest, highest]),
            leashes,
            precision / np.diag(precision)[:, None],
            len(readings) / n_stretches,
        )

    def start(self) -> Past:
        """Return the past of a first row, of which nothing is known."""
        width = len(self.centres)
        return Past(
            readings=np.full((self.delays.max(initial=0), width), np.nan),
            levelled=np.full((self.window - 1, width), np.nan),
            sums=np.zeros((2, width)),
            last=np.full(width, np.nan),
            runs=np.zeros(width, int),
        )

    def apply(self, readings: Array, past: Past) -> tuple[Filtered, Past]:
        """Filter some consecutive readings, and return them with the past of the next."""
        n_rows = len(readings)
        steps = np.arange(n_rows)[:, None]
        history = np.vstack([past.readings, readings])
        delayed = np.take_along_axis(history, steps + len(past.readings) - self.delays, axis=0)

        departures = (delayed - self.centres).clip(*self.bounds)
        is_known = ~np.isnan(departures)
        terms = np.stack([np.where(is_known, departures, 0), is_known], axis=1)
        sums = smooth(terms, self.level_span, past.sums)
        levels = sums[:, 0] / np.maximum(sums[:, 1], 1e-300)
        levelled = delayed - self._followed(levels)

        recent = np.vstack([past.levelled, levelled])
        means = sliding_window_view(recent, self.window, axis=0).mean(axis=-1)

        has_changed = readings != np.vstack([past.last, readings[:-1]])
        run_starts = np.maximum.accumulate(np.where(has_changed, steps, -past.runs), axis=0)
        runs = steps + 1 - run_starts

        rest = (history[n_rows:], recent[n_rows:], sums[-1], readings[-1], runs[-1])
        return Filtered(levelled, means, runs), Past(*map(np.copy, rest))

    def _followed(self, levels: Array) -> Array:
        """Return the shifts within the leashes that leave the likeliest levels.

        Each leash by itself would break the relation between sensors whose leashes differ.
        """
        shifts = levels.clip(-self.leashes, self.leashes)
        rest = levels - shifts
        for _ in range(self.n_sweeps if rest.any() else 0):
            for sensor in np.flatnonzero(self.leashes):
                leash = self.leashes[sensor]
                wanted = shifts[:, sensor] + rest @ self.pulls[sensor]
                shifts[:, sensor] = np.minimum(np.maximum(wanted, -leash), leash)
                rest[:, sensor] = levels[:, sensor] - shifts[:, sensor]
        return shifts


def smooth(values: Array, span: float, before: Array | float) -> Array:
    """Return the exponentially weighted moving average along axis 0, which was ``before``."""
    weight = 2 / (span + 1)
    state = (1 - weight) * np.asarray(before)[None]
    return lfilter([weight], [1, weight - 1], values, axis=0, zi=state)[0]
