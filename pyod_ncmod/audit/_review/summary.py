"""The summary that a check prints."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pyod_ncmod.audit._checks.findings import Finding
from pyod_ncmod.audit._terminal import printable
from pyod_ncmod.audit._words import count, in_rows, show

from .report import Report, grouped
from .wording import reason

_MAX_FINDINGS = 10


def summary(report: Report) -> str:
    """Return the alerts, the first findings, and how the columns were read."""
    lines = [f"Alert: {alert}" for alert in report.alerts]
    lines.append(report.headline)
    lines += [f"  {c.name}: {'; '.join(c.faults)}" for c in report.columns if c.faults]
    by_grade = grouped(report.patterns, lambda numbers: report.findings[numbers[0]].likely_wrong)
    for title, is_wrong in ("Likely wrong:", True), ("Only unusual:", False):
        if is_wrong in by_grade:
            lines += [title, *_first_findings(report, by_grade[is_wrong])]
    lines += ["The columns were read as:", *_columns_by_type(report)]
    blanks = [f"{c.name} {c.n_blank:,}" for c in report.columns if c.n_blank]
    if blanks:
        lines.append(f"Blank cells: {', '.join(blanks)}")
    if report.ignored:
        lines.append("Not checked:")
        for why, names in grouped(report.ignored, report.ignored.get).items():
            lines.append(f"  {', '.join(names)}: {why}")
    if report.notes:
        lines += ["Notes on the reading:", *(f"  {note}" for note in report.notes)]
    return "\n".join(map(printable, lines))


def _first_findings(report: Report, groups: list[list[int]]) -> Iterator[str]:
    """Yield a line for each of the worst findings, and only one for a common pattern."""
    findings = report.findings
    labels = list(report.rows.index)
    for first, *others in groups[:_MAX_FINDINGS]:
        yield _line(findings[first], labels[first], [labels[number] for number in others])
    if len(groups) > _MAX_FINDINGS:
        yield f"  and {sum(map(len, groups[_MAX_FINDINGS:])):,} more"


def _line(finding: Finding, label: Any, others: list[Any]) -> str:
    """Say a finding. ``others`` are the labels of further rows with its pattern."""
    text = f"  row {show(label)}"
    if show(finding.key):
        text += f" ({show(finding.key)})"
    if finding.count > 1:
        text += f" and {count(finding.count - 1, 'more row')}"
    text += f": {reason(finding)}"
    return f"{text}. The same in {in_rows(others)}" if others else text


def _columns_by_type(report: Report) -> list[str]:
    types = report.checked.types
    return [f"  {kind}: {', '.join(names)}" for kind, names in grouped(types, types.get).items()]
