"""The four checks, each of which learns from the table that it checks."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any, cast

from pyod_ncmod._base.files import FilePath
from pyod_ncmod._math.device import Device, asked_for
from pyod_ncmod._tables.inference import TYPES
from pyod_ncmod._tables.unused import why_unused
from pyod_ncmod._views.reading.reader import MIN_ROWS

from ._audit import Audit
from ._checker import Checker, Join
from ._checks.duplicates import distinct_rows
from ._checks.rules.rulebook import Rulebook
from ._gate.conforming import profile
from ._read.files import require
from ._read.inputs import Inputs, Names
from ._read.keys import On, key_columns, keys_of_each
from ._read.parsed import Parsed, parse_first
from ._words import count, examples

_MAX_CLASSES = 50  # a label with more values may be a number
_MIN_RECORDS = 2  # of a joined table, or rows with a label
_MAX_REASONS = 8


def check_table(
    table: Any,
    *,
    column_types: Mapping[str, str] | None = None,
    ignore: Names = (),
    blank: Names = (),
    encoder: FilePath | None = None,
    device: Device = "cpu",
    verbose: int = 0,
) -> Audit:
    """Look for wrong cells and odd rows in one table.

    Parameters
    ----------
    table : pandas, polars or pyarrow table
        Its cells may be numbers and dates, or the text that spells them.
    column_types : dict, default=None
        How to read some of the columns, as for :class:`~pyod_ncmod.NCMOD`.
    ignore : str or list of str, default=()
        Columns to leave out of the check. They are still shown beside the findings.
    blank : str or list of str, default=()
        Marks that stand for a blank in any column, such as "-999" or "unknown".
    encoder : str or path, default=None
        The name or folder of a sentence-transformers model, through which the columns of text are
        read. See :doc:`/texts`.
    device : str or torch.device, default="cpu"
        Where the detectors and the encoder run: "cpu", "cuda" or "mps".
    verbose : int, default=0
        1 shows progress.

    Returns
    -------
    Audit
    """
    given = Inputs.of(table, [], blank)
    return _check(given, None, [], column_types, ignore, encoder, device, verbose)


def check_labels(
    table: Any,
    label: str,
    *,
    column_types: Mapping[str, str] | None = None,
    ignore: Names = (),
    blank: Names = (),
    encoder: FilePath | None = None,
    device: Device = "cpu",
    verbose: int = 0,
) -> Audit:
    """Look for wrong values in the column ``label``. The rest is as for :func:`check_table`."""
    given = Inputs.of(table, [], blank)
    label = str(label)
    require(given.tables[0], [label])
    if given.tables[0].cells[label].astype(str).nunique() <= _MAX_CLASSES:
        column_types = {label: "category", **(column_types or {})}
    return _check(given, label, [], column_types, ignore, encoder, device, verbose)


def check_join(
    table: Any,
    joined: Any,
    on: On | Sequence[On],
    *,
    column_types: Mapping[str, str] | None = None,
    ignore: Names = (),
    blank: Names = (),
    encoder: FilePath | None = None,
    device: Device = "cpu",
    verbose: int = 0,
) -> Audit:
    """Look for rows that do not fit the record they are joined to, and for faulty keys.

    Parameters
    ----------
    table : pandas, polars or pyarrow table
    joined : pandas, polars or pyarrow table, or a list of them
        One record for each key.
    on : str, list of str, or dict
        The key's columns. A dict maps their names in ``table`` to those in ``joined``. For a
        list of tables, give a list with the key of each, or one name or dict for all.
    column_types, ignore, blank, encoder, device, verbose
        As for :func:`check_table`.

    Returns
    -------
    Audit
    """
    if isinstance(joined, list | tuple):
        keys = keys_of_each(on, len(joined))
    else:
        joined = [joined]
        keys = [key_columns(cast(On, on))]
    given = Inputs.of(table, list(zip(joined, keys, strict=True)), blank)
    return _check(given, None, keys, column_types, ignore, encoder, device, verbose)


def check_pairs(
    left: Any,
    right: Any,
    *,
    column_types: Mapping[str, str] | None = None,
    ignore: Names = (),
    blank: Names = (),
    encoder: FilePath | None = None,
    device: Device = "cpu",
    verbose: int = 0,
) -> Audit:
    """Look for pairs whose two sides do not describe the same thing.

    Where the right side of another row fits better, the finding names that row.

    Parameters
    ----------
    left : pandas, polars or pyarrow table
    right : table, or list of str
        A table whose rows belong to those of ``left`` by position, or else the names of the
        columns of ``left`` that make up the right side.
    column_types, ignore, blank, encoder, device, verbose
        As for :func:`check_table`.

    Returns
    -------
    Audit
    """
    given = Inputs.of_pairs(left, right, None, blank)
    return _check(given, None, [], column_types, ignore, encoder, device, verbose)


def _check(
    given: Inputs,
    label: str | None,
    keys: list[dict[str, str]],
    column_types: Mapping[str, str] | None,
    ignore: Names,
    encoder: FilePath | None,
    device: Device,
    verbose: int,
) -> Audit:
    """Learn from the tables, and check them. ``keys`` has the key of each join."""
    device = asked_for(device)
    parsed = _parse(given, _declared_types(given, column_types, ignore), label)
    own, *others = map(profile, parsed)
    first, *further = (
        Join(on, profiles, None) for on, profiles in zip(keys or [{}], others or [{}], strict=True)
    )
    checker = Checker(
        on=first.on,
        label=label,
        sides=given.sides,
        encoder=None if encoder is None else os.fspath(encoder),
        profiles=own,
        joined_profiles=first.profiles,
        further_joins=further,
        forms=[table.form for table in given.tables],
        memories=[],
        tallies={},
        rulebook=Rulebook(),
        detectors=None,
    )
    if encoder is not None:
        _require_texts(checker, parsed)
    return checker._first_audit(given, parsed, device, verbose)


def _declared_types(
    given: Inputs, column_types: Mapping[str, str] | None, ignore: Names
) -> dict[str, str]:
    """Return the types that the user has given to columns, once sure that both exist."""
    declared = {str(name): kind for name, kind in (column_types or {}).items()}
    given.named(list(declared))
    unknown = [kind for kind in declared.values() if kind not in TYPES]
    if unknown:
        raise ValueError(f"There is no type {examples(unknown)}. Choose from {', '.join(TYPES)}.")
    return declared | dict.fromkeys(given.named(ignore), "ignored")


def _parse(given: Inputs, declared: dict[str, str], label: str | None) -> list[Parsed]:
    """Read each table before the join, which would repeat its ids. Refuse one with too little."""
    first, *others = given.tables
    distinct = distinct_rows(first.cells, given.key_codes)
    parsed = [parse_first(first, declared, first.alerts, distinct)]
    parsed += [parse_first(table, declared, table.alerts) for table in others]
    for table, each in zip(given.tables, parsed, strict=True):
        names = [name for name in each.columns if name != label]
        _require_cells(table.name, each, names, MIN_ROWS if table is first else _MIN_RECORDS)
    if label is not None:
        _require_cells("The label", parsed[0], [label], _MIN_RECORDS)
    return parsed


def _require_texts(checker: Checker, tables: list[Parsed]) -> None:
    """Raise a ``ValueError`` if the encoder would have nothing to read, or leave nothing."""
    has_words = [
        any(name in checker._encoded and c.holds_words for name, c in table.columns.items())
        for table in tables
    ]
    if not (all(has_words) if checker._task == "pairs" else any(has_words)):
        where = " on each side" if checker._task == "pairs" else ""
        raise ValueError(
            f"The encoder needs a column of text{where}. Leave it out, or give a column the type "
            '"text".'
        )
    if checker._task == "cells" and set(tables[0].values) == set(checker._encoded):
        raise ValueError(
            "The encoder would read every column, and leave no cell to judge. To compare two "
            "columns of text, check them as pairs."
        )


def _require_cells(title: str, table: Parsed, names: Collection[str], least: int) -> None:
    """Raise a ``ValueError`` unless ``least`` rows have a value in these columns."""
    used = [name for name in names if name in table.values]
    if not used:
        reasons = [f"{name}: {why_unused(table.columns[name])}" for name in names]
        raise ValueError(
            f"{title} has nothing to check ({'; '.join(reasons[:_MAX_REASONS]) or 'only keys'})."
        )
    n_rows = table.values[used].notna().any(axis=1).sum()
    if n_rows < least:
        raise ValueError(f"{title} has {count(n_rows, 'row')} to check, but needs {least}.")
