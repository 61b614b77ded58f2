"""Find columns that no longer go with the rest of their rows, as after a sort of only some."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist

from pyod_ncmod._math.arrays import Array

from .counts import FRACTION
from .profiles import MARGIN, MIN_PERIOD_ROWS, Profile

_MAX_COLUMNS = 60
_MAX_ROWS = 200  # of a table or a period, all of whose pairs are compared
_CHANCE = 10  # divided by the rows, an association that unrelated columns seldom reach
_WEAK = 0.03  # an association that may come and go
_ALIKE = 0.8  # a column in which more rows have one value, or a word of their own, shows no link


def detached(profiles: Mapping[str, Profile], values: Mapping[str, Array]) -> list[str]:
    """Return columns that went with the others in every period of the first table, and do not."""
    names = [name for name in values if _varies(values[name], profiles[name])][:_MAX_COLUMNS]
    n_rows = max(map(len, values.values()), default=0)
    if len(names) < 2 or n_rows < MIN_PERIOD_ROWS:
        return []
    known = [profiles[name] for name in names]
    now = _associations([values[name] for name in names], known)
    n_parts, parts = connected_components(now > _CHANCE / min(n_rows, _MAX_ROWS))
    periods = zip(*([*each.periods(n_rows), each.history] for each in known), strict=True)
    trials = np.array([_associations(columns, known) for columns in periods])
    usual = np.median(trials, axis=0).clip(0)
    weak = max(_WEAK, _CHANCE / len(known[0].history))
    for part in sorted(range(n_parts), key=lambda part: np.sum(parts == part)):
        weights = usual * np.outer(parts == part, parts != part)
        if weights.any():
            before = np.array([np.average(each, weights=weights) for each in trials])
            least = min(FRACTION * before.min(), before.mean() - MARGIN * before.std())
            if before.min() > weak and np.average(now, weights=weights) < least:
                return np.array(names, object)[parts == part].tolist()
    return []


def _varies(values: Array, known: Profile) -> bool:
    counts = np.unique(_sample(values), return_counts=True)[1]
    are_own = known.column.holds_words and len(counts) > _ALIKE * counts.sum()
    return bool(counts.max() < _ALIKE * counts.sum()) and not are_own


def _sample(values: Array) -> Array:
    return values[np.random.default_rng(0).permutation(len(values))[:_MAX_ROWS]]


def _associations(columns: Sequence[Array], known: list[Profile]) -> Array:
    """Return the correlations of the columns' distances between rows (Mantel's statistic)."""
    distances = []
    for values, profile in zip(columns, known, strict=True):
        ranks = stats.rankdata(np.nan_to_num(_sample(values), nan=-np.inf))
        metric = "hamming" if profile.column.holds_words else "cityblock"
        distances.append(pdist(ranks[:, None], metric))
    with np.errstate(invalid="ignore", divide="ignore"):  # a column may be constant in a period
        return np.nan_to_num(np.corrcoef(distances))
