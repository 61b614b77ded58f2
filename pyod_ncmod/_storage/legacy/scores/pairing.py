"""How much likelier a view is if it belongs to another row than given the rest of its own.

Canonical correlations see smooth relations, and a critic network sharp ones. Rows with one view
shuffled then show how to weigh these, and give the result the scale of a log likelihood ratio.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.cca import Variates, linked
from pyod_ncmod._math.linalg import dot
from pyod_ncmod._math.mixture import temper
from pyod_ncmod._scores.cells.cell_faults import Cells
from pyod_ncmod._scores.disagreement.neighbors import Neighbors, NeighborsState
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._scores.rows import Parts, Rows

from .critic import Critic
from .retired import Retired


@stored(
    "pairing",
    "directions predictors variates critic weights neighbors share knee slope n_negatives max_cell",
)
@dataclass(frozen=True)
class PairingState:
    """The canonical correlations, the critic and the weights of the part "pairing"."""

    directions: list[Array]  # by view: (n_folds, width, n_variates)
    predictors: list[Array]  # by view: (n_folds, n_columns, n_variates)
    variates: list[list[Variates]]  # by view and fold
    critic: Critic
    weights: Array  # (n_views, 3 or 4): of each kind of evidence, and the intercept
    neighbors: NeighborsState | None = None  # the third kind, where it does better than the others
    share: float = 0.0  # of the reference rows that seem to be mismatched
    knee: float = 0.01  # this share and the slope are for ``temper``
    slope: float = 0.3
    n_negatives: int = 128
    max_cell: float = 8.0  # a larger log ratio of a cell speaks of a wild value, not of a mismatch

    @property
    def n_folds(self) -> int:
        return len(self.variates[0])


class Pairing(Retired[PairingState]):
    """The retired part "pairing": per view, the log likelihood ratio of a mismatch."""

    name = "pairing"
    needs = (Cells,)

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        ratios = self._with_lone_cells(rows, self._measure(rows))
        return {"pairing": temper(ratios, self.state.knee, self.state.slope)}

    def _with_lone_cells(self, rows: Rows, ratios: Array) -> Array:
        """Average the ratio of each view of one column, such as a label, with that of its cell."""
        owners = [field.view for field in self.reference.fields]
        for index, view in enumerate(owners):
            if owners.count(view) == 1:
                cell = self.needed[0].log_ratios(rows)[:, index, None].clip(max=self.state.max_cell)
                # Of two views, either one is as mismatched as the other.
                views = (np.arange(ratios.shape[1]) == view) | (ratios.shape[1] == 2)
                ratios = np.where(views & ~np.isnan(cell), (ratios + cell) / 2, ratios)
        return ratios

    def _measure(self, rows: Rows) -> Array:
        """Return the log ratios, of shape (n_rows, n_views)."""
        signs = self._signs(rows)
        if self.state.neighbors:
            (near,) = self._neighbors.measure(rows, ()).values()
            signs = np.dstack([signs, np.nan_to_num(near)])
        return _log_ratios(signs, self.state.weights)

    @cached_property
    def _neighbors(self) -> Neighbors:
        assert self.state.neighbors
        return Neighbors(self.state.neighbors, self.reference)

    def _signs(self, rows: Rows) -> Array:
        """Return the linear model's and the critic's evidence, of shape (n_rows, n_views, 2)."""
        state, present = self.state, rows.views.present
        signs = np.full((*present.shape, 2), np.nan)
        design, folds = self.reference.design_matrix(rows), rows.folds(state.n_folds)
        is_linked = linked(present)
        for fold in np.unique(folds):
            members = np.flatnonzero(folds == fold)
            inputs, spans = design[members], self.reference.design.view_spans
            codes, rest, normalisers = self._judge(
                fold, [inputs[:, s] for s in spans], present[members]
            )
            for view, span in enumerate(spans):
                kept = np.flatnonzero(is_linked[members, view])
                given = dot(inputs[:, span], state.directions[view][fold])[kept]
                predicted = dot(inputs, state.predictors[view][fold])[kept]
                linear = state.variates[view][fold].log_ratio(given, predicted)
                critic = (normalisers[0, view, kept] + normalisers[1, view, kept]) / 2
                critic -= (codes[view, kept] * rest[view, kept]).sum(axis=1)
                signs[members[kept], view] = np.column_stack([linear, critic])
        return signs

    def _judge(self, fold: int, blocks: list[Array], present: Array) -> tuple[Array, Array, Array]:
        """Return both sides' codes, and the log of their mean odds with other rows, (2, ...)."""
        codes, rest, _ = self.state.critic.encode(fold, blocks, present, self.reference.device)
        other_codes, other_rest, has = self._negatives[fold]
        shares = has.to(codes.dtype) / has.sum(1, keepdim=True).clamp(min=1)
        mask, pairs = torch.log(shares + 1e-30)[:, None], ((codes, other_rest), (rest, other_codes))
        normalisers = torch.stack([torch.baddbmm(mask, a, b.mT).logsumexp(-1) for a, b in pairs])
        return codes.cpu().numpy(), rest.cpu().numpy(), normalisers.cpu().numpy()

    @cached_property
    def _negatives(self) -> list[tuple[Tensor, Tensor, Tensor]]:
        """By fold, the first rows that it was trained on, and so never the row being judged."""
        state, reference, every = self.state, self.reference, np.arange(len(self.reference))
        blocks, present = _split(reference, reference.rows), reference.views.present
        chosen = [
            every[every % state.n_folds != f][: state.n_negatives] for f in range(state.n_folds)
        ]
        return [
            state.critic.encode(fold, [b[rows] for b in blocks], present[rows], reference.device)
            for fold, rows in enumerate(chosen)
        ]


def _log_ratios(signs: Array, weights: Array) -> Array:
    """Weigh the kinds of evidence, and add the intercept."""
    return (signs * weights[:, :-1]).sum(axis=-1) + weights[:, -1]


def _split(reference: Reference, rows: Rows) -> list[Array]:
    """Return the rows' design matrix, cut into views."""
    design = reference.design_matrix(rows)
    return [design[:, span] for span in reference.design.view_spans]
