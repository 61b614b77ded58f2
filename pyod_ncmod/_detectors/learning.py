"""The methods by which a detector takes an analyst's verdicts, and asks for the next."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted
from typing_extensions import Self

from pyod_ncmod._base.parameters import check_count
from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, Matrix, stack_rows
from pyod_ncmod._scores.explaining.explanation import Explanation
from pyod_ncmod._scores.feedback import Feedback, choose_varied
from pyod_ncmod._views.reading.source import Source
from pyod_ncmod._views.views import Views

from .deciding import DecidingDetector

_CANDIDATES = 20  # for each row that is asked for; a lower one is not worth a look


@stored("kept rows", "positions features")
@dataclass(frozen=True)
class KeptRows:
    """Training rows whose features a detector has, and which verdicts can therefore move."""

    positions: Array
    features: Matrix

    def followed_by(self, other: KeptRows) -> KeptRows:
        positions = np.append(self.positions, other.positions)
        return KeptRows(positions, stack_rows(self.features, other.features))


class LearningDetector(DecidingDetector):
    """A detector whose scores follow verdicts. A subclass supplies the features of its rows."""

    _feedback: Feedback | None = None
    _unsupervised_scores: Array  # of the training rows, once there are verdicts

    @abstractmethod
    def _features(self, views: Views) -> Matrix:
        """Return rows as ``Feedback`` takes them."""

    @abstractmethod
    def _kept_rows(self) -> KeptRows:
        """Return the training rows that have features, a random sample of them first."""

    def learn(self, X: Any, y: Any) -> Self:
        """Add verdicts to the earlier ones, and move the scores of the rows that are like these.

        No network is trained again. ``decision_scores_``, ``threshold_``, ``labels_`` and the
        decisions follow. See :doc:`/verdicts`.

        Parameters
        ----------
        X : list, tuple or dict of views, or one matrix
            Training rows or new ones. A later verdict on a row replaces the earlier.
        y : array-like of shape (n_samples,)
            1 for a fault, and 0 for a row that is fine. A blank is no verdict.

        Returns
        -------
        self
        """
        source = self._read(X)
        rows, is_fault = read_verdicts(y, len(source), source.index)
        if not len(rows):
            return self
        views = source.take(rows)
        self._refuse_missing_views(views.present)
        kept = self._kept_rows()
        scores = self._unsupervised_scores if self._feedback else self.decision_scores_
        feedback = self._feedback or Feedback.start(kept.features, scores)
        self._feedback = feedback.learn(self._features(views), is_fault, self._score(views))
        self._unsupervised_scores = scores
        self.decision_scores_ = scores.copy()
        moved = self._feedback.adjust(kept.features, scores[kept.positions])
        self.decision_scores_[kept.positions] = moved
        self._set_threshold()
        self._tail = None
        self.__dict__.pop("_decisions", None)
        return self

    def to_review(self, n: int = 10, X: Any = None) -> Array:
        """Choose the rows most worth a look: high scores, of many kinds, and with no verdict yet.

        Parameters
        ----------
        n : int, default=10
        X : list, tuple or dict of views, or one matrix, default=None
            ``None`` means the training rows.

        Returns
        -------
        ndarray of shape (n,)
            Positions in the data, the most urgent first. There are fewer if too few are left.
        """
        check_count(n, "n")
        check_is_fitted(self)
        n_candidates = _CANDIDATES * n + (len(self._feedback.scores) if self._feedback else 0)
        if X is None:
            kept = self._kept_rows()
            scores = self.decision_scores_
            highest = np.argsort(-scores[kept.positions], kind="stable")[:n_candidates]
            positions = kept.positions[highest]
            features = kept.features[highest]
        else:
            source = self._read(X)
            scores = self._score_all(source)
            positions = np.argsort(-scores, kind="stable")[:n_candidates]
            features = self._features(source.take(positions))
        if self._feedback:
            left = np.flatnonzero(~self._feedback.has_verdict(features))
            positions = positions[left]
            features = features[left]
        if not len(positions):
            return positions
        merits = np.arcsinh(scores[positions] - np.median(self.decision_scores_))
        return positions[choose_varied(features, merits, n)]

    def _score_all(self, source: Source) -> Array:
        return self._adjusted(super()._score_all(source), source)

    def _adjusted(self, scores: Array, source: Source) -> Array:
        """Return the scores that rows have after the verdicts, given their unsupervised ones."""
        if not self._feedback:
            return scores
        adjusted = np.empty(len(scores))
        for rows, views in source.chunks():
            adjusted[rows] = self._feedback.adjust(self._features(views), scores[rows])
        return adjusted

    def _with_verdicts(self, explanation: Explanation, source: Source) -> Explanation:
        """Add to an explanation of unsupervised scores how far the verdicts moved each."""
        if not self._feedback:
            return explanation
        score = self._adjusted(explanation.score, source)
        return replace(
            explanation,
            score=score,
            label=(score > self.threshold_).astype(int),
            parts=explanation.parts | {"verdicts": score - explanation.score},
        )

    def _answers(self, X: Any) -> list[Any]:
        answers = super()._answers(X)
        if self._feedback:
            answers += [self._unsupervised_scores - self.decision_scores_, self.to_review()]
        return answers


def read_verdicts(y: Any, n_rows: int, index: pd.Index | None) -> tuple[Array, Array]:
    """Return the positions of the rows that have a verdict, and whether each is a fault."""
    if isinstance(y, pd.Series) and index is not None and not y.index.equals(index):
        raise ValueError(
            "The index of y differs from that of X. Align them, or pass y.to_numpy() if they "
            "already correspond by position."
        )
    verdicts = pd.Series(np.ravel(np.asarray(y, object)), dtype=object)
    if len(verdicts) != n_rows:
        raise ValueError(
            f"y has {len(verdicts)} verdict(s) for {n_rows} row(s). Give one for each."
        )
    verdicts = verdicts.dropna()
    others = verdicts[~verdicts.isin([0, 1, False, True])]
    if len(others):
        raise ValueError(
            f"y holds {others.iloc[0]!r}. A verdict is 1 for a fault, 0 for a row that is fine, or "
            "a blank for none."
        )
    return verdicts.index.to_numpy(), verdicts.to_numpy(bool)
