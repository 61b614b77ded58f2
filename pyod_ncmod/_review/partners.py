"""For a pair that does not match, the row of the same table whose other side would."""

from __future__ import annotations

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfTransformer

from .._data.views import Array
from .._preprocessing.text import terms, trigrams
from .._stats.neighbors import most_similar

_BUCKETS = 2**18
_MIN_GAIN = 0.1  # in cosine, over the row's own partner


def likelier_partners(left: pd.DataFrame, right: pd.DataFrame, rows: Array) -> Array:
    """Return a position for each of ``rows``, or -1. Both frames hold a side's cells as text."""
    if not (left.size and right.size and len(rows)):
        return np.full(len(rows), -1)
    marks = [terms(side.to_numpy(object), trigrams, _BUCKETS) for side in (left, right)]
    weigh = TfidfTransformer().fit(marks[0] + marks[1]).transform
    ours, theirs = weigh(marks[0]), weigh(marks[1])
    paired = np.asarray(ours.multiply(theirs).sum(axis=1)).ravel()
    best, found = most_similar(ours[rows], theirs.T.tocsr())
    # It must match nearly as well as the table's pairs do.
    least = np.maximum(paired[rows] + _MIN_GAIN, np.quantile(paired, 0.25))
    return np.where(best >= least, found, -1)
