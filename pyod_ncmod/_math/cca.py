"""Canonical correlations between one view and the rest, read as a likelihood ratio."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pyod_ncmod._base.records import stored

from .arrays import Array
from .linalg import dot, gram, inverse, leading_directions

N_FOLDS = 4

_N_VARIATES = 24
_RIDGE = 3.0


def canonical_directions(
    scatter: Array, precision: Array, view: slice, count: int
) -> tuple[Array, Array]:
    """Return the maps from a view, and from the rest, to their canonical variates.

    ``scatter`` is the design's, with its ridge, and ``precision`` the inverse. The results have
    the shapes (width, count) and (n_columns, count); the second predicts the first.
    """
    unexplained = inverse(precision[view, view])
    directions = leading_directions(scatter[view, view] - unexplained, scatter[view, view], count)
    predictors = -dot(precision[:, view], dot(unexplained, directions))
    predictors[view] = 0
    return directions, predictors


@stored("variates", "scales correlations degrees")
@dataclass(frozen=True)
class Variates:
    """Pairs of variates with Student-t errors. Arrays of them have the shape (n_rows, count)."""

    scales: Array  # (2, count)
    correlations: Array  # (count,)
    degrees: float = 4.0

    @classmethod
    def fit(cls, given: Array, predicted: Array) -> Variates:
        """The rows must be new to the directions, or the correlations are too high."""
        scales = np.sqrt([np.mean(given**2, axis=0), np.mean(predicted**2, axis=0)]) + 1e-12
        given = given / scales[0]
        predicted = predicted / scales[1]
        # From the spread of differences and sums, clipped so that mismatched rows count little.
        apart, together = (
            np.minimum(squares, np.quantile(squares, 0.95, axis=0)).mean(axis=0)
            for squares in ((given - predicted) ** 2, (given + predicted) ** 2)
        )
        correlations = (together - apart) / (together + apart + 1e-12)
        return cls(
            scales,
            np.minimum(correlations, np.mean(given * predicted, axis=0) + 0.1).clip(0, 0.999),
        )

    def log_ratio(self, given: Array, predicted: Array) -> Array:
        """Return the log of how much likelier the two are if independent, of shape (n_rows,)."""
        u = given / self.scales[0]
        v = predicted / self.scales[1]
        rho = self.correlations
        left = 1 - rho**2

        def cost(squares: Array) -> Array:
            return (self.degrees + 1) / 2 * np.log1p(squares / self.degrees)

        paired = cost((u - rho * v) ** 2 / left) + cost((v - rho * u) ** 2 / left) + np.log(left)
        return (paired - cost(u**2) - cost(v**2)).sum(axis=1) / 2


def linked(present: Array) -> Array:
    """Mark the views that a row has beside another."""
    return present & (present.sum(axis=1, keepdims=True) > 1)


def cross_fit(
    design: Array, spans: list[slice], present: Array
) -> tuple[list[Array], list[Array], list[list[Variates]]]:
    """Return directions, predictors and variates, by view and fold.

    ``spans`` says where each view lies in ``design``. Fold ``f`` never saw the rows ``f``,
    ``f + N_FOLDS``, and so on.
    """
    # What was drawn for a row with one view only echoes the linked rows, held-out ones included.
    is_linked = linked(present)
    design = design * is_linked.any(axis=1, keepdims=True)
    held_out = [design[fold::N_FOLDS] for fold in range(N_FOLDS)]
    grams = [gram(rows) for rows in held_out]
    whole = sum(grams) + _RIDGE * np.eye(design.shape[1])
    results: list[list[tuple[Array, Array, Variates]]] = [[] for _ in spans]
    for fold, rows in enumerate(held_out):
        scatter = whole - grams[fold]
        precision = inverse(scatter)
        for view, span in enumerate(spans):
            width = span.stop - span.start
            count = min(_N_VARIATES, width, design.shape[1] - width)
            directions, predictors = canonical_directions(scatter, precision, span, count)
            has = is_linked[fold::N_FOLDS, view]
            known = rows[has] if has.any() else rows
            variates = Variates.fit(dot(known[:, span], directions), dot(known, predictors))
            results[view].append((directions, predictors, variates))
    return (
        [np.stack([fold[0] for fold in view]) for view in results],
        [np.stack([fold[1] for fold in view]) for view in results],
        [[fold[2] for fold in view] for view in results],
    )
