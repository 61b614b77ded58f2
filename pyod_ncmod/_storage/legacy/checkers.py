"""A check of format 2, which gives the findings that it gave, and no others."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod.audit._checker import Checker
from pyod_ncmod.audit._checks.checked import Checked
from pyod_ncmod.audit._checks.duplicates import Duplicates
from pyod_ncmod.audit._checks.findings import Finding, SuspectCell
from pyod_ncmod.audit._checks.suspects import SuspectRow
from pyod_ncmod.audit._read.inputs import Inputs
from pyod_ncmod.audit._read.parsed import Parsed


class FormerChecked(Checked):
    """A table that only detectors have scored."""

    def _blame(self, suspect: SuspectRow) -> Finding | None:
        finding = super()._blame(suspect)
        # The detector of a label also scores the rest of the row.
        if finding and self.label and not finding.cells[0].stands_out:
            return None
        return finding

    def _score(self, suspect: SuspectRow | None, by_checks: list[SuspectCell]) -> float:
        return suspect.score if suspect else 0.0


@stored(
    "former checker",
    "on label sides encoder profiles joined_profiles further_joins forms memories tallies digests "
    "wrong_share rulebook",
    judges="detectors",
)
@dataclass(frozen=True, repr=False, eq=False)
class FormerChecker(Checker):
    """A check that takes a table whole, scores each copy of a row, and has no checks of cells."""

    _checked_class = FormerChecked

    def _duplicates(self, given: Inputs, table: Parsed) -> Duplicates:
        return super()._duplicates(given, table)._replace(first=np.arange(len(table.written)))

    def _blocks(self, n_rows: int) -> list[range]:
        return [range(n_rows)]

    def _why_whole(self, n_rows: int, *, with_alerts: bool) -> tuple[str, str]:
        return "A check of release 0.2 takes a table whole", "Make the check anew"

    def _columns_to_check(self, table: Parsed) -> list[str]:
        return []
