"""The checks of cells, and the one path by which they run."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from . import blanks, characters, dependencies, sequences, shapes, spellings
from .check import CellTable, Check, Evidence, Reason

# Each stage sees the table as those before it have mended it.
STAGES: list[list[Check]] = [
    [characters.check],
    [spellings.of_values],
    [shapes.check, spellings.of_words],
    [dependencies.check, blanks.check, sequences.check],
]
SPELLING_KINDS = ("misspelling", "shape")
MENDED_FROM = 0.5  # the probability from which later checks no longer see a cell as it is


def run(
    table: CellTable, stages: list[list[Check]], verbose: int = 0
) -> tuple[pd.DataFrame, CellTable]:
    """Return a line per suspect cell, with the fields of ``Evidence``, and the mended table."""
    found = []
    written = table.cells
    for checks in tqdm(stages, "Checking cells", unit="stage", leave=False, disable=not verbose):
        lines = one_per_cell(evidence for check in checks for evidence in check(table))
        found.append(lines)
        cells = dict(table.cells)
        for name, own in lines[lines["probability"] >= MENDED_FROM].groupby("column"):
            repairs = own["expected"].where(own["confidence"] >= 0.5, None)
            cells[name] = cells[name].replaced(own["rows"].to_numpy(), repairs)
        table = replace(table, cells=cells)
    lines = pd.concat(found, ignore_index=True)
    # A cell that an earlier stage emptied is not blank in the file, but its group may mend it.
    places = zip(lines["column"], lines["rows"], strict=True)
    is_filled = np.array([written[name].codes[row] >= 0 for name, row in places], bool)
    was_emptied = (lines["kind"] == "blank") & is_filled
    lines["kind"] = lines["kind"].mask(was_emptied, "dependency")
    return strongest(lines[~was_emptied | lines["expected"].notna()]), table


def one_per_cell(evidence: Iterable[Evidence]) -> pd.DataFrame:
    none = Evidence.alike("", "", np.zeros(0, int), 0, Reason(""))
    frames = [
        pd.DataFrame(
            {
                k: pd.Series(v, range(len(e.rows)), getattr(v, "dtype", object))
                for k, v in e._asdict().items()
            }
        )
        for e in (none, *evidence)
    ]
    return strongest(pd.concat(frames, ignore_index=True))


def strongest(lines: pd.DataFrame) -> pd.DataFrame:
    """Checks see the same typo in several ways, so the surest speaks for all of them."""
    worth = lines["probability"] * (1 + 0.2 * lines["confidence"] * lines["expected"].notna())
    best = lines.groupby(["rows", "column"])["probability"].transform("max")
    ordered = lines.assign(probability=best).loc[
        worth.sort_values(ascending=False, kind="stable").index
    ]
    return ordered.drop_duplicates(["rows", "column"]).reset_index(drop=True)
