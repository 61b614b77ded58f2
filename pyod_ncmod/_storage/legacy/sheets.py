"""The review sheets of release 0.2 name a finding by its cells as pandas had guessed them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pyod_ncmod._tables.cells import plain
from pyod_ncmod.audit._checks.checked import Checked
from pyod_ncmod.audit._checks.findings import Finding
from pyod_ncmod.audit._review.following import Follower
from pyod_ncmod.audit._review.returned import Line, title_of

from .guesses import guessed


class FormerFollower(Follower):
    """Also knows each finding by the digests that release 0.2 gave it."""

    def _spelled_rows(self) -> tuple[pd.DataFrame, Callable[[Any], str]]:
        parsed = self._checked.parsed
        texts = {}
        for name, cells in parsed.written.reset_index(drop=True).items():
            cells = guessed(cells, parsed.spellings[name]).iloc[self._positions]
            texts[name] = cells.astype(object).map(former_spelling).to_numpy()
        return pd.DataFrame(texts), former_spelling


def with_follower(
    checked: Checked, findings: list[Finding], lines: list[Line]
) -> tuple[Follower, list[Line]]:
    """Return what matches an older sheet to the findings, and its lines under today's titles."""
    for name in checked.rows:
        # Release 0.2 had no column for corrections, so one of that name is the data's.
        if name.lower() == "correction" and title_of(name) not in lines[0]:
            lines = [
                line | {title_of(name): line["correction"], "correction": ""} for line in lines
            ]
    return FormerFollower(checked, findings), lines


def former_spelling(cell: Any) -> str:
    """Spell a cell as release 0.2 did for its digests."""
    if isinstance(cell, tuple):
        return ", ".join(map(former_spelling, cell))
    if not pd.api.types.is_scalar(cell) or pd.isna(cell):
        return ""
    if hasattr(cell, "astimezone"):
        return plain(str(pd.Timestamp(cell).round("s")).replace(" 00:00:00", ""))
    if isinstance(cell, float | np.floating):
        return f"{cell:.0f}" if 1e11 <= abs(float(cell)) < 1e15 else f"{cell:.12g}"
    return plain(str(cell))
