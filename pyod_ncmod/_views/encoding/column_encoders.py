"""What is learnt about each type of column. ``EncoderStack`` applies it to the cells."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.robust import quantiles

from .cleaning import Cleaner
from .text import TextProjection

_DAY = 86_400
_YEAR = 365.2425 * _DAY
_GROSS = 4  # times as far out as the next value
_OUTER_SHARE = 0.002  # of the values lie beyond each of the outer knots


def periodic_splines(phases: Array, n_knots: int) -> Array:
    """Return periodic linear B-splines of phases in [0, 1), of shape (n_rows, n_knots)."""
    gaps = (phases[:, None] * n_knots - np.arange(n_knots)) % n_knots
    return np.maximum(1 - np.minimum(gaps, n_knots - gaps), 0)


def _without_gross_errors(values: Array) -> Array:
    """Drop a few values beyond a wide gap. As knots, they would stretch the ranges near them."""
    ordered = np.sort(values)
    n_outer = max(len(values) // 40, 1)
    for _ in "high", "low":
        reach = ordered[-n_outer - 1 :] - ordered[n_outer]
        gaps = np.flatnonzero((reach[1:] > _GROSS * reach[:-1]) & (reach[:-1] > 0))
        ordered = -ordered[: len(ordered) - n_outer + gaps[0] if len(gaps) else None][::-1]
    return ordered if len(np.unique(ordered)) > len(np.unique(values)) / 2 else values


def quantile_knots(values: Array, count: int) -> Array:
    """Choose ``count`` of the values, or all of them where there are hardly more."""
    distinct = np.unique(values)
    if len(distinct) <= 2 * count:
        return distinct
    values = _without_gross_errors(values)
    levels = np.linspace(0, 1, count).clip(_OUTER_SHARE, 1 - _OUTER_SHARE)
    # The second set spreads knots over what is left beside a very common value.
    knots = np.unique(np.quantile(values, levels, method="nearest"))
    others = values[~np.isin(values, knots)]
    lacking = np.linspace(0, 1, count - len(knots) + 2)[1:-1]
    return np.union1d(knots, np.quantile(others, lacking, method="nearest"))


@stored(
    "number encoder",
    "cleaner centre size knots coarse_knots bounds periods n_cyclic_knots line_length largest",
)
@dataclass(frozen=True)
class NumberEncoder:
    """The encoder of a number, duration, time or date, in robust deviations from its median."""

    cleaner: Cleaner
    centre: float
    size: float
    knots: Array  # empty where a table has so many columns that each gets only a straight line
    coarse_knots: Array  # beside many fine knots, these let neighbours share what they learn
    bounds: Array  # (2,): of the straight line
    periods: tuple[float, ...] = ()  # the day and the year in seconds, if the values vary in them
    n_cyclic_knots: int = 8
    line_length: float = 8.0  # a longer line than the linear B-splines is penalised less
    largest: float = 1e15  # squares must stay finite in float32

    @classmethod
    def fit(cls, values: Array, n_knots: int, kind: str) -> NumberEncoder:
        """Return the encoder of a column whose type is ``kind``, with up to ``n_knots`` knots."""
        values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
        cleaner = Cleaner.fit(values)
        values = cleaner.mark_rare_codes(cleaner.apply(values))
        values = np.sort(values[np.isfinite(values)])
        centre = float(values[(len(values) - 1) // 2])
        gaps = np.abs(values - centre)
        gaps = gaps[gaps > 1e-14 * abs(centre)]
        size = float(quantiles(gaps, [0.5])[0]) if len(gaps) else abs(centre) / 10 or 1.0
        encoder = cls(cleaner, centre, size, np.empty(0), np.empty(0), np.zeros(2))
        standard = encoder.standardise(values)
        low, high = quantiles(standard, [0.01, 0.99])
        margin = max((high - low) / 2, 1)
        encoder = replace(encoder, bounds=np.array([low - margin, high + margin]))
        if n_knots > 1 or np.count_nonzero(np.diff(standard)) == 1:
            encoder = replace(encoder, knots=quantile_knots(standard, n_knots))
        if kind == "time" and np.ptp(values) > _DAY / 2:
            return replace(encoder, periods=(_DAY,))
        if kind != "date":
            return encoder
        periods = tuple(p for p in (_DAY, _YEAR) if np.ptp(values) > 1.5 * p and np.ptp(values % p))
        fine = quantile_knots(standard, int(np.clip(len(values) // 24, n_knots, 12 * n_knots)))
        return replace(encoder.refined(fine), periods=periods)

    @property
    def width(self) -> int:
        """The number of columns in the prepared block."""
        return 1 + len(self.periods)

    @property
    def feature_width(self) -> int:
        return 1 + 2 * len(self.periods)

    @property
    def basis_width(self) -> int:
        n_knots = len(self.knots) + len(self.coarse_knots)
        return n_knots + self.n_cyclic_knots * len(self.periods) + 1

    def refined(self, knots: Array) -> NumberEncoder:
        """Return it with these knots added, and its own as the coarse ones."""
        knots = np.union1d(knots[np.isfinite(knots)], self.knots)
        return replace(self, knots=knots, coarse_knots=self.knots)

    def standardise(self, values: Array) -> Array:
        """Return the values in robust deviations. Blank and stray cells stay so."""
        with np.errstate(over="ignore", invalid="ignore"):
            standard = ((values - self.centre) / self.size).clip(-self.largest, self.largest)
        # Rounding hides what is left of the units.
        return np.where(np.isinf(values), np.inf, standard.astype(np.float32).astype(np.float64))

    def phases(self, values: Array) -> Array:
        """Return how far each value lies into each period, from 0 to 1."""
        with np.errstate(invalid="ignore"):
            return values[:, None] % np.array(self.periods) / np.array(self.periods)

    def line(self, standard: Array) -> Array:
        """Return the linear term of the basis, which is flat beyond the bounds."""
        low, high = self.bounds
        return standard.clip(low, high) * (self.line_length / (high - low))

    def prepare(self, values: Array) -> Array:
        """Return the prepared block: the standardised value, and then its phases."""
        values = self.cleaner.mark_rare_codes(self.cleaner.apply(values))
        return np.column_stack([self.standardise(values), self.phases(values)])

    def prepare_estimate(self, standard: Array) -> Array:
        """Return the prepared block of a standardised value."""
        return self.prepare(self.centre + self.size * standard)

    def nearest_features(self, features: Array) -> Array:
        """Turn imputed features into those of a value that could occur."""
        if len(self.knots) == 2 and not self.periods:
            return self.knots[(features > self.knots.mean()).astype(int)]
        return features

    @property
    def grid(self) -> Array:
        """The knots, or else the ends of the straight line."""
        return self.knots if len(self.knots) > 1 else self.bounds

    @property
    def readout(self) -> tuple[Array, Array, Array]:
        """The columns of the basis, with gains and offsets, that give the splines of ``grid``."""
        if len(self.knots) > 1:
            return _as_they_are(len(self.knots))
        start = self.bounds[0] / np.ptp(self.bounds)
        signs = np.array([-1, 1])
        return np.full(2, len(self.knots)), signs / self.line_length, np.array([1 + start, -start])

    def restore(self, standard: Array) -> Array:
        """Undo ``standardise``, without the digits that rounding made up."""
        values = self.centre + self.size * standard
        with np.errstate(invalid="ignore"):
            unit = 10 ** np.ceil(np.log10(self.size * np.maximum(np.abs(standard), 1) * 3e-7))
            steps = np.round(values / unit)
        return np.where(unit < 1, steps / np.round(1 / np.minimum(unit, 1)), steps * unit)


@stored("category encoder", "digests ranks labels text n_features n_text_features")
@dataclass(frozen=True)
class CategoryEncoder:
    """The encoder of a category or text. Values that recur are levels; all others share one."""

    digests: Array  # (n_levels,), sorted
    ranks: Array  # (n_levels,): the level of each digest; the commonest is 0
    labels: Array  # (n_levels,): each level's commonest spelling
    text: TextProjection | None
    n_features: int = 16
    n_text_features: int = 4

    @classmethod
    def fit(cls, values: Array, words: Array, least: int, *, is_text: bool) -> CategoryEncoder:
        """Return an encoder with a level for each value that at least ``least`` rows have."""
        has = ~np.isnan(values)
        digests, first, counts = np.unique(values[has], return_index=True, return_counts=True)
        kept = counts >= least
        order = np.lexsort((first[kept], -counts[kept]))  # not by spelling, which is arbitrary
        spellings = pd.DataFrame(
            {"digest": values[has], "word": pd.Series(words[has], dtype=object)}
        )
        spellings = spellings.groupby(["digest", "word"], sort=False).size()
        commonest = dict(spellings.sort_values(kind="stable").index)
        labels = np.array([commonest[digest] for digest in digests[kept][order]], object)
        text = TextProjection.fit(words, 24) if is_text else None
        return cls(digests[kept], np.argsort(order), labels, text)

    @property
    def width(self) -> int:
        return 1 + (self.text.directions.shape[1] if self.text else 0)

    @property
    def n_indicators(self) -> int:
        """The number of indicators among the features, in which the rarer levels share one."""
        return min(len(self.ranks), self.n_features) + 1

    @property
    def feature_width(self) -> int:
        return self.n_indicators + min(self.width - 1, self.n_text_features)

    @property
    def basis_width(self) -> int:
        return len(self.ranks) + self.width

    @property
    def readout(self) -> tuple[Array, Array, Array]:
        return _as_they_are(len(self.ranks) + 1)

    def commonest(self, count: int) -> CategoryEncoder:
        """Return it with only its ``count`` commonest levels."""
        kept = self.ranks < count
        digests = self.digests[kept]
        ranks = self.ranks[kept]
        labels = self.labels[:count]
        return replace(self, digests=digests, ranks=ranks, labels=labels)

    def project(self, words: Array) -> Array:
        """Return the leading components of each text. A category has none."""
        return self.text.apply(words) if self.text else np.zeros((len(words), 0))

    def prepare_estimate(self, levels: Array) -> Array:
        """Return the prepared block of a level."""
        levels = levels.astype(int)
        digests = self.digests[np.argsort(self.ranks)][levels]
        return np.column_stack([digests, self.project(self.labels[levels])])

    def nearest_features(self, features: Array) -> Array:
        count = self.n_indicators
        return np.hstack([np.eye(count)[features[:, :count].argmax(axis=1)], features[:, count:]])


ColumnEncoder: TypeAlias = NumberEncoder | CategoryEncoder


def _as_they_are(count: int) -> tuple[Array, Array, Array]:
    return np.arange(count), np.ones(count), np.zeros(count)
