"""Findings and suspect cells as the frames that users get."""

from __future__ import annotations

from typing import Any

import pandas as pd

from pyod_ncmod.audit._checks.findings import Finding, SuspectCell

from .wording import cell_reason, reason

_OF_FINDINGS = [
    "key",
    "column",
    "value",
    "expected",
    "low",
    "high",
    "reason",
    "count",
    "score",
    "likely_wrong",
]
_OF_CELLS = ["column", "value", "expected", "kind", "probability", "reason", "likely_wrong"]


def findings_frame(findings: list[Finding], labels: pd.Index, task: str) -> pd.DataFrame:
    """Return the frame of ``Audit.findings``. ``labels`` has the row of each finding."""
    columns = [*_OF_FINDINGS, "partner"] if task == "pairs" else _OF_FINDINGS
    frame = pd.DataFrame(list(map(_line, findings)), columns=columns, dtype=object)
    return frame.astype({"count": int, "score": float, "likely_wrong": bool}).set_axis(labels)


def cells_frame(cells: list[SuspectCell], labels: pd.Index) -> pd.DataFrame:
    """Return the frame of ``Audit.cells``. ``labels`` has the row of each cell."""
    lines = [
        (
            cell.name,
            cell.written,
            cell.expected,
            cell.kind,
            cell.probability,
            cell_reason(cell),
            cell.likely_wrong,
        )
        for cell in cells
    ]
    frame = pd.DataFrame(lines, columns=_OF_CELLS, dtype=object)
    return frame.astype({"probability": float, "likely_wrong": bool}).set_axis(labels)


def _line(finding: Finding) -> dict[str, Any]:
    cell = finding.cell
    return {
        "key": finding.key,
        "column": finding.column,
        "value": cell and cell.written,
        "expected": cell and cell.expected,
        "low": cell and cell.low,
        "high": cell and cell.high,
        "reason": reason(finding),
        "count": finding.count,
        "score": finding.score,
        "likely_wrong": finding.likely_wrong,
        "partner": finding.partner,
    }
