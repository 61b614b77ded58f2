"""The lines of the review sheet, and its form as CSV."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd

from pyod_ncmod.audit._checks.checked import Checked

from .following import loosely
from .places import ADDED, Place, is_ours
from .report import Report
from .returned import (
    APPLIED,
    GRADE,
    KIND,
    OWN,
    SHOWN,
    Line,
    asks_for_a_change,
    title_of,
    verdict_of,
)
from .spreadsheets import write_text_cells
from .verdicts import notes_in
from .wording import grade


def write_csv(report: Report, path: Path) -> None:
    write_text_cells(sheet_lines(report)[0], path)


def sheet_lines(report: Report) -> tuple[pd.DataFrame, int]:
    """Return the findings with their rows beside them, and how many columns come before those."""
    own = _own_columns(report)
    rows = report.rows.rename(columns=title_of).reset_index(drop=True)
    table = pd.concat([pd.DataFrame(own, dtype=object), rows.astype(object)], axis=1)
    table = _with_earlier(table, report)
    title = APPLIED
    while title in table:
        title += " (ncmod)"
    table.insert(len(own), title, _outcomes(report))
    return table, len(own) + 1


def _own_columns(report: Report) -> dict[str, Any]:
    """Return the columns that the check fills in, or leaves to the reviewer."""
    findings = report.findings
    frame = report.findings_frame()
    matches = report.checked.matches
    own: dict[str, Any] = {"verdict": None, "row": list(frame.index)}
    if matches:
        own["joined row"] = [matches[each.join].label_of(each.position) for each in findings]
    if len(matches) > 1:
        own["joined on"] = [", ".join(matches[each.join].columns) for each in findings]
    if "partner" in frame:
        own["likelier partner"] = frame["partner"].to_numpy()
    own[GRADE] = list(map(grade, findings))
    own |= {name: frame[name].to_numpy() for name in SHOWN}
    own[KIND] = [each.kind_of_fault for each in findings]
    own["finding"] = [each.identity for each in findings]
    own["correction"] = None
    return own


def _outcomes(report: Report) -> list[str]:
    """Say for each line what the corrected copy does to its row, given this sheet."""
    corrections = report.corrections()
    positions = [finding.position for finding in report.findings]
    outcomes = list(map(corrections.outcome, positions, report.lines))
    for line, place in report.other_lines:
        is_past = place == Place()
        has_outcome = place.is_sure or (asks_for_a_change(line) and not is_past)
        position = place.position if place.is_sure else None
        outcomes.append(corrections.outcome(position, line) if has_outcome else "")
    return outcomes


def _with_earlier(table: pd.DataFrame, report: Report) -> pd.DataFrame:
    """Put earlier verdicts and notes beside their findings, and the rest below."""
    lines = table.to_dict("records")
    titles = set(table) - OWN
    for line, earlier in zip(lines, report.lines, strict=True):
        if earlier:
            line.update(_by_reviewers(earlier, line, titles))
    lines += [_carried(line, place, report.checked) for line, place in report.other_lines]
    columns = list(dict.fromkeys([*table, *(title for line in lines for title in line)]))
    return pd.DataFrame(lines, columns=columns, dtype=object)


def _carried(line: Line, place: Place, checked: Checked) -> Line:
    """Return an earlier line that has no finding, as it stands in the new sheet.

    It keeps a row number only while it may still be applied to this table. An added line gets its
    row's cells, so that no later table's row is taken for it.
    """
    cells = {title: cell for title, cell in line.items() if cell != ""}
    if not place.is_sure or not (asks_for_a_change(line) or not line["finding"]):
        return {title: cell for title, cell in cells.items() if title != "row"}
    row = checked.rows.iloc[place.position].astype(object)
    cells |= {title_of(name): cell for name, cell in row.items()}
    cells["row"] = checked.rows.index[place.position]
    return cells if is_ours(line) else cells | {"reason": ADDED}


def _by_reviewers(line: Line, today: Line, titles: set[str]) -> Line:
    """Return the cells of an earlier line that a reviewer wrote or decided on."""
    names = ["verdict", "correction"]
    if verdict_of(line) == "always fine":
        names += ["column", "value"]
    elif asks_for_a_change(line):
        names += ["column"]
    if verdict_of(line) == "accept" and loosely(line["expected"]) != loosely(today["expected"]):
        names += ["value", "expected"]  # what was accepted
    return {name: line[name] for name in names if line[name] != ""} | notes_in(line, titles)
