"""The rulebook of a check of format 2 or 3, which had none."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from pyod_ncmod._base.records import stored
from pyod_ncmod.audit._checks.cells import characters
from pyod_ncmod.audit._checks.cells.check import Check
from pyod_ncmod.audit._checks.cells.registry import STAGES
from pyod_ncmod.audit._checks.rules.rulebook import Rulebook


@stored("former rulebook", "equations orders extents angles codes")
@dataclass(frozen=True)
class FormerRulebook(Rulebook):
    """It has learnt no rules, keeps each finding of its detectors, and takes both grades as one."""

    # Its gate does not know how many variants the first table had, and would fail sound ones.
    stages: ClassVar[list[list[Check]]] = [each for each in STAGES if characters.check not in each]
    least_support: ClassVar[float] = 0.0
    keeps_grades_apart: ClassVar[bool] = False
