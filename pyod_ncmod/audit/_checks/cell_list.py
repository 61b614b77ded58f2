"""One list of suspect cells, from the checks of cells and from the detectors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from pyod_ncmod._math.mixture import most_probable
from pyod_ncmod._tables.column import Column
from pyod_ncmod.audit._read.parsed import Parsed

from .cells.check import Evidence
from .cells.registry import by_column
from .findings import SuspectCell

_MODEL_TRUST = 0.95  # real tables have exceptions that no decoy shows
_FAIRLY_SURE = 0.75
_CONFLICTS = "dependency", "blank", "relation"  # the kinds that set a cell against its row


def list_cells(
    table: Parsed,
    evidence: list[Evidence],
    by_model: list[SuspectCell],
    fdr: float,
    *,
    by_grade: bool,
) -> list[SuspectCell]:
    """Return the cells that are likely enough to be wrong, likeliest first."""
    by_place = {(cell.position, cell.name): cell for cell in _as_cells(table, evidence)}
    # A detector also suspects the cells that a wrong one misleads it about.
    misled = {e.row for e in evidence if e.kind in _CONFLICTS and e.probability > _FAIRLY_SURE}
    for cell in by_model:
        place = cell.position, cell.name
        doubt = 1 - _MODEL_TRUST * cell.probability
        if place in by_place:
            checked = by_place[place]
            # The check speaks for both, unless it is far from sure.
            speaker = cell if checked.probability < _FAIRLY_SURE / 2 else checked
            by_place[place] = replace(speaker, probability=1 - doubt * (1 - checked.probability))
        elif cell.position not in misled:
            by_place[place] = replace(cell, probability=1 - doubt)
    cells = sorted(by_place.values(), key=lambda cell: -cell.probability)
    probabilities = np.array([cell.probability for cell in cells])
    is_shown = np.array([by_grade and cell.likely_wrong for cell in cells], bool)
    # Each grade keeps the rate by itself, or sure typos would pay for a flood of guesses.
    is_listed = np.zeros(len(cells), bool)
    for grade in is_shown, ~is_shown:
        is_listed[grade] = most_probable(probabilities[grade], fdr)
    return list(compress(cells, is_listed))


def _as_cells(table: Parsed, evidence: list[Evidence]) -> Iterator[SuspectCell]:
    """Yield the cells as they were written, and with their repairs as values."""
    for name, own in by_column(evidence).items():
        column = table.columns[name]
        rows = [each.row for each in own]
        written = table.written[name].iloc[rows].astype(object).tolist()
        values = table.values[name].to_numpy()[rows] if name in table.values else np.zeros(len(own))
        expected = _as_values(column, [each.repair for each in own])
        for index, each in enumerate(own):
            yield SuspectCell(
                position=each.row,
                name=name,
                column=column,
                written=written[index],
                value=values[index],
                expected=expected[index],
                kind=each.kind,
                probability=float(each.probability),
                likely_wrong=each.likely_wrong,
                reason=each.reason,
                repair=each.repair,
                confidence=float(each.confidence),
            )


def _as_values(column: Column, repairs: list[str | None]) -> Sequence[object]:
    """Return repairs as values of their column's type, as a detector's estimates are."""
    if column.is_spelled and column.constant is None:
        return repairs
    values = column.parse(pd.Series(repairs, dtype=object))
    is_known = np.isfinite(values)
    restored = column.restore(np.where(is_known, values, np.nan))
    return [value if known else None for value, known in zip(restored, is_known, strict=True)]
