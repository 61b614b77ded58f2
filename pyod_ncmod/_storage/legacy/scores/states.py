"""Records of formats 1 to 3 that act otherwise than their successors, and their families."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, Matrix, map_cells, scale_rows, squared_lengths
from pyod_ncmod._scores.cells.cell_faults import Cells, CellsState
from pyod_ncmod._scores.disagreement.matching import Matching, MatchingState
from pyod_ncmod._scores.rows import Rows
from pyod_ncmod._views.encoding.scaling import Scaler


@stored("former scaler", "kind shift scale longest is_sparse largest power normal_scores")
@dataclass(frozen=True)
class FormerScaler(Scaler):
    """A scaler that may be of the kind "counts", which takes roots and gives rows one length."""

    def shape(self, block: Matrix) -> Matrix:
        if self.kind != "counts":
            return super().shape(block)
        block = map_cells(block, lambda values: np.sign(values) * np.sqrt(np.abs(values)))
        lengths = np.sqrt(squared_lengths(block))
        return scale_rows(block, 1 / np.clip(lengths, 1e-9, self.longest))


@stored(
    "former cells",
    "weights models stray_ratios shares view_offsets ridge wild_share slope min_likelihood "
    "regressions votes",
    is_exact="leaves_out_originals",
)
@dataclass(frozen=True)
class FormerCellsState(CellsState):
    """Models of cells. In format 2, a changed reference row was left out as it now is."""

    leaves_out_originals: bool = True


class FormerCells(Cells):
    """The part "cell" of an older model."""

    def _originals(self, rows: Rows, matrix: Array) -> Array | None:
        if isinstance(self.state, FormerCellsState) and not self.state.leaves_out_originals:
            return None
        return super()._originals(rows, matrix)


@stored(
    "former text matching",
    "pairs slopes intercepts n_buckets cosine_weight",
    is_exact="leaves_out_originals",
)
@dataclass(frozen=True)
class FormerMatchingState(MatchingState):
    """Matched texts. In format 2, a changed reference row could be its own rival."""

    leaves_out_originals: bool = True


class FormerMatching(Matching):
    """The part "matching" of an older model."""

    state: FormerMatchingState

    def _left_out(self, rows: Rows) -> Array:
        return rows.self_index if self.state.leaves_out_originals else np.full(len(rows), -1)
