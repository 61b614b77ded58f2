"""A stored check goes through a long table in blocks of rows, and merges what it finds in each.

The blocks depend only on the number of rows, so one process and a cluster find the same.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pandas as pd

BLOCK_ROWS = 250_000

Review: TypeAlias = tuple[pd.DataFrame, pd.DataFrame]  # findings and cells


def blocks(n_rows: int) -> list[range]:
    """They are equally long, since a short last one would show less."""
    edges = np.linspace(0, n_rows, -(-n_rows // BLOCK_ROWS) + 1).astype(int).tolist()
    return [range(*pair) for pair in pairwise(edges)]


def even_sample(n_rows: int) -> range:
    """One block of a sorted table is unlike the whole, so these rows speak for its columns."""
    return range(0, n_rows, len(blocks(n_rows)))


def merged(reviews: Iterable[Review]) -> Review:
    """What several blocks say of one joined record is said once."""
    found, cells = (pd.concat(each) for each in zip(*reviews, strict=True))
    found = found.sort_values("score", ascending=False, kind="stable")
    records = found["record"].to_numpy()
    counts = pd.Series(found["count"].to_numpy()).groupby(records).transform("sum").to_numpy(float)
    found["count"] = np.where(pd.isna(records), found["count"], counts).astype(int)
    cells = cells.sort_values("probability", ascending=False, kind="stable")
    return (
        found[pd.isna(records) | ~found["record"].duplicated().to_numpy()],
        cells[((cells["record"] < 0) | ~cells.duplicated(["column", "record"])).to_numpy()],
    )
