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


def from_3(checker: dict[str, Any]) -> dict[str, Any]:
    """Return a check of format 3 in format 4."""
    further_joins = list(map(_with_digested_keys, checker["further_joins"]))
    checker = _with_digested_keys(checker) | {"further_joins": further_joins}
    if checker["forms"]:
        return checker
    # It was made in format 2, which did not keep the forms of its files.
    checker["__record__"] = "former checker"
    for key in "profiles", "joined_profiles":
        checker[key] = {
            name: profile | {"__record__": "former profile"}
            for name, profile in checker[key].items()
        }
    return checker


def _with_digested_keys(join: dict[str, Any]) -> dict[str, Any]:
    """Return a join with digests for its keys, which it held in plain text up to format 3."""
    keys = np.unique(np.array([digest(key) for key in join["judges"]["known_keys"]], float))
    return join | {"judges": join["judges"] | {"known_keys": keys}}
