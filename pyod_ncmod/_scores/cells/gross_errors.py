"""Gross errors among numbers, found before the regressions whose least squares they would blur."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.linalg import dot, gram, solve
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._views.encoding.column_encoders import NumberEncoder
from pyod_ncmod._views.encoding.encoder_stack import Readout
from pyod_ncmod._views.encoding.stacking import edges_of

from .columnwise_ridge import ColumnwiseRidge

_RIDGE = 3.0
_LOPSIDED = 4.0  # the errors' 99th percentile over their median, about as for normal ones
_MAX_REFITS = 3
_CLOSE = 0.2  # the median error of a close relation, over that of a guess
_MIN_SHARE = 0.01  # fewer gross errors do not hide each other
_GROSS = 12.0  # times the median error
_HALF_WEIGHT_AT = 4  # times the 95th percentile of a column's errors
_KNOWN_ERROR = 100.0  # on that scale, of a row that is already known to hold a gross error
_MIN_WEIGHT = 1e-3
_REWEIGHTINGS = 5
_ROBUST_RIDGE = 0.3


def robust_weights(reference: Reference) -> Array:
    """Return a weight for each reference row, which is low if a number in it is far off."""
    worst = np.where(reference.is_gross.any(axis=1), _KNOWN_ERROR, 0)
    for _, errors in _errors(reference):
        worst = np.maximum(worst, errors / (np.quantile(errors[errors > 0], 0.95) + 1e-3))
    return 1 / (1 + (worst / _HALF_WEIGHT_AT) ** 4) + _MIN_WEIGHT


def masked_gross_errors(reference: Reference) -> Array:
    """Mark the cells, of shape (n_rows, n_fields), that are gross errors but hide each other.

    They lie apart from a close relation that the other rows keep, whereas a heavy tail runs on.
    """
    design = reference.design
    lopsided = []
    for index, errors in _errors(reference):
        median, high = np.quantile(errors[errors > 0], [0.5, 1 - _MIN_SHARE])
        if high > _LOPSIDED * median:
            lopsided.append((median, index))
    is_gross = np.zeros((len(reference), len(design.fields)), bool)
    for _, index in sorted(lopsided, reverse=True)[:_MAX_REFITS]:
        encoder = design.fields[index].encoder
        assert isinstance(encoder, NumberEncoder)
        values = encoder.restore(reference.cell_values(reference.rows)[:, index])
        has = np.isfinite(values)
        inputs = np.delete(design.training[has], design.columns[index], 1)
        is_gross[has, index] = _gross_in_column(inputs, values[has])
    return is_gross


def _gross_in_column(inputs: Array, values: Array) -> Array:
    """Mark the values that break a close relation of theirs, or of their logs, to ``inputs``."""
    nothing = np.zeros(len(values), bool)
    if np.unique(values, return_counts=True)[1].max() > len(values) / 4:
        return nothing  # one common value would pass for a relation
    candidates = [values]
    if values.min() >= 0:
        # A product, such as a price times a quantity, is a sum of logarithms.
        # Where they fit, they have the last word: a heavy tail only looks gross without them.
        candidates.insert(0, np.log(values.clip(min=values[values > 0].min())))
    for targets in candidates:
        centred = targets - np.median(targets)
        errors = _robust_errors(inputs, centred / np.median(np.abs(centred)))
        usual = np.median(errors) + 1e-3
        if usual < _CLOSE:
            is_gross = errors > _GROSS * usual
            is_between = ~is_gross & (errors > _GROSS / 2 * usual)
            is_apart = is_gross.mean() > max(_MIN_SHARE, 2 * is_between.mean())
            return is_gross if is_apart else nothing
    return nothing


def _errors(reference: Reference) -> Iterator[tuple[int, Array]]:
    """Yield each field of numbers, with its absolute errors when the other numbers predict it."""
    design = reference.design
    encoders = {
        index: field.encoder
        for index, field in enumerate(design.fields)
        if isinstance(field.encoder, NumberEncoder)
    }
    if not encoders:
        return
    bases = [design.training[:, design.columns[index]] for index in encoders]
    edges = edges_of(basis.shape[1] for basis in bases)
    blocks = [slice(start, stop) for start, stop in pairwise(edges)]
    matrix = np.hstack(bases)
    ridge = ColumnwiseRidge.fit(matrix, np.ones(len(matrix)), blocks, _RIDGE)
    predicted, _ = ridge.predict(matrix, reference.rows.self_index)
    mean = np.concatenate([design.mean[design.columns[index]] for index in encoders])
    readout = Readout(list(encoders.values()), edges[:-1].tolist())
    knot_weights = readout(predicted + mean)
    knots = np.concatenate([encoder.grid for encoder in encoders.values()])
    expected = np.add.reduceat(knot_weights * knots, readout.edges[:-1], axis=1)
    residuals = reference.cell_values(reference.rows)[:, list(encoders)] - expected
    for index, own in zip(encoders, residuals.T, strict=True):
        errors = np.abs(np.nan_to_num(own, posinf=0))
        if errors.any():
            yield index, errors


def _robust_errors(inputs: Array, values: Array) -> Array:
    """Return the absolute errors of reweighted least squares, from a start at the median."""
    inputs = np.column_stack([inputs, np.ones(len(inputs))])
    errors = np.abs(values - np.median(values))
    for _ in range(_REWEIGHTINGS):
        roots = 1 / (1 + (errors / (4 * np.median(errors) + 1e-9)) ** 2)
        rooted = inputs * roots[:, None]
        if len(rooted) < rooted.shape[1]:  # the same slopes, from the smaller system
            slopes = dot(solve(gram(rooted.T), values * roots, _ROBUST_RIDGE), rooted)
        else:
            slopes = solve(gram(rooted), dot(values * roots, rooted), _ROBUST_RIDGE)
        errors = np.abs(values - dot(inputs, slopes))
    return errors
