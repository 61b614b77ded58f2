"""Decide whether a table passes the gate."""

from __future__ import annotations

from dataclasses import dataclass

from pyod_ncmod.audit._checks.findings import Finding

from .alerts import Alert


@dataclass(frozen=True)
class Decision:
    """Whether a table passes the gate. ``str`` says so, and why."""

    findings: list[Finding]
    n_rows: int
    alerts: list[Alert]
    fail_above: float | None

    @property
    def n_suspect(self) -> int:
        """The number of suspect rows. One can be in two findings: its own, and its record's."""
        return min(int(sum(finding.count for finding in self.findings)), self.n_rows)

    @property
    def limit(self) -> float:
        """The share of the rows that may be suspect."""
        return 1 if self.fail_above is None else self.fail_above

    @property
    def failures(self) -> list[str]:
        """Why the table fails."""
        reasons = [str(alert) for alert in self.alerts if alert.fails(self.limit)]
        if self.n_suspect / self.n_rows > self.limit:
            reasons.append(f"{self._suspect_share}, which is above the limit of {self._limit}.")
        return reasons

    def __str__(self) -> str:
        if self.failures:
            return f"Failed: {' '.join(self.failures)}"
        if self.fail_above is None:
            return f"Passed: {self._suspect_share}."
        return f"Passed: {self._suspect_share}, which is within the limit of {self._limit}."

    @property
    def _suspect_share(self) -> str:
        return f"{self.n_suspect / self.n_rows:.2%} of the rows are suspect"

    @property
    def _limit(self) -> str:
        return f"{100 * self.limit:g}%"
