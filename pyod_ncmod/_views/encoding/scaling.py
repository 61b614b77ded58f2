"""Free each view from its units, with statistics that are frozen at ``fit``."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import (
    Array,
    Matrix,
    cells,
    compressed,
    dense,
    map_cells,
    scale_rows,
    squared_lengths,
)
from pyod_ncmod._views.views import Views

from .normal_scores import NormalScores

Preprocessing: TypeAlias = bool | Literal["minmax"]

SPARSE_BELOW = 0.6  # the share of a view's cells that are not zero
_UNIT_RATIO = 20
_KNEE = 0.5  # of a usual departure; from there on, asinh grows like a logarithm


@stored("scaler", "kind shift scale longest is_sparse largest power normal_scores")
@dataclass(frozen=True)
class Scaler:
    """Shift and scale the columns of one view, then shape the values by the kind of view.

    ``table`` values pass through asinh, which tames heavy tails. Where they are like counts of
    words or pixels, their rows then get one length. ``linear`` values are left as they are.
    """

    kind: str
    shift: Array
    scale: Array
    longest: float  # rows beyond this length stay long, so that they stand out
    is_sparse: bool  # decided by content, so that the container makes no difference
    largest: float = 1e15  # squares of scaled values must stay finite in float32
    power: float = 0.0  # rows are divided by this power of their length
    normal_scores: NormalScores | None = None  # they are added to the asinh

    def standardise(self, block: Matrix) -> Matrix:
        """Return a view shifted and scaled by column."""
        with np.errstate(over="ignore"):
            if self.is_sparse:
                block = _subtract(compressed(block), self.shift)
                scale = self.scale[block.indices]
            else:
                block = dense(block) - self.shift
                scale = self.scale
            return map_cells(
                block, lambda values: (values / scale).clip(-self.largest, self.largest)
            )

    def shape(self, block: Matrix) -> Matrix:
        """Return a standardised view with its tails tamed."""
        if self.kind == "table":
            block = map_cells(block, np.arcsinh)
            if self.normal_scores:
                block = block + self.normal_scores(block)
            if not self.power:
                return block
            lengths = np.clip(np.sqrt(squared_lengths(block)), 1e-9, self.longest)
            return scale_rows(block, lengths**-self.power)
        return block


def scale(
    scalers: list[Scaler], views: Views, departures: Array | float = 0
) -> tuple[Views, Array]:
    """Return the scaled views, and each row's distance from the centre of each view.

    ``departures``, of shape (n_rows, n_views), is the squared distance in columns left out.
    """
    blocks = []
    squares = []
    for scaler, block, has in zip(scalers, views.blocks, views.present.T, strict=True):
        standard = scaler.standardise(block)
        if not has.all():
            standard = scale_rows(standard, has)
        squares.append(squared_lengths(standard))
        # Rounding hides what is left of the units, and halves the stored model.
        blocks.append(scaler.shape(standard).astype(np.float32))
    distances = np.sqrt((np.column_stack(squares) + departures) / [b.shape[1] for b in blocks])
    return Views(blocks, views.present), np.where(views.present, distances, np.nan)


def fit_scalers(
    views: Views,
    preprocessing: Preprocessing,
    may_shift: bool = False,
    embeddings: Collection[int] = (),
) -> list[Scaler]:
    """Return a scaler for each view.

    ``may_shift`` says whether even ``preprocessing=False`` may centre the columns.
    """
    blocks = map(views.observed, range(len(views.blocks)))
    return [
        _fit_embedding(block) if view in embeddings else _fit(block, preprocessing, may_shift)
        for view, block in enumerate(blocks)
    ]


def _fit_embedding(block: Array) -> Scaler:
    """Return the scaler of an embedding.

    One scale for all coordinates keeps the angles. The centre is where languages differ.
    """
    centre = np.median(block, axis=0)
    size = np.sqrt(np.median(squared_lengths(block - centre)) / block.shape[1])
    return Scaler("linear", centre, np.full(len(centre), size or 1.0), 0.0, False)


def _fit(block: Matrix, preprocessing: Preprocessing, may_shift: bool) -> Scaler:
    """Return the scaler of a view that is no embedding."""
    block = compressed(block).copy()
    block.eliminate_zeros()
    if holds_counts(block):
        block = _without_noise(block)
    n_rows, width = block.shape
    density = block.nnz / (n_rows * width)
    is_sparse = width > 256 and density < 0.1
    zeros = np.zeros(width)
    ones = np.ones(width)
    if not preprocessing:
        # float32 has no digits to spare for an offset.
        return Scaler("linear", _medians(block) if may_shift else zeros, ones, 0.0, is_sparse)
    low = block.min()
    if preprocessing == "minmax":
        return Scaler(
            "linear", ones * low, ones * (block.max() - low or 1), 0.0, is_sparse and not low
        )
    median = _medians(block)
    sizes = _column_sizes(_subtract(block, median))
    units = _fill_constant(sizes, median)
    power = _likeness_to_counts(block)
    if power:  # counts share one unit, though a few columns among them may have their own
        usual = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
        units = units ** (1 - power) * np.where(sizes > _UNIT_RATIO * usual, sizes, usual) ** power
    scaler = Scaler("table", median * (1 - power), _KNEE * units, 0.0, is_sparse)
    if power < 1 and not is_sparse:
        tamed = scaler.shape(scaler.standardise(block))
        scaler = replace(scaler, normal_scores=NormalScores.fit(tamed, _KNEE * (1 - power)))
    if not power:
        return scaler
    lengths = np.sqrt(squared_lengths(scaler.shape(scaler.standardise(block))))
    longest = 2 * float(np.quantile(lengths[lengths > 0], 0.75)) if lengths.any() else 1.0
    return replace(scaler, longest=longest, power=power)


def _likeness_to_counts(block: Matrix) -> float:
    """Return 1 for many columns that are mostly zero, such as words or pixels, and 0 for a table.

    It rises by degrees, so that one more column or one more zero changes the scores little.
    """
    n_used = len(np.unique(block.indices))
    zero_share = 1 - block.nnz / max(block.shape[0] * n_used, 1)
    return float(np.interp(n_used, [50, 150], [0, 1]) * np.interp(zero_share, [0.3, 0.6], [0, 1]))


def holds_counts(block: Matrix) -> bool:
    """Whether a view has many columns that are mostly zero, and nearly all non-negative and alike.

    No single cell or column decides.
    """
    if block.shape[1] < 100 or not cells(block).any():
        return False
    block = _without_noise(compressed(block))
    if block.nnz >= SPARSE_BELOW * np.prod(block.shape) or np.mean(block.data < 0) > 0.01:
        return False
    sizes = _column_sizes(block)
    usual, large = np.quantile(sizes[sizes > 0], [0.5, 0.95])
    return bool(large <= _UNIT_RATIO * usual)


def _without_noise(block: Matrix) -> Matrix:
    """Drop the entries of a sparse block that should have been zero."""
    sizes = np.abs(block.data)
    floor = 1e-6 * np.quantile(sizes[sizes > 0][:: 1 + len(sizes) // 10_000], 0.95)
    if sizes.min() > floor:
        return block
    block = block.copy()
    block.data[sizes <= floor] = 0
    block.eliminate_zeros()
    return block


def _medians(block: Matrix) -> Array:
    """Return each column's lower median in a sparse block."""
    n_rows, width = block.shape
    median = np.zeros(width)
    filled = np.flatnonzero(2 * np.bincount(block.indices, minlength=width) >= n_rows)
    median[filled] = np.quantile(block[:, filled].toarray(), 0.5, axis=0, method="lower")
    return median


def _subtract(block: Matrix, shift: Array) -> Matrix:
    if not shift.any():
        return block
    return block - sparse.csr_array(np.ones((block.shape[0], 1))) @ sparse.csr_array(shift[None])


def _column_sizes(block: Matrix) -> Array:
    """Return each column's usual non-zero size, scaled like a deviation; 0 if it has none."""
    # One sort of all entries, which are then dealt out to their columns, gives every median.
    order = np.argsort(np.abs(block.data))
    places = block.indices[order], np.arange(len(order))
    columns = sparse.csr_array(
        (np.abs(block.data)[order], places), (block.shape[1], len(order) + 1)
    )
    counts = np.diff(columns.indptr)
    middles = np.append(columns.data, 0)[columns.indptr[:-1] + (counts - 1) // 2]
    return np.where(counts > 0, middles / ndtri(0.75), 0)


def _fill_constant(sizes: Array, median: Array) -> Array:
    """Give constant columns a scale, so that a later departure is seen and has no unit."""
    varies = sizes > 1e-14 * np.abs(median)
    usual = np.median(sizes[varies]) if varies.any() else np.abs(median).max() or 1.0
    return np.where(varies, sizes, np.where(median != 0, np.abs(median) / 10, usual))
