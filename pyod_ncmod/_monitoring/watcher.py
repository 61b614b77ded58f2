"""Score a log with a fitted monitor, blame its columns, and follow its alarms."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pyod_ncmod._math.arrays import Array, batches
from pyod_ncmod._scores.feedback import Feedback
from pyod_ncmod._views.views import Views

from . import alarms
from .channels import Channels
from .evidence import filter_rows, measure, smooth_scores
from .filters import Filtered
from .model import MonitorModel, Stream
from .timeline import Log

_CHUNK_ROWS = 4096


class Chunk(NamedTuple):
    """Consecutive rows of a log, with their scores and all that these come from."""

    rows: slice
    seen: Views  # as the detector sees them
    filtered: Filtered
    gaps: Array  # (n_rows,): whether each follows a gap
    terms: Array  # (n_rows, 2): the detector's, and that of the distance
    totals: Array  # their sums, after any verdicts
    scores: Array
    stream: Stream  # after these rows, but without their alarms


@dataclass(frozen=True)
class Watcher:
    """Applies a fitted monitor. It keeps nothing of the rows that pass."""

    model: MonitorModel
    channels: Channels
    detector: Any
    feedback: Feedback | None

    def start(self) -> Stream:
        """Return a stream that has had no row."""
        return Stream(self.model.filters.start())

    def score(self, log: Log, stream: Stream) -> Iterator[Chunk]:
        """Yield the rows of a log that continues ``stream``, a chunk at a time."""
        model = self.model
        all_gaps = model.timeline.gaps(log.times, stream.time)
        stream = stream.at_end_of(log)
        for rows in batches(len(log.views), _CHUNK_ROWS):
            gaps = all_gaps[rows]
            seen, filtered, past = filter_rows(
                log.views[rows], gaps, self.channels, model.filters, stream.past
            )
            squared = model.dynamics.squared_distances(filtered)
            terms = model.scale.terms(measure(self.detector, self.channels, seen, squared))
            totals = terms.sum(axis=1)
            if self.feedback:
                totals = self.feedback.adjust(model.dynamics.features(filtered), totals)
            scores, average = smooth_scores(totals, gaps, model.filters.window, stream.average)
            n_rows = stream.n_rows + len(scores)
            stream = replace(stream, past=past, average=average, n_rows=n_rows)
            yield Chunk(rows, seen, filtered, gaps, terms, totals, scores, stream)

    def follow(self, log: Log, stream: Stream, threshold: float) -> tuple[Array, Stream]:
        """Return the scores of a log that continues ``stream``, and the stream with its alarms."""
        found = stream.alarms
        scores = []
        for chunk in self.score(log, stream):
            flagged = np.flatnonzero(chunk.scores > threshold)
            # The rows after a fault are flagged for its sake, and must not share out its blame.
            weights = np.logaddexp(0, chunk.totals[flagged, None]) ** 2
            found = alarms.extend(
                found,
                chunk.scores,
                threshold,
                chunk.gaps,
                weights * self.blame(chunk, flagged),
                stream.n_rows + chunk.rows.start,
                log.times[chunk.rows],
            )
            scores.append(chunk.scores)
        return np.concatenate(scores), replace(chunk.stream, alarms=found)

    def blame(self, chunk: Chunk, rows: Array | slice = slice(None)) -> Array:
        """Return each channel's share of the evidence against some rows: (n_rows, n_channels)."""
        channels = self.channels
        rows = np.arange(len(chunk.scores))[rows]
        blame = np.zeros((len(rows), len(channels.names)))
        if not len(rows):
            return blame
        # A fault smears over the related sensors, which squaring all but undoes.
        contributions = self.model.dynamics.contributions(chunk.filtered.take(rows))
        is_stray = np.isinf(channels.readings(chunk.seen[rows]))
        has_stray = is_stray.any(axis=1, keepdims=True)
        blame[:, channels.sensors] = np.where(has_stray, is_stray, contributions**2)
        # Only the detector sees words and vectors.
        by_detector = chunk.terms[rows, 0] > np.maximum(np.arcsinh(chunk.terms[rows, 1]), 0)
        if len(channels.sensors) < len(channels.names) and by_detector.any():
            culprits = self._culprits(chunk.seen[rows[by_detector]])
            is_other = ~np.isin(culprits, channels.sensors) & (culprits >= 0)
            blame[np.flatnonzero(by_detector)[is_other]] = np.eye(blame.shape[1])[
                culprits[is_other]
            ]
        return blame / np.maximum(blame.sum(axis=1, keepdims=True), 1e-300)

    def _culprits(self, seen: Views) -> Array:
        """Return the channel that the detector blames in each row, or -1."""
        culprits = np.full(len(seen), -1)
        members = getattr(self.detector, "estimators_", [self.detector])
        if not any(hasattr(member, "explain") for member in members):
            return culprits
        explanation = self.detector.explain(self.channels.as_input(seen))
        if explanation.judged_columns:
            cells = explanation.cells()
            culprits[cells["row"]] = self.channels.of_cell(cells["column"].to_numpy(int))
        for view, columns in enumerate(self.channels.layout.columns):
            (channel,) = self.channels.of_cell(columns[:1])
            if self.channels.names[channel] is None:
                culprits[np.nanargmax(explanation.view_scores, axis=1) == view] = channel
        return culprits
