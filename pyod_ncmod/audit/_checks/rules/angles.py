"""Columns of degrees that go together, in which 359 lies beside 2."""

from __future__ import annotations

from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components

from pyod_ncmod._math.arrays import Array

from .relations import Amounts

_TURN = 360
_MIN_SPAN = 300  # degrees that a column covers
_CLOSE = 45  # degrees, within which two columns agree
_MIN_AGREEMENT = 0.8


def find_angles(amounts: Amounts) -> list[list[str]]:
    """Return the groups of columns that span a turn, and agree across its end."""
    names = []
    for name, values in amounts.items():
        known = values[np.isfinite(values)]
        if len(known) and _MIN_SPAN < np.ptp(known) <= _TURN and np.abs(known).max() <= _TURN:
            names.append(name)
    links = np.zeros((len(names), len(names)), bool)
    for (a, first), (b, second) in combinations(enumerate(names), 2):
        gaps = np.abs(amounts[first] - amounts[second])
        wraps = gaps > _TURN - _CLOSE
        n_close = np.sum(gaps < _CLOSE) + wraps.sum()
        links[a, b] = wraps.sum() > 1 and n_close > _MIN_AGREEMENT * np.isfinite(gaps).sum()
    _, groups = connected_components(links, directed=False)
    shared = np.flatnonzero(np.bincount(groups) > 1)
    return [[names[index] for index in np.flatnonzero(groups == group)] for group in shared]


def whole_turns(amounts: Amounts, names: list[str]) -> dict[str, Array]:
    """Return the degrees to take from each angle, so that it lies near the others of its row."""
    angles = np.column_stack([amounts[name] for name in names])
    mean = np.angle(np.nansum(np.exp(1j * np.radians(angles)), axis=1), deg=True)
    turns = np.nan_to_num(np.round((angles - mean[:, None]) / _TURN))
    return dict(zip(names, _TURN * turns.T, strict=True))
