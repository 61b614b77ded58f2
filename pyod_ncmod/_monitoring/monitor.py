"""The Monitor."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from pyod.models.base import BaseDetector
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted
from typing_extensions import Self

from pyod_ncmod._base.parameters import check_count
from pyod_ncmod._detectors.base import MultiViewDetector
from pyod_ncmod._detectors.ensemble import MultiViewEnsemble
from pyod_ncmod._detectors.learning import read_verdicts
from pyod_ncmod._detectors.ncmod import NCMOD
from pyod_ncmod._detectors.neural import NeuralDetector
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._scores.feedback import Feedback
from pyod_ncmod._views.reading.embeddings import PRECOMPUTED, EncoderOptions
from pyod_ncmod._views.reading.frames import declared_types
from pyod_ncmod._views.reading.reader import InputSpec
from pyod_ncmod._views.reading.source import Source
from pyod_ncmod._views.reading.specs import ViewsSpec

from .alarms import to_frame
from .channels import Channels
from .fitting import N_STRETCHES, fit_monitor
from .model import MonitorModel, Stream
from .timeline import Log, Timeline
from .verdicts import rows_of_alarms
from .watcher import Watcher

_WINDOW = 6  # longer ones smear short faults as much as they help with faint ones
_MIN_WINDOWS = 2 * N_STRETCHES
_MIN_ROWS = 16


class Monitor(MultiViewDetector):
    """Watch readings in the order of time, and raise one alarm for each event.

    A row is judged by ``detector`` and by its recent past, and never by a later row. The threshold
    comes from whole stretches of the training rows that were left out. See :doc:`/monitor`.

    Parameters
    ----------
    detector : PyOD detector, default=None
        It is cloned, and judges single rows. ``None`` is ``NCMOD(random_state=0)``. Its ``views``,
        ``column_types`` and ``encoders`` say how ``X`` is read.
    window : int or "auto", default="auto"
        The number of rows that readings and scores are averaged over. "auto" is 6, or an eighth
        of the training rows if that is less. Raise it for faint faults that last.
    contamination : float in (0, 0.5] or PyThresh object, default=0.01
        The share of the healthy rows that may be flagged.
    time : str, default=None
        The column of time stamps, which may be numbers. ``None`` takes an index of dates, or else
        the column of dates with the most distinct values. Without any, rows keep their order.

    Attributes
    ----------
    detector_ : PyOD detector
        The fitted clone. One of another library lies within a :class:`MultiViewEnsemble`.
    window_ : int
    decision_scores_ : ndarray of shape (n_samples,)
        Scores of the training rows, each from a fit without its stretch.
    threshold_ : float
    labels_ : ndarray of shape (n_samples,)

    Examples
    --------
    >>> import numpy as np
    >>> from pyod_ncmod import Monitor
    >>> readings = np.random.default_rng(0).normal(size=(700, 3))
    >>> readings[600:640, 1] += 4
    >>> alarms = Monitor().fit(readings[:500]).alarms(readings[500:])
    >>> alarms.loc[alarms["score"].idxmax(), "columns"]
    [1]
    """

    _family = "monitor"
    _model: MonitorModel
    _stream: Stream
    _feedback: Feedback | None = None
    detector_: MultiViewDetector

    def __init__(
        self,
        detector: BaseDetector | None = None,
        window: int | Literal["auto"] = "auto",
        contamination: Any = 0.01,
        *,
        time: Any = None,
    ) -> None:
        super().__init__(contamination=contamination)
        self.detector = detector
        self.window = window
        self.time = time

    def update(self, rows: Any) -> Array:
        """Score the next rows of a live stream, as if all since ``fit`` came in one batch.

        The stream is stored with the monitor, and takes the same memory however long it runs.

        Parameters
        ----------
        rows : list, tuple or dict of views, or one matrix
            None of them may be older than a row that came before.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        log = self._read_log(rows)
        stream = self._stream
        if log.times[0] < stream.time:
            raise ValueError(
                f"The row at {log.labels[0]} is older than the last one, at "
                f"{stream.time_stamp(stream.time)}. A stream cannot go back in time: drop the "
                "row, or call reset() to start another stream."
            )
        still_open = [alarm for alarm in stream.alarms if alarm.is_open]
        scores, self._stream = self._watcher.follow(
            log, replace(stream, alarms=still_open), self.threshold_
        )
        return log.as_given(scores)

    def reset(self) -> Self:
        """Start the stream of :meth:`update` afresh."""
        check_is_fitted(self)
        self._stream = self._watcher.start()
        return self

    def alarms(self, X: Any = None) -> pd.DataFrame:
        """Return a line for each event, in the order of time.

        An event starts at a score above ``threshold_``, and lasts until the score is halfway back.

        Parameters
        ----------
        X : list, tuple or dict of views, or one matrix, default=None
            ``None`` means the live stream: the events that were open during the last ``update``.

        Returns
        -------
        pandas DataFrame
            ``start``, ``end``, ``peak``
                The first, the last and the highest flagged row: its time stamp, or else its label.
                A stream without time stamps counts its rows from 0.
            ``score``, ``rows``
                The score at the peak, and the number of flagged rows.
            ``severity``
                The area under its scores, over that of the worst event among the training rows.
            ``views``, ``columns``
                Lists of those at fault, the worst first.
            ``is_open``
                Whether the event still went on at the last row.
        """
        check_is_fitted(self)
        watcher = self._watcher
        unit = self._model.largest_area
        if X is None:
            return to_frame(self._stream.alarms, watcher.channels, unit, self._stream.labels_of)
        log = self._read_log(X)
        _, stream = watcher.follow(log, watcher.start(), self.threshold_)
        return to_frame(
            stream.alarms, watcher.channels, unit, lambda alarm: log.labels[alarm.positions]
        )

    def learn(self, X: Any, y: Any) -> Self:
        """Add verdicts on a log, and move the scores of later rows that are like those judged.

        ``threshold_`` and the training scores stay, since they describe the healthy log.

        Parameters
        ----------
        X : list, tuple or dict of views, or one matrix
        y : pandas DataFrame, or array-like of shape (n_samples,)
            Lines of :meth:`alarms` with a further column ``verdict``, or else a verdict for each
            row. It is 1 for a fault, 0 for a false alarm, or a blank for none.

        Returns
        -------
        self
        """
        source = self._read(X)
        log = self._model.timeline.read(source)
        unsupervised = replace(self._watcher, feedback=None)
        chunks = list(unsupervised.score(log, unsupervised.start()))
        features = np.vstack([self._model.dynamics.features(chunk.filtered) for chunk in chunks])
        totals = np.concatenate([chunk.totals for chunk in chunks])
        if not features.shape[1]:
            raise ValueError("A monitor learns from its columns of numbers, but X has none.")
        if isinstance(y, pd.DataFrame):
            rows, is_fault = rows_of_alarms(y, log.labels, totals)
        else:
            rows, is_fault = read_verdicts(y, len(source), source.index)
            rows = np.argsort(log.order)[rows]
        if len(rows):
            feedback = self._feedback or self._model.no_feedback
            self._feedback = feedback.learn(features[rows], is_fault, totals[rows])
            self._drop_caches()
        return self

    def blame(self, X: Any) -> pd.DataFrame:
        """Return the share of each row's evidence that falls on each column.

        Returns
        -------
        pandas DataFrame
            Its rows are in the order of time, under their time stamps or labels. A view that is no
            table has one column, under the view's name.
        """
        log = self._read_log(X)
        watcher = self._watcher
        shares = [watcher.blame(chunk) for chunk in watcher.score(log, watcher.start())]
        titles = pd.Index(watcher.channels.titles, tupleize_cols=False)
        return pd.DataFrame(np.vstack(shares), log.labels, titles)

    @property
    def time_column_(self) -> Any:
        """The column that holds the time stamps, as in ``column_types_``, or else ``None``."""
        place = self._model.timeline.place
        return place and self._layout.column_keys()[place[0]][place[1]]

    @property
    def views(self) -> ViewsSpec:  # type: ignore[override]
        """The detector's own ``views``."""
        return getattr(self.detector, "views", None)

    def _input_spec(self) -> InputSpec:
        if isinstance(self.detector, MultiViewDetector):
            return self.detector._input_spec()
        return InputSpec()

    def _encoder_options(self) -> EncoderOptions:
        if isinstance(self.detector, MultiViewDetector):
            return self.detector._encoder_options()
        return EncoderOptions()

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not isinstance(self.detector, BaseDetector | None) or isinstance(self.detector, Monitor):
            raise TypeError(f"detector must be a PyOD detector of rows; got {self.detector!r}.")
        if isinstance(self.detector, MultiViewDetector):
            self.detector._check_parameters()
        if self.window != "auto":
            check_count(self.window, "window")

    def _fit(self, source: Source) -> Array:
        n_rows = len(source)
        is_auto = self.window == "auto"
        self.window_ = min(_WINDOW, n_rows // _MIN_WINDOWS) if is_auto else int(self.window)
        least = max(_MIN_ROWS, _MIN_WINDOWS * self.window_)
        if n_rows < least:
            raise ValueError(
                f"X has {n_rows} sample(s), but leaving stretches out needs {least} rows. Give a "
                "longer healthy log, or a shorter window."
            )
        timeline = Timeline.fit(source, self.time, self.window_)
        log = timeline.read(source)
        channels = Channels(source.layout, timeline.place)
        self.detector_ = self._new_detector(channels)
        self._model, scores = fit_monitor(
            self.detector_, channels, timeline, log, self.window_, self.contamination
        )
        self._stream = self._watcher.start()
        return log.as_given(scores)

    def _new_detector(self, channels: Channels) -> MultiViewDetector:
        """Return an unfitted detector for rows that are already read, and cut into views."""
        detector = NCMOD(random_state=0) if self.detector is None else clone(self.detector)
        if isinstance(detector, MultiViewDetector):
            detector.views = None
        if isinstance(detector, NeuralDetector):
            detector.encoders = dict.fromkeys(channels.embedded_views, PRECOMPUTED) or None
        elif not isinstance(detector, MultiViewEnsemble):  # which encodes, and fills blanks
            detector = MultiViewEnsemble([detector], random_state=0)
        detector.column_types = declared_types(channels.layout)
        return detector

    def _course(self, X: Any) -> tuple[pd.DataFrame, pd.Series, dict[Any, pd.Series]]:
        """Return the alarms, the scores and each sensor's readings, on dates or numbers to plot."""
        log = self._read_log(X)
        watcher = self._watcher
        channels = watcher.channels
        can_be_drawn = log.labels.dtype.kind in "iufM" and log.labels.is_monotonic_increasing
        times = log.labels if can_be_drawn else pd.RangeIndex(len(log.labels))
        scores, stream = watcher.follow(log, watcher.start(), self.threshold_)
        unit = self._model.largest_area
        alarms = to_frame(stream.alarms, channels, unit, lambda alarm: times[alarm.positions])
        readings = channels.readings(channels.select(log.views))
        sensors = {
            channels.names[channel]: pd.Series(values, times)
            for channel, values in zip(channels.sensors, readings.T, strict=True)
        }
        return alarms, pd.Series(scores, times), sensors

    def _read_log(self, X: Any) -> Log:
        source = self._read(X)
        return self._model.timeline.read(source)

    def _score_all(self, source: Source) -> Array:
        log = self._model.timeline.read(source)
        chunks = self._watcher.score(log, self._watcher.start())
        return log.as_given(np.concatenate([chunk.scores for chunk in chunks]))

    @cached_property
    def _watcher(self) -> Watcher:
        channels = Channels(self._layout, self._model.timeline.place)
        return Watcher(self._model, channels, self.detector_, self._feedback)

    @property
    def _is_small(self) -> bool:
        return False  # made-up blanks might fall among the time stamps

    def _shown_encoders(self) -> set[str]:
        if isinstance(self.detector, MultiViewDetector):
            return self.detector._shown_encoders()
        return set()

    def _for_rehearsal(self) -> Self:
        self.detector_._rehearse()
        twin = super()._for_rehearsal()
        twin.detector_ = self.detector_._for_rehearsal()
        twin._drop_caches()
        return twin

    def _answers(self, X: Any) -> list[Any]:
        self.alarms()
        scores, stream = self._watcher.follow(self._read_log(X), self._stream, self.threshold_)
        return [*super()._answers(X), scores, *(alarm.blame for alarm in stream.alarms)]
