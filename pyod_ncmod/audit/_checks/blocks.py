"""A stored check goes through a long table in blocks of rows, and merges what it finds in each.

The blocks depend only on the number of rows, so one process and a cluster find the same.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .findings import Finding, Found, SuspectCell
from .rules.rulebook import Rulebook

BLOCK_ROWS = 250_000


class BlockResult(NamedTuple):
    """What was found in one block, by positions in the whole table."""

    findings: list[Finding]
    cells: list[SuspectCell]
    records: list[int]  # for each cell: the joined record that it lies in, or -1


def blocks(n_rows: int) -> list[range]:
    """Return the rows of each block. They are equally long, since a short one would show less."""
    edges = np.linspace(0, n_rows, math.ceil(n_rows / BLOCK_ROWS) + 1).astype(int).tolist()
    return [range(*pair) for pair in pairwise(edges)]


def even_sample(n_rows: int) -> range:
    """Return a block's worth of rows from all over a table, whose blocks may be unlike it."""
    return range(0, n_rows, len(blocks(n_rows)))


def merged(results: list[BlockResult], rulebook: Rulebook) -> Found:
    """Join the blocks' results. What several say of one joined record is said once."""
    if len(results) == 1:
        return Found(results[0].findings, results[0].cells)
    findings = [finding for result in results for finding in result.findings]
    cells = [pair for result in results for pair in zip(result.cells, result.records, strict=True)]
    return Found(_merged_findings(sorted(findings, key=rulebook.rank)), _merged_cells(cells))


def _merged_findings(findings: list[Finding]) -> list[Finding]:
    counts: Counter[tuple[int, int | None]] = Counter()
    for finding in findings:
        counts[finding.join, finding.record] += finding.count
    result = []
    for finding in findings:
        shared = finding.join, finding.record
        if finding.record is None:
            result.append(finding)
        elif shared in counts:
            result.append(replace(finding, count=counts.pop(shared)))
    return result


def _merged_cells(cells: list[tuple[SuspectCell, int]]) -> list[SuspectCell]:
    result = []
    seen = set()
    for cell, record in sorted(cells, key=lambda pair: -pair[0].probability):
        if record < 0 or (cell.name, record) not in seen:
            result.append(cell)
        seen.add((cell.name, record))
    return result
