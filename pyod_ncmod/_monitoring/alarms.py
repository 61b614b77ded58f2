"""From flagged rows to alarms: one for each event."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array

from .channels import Channels

COLUMNS = ["start", "end", "peak", "score", "severity", "rows", "views", "columns", "is_open"]


@stored("alarm", "positions times score area n_rows blame is_open least_blame max_named")
@dataclass(frozen=True)
class Alarm:
    """One event, from its first flagged row to its last."""

    positions: Array  # (3,): of its start, its end and its peak, counted from the first row seen
    times: Array  # (3,): the times of those rows, or NaN
    score: float  # at the peak
    area: float  # by how much its flagged rows exceed the calm level, in all
    n_rows: int  # that were flagged
    blame: Array  # (n_channels,): summed over those rows
    is_open: bool = True  # the score has not yet come down
    least_blame: float = 0.25  # of the first channel's, for another to be named
    max_named: int = 5

    def extended(self, later: Alarm) -> Alarm:
        """Return the alarm that runs from this one's start to the end of a later one."""
        is_own = np.array([True, False, self.score >= later.score])
        return replace(
            later,
            positions=np.where(is_own, self.positions, later.positions),
            times=np.where(is_own, self.times, later.times),
            score=max(self.score, later.score),
            area=self.area + later.area,
            n_rows=self.n_rows + later.n_rows,
            blame=self.blame + later.blame,
        )

    @property
    def at_fault(self) -> Array:
        """The channels that take most of the blame, the worst first."""
        order = np.argsort(-self.blame, kind="stable")[: self.max_named]
        return order[self.blame[order] > self.least_blame * self.blame.max()]


def extend(
    alarms: Sequence[Alarm],
    scores: Array,
    threshold: float,
    gaps: Array,
    blame: Array,
    first_position: int,
    times: Array,
) -> list[Alarm]:
    """Return the alarms after some more rows. ``blame`` has a row for each flagged one.

    An alarm lasts until a gap, or until the score is halfway back to its usual 0. One that ended at
    the threshold itself would come and go with the noise.
    """
    alarms = list(alarms)
    calm_level = min(threshold, threshold / 2)
    is_calm = (scores <= calm_level) | gaps
    n_calm_before = np.cumsum(is_calm)
    flagged = np.flatnonzero(scores > threshold)
    _, firsts = np.unique(n_calm_before[flagged], return_index=True)
    for members in np.split(np.arange(len(flagged)), firsts)[1:]:
        rows = flagged[members]
        marks = np.array([rows[0], rows[-1], rows[scores[rows].argmax()]])
        alarm = Alarm(
            first_position + marks,
            times[marks],
            float(scores[rows].max()),
            float((scores[rows] - calm_level).sum()),
            len(rows),
            blame[members].sum(axis=0),
        )
        if alarms and alarms[-1].is_open and not n_calm_before[rows[0]]:
            alarms[-1] = alarms[-1].extended(alarm)
        else:
            alarms = [*closed(alarms), alarm]
    has_calmed = is_calm[flagged[-1] + 1 if len(flagged) else 0 :].any()
    return closed(alarms) if has_calmed else alarms


def closed(alarms: Sequence[Alarm]) -> list[Alarm]:
    """Return the alarms with the last one closed. No other can be open."""
    return [*alarms[:-1], *(replace(alarm, is_open=False) for alarm in alarms[-1:])]


def to_frame(
    alarms: Sequence[Alarm],
    channels: Channels,
    unit: float,
    labels_of: Callable[[Alarm], Any],
) -> pd.DataFrame:
    """Return a line per alarm, whose severity is its area over ``unit``.

    ``labels_of`` names an alarm's start, end and peak.
    """
    lines = []
    for alarm in alarms:
        views = list(dict.fromkeys(channels.views[channel] for channel in alarm.at_fault))
        names = [channels.names[channel] for channel in alarm.at_fault]
        columns = [name for name in names if name is not None]
        sizes = (alarm.score, alarm.area / unit, alarm.n_rows)
        lines.append((*labels_of(alarm), *sizes, views, columns, alarm.is_open))
    table = pd.DataFrame(lines, columns=COLUMNS)
    return table.astype({"score": float, "severity": float, "rows": int, "is_open": bool})
