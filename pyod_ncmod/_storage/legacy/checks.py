"""What the records of a saved check have gained since format 2."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyod_ncmod._tables.words import digest

ADDED_IN_3: dict[str, dict[str, Any]] = {
    "checker": {
        "forms": [],
        "sides": None,
        "encoder": None,
        "memories": [],
        "further_joins": [],
        "tallies": {},
    },
    "profile": {
        "counts": np.empty(0, int),
        "texts": [],
        "longest_run": 0,
        "follows_time": False,
        "drift": 0.0,
    },
}


def with_digested_keys(checker: dict[str, Any]) -> dict[str, Any]:
    """Up to format 3, the judges of a join held its keys in plain text."""

    def digested(join: dict[str, Any]) -> dict[str, Any]:
        keys = np.unique(np.array([digest(key) for key in join["judges"]["known_keys"]], float))
        return join | {"judges": join["judges"] | {"known_keys": keys}}

    return digested(checker) | {"further_joins": list(map(digested, checker["further_joins"]))}
