"""A stored check goes through a long table in blocks of rows, and merges what it finds in each.

The blocks depend only on the number of rows, so one process and a cluster find the same.
"""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from .findings import Found, SuspectCell, one_per_record
from .rules.rulebook import Rulebook

BLOCK_ROWS = 250_000


def blocks(n_rows: int) -> list[range]:
    """Return the rows of each block. They are equally long, since a short one would show less."""
    edges = np.linspace(0, n_rows, math.ceil(n_rows / BLOCK_ROWS) + 1).astype(int).tolist()
    return [range(*pair) for pair in pairwise(edges)]


def even_sample(n_rows: int) -> range:
    """Return a block's worth of rows from all over a table, whose blocks may be unlike it."""
    return range(0, n_rows, len(blocks(n_rows)))


def merged(results: list[Found], rulebook: Rulebook) -> Found:
    """Join the blocks' results. What several say of one joined record is said once."""
    if len(results) == 1:
        return results[0]
    findings = sorted((each for result in results for each in result.findings), key=rulebook.rank)
    cells: dict[tuple[str, int | None], SuspectCell] = {}
    for cell in sorted((c for each in results for c in each.cells), key=lambda c: -c.probability):
        cells.setdefault((cell.name, cell.position if cell.record is None else cell.record), cell)
    return Found(one_per_record(findings), list(cells.values()))
