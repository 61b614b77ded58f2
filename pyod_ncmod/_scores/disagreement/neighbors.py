"""Whether one reference row lies near all of a row's views, as near as any lies to each.

Nothing is learnt, so a group needs only two rows to count as normal. A row of a group that the
reference lacks is far from everything in every view, which is no disagreement.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, batches
from pyod_ncmod._math.neighbors import FAR, joint_distances, leave_out
from pyod_ncmod._math.row_space import ViewDistances
from pyod_ncmod._scores.family import DISAGREEMENT, Family, FitContext
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._scores.rows import Parts, Rows
from pyod_ncmod._views.plan import Plan
from pyod_ncmod._views.views import Views

_TRIAL_ROWS = 384
_BLOCK_CELLS = 2**18
_MAX_VIEWS = 8
_MIN_GAIN = 0.03  # in coverage, for which the reference rows are doubled
_NO_GAIN = 0.005  # in coverage, below which fewer of them are searched
_GROUP_GAP = 0.5  # a squared distance, in views of total variance 1


@stored("neighbors", "floors n_rows")
@dataclass(frozen=True)
class NeighborsState:
    """The settings of the search."""

    floors: Array  # (n_views,): added to both distances, so that duplicates do not decide
    n_rows: int | None = None  # only so many of the first reference rows are searched


class Neighbors(Family[NeighborsState]):
    """The part that is the log ratio of the joint nearest distance to the separate ones."""

    name = "neighbors"
    parts: ClassVar = {
        "neighborhood": (DISAGREEMENT, "views that agree lie near one and the same other row")
    }

    @classmethod
    def obstacle(cls, plan: Plan) -> str | None:
        return None if 1 < len(plan.views) <= _MAX_VIEWS else f"it takes 2 to {_MAX_VIEWS} views"

    @classmethod
    def fit(cls, reference: Reference, context: FitContext) -> NeighborsState:
        """Choose how many reference rows are searched, and the floors of the distances."""
        family = cls(NeighborsState(np.empty(0)), reference)
        n_rows = context.n_compared
        if n_rows and family.gain_in_coverage(n_rows) < _NO_GAIN:
            family = cls(NeighborsState(np.empty(0), n_rows), reference)
        apart = family._search(reference.rows[: _TRIAL_ROWS // 3])[1]
        usual = np.ma.median(np.ma.masked_invalid(apart), axis=0).filled(0)
        return NeighborsState(0.3 * usual + 1e-3, family.state.n_rows)

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        together, apart = self._search(rows) + self.state.floors
        return {"neighborhood": np.log(together / apart)}

    def gain_in_coverage(self, n_first: int) -> float:
        """Return the share of rows whose group the reference holds, but not in its first rows."""
        rows = self.reference.rows[:_TRIAL_ROWS]
        gaps = []
        for batch in batches(len(rows), self._batch_rows):
            squared = self._distances(rows[batch])
            gaps.append(torch.stack([d[:, :n_first].amin(1) - d.amin(1) for d in squared], 1))
        is_new = torch.cat(gaps).cpu().numpy() > _GROUP_GAP
        return float((is_new | ~rows.views.present).all(axis=1).mean())

    def _search(self, rows: Rows) -> Array:
        """Return two squared distances for each row and view, in the shape (2, n_rows, n_views).

        The first is to the nearest row in that view and the rest together. The second is the sum
        of those to the nearest row in the view, and to the nearest in the rest.
        """
        result = np.empty((2, *rows.views.present.shape))
        for batch in batches(len(rows), self._batch_rows):
            squared = self._distances(rows[batch])
            has = torch.as_tensor(rows.views.present[batch].T, device=self.reference.device)
            found = []
            for own, rest in zip(squared, self._in_other_views(squared, has), strict=False):
                apart = own.amin(1) + rest.amin(1)
                together = rest.add_(own).amin(1)
                found.append(torch.where(together < FAR, torch.stack([together, apart]), torch.nan))
            result[:, batch] = torch.stack(found, 2).relu().cpu().numpy()
        return result

    def _in_other_views(self, squared: list[Tensor], has: Tensor) -> Iterator[Tensor]:
        """Yield for each view the mean of the others' squared distances, which may be overwritten.

        Of two views each is the other's rest, so the first one speaks for both.
        """
        n_others = len(squared) - 1
        if n_others == 1:
            yield squared[1]
        elif has.all() and self._has.all():
            total = squared[0] / n_others
            for own in squared[1:]:
                total.add_(own, alpha=1 / n_others)
            for own in squared:
                yield torch.sub(total, own, alpha=1 / n_others)
        else:
            known = [torch.where(own < FAR, own, 0) for own in squared]
            for view, own in enumerate(squared):
                others = [index for index in range(len(squared)) if index != view]
                rest = joint_distances([known[i] for i in others], has[others], self._has[others])
                yield torch.where(own < FAR, rest, FAR)

    def _distances(self, rows: Rows) -> list[Tensor]:
        """Return squared distances by view: ``FAR`` to the row itself, or if a view is missing."""
        result = []
        for space, block, has, others_have in zip(
            self._spaces, rows.views.blocks, rows.views.present.T, self._has, strict=True
        ):
            squared = leave_out(leave_out(space.squared(block), rows.self_index), rows.lender)
            squared[np.flatnonzero(~has)] = FAR
            result.append(squared if others_have.all() else squared.masked_fill_(~others_have, FAR))
        return result

    @property
    def _batch_rows(self) -> int:
        return max(_BLOCK_CELLS // self._has.shape[1], 32)

    @cached_property
    def _pool(self) -> Views:
        views = self.reference.views
        return views if self.state.n_rows is None else views[: self.state.n_rows]

    @cached_property
    def _has(self) -> Tensor:
        return torch.as_tensor(self._pool.present.T, device=self.reference.device)

    @cached_property
    def _spaces(self) -> list[ViewDistances]:
        pairs = zip(self._pool.blocks, self.reference.spreads, strict=True)
        return [ViewDistances(block, spread, self.reference.device) for block, spread in pairs]


def lacks_groups(reference: Reference) -> bool:
    """Whether more reference rows would likely bring in groups that these lack."""
    family = Neighbors(NeighborsState(np.empty(0)), reference)
    return family.gain_in_coverage(len(reference) // 2) > _MIN_GAIN
