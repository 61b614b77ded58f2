"""The kind of an outlier and the view at fault, from standardised evidence."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.robust import known_mean

from .explanation import KINDS

PARTS = ("novelty", "rarity", "residual", "mismatch", "alignment")

# From ``examples/benchmarks/constants.py``.
_KIND_WEIGHTS = [
    [-0.81, 1.09, 1.77, -0.67, -1.37, -0.12, 0.22, 1.02],
    [0.78, -1.38, -0.92, 0.36, 0.92, -0.34, -0.13, -0.03],
    [0.03, 0.28, -0.85, 0.31, 0.45, 0.46, -0.09, -0.99],
]


@stored(
    "diagnosis",
    "kind_weights untrusted_gain n_neighbors n_calibration_rows rank_weight oddness_weight "
    "min_share min_oddness",
)
@dataclass(frozen=True)
class DiagnosisRule:
    """Names the kind of an outlier and the view at fault, from ``statistics`` by row and view.

    These are ``PARTS`` and "rank disagreement" in robust deviations, and "untrusted", the share of
    a view's neighbours that are suspect themselves. ``present`` has the same shape.
    """

    # A multinomial logistic regression on ``kind_features``. Its rows follow KINDS.
    kind_weights: Array = field(default_factory=lambda: np.array(_KIND_WEIGHTS))
    untrusted_gain: float = 4.0
    n_neighbors: int = 8  # that speak for a view
    n_calibration_rows: int = 256  # that show what rank disagreement is usual
    rank_weight: float = 0.8  # of rank disagreement in a view's blame; the cross-view parts add up
    oddness_weight: float = 0.5
    min_share: float = 0.2  # of the score, that must come from what a kind names
    min_oddness: float = 2.0

    def kind_features(self, statistics: Mapping[str, Array], present: Array) -> Array:
        """Return an array of shape (n_rows, 8), whose last column is 1."""
        columns = [_extremes(statistics["mismatch"], present)[0]]
        for statistic in (
            statistics["rarity"],
            statistics["residual"],
            self.untrusted_gain * statistics["untrusted"],
        ):
            columns += _extremes(statistic, present)
        return np.column_stack([*np.arcsinh(columns), np.ones(len(present))])

    def diagnose(
        self, statistics: Mapping[str, Array], present: Array, shares: Array
    ) -> dict[str, Array]:
        """Return the fields of ``Explanation`` that judge a row.

        ``shares``, of shape (n_rows,), is how much of each score is disagreement, or NaN. Where the
        model has them, ``statistics`` also holds the log ratios "cell" and "pairing".
        """

        def mean_of(*names: str) -> Array:
            return known_mean(np.stack([statistics[name] for name in names], axis=-1))

        count = present.sum(axis=1)
        odd = mean_of("novelty", "rarity")
        votes = self.kind_features(statistics, present) @ self.kind_weights.T
        # Views that are all foreign disagree too, and the score may have counted only that.
        is_foreign = _extremes(odd, present)[1] > self.min_oddness
        votes[(1 - shares < self.min_share) & ~is_foreign, 0] = -np.inf
        votes[shares < self.min_share, 1:] = -np.inf
        kind = np.array(KINDS)[np.where(count > 1, votes.argmax(axis=1), 0)]

        # Two views contradict each other equally; only a third can take sides.
        outvoted = self.rank_weight * statistics["rank disagreement"]
        outvoted += (1 - self.rank_weight) * mean_of("mismatch", "alignment")
        apart = statistics["mismatch"]
        if "pairing" in statistics:
            apart = np.fmax(apart, _as_deviations(statistics["pairing"]))
            outvoted = outvoted + np.nan_to_num(_as_deviations(statistics["pairing"]))
        if "cell" in statistics:  # unless a view from another row explains the cells
            odd = np.fmax(
                odd, _as_deviations(np.where(shares[:, None] < 0.5, statistics["cell"], 0))
            )
        blame = np.where(count[:, None] > 2, np.maximum(self.oddness_weight * odd, outvoted), odd)
        blame = np.where(present, blame, np.nan)
        is_tie = (count == 2) & (kind == "class")
        return {
            "kind": kind,
            "oddness": _extremes(odd, present)[0],
            "disagreement": np.where(count > 1, _extremes(apart, present)[0], np.nan),
            "view_scores": blame,
            "suspect_view": np.where(is_tie, -1, np.nanargmax(blame, axis=1)),
        }


def _as_deviations(log_ratios: Array) -> Array:
    """Return how far out a normal variable is as surprising, or NaN where there is no surprise."""
    return np.sqrt(2 * np.where(log_ratios > 1, log_ratios, np.nan))


def _extremes(values: Array, present: Array) -> list[Array]:
    """Return each row's largest and smallest value among the views that it has."""
    values = np.where(present, np.nan_to_num(values), np.nan)
    return [np.nanmax(values, axis=1), np.nanmin(values, axis=1)]
