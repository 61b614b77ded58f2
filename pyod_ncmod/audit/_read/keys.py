"""Match the rows of a table to the records of another, and say what is wrong with the keys."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.cells import plain
from pyod_ncmod.audit._words import count

On: TypeAlias = str | Sequence[str] | Mapping[str, str]

_PROBLEMS = "unmatched", "blank", "respelled", "duplicated", "blank in the joined table"


def key_columns(on: On) -> dict[str, str]:
    """Map each key column of the table to that of the joined table."""
    names = on if isinstance(on, list | tuple | Mapping) else [on]
    pairs = names.items() if isinstance(names, Mapping) else zip(names, names, strict=True)
    if not names:
        raise ValueError("on names no column. Give the key that the two tables share.")
    return {str(left): str(right) for left, right in pairs}


def keys_of_each(on: On | Sequence[On], n_tables: int) -> list[dict[str, str]]:
    """Return the key of each table. A list has one for each, and anything else is that of all."""
    each: Sequence[Any] = on if isinstance(on, list | tuple) else [on] * n_tables
    if len(each) != n_tables or not n_tables:
        raise ValueError(
            f"on has {count(len(each), 'key')} for {count(n_tables, 'joined table')}. Give one "
            "for each, or one name or dict for all."
        )
    return [key_columns(key) for key in each]


@dataclass(frozen=True)
class Match:
    """Each row's record in a joined table, and what is wrong with the keys."""

    columns: list[str]  # the key's, in the table
    records: Array  # (n_rows,): each row's position in the joined table, or -1
    keys: Array  # (n_rows,): as given; a tuple where the key has several columns
    loose_keys: Array  # (n_rows,): as text, without what type, case and spaces add
    labels: pd.Index  # of the records
    problems: pd.DataFrame  # a line per key: problem, key, count

    def label_of(self, row: int) -> Any:
        """Return the label of a row's record, or None if it has none."""
        record = self.records[row]
        return self.labels[record] if record >= 0 else None


def match(left: pd.DataFrame, right: pd.DataFrame) -> Match:
    """Match two frames of key columns. An exact match goes before a loose one."""
    keys, loose = _spellings(left)
    their_keys, their_loose = _spellings(right)
    exact = _first_of(their_keys, keys)
    near = _first_of(their_loose, loose)
    is_blank = pd.isna(loose)
    theirs_blank = pd.isna(their_loose)
    records = np.where(is_blank, -1, np.where(exact >= 0, exact, near))
    is_duplicated = pd.Series(their_loose).duplicated(keep=False).to_numpy() & ~theirs_blank
    found = [
        keys[(records < 0) & ~is_blank],
        loose[is_blank],
        keys[(records >= 0) & (exact < 0)],
        their_keys[is_duplicated],
        their_loose[theirs_blank],
    ]
    lines = [
        (name, key, number)
        for name, values in zip(_PROBLEMS, found, strict=True)
        for key, number in pd.Series(values, dtype=object).value_counts(dropna=False).items()
    ]
    problems = pd.DataFrame(lines, columns=["problem", "key", "count"])
    return Match(list(left), records, keys, loose, right.index, problems)


def faulty_keys(matches: list[Match]) -> pd.DataFrame:
    """Return the frame of ``Audit.keys``."""
    if len(matches) < 2:
        return matches[0].problems if matches else pd.DataFrame(columns=["problem", "key", "count"])
    lines = [matched.problems.assign(join=number) for number, matched in enumerate(matches, 1)]
    return pd.concat(lines, ignore_index=True)


def _spellings(columns: pd.DataFrame) -> tuple[Array, Array]:
    """Return the keys as they are, and loosely spelled, with None where any part is blank."""
    cells = [column.to_numpy(object) for _, column in columns.items()]
    given = cells[0] if len(cells) == 1 else np.fromiter(zip(*cells, strict=True), object)
    codes, distinct = pd.factorize(given)
    return given, np.array([*map(_loose, distinct), None], object)[codes]


def _loose(key: Any) -> str | None:
    """Spell a key without its type, case and spaces. Leading zeros stay: "007" is not 7."""
    parts = [
        "" if pd.isna(part) else re.sub(r"(?<=\d)\.0$|[ t]00:00:00$", "", plain(part))
        for part in (key if isinstance(key, tuple) else [key])
    ]
    return "\0".join(parts) if all(parts) else None


def _first_of(keys: Array, wanted: Array) -> Array:
    """Return where each wanted key first lies in ``keys``, or -1. Here 7 is 7.0, but not "7"."""
    first = dict(zip(keys[::-1], reversed(range(len(keys))), strict=True))
    return np.fromiter((first.get(key, -1) for key in wanted), int, len(wanted))
