"""Robust scales, and pooling that skips NaN."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pyod_ncmod._base.records import stored

from .arrays import Array

NORMAL_MAD = 0.6745  # the median absolute deviation of a standard normal variable


class Standardizer(NamedTuple):
    """A centre and a spread for each cell of a row."""

    centre: Array
    spread: Array

    def __call__(self, values: Array) -> Array:
        return (values - self.centre) / self.spread


@stored("robust scale", "tail_level tail_deviations floor normal_mad")
@dataclass(frozen=True)
class RobustScale:
    """Median and MAD. Where most rows are duplicates, a far quantile stands in for the MAD."""

    tail_level: float = 0.9
    tail_deviations: float = 6.0  # that quantile may lie at most this many spreads out
    floor: float = 1e-3
    normal_mad: float = NORMAL_MAD

    def fit(self, values: Array) -> Standardizer:
        """``values`` has the shape (n_rows, ...), and NaN is skipped."""
        values = np.where(np.isnan(values).all(axis=0), 0, values)
        quantile = np.nanquantile if np.isnan(values).any() else np.quantile  # much faster
        centre = quantile(values, 0.5, axis=0)
        mad, tail = quantile(np.abs(values - centre), [0.5, self.tail_level], axis=0)
        spread = np.maximum(mad / self.normal_mad, tail / self.tail_deviations)
        return Standardizer(centre, np.maximum(spread, self.floor))


def soft_maximum(values: Array) -> Array:
    """Return the log of the mean of the exponentials along the last axis, skipping NaN."""
    top, n_known = np.fmax.reduce(values, axis=-1), (~np.isnan(values)).sum(axis=-1)
    with np.errstate(invalid="ignore"):  # the highest may be infinite
        total = np.fmax(np.exp(values - top[..., None]), 0).sum(axis=-1)
    return top + np.log(np.maximum(total, 1) / np.maximum(n_known, 1))


def known_mean(values: Array) -> Array:
    """Average the last axis, skipping NaN; 0 where nothing is left."""
    known = ~np.isnan(values)
    return np.where(known, values, 0).sum(axis=-1) / np.maximum(known.sum(axis=-1), 1)
