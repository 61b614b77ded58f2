"""What the records of a saved check have gained since format 2."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.words import digest

_HISTORY_ROWS = 5000
_N_PERIODS = 8  # between which format 3 measured the drift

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
    # Only a check that was made in format 2 lacks the forms of its files.
    is_former = not checker["forms"]
    further_joins = [
        _with_digested_keys(join) | {"profiles": _profiles(join["profiles"])}
        for join in checker["further_joins"]
    ]
    no_rules: dict[str, Any] = {"equations": [], "orders": [], "angles": []}
    no_rules |= {"extents": {}, "codes": {}}
    return _with_digested_keys(checker) | {
        "__record__": "former checker" if is_former else "checker",
        "profiles": _profiles(checker["profiles"]),
        "joined_profiles": _profiles(checker["joined_profiles"]),
        "further_joins": further_joins,
        "digests": np.empty(0),
        "wrong_share": 0.0,
        "rulebook": {"__record__": "former rulebook", **no_rules},
    }


def _profiles(profiles: dict[str, Any]) -> dict[str, Any]:
    """Return a table's profiles in format 4, each with a history of its own making."""
    rng = np.random.default_rng(0)
    result = {}
    for name, old in profiles.items():
        column = old["column"]
        is_category = column["__record__"] == "category column" or column.get("type") == "category"
        # Format 2 kept no runs, so each value is taken for one.
        usual_run = (old["n_rows"] - old["n_blank"]) // max(len(np.unique(old["values"])), 1)
        result[name] = old | {
            "__record__": "former profile",
            "history": _history(old, rng),
            "categories": old["values"] if is_category else np.empty(0),
            "longest_run": old["longest_run"] or usual_run,
            "in_runs": old["follows_time"],
        }
    return result


def _history(profile: dict[str, Any], rng: np.random.Generator) -> Array:
    """Make up a history with a profile's values, blanks and drift, and no link to any other."""
    length = min(profile["n_rows"], _HISTORY_ROWS)
    values = profile["values"] if len(profile["values"]) else np.zeros(1)
    counts = profile["counts"] if len(profile["counts"]) else np.ones(len(values))
    n_blank = round(length * profile["n_blank"] / max(profile["n_rows"], 1))
    levels = (np.arange(length - n_blank) + 0.5) / max(length - n_blank, 1)
    history = values[np.searchsorted(np.cumsum(counts), levels * counts.sum())]
    drift = 1.0 if profile["follows_time"] else profile["drift"]
    times = np.sqrt(drift) * levels + np.sqrt(1 - drift) * rng.random(len(levels))
    periods = np.array_split(history[np.argsort(times)], _N_PERIODS)
    history = np.concatenate([rng.permutation(periods[i]) for i in rng.permutation(_N_PERIODS)])
    return np.insert(history, rng.integers(len(history) + 1, size=n_blank), np.nan)


def _with_digested_keys(join: dict[str, Any]) -> dict[str, Any]:
    """Return a join with digests for its keys, which it held in plain text up to format 3."""
    keys = np.unique(np.array([digest(key) for key in join["judges"]["known_keys"]], float))
    return join | {"judges": join["judges"] | {"known_keys": keys}}
