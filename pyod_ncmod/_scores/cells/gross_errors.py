"""Least squares would let gross errors blur an exact relation, so they are found beforehand."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.linalg import dot, gram, solve
from pyod_ncmod._scores.family import Reference
from pyod_ncmod._views.encoding.column_encoders import NumberEncoder
from pyod_ncmod._views.encoding.encoder_stack import Readout

from .columnwise_ridge import ColumnwiseRidge

_RIDGE = 3.0
_LOPSIDED = 4.0  # the errors' 99th percentile over their median, about as for normal ones
_MAX_REFITS = 3
_CLOSE = 0.2  # the median error of a close relation, over that of a guess
_MIN_SHARE = 0.01  # fewer slips do not hide each other
_GROSS = 12.0  # times the median error


def robust_weights(reference: Reference) -> Array:
    """Return a weight for each reference row, which is low if a number in it is far off."""
    worst = np.where(reference.slips.any(axis=1), 100.0, 0)
    for _, errors in _errors(reference):
        worst = np.maximum(worst, errors / (np.quantile(errors[errors > 0], 0.95) + 1e-3))
    return 1 / (1 + (worst / 4) ** 4) + 1e-3


def masked_slips(reference: Reference) -> Array:
    """Mark the cells, of shape (n_rows, n_fields), that are gross errors but hide each other.

    They lie apart from a close relation that the other rows keep, whereas a heavy tail runs on.
    """
    design, lopsided = reference.design, []
    for index, errors in _errors(reference):
        middle, high = np.quantile(errors[errors > 0], [0.5, 1 - _MIN_SHARE])
        lopsided += [(middle, index)] * bool(high > _LOPSIDED * middle)
    slips = np.zeros((len(reference), len(design.fields)), bool)
    for _, index in sorted(lopsided, reverse=True)[:_MAX_REFITS]:
        field = design.fields[index]
        assert isinstance(field.encoder, NumberEncoder)
        values = field.encoder.restore(reference.cell_values(reference.rows)[:, index])
        has = np.isfinite(values)
        inputs, values = np.delete(design.training[has], design.columns[index], 1), values[has]
        if np.unique(values, return_counts=True)[1].max() > len(values) / 4:
            continue  # one common value would pass for a relation
        # A product, such as a price times a quantity, is a sum of logarithms.
        # Where they fit, they have the last word: a heavy tail only looks gross without them.
        logs = [np.log(values.clip(min=values[values > 0].min()))] if values.min() >= 0 else []
        for targets in *logs, values:
            if (is_gross := _gross_errors(inputs, targets)) is not None:
                slips[has, index] = is_gross
                break
    return slips


def _gross_errors(inputs: Array, targets: Array) -> Array | None:
    """Return ``None`` if the relation is not close."""
    spread = np.median(np.abs(targets - np.median(targets)))
    errors = _robust_errors(inputs, (targets - np.median(targets)) / spread)
    usual = np.median(errors) + 1e-3
    is_gross = errors > _GROSS * usual
    is_between = ~is_gross & (errors > _GROSS / 2 * usual)
    is_apart = is_gross.mean() > max(_MIN_SHARE, 2 * is_between.mean())
    return is_gross & is_apart if usual < _CLOSE else None


def _errors(reference: Reference) -> Iterator[tuple[int, Array]]:
    """Yield each field of numbers, with its errors when the other numbers predict it."""
    design = reference.design
    numbers = [i for i, f in enumerate(design.fields) if isinstance(f.encoder, NumberEncoder)]
    if not numbers:
        return
    bases = [design.training[:, design.columns[index]] for index in numbers]
    edges = np.cumsum([0, *(basis.shape[1] for basis in bases)])
    matrix, blocks = np.hstack(bases), [slice(*pair) for pair in pairwise(edges)]
    ridge = ColumnwiseRidge.fit(matrix, np.ones(len(matrix)), blocks, _RIDGE)
    encoders = [e for f in design.fields if isinstance(e := f.encoder, NumberEncoder)]
    readout, cells = Readout(encoders, edges[:-1].tolist()), reference.cell_values(reference.rows)
    mean = np.concatenate([design.mean[design.columns[index]] for index in numbers])
    hats = readout(ridge.predict(matrix, reference.rows.self_index)[0] + mean)
    grids = np.concatenate([encoder.grid for encoder in encoders])
    expected = np.add.reduceat(hats * grids, readout.edges[:-1], axis=1)
    for index, errors in zip(numbers, (cells[:, numbers] - expected).T, strict=True):
        if (errors := np.abs(np.nan_to_num(errors, posinf=0))).any():
            yield index, errors


def _robust_errors(inputs: Array, values: Array) -> Array:
    """Reweighted least squares, from a start at the median."""
    inputs = np.column_stack([inputs, np.ones(len(inputs))])
    errors = np.abs(values - np.median(values))
    for _ in range(5):
        roots = 1 / (1 + (errors / (4 * np.median(errors) + 1e-9)) ** 2)
        rooted = inputs * roots[:, None]
        if len(rooted) < rooted.shape[1]:  # the same slopes, from the smaller system
            slopes = dot(solve(gram(rooted.T), values * roots, 0.3), rooted)
        else:
            slopes = solve(gram(rooted), dot(values * roots, rooted), 0.3)
        errors = np.abs(values - dot(inputs, slopes))
    return errors
