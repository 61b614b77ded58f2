"""Find the views and sensors that others follow with a lag."""

from __future__ import annotations

import numpy as np

from pyod_ncmod._math.arrays import Array

# The search takes the product of these, and of the sensors once more.
_MAX_LAG = 64
_MAX_ROWS = 4096
_MAX_SENSORS = 256
_ROWS_PER_LAG = 10  # a longer lag leaves too little overlap to tell it from chance
_RIDGE = 1e-3
_N_SWEEPS = 2


def find_delays(readings: Array, owners: Array) -> Array:
    """Return the rows by which to delay each sensor, so that all are in step with their followers.

    ``readings`` has the shape (n_rows, n_sensors), with NaN for a blank, and ``owners`` names each
    sensor's view. Each view, and then each sensor, is shifted to where the others explain it best.
    A shift must halve the variance that they leave unexplained, which chance seldom does.
    """
    delays = np.zeros(len(owners), int)
    if not 1 < len(owners) <= _MAX_SENSORS:
        return delays
    max_lag = min(_MAX_LAG, len(readings) // _ROWS_PER_LAG)
    correlations = _lagged_correlations(readings[-_MAX_ROWS:], max_lag)
    groups = [*(owners == view for view in np.unique(owners)), *np.eye(len(owners), dtype=bool)]
    for group in groups * _N_SWEEPS:
        shifts = np.arange(-max_lag, max_lag + 1)
        shifts = shifts[np.ptp(delays + np.outer(shifts, group), axis=1) <= max_lag]
        unexplained = _log_unexplained(correlations, delays, group, shifts)
        if unexplained.min() < unexplained[shifts == 0] - np.log(2):
            delays += shifts[unexplained.argmin()] * group
    return delays - delays.min()


def _lagged_correlations(readings: Array, max_lag: int) -> Array:
    """Return, at ``[k, i, j]``, the correlation of sensor ``i`` with sensor ``j`` ``k`` rows later.

    A negative ``k`` counts from the end. All sums are divided by the number of rows, which favours
    the shortest lag that fits a wave.
    """
    known = np.ma.masked_invalid(readings)
    standard = ((known - known.mean(axis=0)) / known.std(axis=0)).filled(0)
    n_rows, width = standard.shape
    ahead = np.array([standard[: n_rows - k].T @ standard[k:] / n_rows for k in range(max_lag + 1)])
    ahead[0] += _RIDGE * np.eye(width)
    return np.concatenate([ahead, ahead[:0:-1].swapaxes(1, 2)])


def _log_unexplained(correlations: Array, delays: Array, group: Array, shifts: Array) -> Array:
    """Return, for each shift of a group of sensors, its log generalised variance given the rest."""

    def between(first: Array, second: Array, shift: Array | int = 0) -> Array:
        rows, columns = np.ix_(first, second)
        return correlations[delays[rows] + shift - delays[columns], rows, columns]

    across = between(group, ~group, shifts[:, None, None])
    explained = across @ np.linalg.inv(between(~group, ~group)) @ across.swapaxes(1, 2)
    return np.linalg.slogdet(between(group, group) - explained)[1]
