"""Columns of whole numbers that name things, as zip codes do, and measure nothing."""

from __future__ import annotations

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array

_MAX_ROWS = 50_000
_MIN_CODES = 20  # that recur
_NOTABLE = 0.1  # the share of the steps at which a word changes, from which that is no accident


def known_codes(values: Array, words: pd.DataFrame) -> Array:
    """Return the values that recur, if equal ones share some word and adjacent ones do not."""
    # In their own order, rows would share words for being neighbours.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(values)))[:_MAX_ROWS]
    rows = rows[np.argsort(values[rows], kind="stable")]
    is_repeat = np.diff(values[rows]) == 0
    known = np.unique(values[rows[1:][is_repeat]])
    if len(known) >= _MIN_CODES and not np.any(known % 1):
        changes = np.diff(np.nan_to_num(words.to_numpy()[rows]), axis=0) != 0
        between = changes[~is_repeat].mean(axis=0)
        if np.any((between > _NOTABLE) & (changes[is_repeat].mean(axis=0) < _NOTABLE * between)):
            return known
    return np.empty(0)


def is_lone(values: Array, known: Array) -> Array:
    """Mark the plausible codes that too few rows have for anything to be expected of them."""
    is_within = (values > known[0] / 2) & (values < 2 * known[-1])
    return is_within & (values % 1 == 0) & ~np.isin(values, known)
