"""The distribution of one cell, given a prediction of its basis from the rest of the row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, softmax

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.linalg import normal_tail

_FAULT_SHARE = 0.02  # of the cells that the fits expect to be wrong
_FIT_CELLS = 40_000  # rows times levels, on which a level model is fitted
_MIN_FIT_ROWS = 400
_NEWTON_STEPS = 6
_MAX_STEP = 3  # of any coefficient, in one Newton step
_LINE_STEPS = 3
_SCORING_STEPS = 5
_SPREAD_RIDGE = 4.0
_HEAVY_SHARES = np.array([1, 0.3, 0.03, 0.003])  # that are tried
_FAULT_DENSITY = 2e-4  # stands for faults, which must not make the tails heavy
_BINS = 48


@stored("level model", "counts coefficients pseudo_count prior_weight bounds")
@dataclass(frozen=True)
class LevelModel:
    """A softmax over the levels of a column, on three features of each one's predicted share.

    Throughout, ``predicted`` has the shape (n_rows, n_levels). ``left_out``, of shape (n_rows,), is
    the level whose count includes the row itself, or -1. Where there are ``votes`` of neighbours,
    of the same shape as ``predicted``, they are a fourth feature.
    """

    counts: Array  # (n_levels,)
    coefficients: Array  # (3,) or (4,)
    pseudo_count: float = 0.5
    prior_weight: float = 0.1  # keeps the logarithm of a predicted share finite
    bounds: tuple[float, float] = (-1.0, 2.0)  # of a predicted share

    @classmethod
    def fit(cls, predicted: Array, levels: Array, votes: Array | None = None) -> LevelModel:
        """Fit the coefficients by Newton's method, with a normal prior around their start."""
        counts = np.bincount(levels, minlength=predicted.shape[1])
        start = np.array([0.0, 1.0, 0.0] if votes is None else [0.0, 0.5, 0.0, 0.5])
        sample = slice(max(_FIT_CELLS // len(counts), _MIN_FIT_ROWS))
        levels = levels[sample]
        votes = None if votes is None else votes[sample]
        model = cls(counts, start)
        features = np.stack(model._features(predicted[sample], model.prior(levels), votes))
        rows = np.arange(len(levels))
        observed = features[:, rows, levels]
        by_chance = (counts / counts.sum())[levels]
        coefficients = start
        for _ in range(_NEWTON_STEPS):
            shares = softmax(np.einsum("k,kij->ij", coefficients, features), axis=1)
            right = shares[rows, levels]
            weights = right / (right + _FAULT_SHARE * by_chance)  # likely faults have little say
            weighted = features * shares
            means = weighted.sum(axis=2)
            hessian = np.einsum("aij,bij->ab", weighted * weights[:, None], features)
            hessian -= np.einsum("ai,bi->ab", means * weights, means)
            gradient = np.einsum("ai,i->a", observed - means, weights) - (coefficients - start)
            step = np.linalg.solve(hessian + np.eye(len(start)), gradient)
            coefficients = coefficients + step / max(1, np.abs(step).max() / _MAX_STEP)
        return cls(counts, coefficients)

    def prior(self, left_out: Array) -> Array:
        """Return the levels' shares, of shape (n_rows, n_levels)."""
        counts = self.counts + self.pseudo_count
        total = counts.sum()
        shares = counts / total
        rows = np.flatnonzero(left_out >= 0)
        if not len(rows):
            return np.broadcast_to(shares, (len(left_out), len(shares)))
        levels = left_out[rows]
        shares = np.tile(shares, (len(left_out), 1))
        shares[rows, levels] = np.maximum(counts[levels] - 1, self.pseudo_count) / total
        return shares

    def probabilities(self, predicted: Array, left_out: Array, votes: Array | None = None) -> Array:
        """Return each level's probability given the row, of shape (n_rows, n_levels)."""
        return softmax(self.logits(predicted, self.prior(left_out), votes), axis=1)

    def logits(self, predicted: Array, prior: Array, votes: Array | None) -> Array:
        terms = zip(self.coefficients, self._features(predicted, prior, votes), strict=True)
        return np.asarray(sum(weight * feature for weight, feature in terms))

    def _features(self, predicted: Array, prior: Array, votes: Array | None) -> list[Array]:
        predicted = predicted.clip(*self.bounds)
        smoothed = np.maximum(predicted, 0) + self.prior_weight * prior
        features = [predicted, np.log(smoothed), np.log(prior)]
        return features if votes is None else [*features, np.log(votes + prior)]


def student_tail(deviations: Array) -> Array:
    """Return the survival function of Student's t with four degrees of freedom, exact far out."""
    root = np.sqrt(deviations**2 + 4)
    rest = 4 / (root * (root + np.abs(deviations)))
    tail = rest**2 * (3 - rest) / 4
    return np.where(deviations > 0, tail, 1 - tail)


@stored(
    "error model",
    "knots heights line spread centre_range quantiles heavy_share reach normal_scale",
)
@dataclass(frozen=True)
class ErrorModel:
    """Normal and Student-t errors, after a rising, piecewise linear transform of the values.

    Throughout, ``predicted``, of shape (n_rows, n_knots), is the prediction of the hat functions.
    """

    knots: Array  # (n_knots,)
    heights: Array  # (n_knots,): the transform at the knots
    line: Array  # (2,): corrects the shrinkage of the prediction
    spread: Array  # the log of the scale, on ``_spread_features``
    centre_range: Array  # (2,)
    quantiles: Array  # (2,): 5% of the standardised errors lie beyond each
    heavy_share: float  # of the errors that are Student-t; the others are normal
    reach: float = 12.0  # past this many scales the tail falls faster, so gross errors stand out
    normal_scale: float = 1.2  # of normal errors, to which Student's t was fitted with scale 1

    @classmethod
    def fit(
        cls, predicted: Array, leverage: Array, values: Array, knots: Array, heights: Array
    ) -> ErrorModel:
        """Fit the errors' centre, then their scale, and then the weight of their tails."""
        targets = extrapolate(values, knots, heights)
        floor = 0.002 * np.ptp(heights) / len(knots) ** 0.5  # of the errors' size
        inputs = np.column_stack([np.ones(len(values)), _times(predicted, heights)])
        line, size = _fit_line(inputs, targets, floor)
        centre = _times(inputs, line)
        errors = targets - centre
        centre_range = np.quantile(centre, [0.01, 0.99])
        features = np.column_stack(_spread_features(centre, leverage, centre_range))
        spread = _fit_spread(features, errors**2 + floor**2, size)
        standard = errors * np.exp(-_times(features, spread))
        quantiles = np.quantile(standard, [0.05, 0.95])
        heavy_share = _fit_heavy_share(standard, cls.normal_scale)
        return cls(knots, heights, line, spread, centre_range, quantiles, heavy_share)

    def locate(self, height: Array, leverage: Array) -> tuple[Array, Array]:
        """Return the centre and the scale of the transformed value, from its prediction."""
        centre = self.line[0] + self.line[1] * height
        terms = zip(self.spread, _spread_features(centre, leverage, self.centre_range), strict=True)
        return centre, np.exp(sum(weight * feature for weight, feature in terms))

    def mass(self, height: Array, leverage: Array, low: Array, high: Array) -> Array:
        """Return the probability that the transformed value lies between ``low`` and ``high``."""
        centre, scale = self.locate(height, leverage)
        start = (low - centre) / scale
        stop = (high - centre) / scale
        # The interval is mirrored, so that small tails keep their digits.
        near = np.maximum(start, -stop)
        far = np.maximum(stop, -start)
        heavy = student_tail(near) - student_tail(far)
        heavy /= (1 + ((np.minimum(near, 1e9).clip(0) / self.reach) ** 2) ** 2) ** 2
        light = normal_tail(near / self.normal_scale) - normal_tail(far / self.normal_scale)
        return np.abs(self.heavy_share * heavy + (1 - self.heavy_share) * light)

    def interval(self, predicted: Array, leverage: Array) -> Array:
        """Return the 5%, 50% and 95% points, of shape (3, n_rows)."""
        centre, scale = self.locate(_times(predicted, self.heights), leverage)
        offsets = np.array([min(self.quantiles[0], 0), 0, max(self.quantiles[1], 0)])
        return extrapolate(centre + scale * offsets[:, None], self.heights, self.knots)


def _fit_line(inputs: Array, targets: Array, floor: float) -> tuple[Array, float]:
    """Return a robust intercept and slope, by reweighted least squares, and the errors' size."""
    line = np.array([0.0, 1.0])
    for _ in range(_LINE_STEPS):
        errors = targets - _times(inputs, line)
        size = np.quantile(np.abs(errors), 0.75) + floor
        weights = 1 / (1 + (errors / size) ** 2 / 4) / size**2
        line = line + _least_squares(inputs, errors, weights, 1e-6)
        if line[1] < 0:  # leaving a row out moves its prediction away, which is no signal
            line = np.array([np.average(targets, weights=weights), 0.0])
    return line, size


def _fit_spread(features: Array, squared_errors: Array, size: float) -> Array:
    """Return the coefficients of the errors' log scale, by Fisher scoring from a constant ``size``.

    The errors are taken for Student's t with four degrees of freedom, whose information on the log
    scale is 8 / 7.
    """
    spread = np.zeros(features.shape[1])
    spread[0] = np.log(size)
    for _ in range(_SCORING_STEPS):
        log_scale = _times(features, spread)
        squares = squared_errors * np.exp(-2 * log_scale)
        gradient = 5 * squares / (4 + squares) - 1
        working = log_scale + gradient * 7 / 8
        spread = _least_squares(features, working, np.ones(len(features)), _SPREAD_RIDGE)
    return spread


def _fit_heavy_share(standard: Array, normal_scale: float) -> float:
    """Return the likeliest share of Student-t errors among standardised errors."""
    heavy = 0.375 * (1 + standard**2 / 4) ** -2.5  # the density with four degrees of freedom
    light = np.exp(-((standard / normal_scale) ** 2) / 2)
    light /= normal_scale * np.sqrt(2 * np.pi)
    shares = _HEAVY_SHARES[:, None]
    log_likelihoods = np.log(shares * heavy + (1 - shares) * light + _FAULT_DENSITY).sum(axis=1)
    return float(_HEAVY_SHARES[log_likelihoods.argmax()])


def _times(matrix: Array, vector: Array) -> Array:
    """Return ``matrix @ vector`` without BLAS, whose threads would fight torch's for the cores."""
    return np.einsum("ij,j", matrix, vector)


def _spread_features(centre: Array, leverage: Array, centre_range: Array) -> list[Array]:
    """Return what the log scale is linear in: a parabola in the centre, and the log leverage."""
    low, high = centre_range
    place = 2 * ((centre - low) / np.maximum(high - low, 1e-9)).clip(0, 1) - 1
    return [np.ones_like(place), place, place**2, np.log(leverage + 1e-9).clip(-9, 2)]


def _least_squares(inputs: Array, targets: Array, weights: Array, ridge: float) -> Array:
    """Return a weighted ridge regression's coefficients. The first, the intercept, is free."""
    weighted = inputs * weights[:, None]
    penalty = np.full(inputs.shape[1], ridge)
    penalty[0] = 1e-9
    gram = np.einsum("ij,ik->jk", weighted, inputs) + np.diag(penalty)
    return np.linalg.solve(gram, np.einsum("ij,i", weighted, targets))


def midpoints(values: Array) -> Array:
    return (values[1:] + values[:-1]) / 2


def extrapolate(values: Array, knots: Array, heights: Array) -> Array:
    """Return the piecewise linear function through the knots, which goes on past the ends."""
    if np.array_equal(knots, heights):
        return values
    slopes = np.diff(heights)[[0, -1]] / np.diff(knots)[[0, -1]]
    below = np.minimum(values - knots[0], 0)
    above = np.maximum(values - knots[-1], 0)
    return np.interp(values, knots, heights) + slopes[0] * below + slopes[1] * above


def transforms(values: Array, knots: Array) -> list[Array]:
    """Return the heights of the transforms worth trying: none, and normal scores."""
    if len(knots) < 3:
        return [knots]
    ordered = np.sort(values)
    ranks = np.searchsorted(ordered, knots, "left") + np.searchsorted(ordered, knots, "right")
    scores = ndtri((ranks / 2 + 0.5) / (len(values) + 1))
    scores += 1e-6 * np.arange(len(knots))  # so that they rise strictly
    return [knots, scores]


@stored("bins", "edges counts wide")
@dataclass(frozen=True)
class Bins:
    """A column's own distribution. Bins treat a very common value and a smooth spread alike."""

    edges: Array  # (n_bins + 1,): they double in width past the values that were seen
    counts: Array  # (n_bins,)
    wide: Array  # (n_bins,): the distribution of values that have nothing to do with the column

    @classmethod
    def fit(cls, values: Array, knots: Array) -> Bins:
        """Put a bin around each knot and each of some quantiles, and ever wider ones outside."""
        levels = np.linspace(0, 1, _BINS + 1)[1:-1]
        quantiles = np.quantile(values, levels, method="nearest").clip(knots[0], knots[-1])
        centres = np.union1d(quantiles, knots)
        # An edge lies midway between two values that occur, so that rounding moves none across.
        distinct = np.unique(values)
        after = np.searchsorted(distinct, midpoints(centres)).clip(1, len(distinct) - 1)
        inner = (distinct[after] + distinct[np.maximum(after - 1, 0)]) / 2
        steps = np.ptp(knots) / 8 * (2.0 ** np.arange(1, 64) - 1.1)
        edges = np.unique([*(knots[0] - steps), *inner, *(knots[-1] + steps)])
        distances = np.abs(midpoints(edges) - np.median(values)) / np.ptp(knots)
        wide = np.diff(edges) / (1 + distances) / (1 + np.log1p(distances)) ** 2
        bins = cls(edges, np.zeros(0), wide / wide.sum())
        return cls(edges, np.bincount(bins.find(values), minlength=len(wide)), bins.wide)

    def find(self, values: Array) -> Array:
        """Return the index of each value's bin. The outer ones are open."""
        return self.edges[1:-1].searchsorted(values)
