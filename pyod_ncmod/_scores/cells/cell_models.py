"""The model of one column's cells, and the value that a cell should have had."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array

from .conditionals import Bins, ErrorModel, LevelModel, midpoints

_FIRST_FAULT_SHARE = 0.05  # of each level's cells, from which expectation maximisation starts
_EM_STEPS = 12


class Prediction(NamedTuple):
    """Some rows' cells in one column, none of them blank, and what the other columns say."""

    values: Array  # (n_rows,): the level of a category, or the standardised number
    basis: Array  # (n_rows, n_levels or n_knots): the predicted indicators or hat functions
    leverage: Array  # (n_rows,)
    is_fitted: Array  # (n_rows,): whether the counts include the row itself
    votes: Array | None = None  # (n_rows, n_levels): of the neighbours among embeddings


@stored("category cell", "levels trust_power rare_floor rare_count exceptions")
@dataclass(frozen=True)
class CategoryCell:
    """The model of a column of categories. Its last level pools the rare values."""

    levels: LevelModel
    # A level keeps some share of its prior in any row. For one that was seen ``n`` times, that is
    # ``1 / (1 + n**trust_power)``, and for the pooled level ``rare_floor * n / (n + rare_count)``.
    trust_power: float = 3.0
    rare_floor: float = 0.1
    rare_count: float = 20.0
    exceptions: Array | None = None  # (n_levels,): the share of its rows that nothing foretells

    def with_exceptions(self, levels: Array, log_ratios: Array) -> CategoryCell:
        """Return the model with ``exceptions``, from the training cells' levels and log ratios.

        Faults strike all levels alike. One that surprises more often is hard to foretell.
        """
        counts = self.levels.counts
        shares = np.full(len(counts), _FIRST_FAULT_SHARE)
        for _ in range(_EM_STEPS):
            faults = np.bincount(levels, expit(log_ratios + logit(shares)[levels]), len(counts))
            shares = (faults / (counts + 1)).clip(1e-6, 0.9)
        usual = np.median(shares[levels]) * counts
        # Chance explains two standard deviations of a Poisson count, and two faults more.
        excess = np.maximum(faults - usual - 2 * np.sqrt(usual) - 2, 0)
        return replace(self, exceptions=excess / np.maximum(counts, 1))

    def estimate(self, given: Prediction) -> Array:
        """Return the likeliest named level and no range, of shape (3, n_rows)."""
        left_out = np.where(given.is_fitted, given.values, -1)
        shares = self.levels.probabilities(given.basis, left_out, given.votes)
        result = np.full((3, len(shares)), np.nan)
        if shares.shape[1] > 1:
            result[0] = shares[:, :-1].argmax(axis=1)
        return result


@stored("number cell", "bins errors extent is_discrete levels level_share")
@dataclass(frozen=True)
class NumberCell:
    """The model of a column of numbers: a mixture of errors around a prediction, and levels.

    Errors suit measurements, and levels suit codes and counts.
    """

    bins: Bins
    errors: ErrorModel
    extent: Array  # (2,): the lowest and the highest value seen
    is_discrete: bool  # nearly every value is a knot
    levels: LevelModel | None = None  # of the nearest knot
    level_share: float = 0.0  # their weight in the mixture

    def estimate(self, given: Prediction) -> Array:
        """Return the expected value and the ends of its range, of shape (3, n_rows)."""
        low, expected, high = self.errors.interval(given.basis, given.leverage).clip(*self.extent)
        knots = self.errors.knots
        if self.levels and self.level_share >= 0.5:
            shares = self.levels.probabilities(given.basis, np.full(len(low), -1))
            takes_level = self.is_discrete | (shares.max(axis=1) > 0.5)
            expected = np.where(takes_level, knots[shares.argmax(axis=1)], expected)
        if self.is_discrete:  # a range that ends between two counts holds no more than this
            expected = knots[np.abs(expected[:, None] - knots).argmin(axis=1)]
            low = knots[np.searchsorted(knots, low).clip(max=len(knots) - 1)]
            high = knots[(np.searchsorted(knots, high, "right") - 1).clip(min=0)]
        return np.stack([expected, np.minimum(low, expected), np.maximum(high, expected)])

    @cached_property
    def bin_levels(self) -> Array:
        """The knot that each bin holds, or else the nearest."""
        knots = self.errors.knots
        edges = self.bins.edges
        first = np.searchsorted(knots, edges[:-1]).clip(max=len(knots) - 1)
        is_inside = (edges[:-1] <= knots[first]) & (knots[first] < edges[1:])
        nearest = np.searchsorted(midpoints(knots), midpoints(edges))
        return np.where(is_inside, first, nearest)
