"""Join the parts into one score whose meaning does not depend on which views a row has."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .._data.views import Array
from .._evidence.registry import CROSS_VIEW_PARTS, Parts

FUSIONS = ("calibrated", "sum", "minmax")

_ONSET = 1.0  # evidence starts to count about this many deviations above its median
_LEVELS = np.array([0.25, 0.5, 0.7, 0.8, 0.9, 0.95])
_TARGETS = np.append(0, -np.log1p(-_LEVELS))


def term_names(weights: Mapping[str, float], fusion: str) -> list[str]:
    """Name the terms that add up to the score."""
    return ["oddness", "disagreement"] if fusion == "calibrated" else list(weights)


class Norm(NamedTuple):
    """A centre and a spread for each cell of a row."""

    centre: Array
    spread: Array

    @classmethod
    def robust(cls, values: Array) -> Norm:
        values = np.where(np.isnan(values).all(axis=0), 0, values)
        quantile = np.nanquantile if np.isnan(values).any() else np.quantile  # much faster
        centre = quantile(values, 0.5, axis=0)
        half, most = quantile(np.abs(values - centre), [0.5, 0.9], axis=0)
        # The second term takes over when most rows are duplicates.
        return cls(centre, np.maximum(np.maximum(half / 0.6745, most / 6), 1e-3))

    def __call__(self, values: Array) -> Array:
        return (values - self.centre) / self.spread


def soft_maximum(values: Array) -> Array:
    """Pool the last axis, skipping NaN: one bad view is enough."""
    known = ~np.isnan(values)
    pooled = np.logaddexp.reduce(np.where(known, values, -np.inf), axis=-1)
    return np.where(known.any(axis=-1), pooled - np.log(np.maximum(known.sum(axis=-1), 1)), np.nan)


def known_mean(values: Array) -> Array:
    """Average the last axis, skipping NaN; 0 where nothing is left."""
    known = ~np.isnan(values)
    return np.where(known, values, 0).sum(axis=-1) / np.maximum(known.sum(axis=-1), 1)


class Calibration:
    """The statistics of reference rows that were shown with one set of views."""

    def __init__(
        self, parts: Parts, typical: Array, weights: Mapping[str, float], fusion: str
    ) -> None:
        self._names, self._fusion = list(weights), fusion
        self._weights = np.array(list(weights.values()), float)
        is_cross = np.isin(self._names, CROSS_VIEW_PARTS)
        self._groups = np.stack([~is_cross, is_cross])
        values = self._stack(parts)
        self._per_view = Norm.robust(values)
        self._per_part = Norm.robust(soft_maximum(self._per_view(values)))
        means = known_mean(values)
        self._range = Norm(means.min(axis=0), np.maximum(np.ptp(means, axis=0), 1e-12))
        totals = self._terms(values).sum(axis=1)
        knots = np.quantile(totals[typical] if typical.any() else totals, _LEVELS)
        # Equal quantiles would make the map a step, and rounding would decide the score.
        self._knots = np.append(0, knots + 1e-3 * np.arange(1, len(knots) + 1))

    def deviations(self, parts: Parts) -> Parts:
        """Return each part in robust standard deviations above its median, per view."""
        values = self._per_view(self._stack(parts))
        return dict(zip(self._names, values.swapaxes(0, 1), strict=True))

    def terms(self, parts: Parts) -> Array:
        """Return each row's oddness and disagreement, before they are mapped to a score."""
        return self._terms(self._stack(parts))

    def contributions(self, parts: Parts) -> Array:
        """Return rows x terms; a row's score is its sum."""
        values = self._stack(parts)
        if self._fusion == "sum":
            return self._weights * known_mean(values) * values.shape[-1]
        if self._fusion == "minmax":
            return self._weights * self._range(known_mean(values))
        terms = self._terms(values)
        totals = terms.sum(axis=1, keepdims=True)
        # Among typical rows, a share of about exp(-s) scores above s, whatever views they have.
        slope = (_TARGETS[-1] - _TARGETS[2]) / (self._knots[-1] - self._knots[2])
        beyond = 4 * np.log1p(np.maximum(totals - self._knots[-1], 0) * slope / 4)
        scores = np.interp(totals, self._knots, _TARGETS) + beyond
        return terms * scores / np.maximum(totals, 1e-300)

    def _stack(self, parts: Parts) -> Array:
        return np.stack([parts[name] for name in self._names], axis=1)

    def _terms(self, values: Array) -> Array:
        """Evidence of one kind adds up, but normal evidence of the other cannot cancel it."""
        excess = self._weights * (self._per_part(soft_maximum(self._per_view(values))) - _ONSET)
        counts = self._groups & ~np.isnan(excess[:, None])
        sums = np.where(counts, excess[:, None], 0).sum(axis=2)
        return np.logaddexp(0, sums) * counts.any(axis=2)
