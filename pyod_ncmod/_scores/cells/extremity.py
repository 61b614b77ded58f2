"""How far a number lies beyond the tail of its own column.

Scaling tames every column, since most real ones have heavy tails. That hides a wild value in a
column whose tail is light, and this part brings it back.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import ndtri

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._scores.family import CELL, Family, FitContext
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._scores.rows import Parts, Rows
from pyod_ncmod._views.plan import Plan

_LEVELS = np.array([[0.5], [0.8], [0.99]])  # the centre, and two points of the tail
_ERROR = 2.0  # the standard error of a normal column's power, times the root of its rows
_MOST_WILD = 0.05  # of a column's values; more are a mode of their own


@stored("tails", "centres reaches deviations powers onset slope least")
@dataclass(frozen=True)
class TailsState:
    """For the upper and the lower side of each number, a power law to normal deviations.

    The arrays have the shape (2, n_numbers).
    """

    centres: Array
    reaches: Array  # from the centre to the outer point of the tail
    deviations: Array  # at which that point would lie in a normal column
    powers: Array  # 1 for a normal tail, less for a heavier one, and 0 where values tie
    onset: float = 3.0  # deviations, from which a value is likelier wild than right
    slope: float = 1.5  # of the log ratio, for each deviation
    least: float = -3.0  # log ratio; a value near the centre says no more than that


class Extremity(Family[TailsState]):
    """The part that is a log ratio of a wild number to a right one."""

    name = "tails"
    parts: ClassVar = {"extremity": (CELL, "it finds a number far beyond a light tail")}

    @classmethod
    def obstacle(cls, plan: Plan) -> str | None:
        return None if any(plan.n_cells) else "no view is a table"

    @classmethod
    def fit(cls, reference: Reference, context: FitContext) -> TailsState:
        values = _numbers(reference, reference.rows)
        sides = [_fit_upper_tails(sign * values) for sign in (1, -1)]
        return TailsState(*np.stack(sides, axis=1))

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        state = self.state
        values = _numbers(self.reference, rows)
        distances = np.stack([values, -values], axis=1) - state.centres
        # Most cells lie within reach, where no power can make them count.
        shares = np.fmax(distances / state.reaches, 0)
        np.power(shares, state.powers, out=shares, where=shares > 1)
        ratios = state.slope * ((shares * state.deviations).max(axis=1) - state.onset)
        encoder = self.reference.encoder
        owners = encoder.owners[encoder.stack.numbers]
        part = np.full(rows.views.present.shape, np.nan)
        for view in set(owners.tolist()):
            part[:, view] = ratios[:, owners == view].max(axis=1, initial=state.least)
        return {"extremity": np.where(rows.views.present, part, np.nan)}


def _numbers(reference: Reference, rows: Rows) -> Array:
    """Return the standardised numbers of all tables, with NaN for a blank or a stray cell."""
    values = reference.cell_values(rows).take(reference.encoder.stack.numbers, 1)
    return np.where(np.isinf(values), np.nan, values)


def _fit_upper_tails(values: Array) -> Array:
    """Return the four arrays of ``TailsState`` for the upper side of each column."""
    ordered = np.sort(values, axis=0)
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    # Wild values would vouch for each other, so those past a wide gap are set aside.
    heights = ordered - np.take_along_axis(ordered, counts[None] // 2, axis=0)
    ranks = np.arange(len(values))[:, None]
    may_be_last = ranks >= np.minimum((1 - _MOST_WILD) * counts, counts - 2)
    is_before_gap = np.diff(ordered, axis=0, append=np.nan) > heights
    n_kept = 1 + (may_be_last & is_before_gap | (ranks >= counts - 1)).argmax(axis=0)
    places = (_LEVELS * (n_kept - 1)).astype(int)
    centres, inner, outer = np.nan_to_num(np.take_along_axis(ordered, places, axis=0))
    _, near, far = ndtri((places + 1) / (n_kept + 1))
    has_tail = (centres < inner) & (inner < outer)
    with np.errstate(all="ignore"):
        powers = np.log(far / near) / np.log((outer - centres) / (inner - centres))
    # A tail is light unless the rows show otherwise, so the power gets its standard error added.
    powers = np.nan_to_num(powers).clip(0, 1) * (1 + _ERROR / np.sqrt(n_kept))
    # A heavy tail gets heavier further out, so its power is taken twice.
    powers = np.where(has_tail, np.minimum(powers, 1) ** 2, 0)
    return np.array([centres, np.where(outer > centres, outer - centres, 1), far, powers])
