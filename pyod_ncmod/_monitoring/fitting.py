"""Fit a monitor. Whole stretches are left out, since a reading's neighbours would vouch for it."""

from __future__ import annotations

from typing import Any

import numpy as np
from pyod.models.base import BaseDetector
from sklearn.base import clone

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._scores.feedback import N_ANCHORS, Feedback
from pyod_ncmod._scores.selecting.thresholds import choose_threshold

from . import alarms
from .channels import Channels
from .dynamics import Dynamics
from .evidence import filter_rows, measure, smooth_scores
from .filters import Filters
from .model import EvidenceScale, MonitorModel
from .timeline import Log, Timeline

N_STRETCHES = 4


def fit_monitor(
    detector: BaseDetector,
    channels: Channels,
    timeline: Timeline,
    log: Log,
    window: int,
    contamination: Any,
) -> tuple[MonitorModel, Array]:
    """Fit ``detector`` in place. Return the model, and each row's score from a fit without it."""
    readings = channels.readings(channels.select(log.views))
    readings[np.isinf(readings)] = np.nan
    filters = Filters.fit(readings, channels, window, N_STRETCHES)
    gaps = timeline.gaps(log.times, -np.inf)
    seen, filtered, _ = filter_rows(log.views, gaps, channels, filters, filters.start())

    def fit_on(rows: Array, own: BaseDetector) -> Dynamics:
        own.fit(channels.as_input(seen[rows[seen.present[rows].any(axis=1)]]))
        return Dynamics.fit(filtered, rows)

    every = np.arange(len(seen))
    dynamics = fit_on(every, detector)
    evidence = np.empty((len(seen), 2))
    for stretch in np.array_split(every, N_STRETCHES):
        others = np.delete(every, stretch)
        if (seen.present[others].sum(axis=0) < 2).any():
            raise ValueError(
                f"A view has readings only from {log.labels[stretch[0]]} to "
                f"{log.labels[stretch[-1]]}, so no other stretch can test it. Leave it out."
            )
        blind = clone(detector)
        squared = fit_on(others, blind).squared_distances(filtered.take(stretch))
        evidence[stretch] = measure(blind, channels, seen[stretch], squared)
    scale = EvidenceScale.fit(evidence)
    totals = scale.terms(evidence).sum(axis=1)
    scores, _ = smooth_scores(totals, gaps, window, 0.0)
    _, threshold = choose_threshold(scores, contamination)
    no_blame = np.zeros((len(scores), 0))
    healthy = alarms.extend([], scores, threshold, gaps, no_blame, 0, log.times)
    # A short log has too few events to show their size, so one window at the threshold counts too.
    largest_area = max([window * max(threshold, 1.0) / 2, *(alarm.area for alarm in healthy)])
    anchors = dynamics.features(filtered.take(every[:: 1 + len(every) // N_ANCHORS]))
    feedback = Feedback.start(anchors, totals)
    return MonitorModel(timeline, filters, dynamics, scale, largest_area, feedback), scores
