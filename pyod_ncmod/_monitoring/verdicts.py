"""From verdicts on alarms to verdicts on rows."""

from __future__ import annotations

import numpy as np
import pandas as pd

from pyod_ncmod._detectors.learning import read_verdicts
from pyod_ncmod._math.arrays import Array

_ROWS_PER_ALARM = 16


def rows_of_alarms(alarms: pd.DataFrame, labels: pd.Index, totals: Array) -> tuple[Array, Array]:
    """Return the rows that stand for the alarms with a verdict, and whether each is a fault.

    Each part of an alarm gives its highest row, so that a long one does not outvote the others.
    """
    if not {"start", "end", "verdict"} <= set(alarms):
        raise ValueError('y must be lines of alarms(X), with a further column "verdict".')
    judged, are_faults = read_verdicts(alarms["verdict"], len(alarms), None)
    rows: list[int] = []
    verdicts: list[bool] = []
    for alarm, is_fault in zip(alarms.iloc[judged].itertuples(), are_faults, strict=True):
        starts, ends = (np.flatnonzero(labels == label) for label in (alarm.start, alarm.end))
        if not (len(starts) and len(ends) and starts[0] <= ends[-1]):
            raise ValueError(f"The alarm from {alarm.start} to {alarm.end} does not lie in X.")
        span = np.arange(starts[0], ends[-1] + 1)
        # The last rows of an alarm are sound again, and flagged only for the average's sake.
        span = span[: np.flatnonzero(totals[span] >= np.median(totals[span]))[-1] + 1]
        for part in np.array_split(span, min(len(span), _ROWS_PER_ALARM)):
            rows.append(part[totals[part].argmax()])
            verdicts.append(is_fault)
    return np.array(rows, int), np.array(verdicts, bool)
