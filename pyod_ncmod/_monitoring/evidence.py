"""The steps from a log to evidence, which fitting and watching share."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from pyod.models.base import BaseDetector

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._views.views import Views

from .channels import Channels
from .filters import Filtered, Filters, Past, smooth


def filter_rows(
    views: Views, gaps: Array, channels: Channels, filters: Filters, past: Past
) -> tuple[Views, Filtered, Past]:
    """Return the rows as the detector sees them, their filtered readings, and the next past.

    ``gaps`` marks the rows that follow a gap, and so have no past.
    """
    selected = channels.select(views)
    readings = channels.readings(selected)
    is_stray = np.isinf(readings)
    readings[is_stray] = np.nan
    pieces = []
    for rows in _unbroken(gaps):
        piece, past = filters.apply(readings[rows], filters.start() if gaps[rows.start] else past)
        pieces.append(piece)
    filtered = Filtered(*map(np.vstack, zip(*pieces, strict=True)))
    seen = channels.with_readings(selected, np.where(is_stray, np.inf, filtered.levelled))
    return seen, filtered, past


def measure(detector: BaseDetector, channels: Channels, seen: Views, squared: Array) -> Array:
    """Return the detector's score and the log distance in time, as (n_rows, 2); NaN for none.

    ``squared`` has the rows' squared distances in time.
    """
    evidence = np.full((len(seen), 2), np.nan)
    has_cells = np.flatnonzero(seen.present.any(axis=1))
    if len(has_cells):
        evidence[has_cells, 0] = detector.decision_function(channels.as_input(seen[has_cells]))
    # Beside 1, a row that happens to lie at the centre does not hide its neighbours.
    evidence[:, 1] = np.where(squared != 0, np.log1p(np.maximum(squared, 0)), np.nan)
    return evidence


def smooth_scores(totals: Array, gaps: Array, window: int, before: float) -> tuple[Array, float]:
    """Return the rows' scores, and the moving average of their totals at the last row.

    The average was ``before``, and starts from the usual 0 after a gap. A score is that average,
    but at least half of the row's own total, so that one wild reading is not averaged away.
    """
    pieces = [
        smooth(totals[rows], window, 0.0 if gaps[rows.start] else before)
        for rows in _unbroken(gaps)
    ]
    return np.maximum(np.concatenate(pieces), totals / 2), float(pieces[-1][-1])


def _unbroken(gaps: Array) -> list[slice]:
    """Return the runs of rows between the gaps."""
    edges = np.union1d(np.flatnonzero(gaps), [0, len(gaps)])
    return [slice(start, stop) for start, stop in pairwise(edges)]
