"""Rows that are ready to be measured, and the parts that are measured on them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from pyod_ncmod._math.arrays import Array, batches
from pyod_ncmod._views.views import Views

Parts: TypeAlias = dict[str, Array]  # each of shape (n_rows, n_views); NaN where it does not apply
BATCH_ROWS = 256  # keeps a block of distances in the processor's cache


def take(parts: Parts, rows: Array) -> Parts:
    """Return the parts of some rows."""
    return {name: values[rows] for name, values in parts.items()}


@dataclass(frozen=True)
class Rows:
    """Rows that are ready to be measured."""

    views: Views  # scaled
    extremity: Array  # (n_rows, n_views): the distance from the centre, which scaling hides
    self_index: Array  # (n_rows,): the reference row to leave out of each estimate, or -1
    draw: Array  # (n_rows,): an arbitrary number that does not depend on the batch
    is_copy: Array  # (n_rows,): whether the row equals the one that ``self_index`` names
    cells: Views  # the prepared cells of the views that are tables; the others have no columns
    departures: Array  # (n_rows, n_views): the squared distance from the constant columns
    lender: Array  # (n_rows,): for a decoy, the reference row whose view it has; else -1
    cache: dict[str, Array] = field(default_factory=dict, init=False)  # work that families share

    def __len__(self) -> int:
        return len(self.views)

    def __getitem__(self, rows: Array | slice) -> Rows:
        result = Rows(
            self.views[rows],
            self.extremity[rows],
            self.self_index[rows],
            self.draw[rows],
            self.is_copy[rows],
            self.cells[rows],
            self.departures[rows],
            self.lender[rows],
        )
        if isinstance(rows, slice):  # which copies nothing
            result.cache.update({key: values[rows] for key, values in self.cache.items()})
        return result

    def batches(self, size: int) -> list[Rows]:
        return [self] if len(self) <= size else [self[rows] for rows in batches(len(self), size)]

    def only(self, pattern: Array) -> Rows:
        """Hide the views that ``pattern`` leaves out, as ``Views.only`` does."""
        views = self.views.only(pattern)
        cells = self.cells.only(pattern)
        return replace(
            self, views=views, cells=cells, extremity=np.where(pattern, self.extremity, np.nan)
        )

    def with_view_of(self, members: Array, view: int, lenders: Array) -> Rows:
        """Return the ``members``, each with one view of the row that ``lenders`` names."""
        own = self[members]
        theirs = self[lenders]
        return replace(
            own,
            views=own.views.with_view_of(theirs.views, view),
            cells=own.cells.with_view_of(theirs.cells, view),
            lender=theirs.self_index,
        )

    def folds(self, n_folds: int) -> Array:
        """Return each row's fold: for a reference row the one that never saw it, else any."""
        return np.where(self.self_index >= 0, self.self_index, self.draw // n_folds) % n_folds
