"""One list of suspect cells, from the checks of cells and from the detectors."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from pyod_ncmod._math.mixture import most_probable
from pyod_ncmod.audit._read.parsed import Parsed

from .cells.check import Evidence
from .findings import SuspectCell

_MODEL_TRUST = 0.95  # real tables have exceptions that no decoy shows
_FAIRLY_SURE = 0.75
_CONFLICTS = "dependency", "blank", "relation"  # the kinds that set a cell against its row


def list_cells(
    table: Parsed, evidence: list[Evidence], by_model: list[SuspectCell], fdr: float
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
    return cells[: most_probable(np.array([cell.probability for cell in cells]), fdr).sum()]


def _as_cells(table: Parsed, evidence: list[Evidence]) -> list[SuspectCell]:
    """Return the cells as they were written, and with their repairs as values."""

    @cache
    def cells_of(name: str) -> tuple[list[object], list[float]]:
        values = table.values.get(name, np.zeros(len(table.written)))
        return table.written[name].astype(object).tolist(), values.tolist()

    @cache
    def as_value(name: str, repair: str | None) -> object:
        column = table.columns[name]
        if repair is None or (column.is_spelled and column.constant is None):
            return repair
        values = column.parse(pd.Series([repair]))
        return column.restore(values)[0] if np.isfinite(values[0]) else None

    return [
        SuspectCell(
            each.row,
            each.column,
            table.columns[each.column],
            *(own[each.row] for own in cells_of(each.column)),
            as_value(each.column, each.repair),
            each.kind,
            float(each.probability),
            each.likely_wrong,
            reason=each.reason,
            repair=each.repair,
            confidence=float(each.confidence),
        )
        for each in evidence
    ]
