"""Recognise the first table's rows in a later one, by digests of their checked values."""

from __future__ import annotations

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod.audit._read.parsed import Parsed

from .alerts import Alert
from .counts import has_multiplied

_MAX_DIGESTS = 50_000


def row_digests(table: Parsed) -> Array:
    """Return the smallest digests of the rows: a sample that takes a row in any table or none."""
    digests = pd.util.hash_pandas_object(table.values, index=False).to_numpy()
    return np.sort(digests)[:_MAX_DIGESTS]


def old_rows(title: str, table: Parsed, first: Array, n_first: int) -> list[Alert]:
    """Return an alert if most rows were in the first table, and not by chance.

    A snapshot repeats what has not changed, so only a table with nothing new fails.
    """
    if not len(first):
        return []
    digests = row_digests(table)
    if n_first > len(first):
        digests = digests[digests <= first[-1]]
    n_new = int((~np.isin(digests, first)).sum())
    n_single = int((np.unique(first, return_counts=True)[1] == 1).sum())  # would have been new
    if 2 * n_new >= len(digests) or not has_multiplied(n_single, len(first), n_new, len(digests)):
        return []
    share = 1 - n_new / len(digests)
    is_fatal = not n_new and len(table.written) <= n_first
    return [Alert("old rows", title, share=share, is_fatal=is_fatal)]
