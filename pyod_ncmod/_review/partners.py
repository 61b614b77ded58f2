"""For a pair that does not match, the row of the same table whose other side would."""

from __future__ import annotations

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.utils import gen_batches

from .._data.views import Array
from .._preprocessing.text import terms, trigrams

_BUCKETS = 2**18
_BLOCK_CELLS = 2**24
_MIN_GAIN = 0.1  # in cosine, over the row's own partner


def likelier_partners(left: pd.DataFrame, right: pd.DataFrame, rows: Array) -> Array:
    """Return a position for each of ``rows``, or -1. Both frames hold a side's cells as text."""
    if not (left.size and right.size and len(rows)):
        return np.full(len(rows), -1)
    marks = [terms(side.to_numpy(object), trigrams, _BUCKETS) for side in (left, right)]
    weigh = TfidfTransformer().fit(marks[0] + marks[1]).transform
    ours, theirs = weigh(marks[0]), weigh(marks[1])
    paired = np.asarray(ours.multiply(theirs).sum(axis=1)).ravel()
    found, candidates = np.full(len(rows), -1), theirs.T.tocsr()
    for batch in gen_batches(len(rows), max(_BLOCK_CELLS // len(right), 1)):
        cosines = (ours[rows[batch]] @ candidates).toarray()
        # It must match nearly as well as the table's pairs do.
        least = np.maximum(paired[rows[batch]] + _MIN_GAIN, np.quantile(paired, 0.25))
        found[batch] = np.where(cosines.max(axis=1) >= least, cosines.argmax(axis=1), -1)
    return found
