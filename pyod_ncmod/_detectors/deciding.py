"""The methods that say how many rows are wrong, and how sure that is."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from pyod_ncmod._base.parameters import check_number
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._scores.selecting.decisions import Decider, conformal
from pyod_ncmod._views.views import by_pattern

from .base import MultiViewDetector


class DecidingDetector(MultiViewDetector):
    """A detector with p-values and ``select``. It must judge a training row as if it were new."""

    _decisions: Decider
    _tail: Any = None  # of a stored model

    @abstractmethod
    def _make_decisions(self) -> Decider: ...

    @abstractmethod
    def _scores_with_only(self, pattern: Array) -> tuple[Array, Array]:
        """Score some training rows as they are, and with only the views in ``pattern``."""

    def _patterns(self, present: Array) -> Iterator[tuple[Array, Array]]:
        """Yield patterns of views, each with the rows that are compared with it."""
        return by_pattern(present)

    def _check_new_rows_compare(self) -> None:
        """Raise a ``ValueError`` if training rows score lower than new ones."""

    @property
    def decisions_(self) -> Decider:
        """The rule that turns scores into decisions, for scores that are already at hand.

        It has ``p_values(scores)``, ``select(scores, fdr)`` and ``probabilities(scores)``, the last
        of which says how likely each row is to be faulty.
        """
        check_is_fitted(self)
        if "_decisions" not in vars(self):
            self._decisions = self._make_decisions()
        return self._decisions

    @property
    def estimated_contamination_(self) -> float:
        """An estimate of the share of outliers in the training data, whatever ``contamination``.

        It runs low where faults look like normal rows.
        """
        return self.decisions_.outlier_share

    def predict_pvalue(self, X: Any) -> Array:
        """Return conformal p-values for new rows: how often an inlier scores as high.

        At most a share ``a`` of fresh inliers gets a value below ``a``. :doc:`/decisions` has the
        assumptions. The smallest value is about one over the number of training rows.

        Parameters
        ----------
        X : list, tuple or dict of views, or one matrix

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        source = self._read(X)
        decisions = self.decisions_
        self._check_new_rows_compare()
        scores = self._score_all(source)
        p_values = decisions.p_values(scores)
        for pattern, rows in self._patterns(source.present):
            if not pattern.all():  # such scores match those of whole rows only in their bulk
                whole, hidden = self._scores_with_only(pattern)
                peers = np.sort(hidden[whole < decisions.cut])
                if len(peers):
                    p_values[rows] = np.maximum(p_values[rows], conformal(peers, scores[rows]))
        return p_values

    def select(self, X: Any = None, *, fdr: float = 0.1) -> Array:
        """Choose the rows worth reviewing. From clean data it seldom chooses any.

        Parameters
        ----------
        X : list, tuple or dict of views, or one matrix, default=None
            ``None`` means the training rows. The choice depends on all rows that are given.
        fdr : float in (0, 1), default=0.1
            About this share of the chosen rows will be false alarms.

        Returns
        -------
        boolean ndarray of shape (n_samples,)
        """
        check_number(fdr, "fdr", 0, 1, "neither")
        decisions = self.decisions_
        if X is None:
            return decisions.select(self.decision_scores_, fdr)
        self._check_new_rows_compare()
        return decisions.select(self.decision_function(X), fdr)

    def _answers(self, X: Any) -> list[Any]:
        decisions = self.decisions_
        scores, *others = super()._answers(X)
        decided = [self.select(), self.estimated_contamination_, decisions.p_values(scores)]
        return [scores, *others, *decided]

    def _deferred_state(self) -> dict[str, Any]:
        return {"_tail": self.decisions_.tail}
