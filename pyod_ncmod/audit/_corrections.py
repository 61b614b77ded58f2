"""Choose the repairs to apply."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .._columns.column import Column
from ._findings import Checked
from ._report import Report
from ._returned import Line, verdict_of
from ._words import show

LOG = ["column", "before", "after", "source", "reason"]
SURE = 0.9  # the least probability that a repair is right, for it to be applied unasked


def choose_changes(report: Report) -> pd.DataFrame:
    """Return ``LOG`` with each change's ``position``."""
    checked, cells = report.checked, report.cells
    is_sure = cells["repair"].notna() & (cells["probability"] * cells["sureness"] >= SURE)
    changes = {
        (position, name): (repair, "sure repair", reason)
        for position, name, repair, reason in cells.loc[
            is_sure, ["position", "column", "repair", "reason"]
        ].to_numpy()
        if name not in checked.joined_columns
    }
    for finding, line in zip(report.findings.to_dict("records"), report.lines, strict=True):
        if line and (change := _asked_for(checked, finding, line)):
            for position in np.flatnonzero(
                checked.duplicates.first == finding["position"]
            ).tolist():
                changes[position, change[0]] = (*change[1:], finding["reason"])
    order = {name: index for index, name in enumerate(checked.rows)}
    places = sorted(changes, key=lambda place: (place[0], order[place[1]]))
    lines = [(name, checked.rows[name].iat[row], *changes[row, name], row) for row, name in places]
    table = pd.DataFrame(lines, columns=[*LOG, "position"], dtype=object).astype({"position": int})
    return table.set_axis(checked.rows.index[table["position"]])


def _asked_for(
    checked: Checked, finding: dict[str, Any], line: Line
) -> tuple[str, str, str] | None:
    """Return the column, the text and the source of what a reviewer accepted or typed."""
    if line["correction"] == "" and verdict_of(line) != "accept":
        return None
    name, row = (
        line["column"] or finding["column"],
        show(checked.rows.index[finding["position"]]),
    )
    if name not in checked.rows or name in checked.joined_columns:
        raise ValueError(
            f"The sheet corrects row {row}, but names none of the table's own columns. Write the "
            "name of one under column. A joined table is corrected by a check of its own."
        )
    column = checked.parsed.columns[name]
    if (typed := line["correction"]) != "":
        if column.is_spelled or isinstance(typed, str):
            return name, show(typed), "typed in the sheet"
        return name, _written(column, typed) or show(typed), "typed in the sheet"
    if name != finding["column"] or not show(finding["expected"]):
        raise ValueError(f"The sheet accepts a repair of row {row}, but there is none. Type one.")
    expected = finding["expected"]
    text = (
        show(expected)
        if column.is_spelled or not column.is_used
        else _written(column, expected, is_estimate=True)
    )
    return name, text, "accepted in the sheet"


def _written(column: Column, value: Any, *, is_estimate: bool = False) -> str:
    values = column.parse(pd.Series([value], dtype=object))
    return column.write(column.round(values) if is_estimate else values)[0]
