"""What the summary, the sheet and the page all show."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from ._findings import Checked
from ._words import count


@dataclass(frozen=True)
class Report:
    checked: Checked
    findings: pd.DataFrame  # as ``Checked.findings`` gives them, without those marked as fine
    alerts: list[str]
    notes: list[str]
    ignored: dict[str, str]
    keys: pd.DataFrame
    fdr: float
    n_fine: int

    @property
    def headline(self) -> str:
        text = f"Checked {count(len(self.checked.rows), 'row')}. "
        if len(self.findings):
            n_rows = count(self.findings["count"].sum(), "row")
            text += f"{count(len(self.findings), 'finding')} in {n_rows}; "
            text += f"about {100 * self.fdr:g}% may be false alarms."
        else:
            text += "No findings" + (" beside the alerts." if self.alerts else ".")
        return text + (f" Left out: {self.n_fine} marked as fine." if self.n_fine else "")

    @property
    def columns_by_type(self) -> dict[str, list[str]]:
        return _grouped(self.checked.types)

    @property
    def columns_by_reason(self) -> dict[str, list[str]]:
        return _grouped(self.ignored)

    @property
    def rows(self) -> pd.DataFrame:
        """The row of each finding."""
        return self.checked.rows.iloc[self.findings["position"]]


def _grouped(columns: dict[str, str]) -> dict[str, list[str]]:
    result: dict[str, list[str]] = {}
    for name, kind in columns.items():
        result.setdefault(kind, []).append(name)
    return result
