"""What a monitor learns beside its detector, and how the two kinds of evidence make one score."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import timedelta, timezone
from typing import Any

import numpy as np
import pandas as pd

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._scores.feedback import Feedback

from .alarms import Alarm
from .dynamics import Dynamics
from .filters import Filters, Past
from .timeline import Log, Timeline

_UPPER_LEVEL = 0.9
_MIN_SPREAD = 1e-3


@stored("evidence scale", "centres spreads")
@dataclass(frozen=True)
class EvidenceScale:
    """Puts the detector's score and the log distance in time on one scale.

    On it, the median of the stretches that were left out is 0, and their 90% quantile 1.
    """

    centres: Array  # (2,)
    spreads: Array

    @classmethod
    def fit(cls, evidence: Array) -> EvidenceScale:
        """``evidence`` has the shape (n_rows, 2), with NaN where a row has none."""
        evidence = np.where(np.isnan(evidence).all(axis=0), 0, evidence)
        middle, upper = np.nanquantile(evidence, [0.5, _UPPER_LEVEL], axis=0)
        return cls(middle, np.maximum(upper - middle, _MIN_SPREAD))

    def terms(self, evidence: Array) -> Array:
        """Return the two terms of each row's score. A detector's tails are unknown, and tamed."""
        standard = np.nan_to_num((evidence - self.centres) / self.spreads)
        return np.column_stack([np.arcsinh(standard[:, 0]), standard[:, 1]])


@stored("monitor", "timeline filters dynamics scale largest_area no_feedback")
@dataclass(frozen=True)
class MonitorModel:
    """All that a monitor learns beside its detector."""

    timeline: Timeline
    filters: Filters
    dynamics: Dynamics
    scale: EvidenceScale
    largest_area: float  # of an alarm among the healthy rows
    no_feedback: Feedback  # from which verdicts start


@stored("stream", "past average n_rows time is_dated offset alarms")
@dataclass(frozen=True)
class Stream:
    """Where a run of rows stands. Its size does not grow with their number."""

    past: Past
    average: float = 0.0  # the moving one, of the rows' totals
    n_rows: int = 0
    time: float = -np.inf  # of the last row that had one
    is_dated: bool = False  # or else its time stamps are plain numbers
    offset: float | None = None  # of the last one from UTC, in seconds
    alarms: list[Alarm] = field(default_factory=list)  # those that the last rows touched

    def at_end_of(self, log: Log) -> Stream:
        """Return it with the time of a log's last row."""
        if np.isnan(log.times[-1]):
            return self
        is_dated = isinstance(log.labels, pd.DatetimeIndex)
        offset = log.labels[-1].utcoffset() if is_dated else None
        seconds = None if offset is None else offset.total_seconds()
        return replace(self, time=float(log.times[-1]), is_dated=is_dated, offset=seconds)

    def labels_of(self, alarm: Alarm) -> list[Any]:
        """Return the time stamps of an alarm's start, end and peak, or else their positions."""
        if np.isnan(alarm.times).any():
            return alarm.positions.tolist()
        return list(map(self.time_stamp, alarm.times.tolist()))

    def time_stamp(self, time: float) -> Any:
        """Return one of ``Log.times`` as the log had it."""
        if not self.is_dated:
            return time
        zone = None if self.offset is None else timezone(timedelta(seconds=self.offset))
        return pd.Timestamp(round(time * 1e6), unit="us", tz=zone)
