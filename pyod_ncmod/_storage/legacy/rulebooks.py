"""The checks of cells of format 3, which give the findings that they gave, in their order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from pyod_ncmod._base.records import stored
from pyod_ncmod.audit._checks.cells import blanks, dependencies, sequences, shapes, spellings, words
from pyod_ncmod.audit._checks.cells.check import CellTable, Check, Evidence
from pyod_ncmod.audit._checks.findings import Finding
from pyod_ncmod.audit._checks.rules.rulebook import Rulebook

_MAX_PAIRED = 6


def _dependencies(table: CellTable) -> Iterator[Evidence]:
    """Yield the broken dependencies, with only the first few columns tried as keys in pairs."""
    return dependencies.broken(table, dependencies.pairable(table)[:_MAX_PAIRED])


@stored("former rulebook", "equations orders extents angles codes")
@dataclass(frozen=True)
class FormerRulebook(Rulebook):
    """It has learnt no rules, and excuses no real word, no longer number and no group's blank."""

    stages: ClassVar[list[list[Check]]] = [
        [spellings.check],
        [shapes.malformed, words.near_words],
        [_dependencies, blanks.against_groups, sequences.check],
    ]
    least_support: ClassVar[float] = 0.0

    def rank(self, finding: Finding) -> tuple[bool, float]:
        return False, -finding.score
