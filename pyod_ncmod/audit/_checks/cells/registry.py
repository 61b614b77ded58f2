"""The checks of cells, and the one path by which they run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from tqdm.auto import tqdm

from . import blanks, characters, dependencies, sequences, shapes, spellings
from .check import CellTable, Check, Evidence

# Each stage sees the table as those before it have mended it.
STAGES: list[list[Check]] = [
    [characters.check],
    [spellings.of_values],
    [shapes.check, spellings.of_words],
    [dependencies.check, blanks.check, sequences.check],
]
_MIN_PROBABILITY = 0.05  # of a cell that is passed on
MENDED_FROM = 0.5  # the probability from which later checks no longer see a cell as it is


def run(
    table: CellTable, stages: list[list[Check]], verbose: int = 0
) -> tuple[list[Evidence], CellTable]:
    """Return the evidence against each suspect cell, and the mended table."""
    found = []
    for checks in tqdm(stages, "Checking cells", unit="stage", leave=False, disable=not verbose):
        own = surest(evidence for check in checks for evidence in check(table))
        found += own
        mended = {n: table.cells[n].mended(each) for n, each in by_column(own, MENDED_FROM).items()}
        table = replace(table, cells={**table.cells, **mended})
    return surest(found), table


def surest(evidence: Iterable[Evidence]) -> list[Evidence]:
    """Return the best evidence against each cell, with another's repair if it has none.

    A cell that an earlier stage emptied is not blank in the file, so that kind comes last.
    """
    likely = (each for each in evidence if each.probability > _MIN_PROBABILITY)
    by_cell: dict[tuple[int, str], Evidence] = {}
    for each in sorted(
        likely, key=lambda e: (e.kind == "blank", not e.likely_wrong, -e.probability)
    ):
        best = by_cell.setdefault((each.row, each.column), each)
        if best.repair is None and each.repair is not None:
            by_cell[each.row, each.column] = best._replace(
                repair=each.repair, confidence=each.confidence
            )
    return list(by_cell.values())


def by_column(evidence: Iterable[Evidence], least: float = 0) -> dict[str, list[Evidence]]:
    """Return, by column, the evidence that has at least this probability."""
    found = defaultdict(list)
    for each in evidence:
        if each.probability >= least:
            found[each.column].append(each)
    return found
