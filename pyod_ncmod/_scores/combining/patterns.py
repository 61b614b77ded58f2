"""A calibration for each pattern of present views, so that lacking a view is not suspicious."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._scores.registry import Measurer
from pyod_ncmod._scores.rows import Parts, Rows, take
from pyod_ncmod._views.views import by_pattern

_Calibration = TypeVar("_Calibration")


@stored(
    "pattern rule",
    "min_rows min_linked_rows min_pattern_rows pattern_budget max_patterns pooled_rows "
    "max_stand_ins",
)
@dataclass(frozen=True)
class PatternRule:
    """Which reference rows calibrate a pattern of views."""

    min_rows: int = 64
    min_linked_rows: float = 8  # rather so few than rows with one view, which cannot disagree
    min_pattern_rows: int = 128
    pattern_budget: int = 4096  # rows for all patterns with one number of missing views

    # With more ways than this to have some number of views, all of them share one calibration.
    max_patterns: float = 8
    pooled_rows: int = 512
    max_stand_ins: int = 8

    def is_pooled(self, n_views: int, n_present: int) -> bool:
        """Whether all patterns with so many views share one calibration."""
        return math.comb(n_views, n_present) > self.max_patterns

    def representatives(self, present: Array) -> Array:
        """Return, for each row of ``present``, the pattern whose calibration it takes."""
        n_views = present.shape[1]
        counts = present.sum(axis=1, keepdims=True)
        pooled = np.array([self.is_pooled(n_views, count) for count in range(n_views + 1)])
        return np.where(pooled[counts], np.arange(n_views) < counts, present)

    def draw_patterns(self, present: Array, count: int) -> tuple[Array, Array]:
        """Choose reference rows, and for each a random ``count`` of its views, or all it has."""
        counts = np.minimum(present.sum(axis=1), count)
        enough = np.sort(counts)[-min(self.min_rows, len(counts))]
        rows = np.flatnonzero(counts >= enough)[: self.pooled_rows]
        # RandomState's stream never changes, so a stored model keeps its calibration.
        draws = np.random.RandomState(count).rand(len(rows), present.shape[1]) - present[rows]
        return rows, draws.argsort(axis=1).argsort(axis=1) < count

    def choose_rows(self, present: Array, pattern: Array) -> Array:
        """Choose reference rows that have the pattern's views, or else as many of them as any do.

        ``present`` has the shape (n_reference, n_views), and ``pattern`` (n_views,).
        """
        shared = present[:, pattern].sum(axis=1)
        n_linked = int(np.count_nonzero(shared > 1))
        usable = n_linked if n_linked >= self.min_linked_rows else int(np.count_nonzero(shared))
        enough = min(self.min_rows, usable)
        rows = np.flatnonzero(shared >= np.sort(shared)[-enough])
        if pattern.all():
            return rows
        n_patterns = math.comb(len(pattern), int(pattern.sum()))
        return rows[: max(self.min_pattern_rows, self.pattern_budget // n_patterns)]

    def stand_ins(self, present: Array, pattern: Array) -> Array:
        """Return commoner, smaller patterns that together cover a rare one, or else none.

        Rows with fewer views score lower, so they cannot set the scale of the rare one itself.
        """
        n_rows = np.count_nonzero(present[:, pattern].all(axis=1))
        is_rare = n_rows < self.min_rows and not self.is_pooled(len(pattern), int(pattern.sum()))
        if not is_rare:
            return present[:0]
        within = present[(present <= pattern).all(axis=1) & (present.sum(axis=1) > 1)]
        patterns, counts = np.unique(within, axis=0, return_counts=True)
        order = np.argsort(-counts, kind="stable")[: self.max_stand_ins]
        chosen = patterns[order[counts[order] > n_rows]]
        return chosen if (chosen.any(axis=0) == pattern).all() else present[:0]

    def own_share(self, present: Array, pattern: Array) -> float:
        """Return how much a pattern's own calibration counts, beside those of its single views.

        The few rows that link some views are all that is known of their relation, and they fit it
        better than new rows will.
        """
        n_rows = np.count_nonzero(present[:, pattern].all(axis=1))
        is_rare = (present[:, pattern].sum(axis=0) > 2 * n_rows).all()
        is_pooled = self.is_pooled(len(pattern), int(pattern.sum()))
        if not is_rare or is_pooled or len(self.stand_ins(present, pattern)):
            return 1.0
        return min(n_rows / self.min_pattern_rows, 1.0)


class Calibrator(Generic[_Calibration]):
    """Keeps a calibration of the named parts for each pattern, made when it is first met.

    ``fit`` makes one from the indices of some reference rows and from their parts.
    """

    def __init__(
        self,
        measurer: Measurer,
        names: Collection[str],
        rule: PatternRule,
        fit: Callable[[Array, Parts], _Calibration],
        known: Mapping[str, _Calibration] | None = None,
    ) -> None:
        self.measurer = measurer
        self.names = names
        self.rule = rule
        self._fit = fit
        self._calibrations = dict(known or {})

    def __getitem__(self, pattern: Array) -> _Calibration:
        """Calibrate on reference rows, hiding from them the views that ``pattern`` lacks."""
        key = self._key(pattern)
        if key not in self._calibrations:
            self._calibrations[key] = self._fit(*self.hide_views(pattern))
        return self._calibrations[key]

    def of_reference(self) -> dict[str, _Calibration]:
        """Return the calibrations of whole rows, and of the patterns that reference rows have."""
        present = self.measurer.reference.views.present
        present = np.vstack([present, np.ones_like(present[0])])
        return {self._key(pattern): self[pattern] for pattern, _ in self.groups(present)}

    def groups(self, present: Array) -> Iterator[tuple[Array, Array]]:
        """Yield a pattern for each calibration that these rows need, and the rows that take it."""
        return by_pattern(self.rule.representatives(present))

    def hide_views(self, pattern: Array) -> tuple[Array, Parts]:
        """Return the indices of some reference rows, and their parts with only these views."""
        reference = self.measurer.reference
        known = self.measurer.hidden.setdefault(self._key(pattern), {})
        if self.rule.is_pooled(len(pattern), int(pattern.sum())):
            rows, pattern = self.rule.draw_patterns(reference.views.present, int(pattern.sum()))
        else:
            rows = self.rule.choose_rows(reference.views.present, pattern)
        lacking = [name for name in self.names if name not in known]
        if lacking:
            known |= self.measurer.recall_or_measure(reference.rows[rows].only(pattern), lacking)
        return rows, {name: known[name] for name in self.names}

    def _key(self, pattern: Array) -> str:
        return "".join("01"[has] for has in self.rule.representatives(pattern[None])[0].tolist())

    def apply(self, method: Callable[[_Calibration, Parts], Array], rows: Rows) -> Array:
        """Measure the rows, and apply a method of each one's calibration to its parts."""
        parts = self.measurer.recall_or_measure(rows, self.names)
        return self.apply_to_parts(method, parts, rows.views.present)

    def shrink(
        self, results: Array, method: Callable[[_Calibration, Parts], Array], rows: Rows
    ) -> Array:
        """Draw the ``results`` of rows with a rare pattern towards those of their single views."""
        present = self.measurer.reference.views.present
        if present.all():
            return results
        results = results.copy()
        for pattern, members in self.groups(rows.views.present):
            share = self.rule.own_share(present, pattern)
            if share < 1:
                singles = np.eye(len(pattern), dtype=bool)[pattern]
                alone = [self.apply(method, rows[members].only(single)) for single in singles]
                results[members] = share * results[members] + (1 - share) * np.mean(alone, axis=0)
        return results

    def apply_to_parts(
        self, method: Callable[[_Calibration, Parts], Array], parts: Parts, present: Array
    ) -> Array:
        """Apply a method of each row's calibration to parts that are already measured."""
        patterns, members = zip(*self.groups(present), strict=True)
        results = [method(self[p], take(parts, m)) for p, m in zip(patterns, members, strict=True)]
        return np.concatenate(results)[np.argsort(np.concatenate(members))]
