"""Read a later table as the first was read, and say what changed as a whole."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._columns.column import Column
from .._columns.dates import Date
from .._columns.later import follow
from .._columns.numbers import Number
from .._columns.words import Category
from .._data.tables import Complaints
from .._explain.changes import Profile
from .._review.passing_time import counts_time, date_shifts
from ._parsed import Parsed
from ._reading.files import Written
from ._words import count, examples, show

_FEW_DEPARTURES = 0.05  # from a constant; more are a change, and no slips


class Conformed(NamedTuple):
    table: Parsed
    alerts: list[str]
    unchecked: list[str]  # columns that were blanked, since they would make every row a finding
    notes: list[str]


def profile(table: Parsed) -> dict[str, Profile]:
    return {
        name: Profile.of(column, np.asarray(table.values.get(name, []), float))
        for name, column in table.columns.items()
    }


def conform(table: Written, profiles: Mapping[str, Profile], ignored: Collection[str]) -> Conformed:
    if not set(profiles) & set(table.cells):
        raise ValueError(
            f"{table.name} has none of the columns that the model knows: {examples(profiles, 8)}."
        )
    alerts, unchecked = [], []
    if gained := [name for name in table.cells if name not in [*profiles, *ignored]]:
        alerts.append(f"New columns, which were not checked: {examples(gained, 99)}.")
    if lost := [name for name in profiles if name not in [*table.cells, *ignored]]:
        alerts.append(f"Columns that are now missing: {examples(lost, 99)}.")
        unchecked += [name for name in lost if profiles[name].column.is_used]
    parsed = _parse(table, {name: known.column for name, known in profiles.items()}, ignored)
    present = [name for name in parsed.values if name in table.cells and name not in ignored]
    counters = [name for name in present if _counts_time(name, profiles[name], parsed)]
    for name in present:
        alerts += _differences(name, profiles[name], parsed)
        if name not in counters and (change := _change(name, profiles[name], parsed)):
            alerts.append(f"{name} {change}. It was not checked.")
            unchecked.append(name)
    notes = [f"{name} has moved on with time, and was not checked." for name in counters]
    parsed = _as_known(parsed, {name: profiles[name] for name in present})
    for name, column in parsed.columns.items():
        if column.constant is not None and name in table.cells and name not in ignored:
            alerts += _watch_constant(name, profiles[name], parsed)
    return Conformed(parsed.without([*unchecked, *ignored, *counters]), alerts, unchecked, notes)


def _watch_constant(name: str, known: Profile, table: Parsed) -> list[str]:
    """A few cells that depart from it are marked in the table, and more are an alert."""
    column, cells = table.columns[name], table.written[name]
    values = column.parse(column.prepare(cells, table.spellings[name]))
    departs = ~np.isnan(values) & (values != column.constant)
    if departs.sum() <= max(1, _FEW_DEPARTURES * len(departs)):
        table.departures[name] = departs
        return []
    if counts_time(name, replace(known, values=np.array([column.constant])), values):
        return []
    others, rows = examples(cells[departs].value_counts().index), count(departs.sum(), "row")
    return [f"{name} was always {show(column.constant)}, but is {others} in {rows}."]


def _counts_time(name: str, known: Profile, table: Parsed) -> bool:
    return isinstance(known.column, Number) and counts_time(
        name, known, table.values[name].to_numpy()
    )


def _as_known(table: Parsed, profiles: Mapping[str, Profile]) -> Parsed:
    """Keep from the detectors what is merely new: later dates, and categories that rows share."""
    values = {name: table.values[name].to_numpy() for name in profiles}
    dates = {name: values[name] for name, p in profiles.items() if isinstance(p.column, Date)}
    shifts = date_shifts(profiles, dates)
    changed = {name: values[name] - seconds for name, seconds in shifts.items()}
    for name, known in profiles.items():
        if (
            isinstance(known.column, Category)
            and (is_new := known.shared_novelties(values[name])).any()
        ):
            changed[name] = np.where(is_new, np.nan, values[name])
    return replace(table.with_inputs(changed), shifts=shifts)


def _parse(table: Written, first: dict[str, Column], ignored: Collection[str]) -> Parsed:
    table = replace(table, cells=table.cells.reindex(columns=list(first)))
    spelling = replace(table.spelling, peers=tuple(first.values()))
    columns, complaints = dict(first), Complaints()
    for name, cells in table.cells.items():
        if name not in ignored:
            with complaints.about(table.name, name):
                columns[name] = follow(first[name], cells, spelling)
    complaints.raise_any()
    return Parsed.of(table, columns)


def _differences(name: str, known: Profile, table: Parsed) -> list[str]:
    values, alerts = table.values[name].to_numpy(), []
    if known.has_more_blanks(values):
        share, before = np.isnan(values).mean(), known.n_blank / known.n_rows
        alerts.append(f"{name} has more blanks: {share:.0%} of its cells, up from {before:.0%}.")
    if (is_new := known.new_categories(values)).any():
        names = examples(table.written[name][is_new].value_counts().index)
        alerts.append(f"{name} has new categories in {count(is_new.sum(), 'row')}: {names}.")
    return alerts


def _change(name: str, known: Profile, table: Parsed) -> str | None:
    """Say what keeps a column from being checked, if anything does."""
    values, first, later = table.values[name].to_numpy(), known.column, table.columns[name]
    if np.isinf(values).mean() > 0.5:
        return f"no longer holds {first.type}s"
    units = [column for column in (first, later) if isinstance(column, Number) and column.unit]
    if len({column.unit for column in units}) > 1:
        return f'is in "{units[1].written_unit}", but was in "{units[0].written_unit}"'
    if unit := known.unit_change(values):
        shift = f", plus {show(unit[1], 3)}" if unit[1] else ""
        return f"may be in other units: its values are {show(unit[0], 3)} times as large{shift}"
    return None
