"""The threshold that flags a share of the training rows."""

from __future__ import annotations

import copy
import warnings
from numbers import Real
from typing import Any

import numpy as np

from .._data.views import Array


def choose_threshold(scores: Array, contamination: Any) -> tuple[float, float]:
    """Return the share of rows that should be flagged, and the score above which they are."""
    if isinstance(contamination, Real):
        share = float(contamination)
        threshold = float(np.quantile(scores, 1 - share))
    else:
        # A PyThresh object fits in place and works on its own scale: a copy says how many
        # rows to flag, and the threshold goes on ours.
        flagged = int(np.sum(copy.deepcopy(contamination).eval(scores.copy())))
        share = max(flagged, 1) / len(scores)
        threshold = float(np.sort(scores)[max(len(scores) - flagged - 1, 0)])
    # Equal rows differ in their last digits from batch to batch, and must still share a label.
    slack = 1e-9 * (1 + abs(threshold))
    if (n_tied := int(np.sum(np.abs(scores - threshold) <= slack))) > 1:
        threshold += 2 * slack
        n_flagged, quota = int(np.sum(scores > threshold)), int(share * len(scores))
        if n_flagged < quota / 2 and n_tied < len(scores):
            warnings.warn(
                f"{n_tied} rows tie at the threshold, so {n_flagged} are flagged in place of "
                f"{quota}. To flag the tied rows too, raise contamination.",
                stacklevel=4,
            )
    return share, threshold
