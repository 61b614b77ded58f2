"""Move scores by an analyst's verdicts, near the rows that they are about.

A Gaussian process predicts how far each row's score should move. Its prior mean is 0, and its
kernel is Laplace's, in which the columns that tell faults from fine rows count most.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import solve
from scipy.sparse import safely_cast_index_arrays
from sklearn.metrics.pairwise import manhattan_distances
from sklearn.preprocessing import normalize

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import (
    Array,
    Matrix,
    batches,
    dense,
    map_cells,
    scale_columns,
    stack_rows,
)

MAX_VERDICTS = 4096  # the process takes the cube of their number
N_ANCHORS = 128

_BATCH_ROWS = 1024
_TOO_MANY = (
    f"A detector takes at most {MAX_VERDICTS:,} verdicts. With so many labels, train a classifier."
)


@stored(
    "feedback",
    "anchors centre spread rows is_fault scores gains coefficients fault_level noise anchor_noise "
    "even_share same",
)
@dataclass(frozen=True)
class Feedback:
    """The verdicts so far, and the process that follows from them.

    Rows are given by features: dense or sparse, of about unit scale, and 0 where a row is usual.
    """

    anchors: Matrix  # random training rows, whose scores are taken to be about right
    centre: float  # the median training score
    spread: float  # from there to the 90% quantile
    rows: Matrix  # those with a verdict
    is_fault: Array
    scores: Array  # which they had without verdicts
    gains: Array  # (n_features,): the kernel's inverse length in each
    coefficients: Array  # of the rows, and then of the anchors
    fault_level: float = 10.0  # spreads; a fault is moved up to here, and a fine row down to 0
    noise: float = 0.3  # of a verdict, so that several right ones outvote a wrong one
    anchor_noise: float = 10.0
    even_share: float = 0.25  # of the gains is spread over all columns, so none is ever ignored
    same: float = 1e-5  # a mean difference in the features, below which two rows are one

    @classmethod
    def start(cls, anchors: Matrix, scores: Array) -> Feedback:
        """Return it without verdicts. ``scores`` are those of all training rows."""
        centre, upper = np.quantile(scores, [0.5, 0.9])
        spread = float(upper - centre or np.std(scores) or 1)
        anchors = anchors[:N_ANCHORS].astype(np.float64)
        none = np.zeros(0)
        gains = np.zeros(anchors.shape[1])
        coefficients = np.zeros(anchors.shape[0])
        return cls(anchors, float(centre), spread, anchors[:0], none > 0, none, gains, coefficients)

    def learn(self, rows: Matrix, is_fault: Array, scores: Array) -> Feedback:
        """Return it with further verdicts. Of those on the same row, the last one counts."""
        if len(scores) + len(self.scores) > 2 * MAX_VERDICTS:
            raise ValueError(_TOO_MANY)
        rows = stack_rows(self.rows, rows)
        kept = np.flatnonzero(~np.triu(self._are_same(rows, rows), 1).any(axis=1))
        if len(kept) > MAX_VERDICTS:
            raise ValueError(_TOO_MANY)
        is_fault = np.append(self.is_fault, is_fault)[kept]
        scores = np.append(self.scores, scores)[kept]
        return replace(self, rows=rows[kept], is_fault=is_fault, scores=scores)._solved()

    def adjust(self, rows: Matrix, scores: Array) -> Array:
        """Return the scores that these rows have after the verdicts."""
        if not len(self.scores):
            return scores
        moves = np.empty(len(scores))
        for batch in batches(len(scores), _BATCH_ROWS):
            distances = _distances(scale_columns(rows[batch], self.gains), self._points)
            moves[batch] = np.exp(-distances) @ self.coefficients
            # A row with a verdict obeys it, whatever those of its neighbours say.
            to_rows = distances[:, : len(self.scores)]
            is_known = to_rows.min(axis=1) < self.same * self.gains.sum()
            moves[batch][is_known] = self._wanted_moves[to_rows.argmin(axis=1)[is_known]]
        return self.centre + self.spread * np.sinh(self._levels(scores) + moves)

    def has_verdict(self, rows: Matrix) -> Array:
        """Mark the rows that have a verdict."""
        if not len(self.scores):
            return np.zeros(rows.shape[0], bool)
        return np.asarray(self._are_same(rows, self.rows).any(axis=1))

    def _are_same(self, rows: Matrix, others: Matrix) -> Array:
        return _distances(rows, others) < self.same * rows.shape[1]

    def _levels(self, scores: Array) -> Array:
        """Return scores on a scale that is linear among the usual ones, and logarithmic above."""
        return np.arcsinh((scores - self.centre) / self.spread)

    @cached_property
    def _wanted_moves(self) -> Array:
        """How far each row with a verdict must move. One that is already right stays."""
        levels = self._levels(self.scores)
        up = np.maximum(np.arcsinh(self.fault_level) - levels, 0)
        return np.where(self.is_fault, up, np.minimum(-levels, 0))

    @cached_property
    def _points(self) -> Matrix:
        return scale_columns(stack_rows(self.rows, self.anchors), self.gains)

    def _solved(self) -> Feedback:
        """Return it with the gains and the coefficients that its verdicts give."""
        n_anchors = self.anchors.shape[0]
        noise = np.repeat([self.noise, self.anchor_noise], [len(self.scores), n_anchors])
        moves = np.append(self._wanted_moves, np.zeros(n_anchors))
        labels = np.append(self.is_fault, np.zeros(n_anchors))
        points = stack_rows(self.rows, self.anchors)
        relevance = _squared_correlations(points, labels, 1 / noise) + 1e-12
        relevance += _squared_correlations(points, moves, 1 / noise)
        gains = (1 - self.even_share) * relevance / np.mean(relevance) + self.even_share
        distances = _distances(scale_columns(points, gains))
        # Two random rows lie one length apart.
        length = distances[-n_anchors:, -n_anchors:].mean() or 1.0
        kernel = np.exp(-distances / length) + np.diag(noise)
        return replace(
            self, gains=gains / length, coefficients=solve(kernel, moves, assume_a="pos")
        )


def choose_varied(rows: Matrix, merits: Array, count: int) -> Array:
    """Return the indices of rows with high positive ``merits``, and of many kinds.

    Rows are of one kind as far as they depart from the usual in the same direction. A row's merit
    falls with its likeness to each that was chosen before it.
    """
    directions = normalize(rows)
    merits = np.maximum(merits, 0) + 1e-9
    chosen: list[int] = []
    for _ in range(min(count, len(merits))):
        chosen.append(int(merits.argmax()))
        cosines = dense(directions @ directions[[chosen[-1]]].T).ravel()
        merits = merits * (1 - cosines.clip(0, 1) ** 2 / 2)
        merits[chosen] = -1
    return np.array(chosen, int)


def _distances(rows: Matrix, others: Matrix | None = None) -> Array:
    """Return Manhattan distances. scikit-learn takes sparse rows only with 32-bit indices."""
    pair = [rows, rows if others is None else others]
    if sparse.issparse(rows):
        pair = [sparse.csr_array((m.data, *safely_cast_index_arrays(m)), m.shape) for m in pair]
    return manhattan_distances(*pair)


def _squared_correlations(points: Matrix, values: Array, weights: Array) -> Array:
    """Return the weighted squared correlation of each column with ``values``."""
    weights = weights / weights.sum()
    values = values - weights @ values
    variances = weights @ map_cells(points, np.square) - (weights @ points) ** 2
    powers = np.maximum(variances, 1e-9) * max(weights @ values**2, 1e-12)
    return ((weights * values) @ points) ** 2 / powers
