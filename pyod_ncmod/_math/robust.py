"""Robust scales, and pooling that skips NaN."""

from __future__ import annotations

from collections.abc import Sequence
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
        """Return the centre and spread along the first axis, skipping NaN."""
        values = np.where(np.isnan(values).all(axis=0), 0, values)
        (centre,) = quantiles(values, [0.5])
        mad, tail = quantiles(np.abs(values - centre), [0.5, self.tail_level])
        spread = np.maximum(mad / self.normal_mad, tail / self.tail_deviations)
        return Standardizer(centre, np.maximum(spread, self.floor))


def quantiles(values: Array, levels: Sequence[float]) -> Array:
    """Return ``np.nanquantile`` along the first axis, in a fraction of its time."""
    ordered = np.sort(values, axis=0)
    last = np.count_nonzero(~np.isnan(values), axis=0) - 1
    places = np.multiply.outer(levels, last)
    below = np.take_along_axis(ordered, np.floor(places).astype(int), 0)
    above = np.take_along_axis(ordered, np.ceil(places).astype(int), 0)
    return below + (above - below) * (places % 1)


def soft_maximum(values: Array) -> Array:
    """Return the log of the mean of the exponentials along the last axis, skipping NaN."""
    top = np.fmax.reduce(values, axis=-1)
    n_known = (~np.isnan(values)).sum(axis=-1)
    with np.errstate(invalid="ignore"):  # the highest may be infinite
        total = np.fmax(np.exp(values - top[..., None]), 0).sum(axis=-1)
    return top + np.log(np.maximum(total, 1) / np.maximum(n_known, 1))


def known_mean(values: Array) -> Array:
    """Average the last axis, skipping NaN; 0 where nothing is left."""
    known = ~np.isnan(values)
    return np.where(known, values, 0).sum(axis=-1) / np.maximum(known.sum(axis=-1), 1)
