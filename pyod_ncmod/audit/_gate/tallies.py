"""Count faulty keys and repeated rows. What the first table had of them is taken as usual."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.cells import distinct
from pyod_ncmod.audit._checks.duplicates import Duplicates
from pyod_ncmod.audit._read.inputs import Inputs
from pyod_ncmod.audit._read.parsed import Parsed

from .alerts import Alert
from .counts import LEVEL, NOTABLE, has_multiplied

_OF_KEYS = {
    "unmatched": "unmatched keys",
    "blank": "blank keys",
    "respelled": "respelled keys",
    "duplicated": "duplicated joined keys",
    "blank in the joined table": "blank joined keys",
}
_REPEATS = "duplicated rows", "duplicated but for ids", "duplicated ids"
_NEVER_RIGHT = "duplicated rows", "duplicated joined keys"  # even with no first table to go by
_LAGGING = 0.1  # of the rows may lack a record, since the joined table is often the older


class Tally(NamedTuple):
    """How many rows of a table have one kind of faulty key, or of repeat."""

    name: str  # by which the first table's is stored
    alert: Alert  # of no rows, if there is nothing to say
    n_found: int  # with the rows that repeat by chance, which no alert lists
    n_rows: int
    is_resent: bool = False  # every row has its copies


def tally(given: Inputs, table: Parsed, duplicates: Duplicates) -> list[Tally]:
    """Count the faulty keys of each join, and the table's repeated rows and ids."""
    return [*_of_keys(given), *_of_rows(given, table, duplicates)]


def as_usual(tallies: list[Tally]) -> dict[str, list[int]]:
    """Return the first table's tallies in the form in which they are stored."""
    return {each.name: [each.n_found, each.n_rows, each.is_resent] for each in tallies}


def weigh(tallies: list[Tally], usual: Mapping[str, list[int]] | None) -> Iterator[Alert]:
    """Yield an alert for each tally that has rows, with whether it fails the gate.

    ``usual`` has the first table's tallies, and is None for that table itself.
    """
    for each in tallies:
        n_listed = each.alert.n_rows
        if not n_listed:
            continue
        alert = replace(each.alert, share=n_listed / each.n_rows)
        if alert.kind == "respelled keys":
            yield alert
        elif usual and each.name in usual:
            yield _against_usual(each._replace(alert=alert), n_listed, usual[each.name])
        else:
            is_fatal = usual is not None and 2 * n_listed >= each.n_rows
            yield replace(alert, is_fatal=is_fatal, is_limited=alert.kind in _NEVER_RIGHT)


def _against_usual(tally: Tally, n_listed: int, usual: list[int]) -> Alert:
    """Return a tally's alert, which fails the gate if the first table had far less of it."""
    before, n_before, was_resent = usual
    n_rows = tally.n_rows
    alert = replace(tally.alert, share_before=before / n_before)
    if alert.kind == "unmatched keys" and n_listed / n_rows <= _LAGGING:
        return alert
    if alert.kind in _REPEATS:
        # The rows of a longer table meet more often by chance.
        before = min(round(before * max(n_rows / n_before, 1)), n_before)
    is_resent = tally.is_resent and not was_resent
    has_grown = has_multiplied(n_listed, n_rows, before, n_before)
    is_fatal = is_resent or (has_grown and n_listed > NOTABLE * n_rows)
    # Two orders can be the same but for their ids, so a few of those prove nothing.
    is_new = not before and alert.kind != "duplicated but for ids"
    return replace(alert, is_fatal=is_fatal, is_limited=is_new or has_grown)


def _of_keys(given: Inputs) -> Iterator[Tally]:
    for number, matched in enumerate(given.matches, 1):
        joined = given.tables[number]
        which = ""
        if len(given.matches) > 1:
            which = f"{', '.join(matched.columns)} in {joined.name}"
        for problem, kind in _OF_KEYS.items():
            lines = matched.problems[matched.problems["problem"] == problem]
            table = joined if "joined" in kind else given.tables[0]
            n_found = int(lines["count"].sum())
            keys = [] if kind.startswith("blank") else lines["key"].tolist()
            alert = Alert(kind, table.name, matched.columns, n_found, values=keys, detail=which)
            yield Tally(f"{kind} {number}", alert, n_found, len(table.cells))


def _of_rows(given: Inputs, table: Parsed, duplicates: Duplicates) -> Iterator[Tally]:
    labels = table.written.index
    lines = duplicates.lines

    def of(kind: str, columns: list[str], rows: pd.Index, n_found: int | None = None) -> Tally:
        alert = Alert(kind, given.tables[0].name, columns, len(rows), values=rows.tolist())
        n_found = len(rows) if n_found is None else n_found
        return Tally(" ".join([kind, *columns]), alert, n_found, len(labels))

    ids = [name for name, column in table.columns.items() if column.type == "id"]
    codes = {name: distinct(cells)[0] for name, cells in table.written.items()}
    without_ids = _groups([*given.key_codes, *(codes[name] for name in codes if name not in ids)])
    whole = _groups([without_ids, *(codes[name] for name in ids)])
    repeats = labels[pd.Series(whole).duplicated().to_numpy()]
    # Among rows that repeat by chance, a second copy of them all shows only in the counts.
    counts = np.bincount(whole)
    is_resent = bool(np.gcd.reduce(counts) > 1 and 0.5 ** len(counts) < LEVEL)
    listed = repeats if is_resent else lines.index[lines["problem"] == "row"]
    yield of("duplicated rows", [], listed, len(repeats))._replace(is_resent=is_resent)
    listed = lines.index[lines["problem"] == "row but for its id"]
    yield of("duplicated but for ids", [], listed, int(whole.max() - without_ids.max()))
    for name in ids:
        if name not in table.hidden:
            yield of("duplicated ids", [name], lines.index[lines["column"] == name])
            yield of("blank ids", [name], labels[table.is_blank(name)])


def _groups(columns: list[Array]) -> Array:
    """Number the distinct rows."""
    frame = pd.DataFrame(dict(enumerate(columns)))
    return frame.groupby(list(frame), sort=False).ngroup().to_numpy()
