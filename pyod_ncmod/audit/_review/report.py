"""What the summary, the sheet and the page all show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pyod_ncmod.audit._checks.findings import Checked
from pyod_ncmod.audit._gate.alerts import Alert
from pyod_ncmod.audit._kinds import KINDS
from pyod_ncmod.audit._words import count, shortened, show

from .corrections import Corrections
from .places import Place
from .returned import Line

_SOUGHT = {
    "cells": "wrong cells",
    "labels": "wrong labels",
    "join": "wrong joins and cells",
    "pairs": "sides that do not match",
}
_REPAIRS_SHOWN = 3
_MIN_PATTERN = 4  # fewer findings of one pattern are shown one by one
_MIN_ROWS = 100  # fewer cannot show what is usual


class ColumnReport(NamedTuple):
    name: str
    type: str
    why_unused: str | None
    n_blank: int
    faults: list[str]  # one for each kind


@dataclass(frozen=True)
class Report:
    checked: Checked
    findings: pd.DataFrame  # as ``Checked.findings`` gives them, without those marked as fine
    cells: pd.DataFrame  # the same for the suspect cells
    alerts: list[Alert]
    fail_above: float | None
    notes: list[str]
    ignored: dict[str, str]
    keys: pd.DataFrame
    fdr: float
    n_fine: int
    lines: list[Line | None]  # what earlier sheets say of each finding
    other_lines: list[tuple[Line, Place]]  # and what else they say
    corrections: Callable[[], Corrections]  # on demand, since the word lists take seconds to load
    replaced: Path | None  # the sheet that is being written again

    @property
    def headline(self) -> str:
        checked = self.checked
        n_columns = 1 if checked.label else len(checked.types) - len(self.ignored)
        text = f"Checked {count(len(checked.rows), 'row')} in {count(n_columns, 'column')} for "
        text += f"{_SOUGHT[checked.task]}. "
        if len(self.findings):
            n_rows = count(self.findings["count"].sum(), "row")
            text += f"{count(len(self.findings), 'finding')} in {n_rows}; {self._promise}."
        else:
            text += "No findings" + (" beside the alerts." if self.alerts else ".")
        return text + (f" Left out: {self.n_fine} marked as fine." if self.n_fine else "")

    @property
    def n_suspect(self) -> int:
        """A row can be in two findings: its own, and that of its record."""
        return min(int(self.findings["count"].sum()), len(self.checked.rows))

    @property
    def limit(self) -> float:
        return 1 if self.fail_above is None else self.fail_above

    @property
    def failures(self) -> list[str]:
        reasons = [str(alert) for alert in self.alerts if alert.fails(self.limit)]
        if self.n_suspect / len(self.checked.rows) > self.limit:
            reasons.append(f"{self._suspect_share}, which is above the limit of {self._limit}.")
        return reasons

    @property
    def verdict(self) -> str:
        if failures := self.failures:
            return f"Failed: {' '.join(failures)}"
        within = f", which is within the limit of {self._limit}" * (self.fail_above is not None)
        return f"Passed: {self._suspect_share}{within}."

    @property
    def _suspect_share(self) -> str:
        return f"{self.n_suspect / len(self.checked.rows):.2%} of the rows are suspect"

    @property
    def _limit(self) -> str:
        return f"{100 * self.limit:g}%"

    @property
    def _promise(self) -> str:
        """State the share of false alarms only where it can be kept."""
        if self.checked.task == "pairs":
            why = "right pairs can differ as much as look-alikes do"
        elif min(join.scores.n_training_rows for join in self.checked.judged) < _MIN_ROWS:
            why = "the check learnt from too few rows"
        elif not all(join.scores.keep_the_rate for join in self.checked.judged):
            why = "many rows fit the others only loosely"
        else:
            return f"about {100 * self.fdr:g}% may be false alarms"
        return f"the share of false alarms cannot be told, since {why}"

    @property
    def patterns(self) -> pd.DataFrame:
        """The worst finding of each pattern, with the rows of the ``others`` like it."""
        found = self.findings
        is_common = (
            found.groupby("pattern")["pattern"].transform("size") >= _MIN_PATTERN
        ).to_numpy()
        rows = pd.Series(found.index.to_flat_index()).groupby(found["pattern"].to_numpy()).agg(list)
        others = [rows[p][1:] * int(c) for p, c in zip(found["pattern"], is_common, strict=True)]
        is_repeat = is_common & found["pattern"].duplicated().to_numpy()
        return found.assign(others=pd.Series(others, dtype=object).to_numpy())[~is_repeat]

    @cached_property
    def columns(self) -> list[ColumnReport]:
        parsed, faults = self.checked.parsed, dict(list(self.cells.groupby("column")))
        return [
            ColumnReport(
                name,
                column.type,
                self.ignored.get(name),
                int(parsed.values.get(name, parsed.written[name]).isna().sum()),
                _faults(faults[name]) if name in faults else [],
            )
            for name, column in parsed.columns.items()
        ]

    @property
    def duplicates(self) -> pd.DataFrame:
        return self.checked.duplicates.lines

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


def _faults(cells: pd.DataFrame) -> list[str]:
    """Count a column's suspect cells by kind, and show each of the commonest repairs once."""
    said = []
    for kind, own in cells.groupby("kind", sort=False):
        repairs = Counter(
            f"{shortened(show(value)) or 'blank'} → {shortened(repair)}"
            for value, repair in zip(own["value"], own["repair"], strict=True)
            if isinstance(repair, str)
        )
        shown = [f"{text}, {count(n, 'row')}" for text, n in repairs.most_common(_REPAIRS_SHOWN)]
        shown += ["..."] * (len(repairs) > _REPAIRS_SHOWN)
        said.append(f"{len(own):,} {KINDS[kind]}" + f" ({'; '.join(shown)})" * bool(shown))
    return said


def _grouped(columns: dict[str, str]) -> dict[str, list[str]]:
    result: dict[str, list[str]] = {}
    for name, kind in columns.items():
        result.setdefault(kind, []).append(name)
    return result
