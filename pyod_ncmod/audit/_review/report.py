"""What the summary, the sheet and the page all show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

import pandas as pd

from pyod_ncmod.audit._checks.checked import Checked
from pyod_ncmod.audit._checks.findings import Finding, SuspectCell, positions_of
from pyod_ncmod.audit._gate.alerts import Alert
from pyod_ncmod.audit._gate.decision import Decision
from pyod_ncmod.audit._kinds import KINDS
from pyod_ncmod.audit._words import count, show

from .corrections import Corrections
from .frames import cells_frame, findings_frame
from .places import Place
from .returned import Line
from .wording import before_and_after, pattern

_SOUGHT = {
    "cells": "wrong cells",
    "labels": "wrong labels",
    "join": "wrong joins and cells",
    "pairs": "sides that do not match",
}
_REPAIRS_SHOWN = 3
_MIN_PATTERN = 4  # fewer findings of one pattern are shown one by one

_Item = TypeVar("_Item")
_Key = TypeVar("_Key")


class ColumnReport(NamedTuple):
    """How one column was read, and what is wrong in it."""

    name: str
    type: str
    why_unused: str | None
    n_blank: int
    faults: list[str]  # one for each kind


@dataclass(frozen=True)
class Report:
    """A check's result at one rate, after the verdicts of earlier sheets."""

    checked: Checked
    title: str  # of the table
    findings: list[Finding]  # without those marked as fine
    cells: list[SuspectCell]  # likewise
    alerts: list[Alert]
    decision: Decision
    notes: list[str]
    ignored: dict[str, str]
    keys: pd.DataFrame
    fdr: float
    n_fine: int
    lines: list[Line | None]  # what earlier sheets say of each finding
    other_lines: list[tuple[Line, Place]]  # and what else they say
    corrections: Callable[[], Corrections]  # on demand, since the word lists take seconds to load
    replaced: Path | None  # the sheet that is being written again

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The row of each finding."""
        return self.checked.rows.iloc[positions_of(self.findings)]

    def findings_frame(self) -> pd.DataFrame:
        return findings_frame(self.findings, self.rows.index, self.checked.task)

    def cells_frame(self) -> pd.DataFrame:
        return cells_frame(self.cells, self.checked.rows.index[positions_of(self.cells)])

    @property
    def headline(self) -> str:
        """What was checked, and how much was found."""
        checked = self.checked
        n_columns = 1 if checked.label else len(checked.types) - len(self.ignored)
        text = f"Checked {count(len(checked.rows), 'row')} in {count(n_columns, 'column')} for "
        text += f"{_SOUGHT[checked.task]}. "
        if self.findings:
            rows = count(sum(finding.count for finding in self.findings), "row")
            n_wrong = sum(finding.likely_wrong for finding in self.findings)
            text += f"{count(len(self.findings), 'finding')} in {rows}: {n_wrong:,} likely wrong, "
            text += f"{len(self.findings) - n_wrong:,} only unusual."
        else:
            text += "No findings beside the alerts." if self.alerts else "No findings."
        if self.n_fine:
            text += f" Left out: {self.n_fine} marked as fine."
        return text

    @cached_property
    def patterns(self) -> list[list[int]]:
        """The numbers of the findings, with those of a common pattern together."""
        keys = [(finding.likely_wrong, pattern(finding)) for finding in self.findings]
        patterns = []
        for numbers in grouped(range(len(keys)), keys.__getitem__).values():
            patterns += [numbers] if len(numbers) >= _MIN_PATTERN else [[n] for n in numbers]
        return sorted(patterns)

    @cached_property
    def columns(self) -> list[ColumnReport]:
        parsed = self.checked.parsed
        suspects = grouped(self.cells, lambda cell: cell.name)
        return [
            ColumnReport(
                name,
                column.type,
                self.ignored.get(name),
                int(parsed.values.get(name, parsed.written[name]).isna().sum()),
                _faults(suspects.get(name, [])),
            )
            for name, column in parsed.columns.items()
        ]

    @property
    def duplicates(self) -> pd.DataFrame:
        return self.checked.duplicates.lines


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    """Return the items by their keys, all in the order in which they come."""
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _faults(cells: list[SuspectCell]) -> list[str]:
    """Count a column's suspect cells by kind, and show each of the commonest repairs once."""
    said = []
    for kind, own in grouped(cells, lambda cell: cell.kind).items():
        repairs = Counter(
            before_and_after(show(cell.written), cell.repair)
            for cell in own
            if cell.repair is not None
        )
        shown = [f"{text}, {count(n, 'row')}" for text, n in repairs.most_common(_REPAIRS_SHOWN)]
        if len(repairs) > _REPAIRS_SHOWN:
            shown.append("...")
        counted = f"{len(own):,} {KINDS[kind]}"
        said.append(f"{counted} ({'; '.join(shown)})" if shown else counted)
    return said
