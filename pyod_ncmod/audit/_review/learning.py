"""Move findings by the verdicts on findings like them, such as those of an earlier file.

Only findings of one kind in one column are alike at all. Among those, the Gaussian process with
which a detector learns from verdicts decides, by the cells of their rows.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._scores.feedback import N_ANCHORS, Feedback
from pyod_ncmod.audit._checks.findings import Finding
from pyod_ncmod.audit._read.parsed import Parsed

from .returned import KIND, Line, title_of, verdict_of
from .verdicts import Verdicts

_IS_FAULT = {"fine": False, "always fine": False, "wrong": True, "fixed": True, "accept": True}
_MAX_LINES = 1000  # of one kind and column
_MAX_WORDS = 30  # of one column, that are features
_LEAST_LEAN = 0.1  # a finding that leans less is like none that was reviewed
_DECISIVE_LEAN = 0.5  # changes its grade


def learnt(table: Parsed, findings: list[Finding], verdicts: Verdicts) -> list[Finding]:
    """Return the findings in the same order, with those moved that have no verdict themselves."""
    reviewed = defaultdict(list)
    for line in *verdicts.others, *filter(None, verdicts.of_findings):
        if line.get(KIND) and _is_fault(line) is not None:
            reviewed[line[KIND], line["column"]].append(line)
    waiting = defaultdict(list)
    for number, (finding, own) in enumerate(zip(findings, verdicts.of_findings, strict=True)):
        if not (own and verdict_of(own)):
            waiting[finding.kind_of_fault, finding.column or ""].append(number)
    moved = list(findings)
    for (kind, column), numbers in waiting.items():
        lines = reviewed[kind, column][-_MAX_LINES:]
        if lines:
            leans = _leans(table, column, lines, [findings[n].position for n in numbers])
            for number, lean in zip(numbers, leans.tolist(), strict=True):
                moved[number] = _moved(findings[number], lean)
    return moved


def _is_fault(line: Line) -> bool | None:
    """Return what a line says of its finding, if anything. A correction confirms it."""
    verdict = verdict_of(line)
    return True if not verdict and line["correction"] != "" else _IS_FAULT.get(verdict)


def _leans(table: Parsed, blamed: str, lines: list[Line], positions: list[int]) -> Array:
    """Return how far each of these rows is like confirmed lines, up to 1, or fine ones, to -1."""
    usual = np.random.RandomState(0).permutation(len(table.written))[:N_ANCHORS]
    features = _features(table, blamed, lines, usual, positions)
    anchors, reviewed, rows = np.split(features, np.cumsum([len(usual), len(lines)]))
    # Every finding starts half way between the levels to which the two verdicts move a score.
    feedback = replace(Feedback.start(anchors, np.zeros(1)), centre=0.0, spread=1.0)
    half = np.arcsinh(feedback.fault_level) / 2
    is_fault = np.array([_is_fault(line) for line in lines], bool)
    feedback = feedback.learn(reviewed, is_fault, np.full(len(lines), np.sinh(half)))
    levels = np.arcsinh(feedback.adjust(rows, np.full(len(rows), np.sinh(half))))
    return np.clip(levels / half - 1, -1, 1)


def _features(
    table: Parsed, blamed: str, lines: list[Line], usual: Array, positions: list[int]
) -> Array:
    """Return the features of the ``usual`` rows, then of the lines, and then of the other rows.

    The blamed cell weighs as much as the rest of its row.
    """
    shared = [name for name in table.values if any(title_of(name) in line for line in lines)]
    blocks = [np.zeros((len(usual) + len(lines) + len(positions), 1))]
    for name in shared:
        column = table.columns[name]
        own = table.values[name].to_numpy()
        cells = pd.Series([line.get(title_of(name), "") for line in lines], dtype=object)
        theirs = column.parse(cells)
        values = np.concatenate([own[usual], theirs, own[positions]])
        if column.holds_words:
            words = pd.Series(theirs).value_counts().index[:_MAX_WORDS].to_numpy()
            block = values[:, None] == words
        else:
            block = np.column_stack([_deviations(values, own), np.isinf(values)])
        if column.type != "date" or name == blamed:  # the next file's dates are others anyway
            blocks.append(block * (len(shared) if name == blamed else 1.0))
    return np.hstack(blocks)


def _deviations(values: Array, column: Array) -> Array:
    """Return how far values lie from their column's median, on a logarithmic scale far out."""
    known = column[np.isfinite(column)]
    if not len(known):
        return np.zeros(len(values))
    spread = stats.iqr(known) or np.std(known) or 1
    return np.nan_to_num(np.arcsinh((values - np.median(known)) / spread), posinf=0)


def _moved(finding: Finding, lean: float) -> Finding:
    """Return a finding whose score has fallen to 0 at most, or has doubled at most."""
    if abs(lean) < _LEAST_LEAN:
        return finding
    finding = replace(finding, score=finding.score * (1 + lean), lean=lean)
    if abs(lean) < _DECISIVE_LEAN:
        return finding
    names = {cell.name for cell in finding.cells}
    cells, row_cells = (
        [replace(cell, likely_wrong=lean > 0) if cell.name in names else cell for cell in each]
        for each in (finding.cells, finding.row_cells)
    )
    return replace(finding, cells=cells, row_cells=row_cells)
