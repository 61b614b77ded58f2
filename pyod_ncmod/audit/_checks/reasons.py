"""Say what is wrong with a row. A cell is blamed only where it is the likeliest culprit."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.column import DAY, STRAY, Column
from pyod_ncmod.audit._words import quoted, show

from .suspects import Suspect

_SURE = 2.0  # the log ratio at which even a value within its range is blamed
_NO_CELL = dict.fromkeys(["column", "value", "expected", "low", "high"])


@dataclass(frozen=True)
class Cell:
    name: str
    column: Column
    written: Any
    value: float  # as its column parses it
    expected: Any
    low: Any
    high: Any
    score: float

    @property
    def fields(self) -> dict[str, Any]:
        values = self.name, self.written, self.expected, self.low, self.high
        return dict(zip(_NO_CELL, values, strict=True))

    @property
    def shown(self) -> str:
        is_text = self.column.holds_words or (self.value == STRAY and self.column.is_used)
        return quoted(self.written) if is_text else show(self.written).strip()

    @property
    def is_suspect(self) -> bool:
        return self.score > _SURE or (self.score > 0 and not self._is_in_range)

    @property
    def reason(self) -> str:
        text = f"{self.name} is {self.shown}"
        if not self.column.is_used:
            return f"{text}; it was {show(self.expected)} in every row of the first table"
        text += f", which is not {self.column.noun}" * bool(self.value == STRAY)
        if usual := self._usual():
            return f"{text}; rows like this one have {usual}"
        return text if self.value == STRAY else f"{text}, which is rare in rows like this one"

    @property
    def pattern(self) -> str:
        """What it has in common with the same mistake in another row."""
        if self.column.holds_words or self.value == STRAY:
            return f"{self.name} {self.shown} {self.column.holds_words and self.expected}"
        expected = self._estimates[0]
        if self.column.type == "number" and self.value * expected > 0:
            return f"{self.name} times 1e{np.log10(self.value / expected):.0f}"
        return f"{self.name} {'above' if self.value > expected else 'below'}"

    @cached_property
    def _estimates(self) -> Array:
        return self.column.parse(pd.Series([self.expected, self.low, self.high]))

    @property
    def _is_in_range(self) -> bool:
        if self.column.holds_words or not np.isfinite(self.value):
            return False
        _, low, high = self._estimates
        if self.column.type == "time":
            return bool((self.value - low) % DAY <= (high - low) % DAY)
        return bool(low <= self.value <= high)

    def _usual(self) -> str | None:
        """Write the range, or the one value, as the column would and with few digits."""
        column = self.column
        if column.holds_words:
            is_other = show(self.expected).lower() not in ("", show(self.written).lower())
            return quoted(self.expected) if is_other and column.type != "text" else None
        if self._is_in_range or not np.isfinite(self._estimates[0]):
            return None
        ends = self._estimates[1:] if np.isfinite(self._estimates).all() else self._estimates[:1]
        if column.type == "number" and column.is_plain:
            # A narrow range far from zero, such as a latitude's, needs more digits.
            every = {*ends.tolist(), self.value}
            enough = (d for d in range(3, 12) if len({show(v, d) for v in every}) == len(every))
            digits = next(enough, 12)
            ends = np.array([float(show(end, digits)) for end in ends.tolist()])
        ends = column.round(ends)
        return None if self.value in ends else " to ".join(dict.fromkeys(column.write(ends)))


class Verdict(NamedTuple):
    position: int
    culprits: list[Cell]  # one of which is wrong; none if the row is merely mismatched
    cell_probability: float  # of each of them
    line: dict[str, Any]  # a finding's cell, ``reason`` and ``pattern``


def blame(cells: list[Cell], suspect: Suspect, task: str, second: Collection[str]) -> Verdict:
    """``cells`` come worst first."""

    def verdict(culprits: list[Cell], line: dict[str, Any]) -> Verdict:
        return Verdict(
            suspect.position, culprits, suspect.probability / max(len(culprits), 1), line
        )

    if stray := next((cell for cell in cells if cell.value == STRAY), None):
        return Verdict(suspect.position, [stray], 1.0, _of_cell(stray))
    if task == "labels":
        return verdict(cells[:1], _of_cell(cells[0]))
    if task == "pairs":
        sides = _most_suspect_of_each(cells, second, "text")
        return verdict([], _of_several(sides, "the two sides do not match", " against "))
    # Free text seldom says the most.
    ordered = sorted(cells, key=lambda cell: cell.column.type == "text")
    first = next((cell for cell in ordered if cell.is_suspect), None)
    tied = [cell for cell in ordered if cell is cells[0] or cell.name in suspect.rivals]
    tied = [cell for cell in tied if cell.column.type != "text"]
    if first and len(tied) < 2:
        if not suspect.is_mismatch:
            return verdict([first], _of_cell(first))
        reason = f"{first.reason}; the joined record may be the wrong one"
        return verdict([], _of_cell(first) | {"reason": reason})
    if suspect.is_mismatch:
        sides = _most_suspect_of_each(ordered, second, None)
        return verdict(
            [], _of_several(sides, "the row does not fit its joined record", " against ")
        )
    named = (tied if len(tied) > 1 else cells[:2])[:3]
    return verdict(
        named, _of_several(named, "these cells conflict, and any of them may be wrong", ", ")
    )


def _most_suspect_of_each(
    cells: list[Cell], second: Collection[str], kind: str | None
) -> list[Cell]:
    """Return a cell of each side, of the type ``kind`` if it has one."""
    ordered = sorted(cells, key=lambda cell: kind not in (None, cell.column.type))
    sides = ([c for c in ordered if (c.name in second) == is_second] for is_second in (False, True))
    return [side[0] for side in sides if side]


def _of_cell(cell: Cell) -> dict[str, Any]:
    return cell.fields | {"reason": cell.reason, "pattern": cell.pattern}


def _of_several(cells: list[Cell], words: str, between: str) -> dict[str, Any]:
    reason = f"{words}: {between.join(f'{cell.name} {cell.shown}' for cell in cells)}"
    pattern = sorted(c.name + c.shown * c.column.holds_words for c in cells)
    return _NO_CELL | {
        "reason": reason,
        "pattern": " ".join(pattern),
        "about": [c.name for c in cells],
    }
