"""Choose an encoder for each column of the tables, within one budget of knots and levels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.column import Column
from pyod_ncmod._views.views import Views

from .column_encoders import CategoryEncoder, ColumnEncoder, NumberEncoder
from .encoder_stack import EncoderStack
from .stacking import edges_of

# The most for one column, and for all of them.
_KNOTS = 8
_ALL_KNOTS = 384
_LEVELS = 256
_ALL_LEVELS = 640


@stored("field", "view column start stop encoder")
@dataclass(frozen=True)
class Field:
    """A column that is used, and where it lies among its view's prepared cells."""

    view: int
    column: int
    start: int
    stop: int
    encoder: ColumnEncoder


def cells_of(
    views: Views, types: list[Column], view: int, index: int
) -> tuple[Array, Array | None]:
    """Return a column's values, with NaN where its view is missing, and its words if it has any."""
    values = np.where(views.present[:, view], views.blocks[view][:, index], np.nan)
    if not types[index].holds_words:
        return values, None
    return values, views.words[view][:, sum(column.holds_words for column in types[:index])]


def fit_fields(sample: Views, tables: list[list[Column]]) -> list[Field]:
    """Return a ``Field`` for each column that is used.

    ``tables`` has the columns of each view, and none for a vector.
    """
    used = [(v, i) for v, types in enumerate(tables) for i, c in enumerate(types) if c.is_used]
    cells = [cells_of(sample, tables[view], view, index) for view, index in used]
    encoders = _fit_encoders(cells, [tables[view][index].type for view, index in used])
    fields = []
    widths = [0] * len(tables)
    for (view, index), encoder in zip(used, encoders, strict=True):
        fields.append(Field(view, index, widths[view], widths[view] + encoder.width, encoder))
        widths[view] += encoder.width
    return fields


def _fit_encoders(cells: list[tuple[Array, Array | None]], types: list[str]) -> list[ColumnEncoder]:
    """Return an encoder for each column's values and words, within the shared budgets."""
    n_knots = min(_KNOTS, _ALL_KNOTS // max(len(cells), 1))
    n_knots = n_knots if n_knots > 3 else 1
    tallies = [np.unique(values[np.isfinite(values)], return_counts=True) for values, _ in cells]
    encoders: list[ColumnEncoder] = [
        NumberEncoder.fit(values, n_knots, kind)
        if words is None
        else CategoryEncoder.fit(values, words, _least([counts], _LEVELS), is_text=kind == "text")
        for (values, words), (_, counts), kind in zip(cells, tallies, types, strict=True)
    ]
    with_levels = [index for index, (_, words) in enumerate(cells) if words is not None]
    repeating = [
        index
        for index, (_, counts) in enumerate(tallies)
        if types[index] == "number" and 2 < 2 * n_knots < len(counts) < counts.sum() / 2
    ]
    if repeating:
        bases = list(map(_unit, _bases(encoders, cells)))
        joined = np.hstack(bases)
        with_levels += [i for i in repeating if _is_code(cells[i][0], bases[i], joined)]
    overall = _least([tallies[index][1] for index in with_levels], _ALL_LEVELS)
    for index in with_levels:
        (distinct, counts) = tallies[index]
        encoder = encoders[index]
        common = distinct[counts >= max(overall, _least([counts], _LEVELS))]
        if isinstance(encoder, NumberEncoder):
            encoders[index] = encoder.refined(encoder.prepare(common)[:, 0])
        else:
            encoders[index] = encoder.commonest(len(common))
    return encoders


def _bases(encoders: list[ColumnEncoder], cells: list[tuple[Array, Any]]) -> list[Array]:
    """Return each column's basis."""
    stack = EncoderStack(encoders)
    (values, words) = zip(*cells, strict=True)
    edges = edges_of(stack.basis_widths)
    bases = np.zeros((len(values[0]), edges[-1]))
    prepared = stack.prepare(np.column_stack(values), dict(enumerate(words)))
    stack.write_basis(prepared, bases, edges[:-1])
    return np.hsplit(bases, edges[1:-1])


def _least(counts: list[Array], budget: int) -> int:
    """Return how many rows a level needs, so that there are at most ``budget`` levels."""
    ordered = np.sort(np.concatenate([np.zeros(0, int), *counts]))[::-1]
    return max(2, int(ordered[budget]) + 1) if len(ordered) > budget else 2


def _unit(basis: Array) -> Array:
    """Return a basis centred and at unit variance, with 0 for a blank."""
    is_known = ~np.isnan(basis[:, 0])
    centred = basis - basis[is_known].sum(axis=0) / max(is_known.sum(), 1)
    centred[~is_known] = 0
    size = np.sqrt(np.einsum("ij,ij", centred, centred) / len(basis) + 1e-9)
    return (centred / size).astype(np.float32)


def _is_code(values: Array, basis: Array, whole: Array) -> bool:
    """Whether rows with equal values are much more alike than rows with neighbouring ones."""
    rows = np.flatnonzero(np.isfinite(values))
    _, groups, counts = np.unique(values[rows], return_inverse=True, return_counts=True)
    members = sparse.csr_array(
        (np.ones(len(rows), np.float32), (groups, rows)), (len(counts), len(values))
    )
    # Inner products, summed over pairs of rows, in all columns but this one.
    equal = np.zeros(len(counts))
    near = np.zeros(len(counts) - 1)
    for sign, matrix in (1, whole), (-1, basis):
        sums = members @ matrix
        squares = members @ np.einsum("ij,ij->i", matrix, matrix)
        equal += sign * (np.einsum("ij,ij->i", sums, sums) - squares)
        near += sign * np.einsum("ij,ij->i", sums[1:], sums[:-1])
    is_repeated = counts > 1
    alike = (equal[is_repeated] / (counts[is_repeated] - 1)).sum() / counts[is_repeated].sum()
    weights = np.minimum(counts[1:], counts[:-1])
    beside = np.average(near / (counts[1:] * counts[:-1]), weights=weights)
    chance = (
        np.einsum("ij,ij->i", whole[1:], whole[:-1]).std() * np.sqrt(len(counts)) / weights.sum()
    )
    return bool(alike - beside > max(5 * chance, alike / 2))
