"""Decide whether a table passes the gate."""

from __future__ import annotations

from dataclasses import dataclass

from scipy import stats

from pyod_ncmod.audit._checks.checked import Checked
from pyod_ncmod.audit._checks.findings import Finding

from .alerts import Alert

_LEVEL = 0.01  # the chance that a table as good as the first has more wrong rows than are usual
_FAR = 30  # cents for dollars are off by more, and a season or a turn of the calendar by less


def count_wrong(checked: Checked, findings: list[Finding]) -> int:
    """Return the number of rows that are likely wrong, or have the fault that the task seeks."""
    if checked.task in ("cells", "join"):
        findings = [f for f in findings if f.likely_wrong or f.kind == "record" or _is_far_off(f)]
    # A row can be in two findings: its own, and its record's.
    return min(int(sum(finding.count for finding in findings)), len(checked.rows))


def _is_far_off(finding: Finding) -> bool:
    """Whether it names an unreadable cell, or an amount many times off its expected range."""
    cell = finding.cell
    if cell and cell.is_stray:
        return True
    if not cell or cell.column.type != "number":
        return False
    _, low, high = cell.estimates
    return bool(min(low, cell.value) > 0 and not low / _FAR < cell.value < high * _FAR)


@dataclass(frozen=True)
class Decision:
    """Whether a table passes the gate. ``str`` says so, and why."""

    n_wrong: int
    n_rows: int
    usual_share: float  # of wrong rows in the first table
    alerts: list[Alert]
    fail_above: float | None

    @property
    def limit(self) -> float:
        """The share of the rows that may be wrong, beyond the usual ones."""
        return 1 if self.fail_above is None else self.fail_above

    @property
    def n_usual(self) -> int:
        """The most wrong rows that the first table's share gives by chance."""
        return int(stats.binom.isf(_LEVEL, self.n_rows, self.usual_share))

    @property
    def failures(self) -> list[str]:
        """Why the table fails."""
        reasons = [str(alert) for alert in self.alerts if alert.fails(self.limit)]
        if (self.n_wrong - self.n_usual) / self.n_rows > self.limit:
            reasons.append(self._against_limit("above"))
        return reasons

    def __str__(self) -> str:
        if self.failures:
            return f"Failed: {' '.join(self.failures)}"
        return f"Passed: {self._against_limit('within')}"

    def _against_limit(self, side: str) -> str:
        text = f"{self.n_wrong / self.n_rows:.2%} of the rows are suspect"
        if self.fail_above is None:
            return f"{text}."
        text += f", which is {side} the limit of {100 * self.limit:g}%"
        if self.n_usual:
            text += f" over the {self.n_usual / self.n_rows:.2%} that the first table allows"
        return f"{text}."
