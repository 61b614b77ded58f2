"""Decide which cells of a suspect row to blame. One is named only if it is the likeliest."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from .findings import Finding, FindingKind, SuspectCell
from .suspects import SuspectRow

_MAX_CONFLICTING = 3  # cells that are named


def blame(row: SuspectRow, cells: list[SuspectCell], task: str, second: Collection[str]) -> Finding:
    """Return a detector's finding on a row, whose ``cells`` come worst first.

    ``second`` has the columns of the joined tables, or of the right side.
    """
    stray = next((cell for cell in cells if cell.is_stray), None)
    if stray:
        return Finding(row.position, "cell", [replace(stray, probability=1.0)])
    kind, named = _named_cells(row, cells, task, second)
    share = row.probability / max(len(named), 1)
    return Finding(row.position, kind, [replace(cell, probability=share) for cell in named])


def _named_cells(
    row: SuspectRow, cells: list[SuspectCell], task: str, second: Collection[str]
) -> tuple[FindingKind, list[SuspectCell]]:
    if task == "labels":
        return "cell", cells[:1]
    if task == "pairs":
        texts_first = sorted(cells, key=lambda cell: not _is_text(cell))
        return "sides", _first_of_each_side(texts_first, second)
    # Free text seldom says the most.
    texts_last = sorted(cells, key=_is_text)
    first = next((cell for cell in texts_last if cell.stands_out), None)
    candidates = [cell for cell in cells if cell is cells[0] or cell.name in row.rivals]
    tied = [cell for cell in candidates if not _is_text(cell)]
    if first and len(tied) < 2:
        return "cell or record" if row.is_mismatch else "cell", [first]
    if row.is_mismatch:
        return "record", _first_of_each_side(texts_last, second)
    return "conflict", tied[:_MAX_CONFLICTING] if len(tied) > 1 else cells[:2]


def _is_text(cell: SuspectCell) -> bool:
    return cell.column.type == "text"


def _first_of_each_side(cells: list[SuspectCell], second: Collection[str]) -> list[SuspectCell]:
    left = [cell for cell in cells if cell.name not in second]
    right = [cell for cell in cells if cell.name in second]
    return left[:1] + right[:1]
