"""The lines of the review sheet, and its form as CSV."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd

from pyod_ncmod.audit._checks.findings import Checked

from .following import loosely
from .places import ADDED, Place, is_ours
from .report import Report
from .returned import APPLIED, OWN, SHOWN, Line, asks_for_a_change, title_of, verdict_of
from .spreadsheets import write_text_cells
from .verdicts import notes_in


def write_csv(report: Report, path: Path) -> None:
    write_text_cells(sheet_lines(report)[0], path)


def sheet_lines(report: Report) -> tuple[pd.DataFrame, int]:
    """Return the findings with their rows beside them, and how many columns come before those."""
    found, checked = report.findings, report.checked
    own: dict[str, Any] = {"verdict": None, "row": list(found.index)}
    if matches := checked.matches:
        own["joined row"] = [
            matches[join].labels[record] if (record := matches[join].records[row]) >= 0 else None
            for join, row in zip(found["join"], found["position"], strict=True)
        ]
    if len(matches) > 1:
        own["joined on"] = [", ".join(matches[join].columns) for join in found["join"]]
    if "partner" in found:
        own["likelier partner"] = found["partner"].to_numpy()
    own |= {name: found[name].to_numpy() for name in SHOWN} | {"finding": list(found["identity"])}
    own["correction"] = None
    rows = report.rows.rename(columns=title_of).reset_index(drop=True)
    table = pd.concat([pd.DataFrame(own, dtype=object), rows.astype(object)], axis=1)
    table = _with_earlier(table, report)
    title = APPLIED
    while title in table:
        title += " (ncmod)"
    table.insert(len(own), title, _outcomes(report))
    return table, len(own) + 1


def _outcomes(report: Report) -> list[str]:
    """Say for each line what the corrected copy does to its row, given this sheet."""
    corrections = report.corrections()
    outcomes = list(map(corrections.outcome, report.findings["position"], report.lines))
    for line, place in report.other_lines:
        is_past = place == Place()
        has_outcome = place.is_sure or (asks_for_a_change(line) and not is_past)
        position = place.position if place.is_sure else None
        outcomes.append(corrections.outcome(position, line) if has_outcome else "")
    return outcomes


def _with_earlier(table: pd.DataFrame, report: Report) -> pd.DataFrame:
    """Put earlier verdicts and notes beside their findings, and the rest below."""
    lines, titles = table.to_dict("records"), set(table) - OWN
    for line, earlier in zip(lines, report.lines, strict=True):
        line.update(_by_reviewers(earlier, line, titles) if earlier else {})
    lines += [_carried(line, place, report.checked) for line, place in report.other_lines]
    columns = list(dict.fromkeys([*table, *(title for line in lines for title in line)]))
    return pd.DataFrame(lines, columns=columns, dtype=object)


def _carried(line: Line, place: Place, checked: Checked) -> Line:
    """A line keeps a row number only while it may still be applied to this table.

    An added line gets its row's cells, so that no later table's row is taken for it.
    """
    cells = {title: cell for title, cell in line.items() if cell != ""}
    if not place.is_sure or not (asks_for_a_change(line) or not line["finding"]):
        return {title: cell for title, cell in cells.items() if title != "row"}
    row = checked.rows.iloc[place.position].astype(object)
    cells |= {title_of(name): cell for name, cell in row.items()}
    cells["row"] = checked.rows.index[place.position]
    return cells if is_ours(line) else cells | {"reason": ADDED}


def _by_reviewers(line: Line, today: Line, titles: set[str]) -> Line:
    names = ["verdict", "correction"]
    if verdict_of(line) == "always fine":
        names += ["column", "value"]
    elif asks_for_a_change(line):
        names += ["column"]
    if verdict_of(line) == "accept" and loosely(line["expected"]) != loosely(today["expected"]):
        names += ["value", "expected"]  # what was accepted
    return {name: line[name] for name in names if line[name] != ""} | notes_in(line, titles)
