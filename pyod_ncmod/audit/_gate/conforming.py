"""Read a later table as the first was read, and say what changed in its columns."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.cells import as_code, distinct
from pyod_ncmod._tables.numbers import Number
from pyod_ncmod.audit._read.files import Written
from pyod_ncmod.audit._read.parsed import Parsed, parse_later
from pyod_ncmod.audit._words import examples, quoted, show

from . import passing_time
from .alerts import Alert
from .counts import MANY, exceeds, far_exceeds, is_a_fraction
from .links import detached
from .profiles import Profile

_FEW_DEPARTURES = 0.05  # from a constant; more are a change, and no slips
_SEVERAL = 3  # rows that share an unseen category make it news, and no slip


class Conformed(NamedTuple):
    """A later table that has been read as the first was, and what changed in it."""

    table: Parsed
    alerts: list[Alert]
    unchecked: list[str]  # columns that were blanked, since they would make every row a finding
    notes: list[str]


def profile(table: Parsed) -> dict[str, Profile]:
    """Describe each column of a first table."""
    order = passing_time.time_order(_values(table, "date"))
    return {name: _profile(table, name, order) for name in table.columns}


def _profile(table: Parsed, name: str, order: Array | slice) -> Profile:
    column = table.columns[name]
    cells = table.written[name]
    if column.type == "constant":
        values = np.where(table.is_blank(name), np.nan, 0)
    elif column.is_used:
        values = table.values[name].to_numpy(float)
    else:
        return Profile(column, len(cells))
    known = Profile.of(column, values, order)
    if column.type not in ("category", "constant"):
        return known
    found, rows = np.unique(values, return_index=True)
    texts = [show(cell).strip() for cell in cells.iloc[rows[np.isfinite(found)]]]
    return replace(known, texts=texts)


def conform(
    table: Written,
    profiles: Mapping[str, Profile],
    ignored: Collection[str],
    hidden: Collection[str] | None = None,
) -> Conformed:
    """Read a later table by the profiles of the first, and compare the two.

    ``hidden`` has the columns to keep from the detectors, where that is already decided.
    """
    if not set(profiles) & set(table.cells):
        raise ValueError(
            f"{table.name} has none of the columns that the model knows: {examples(profiles, 8)}."
        )
    alerts: list[Alert] = []
    notes: list[str] = []
    gained = [name for name in table.cells if name not in [*profiles, *ignored]]
    lost = [name for name in profiles if name not in [*table.cells, *ignored]]
    if table.is_cut_off:
        alerts.append(Alert("cut off", table.name, is_fatal=True))
    if gained:
        alerts.append(Alert("new columns", table.name, gained))
    if lost:
        held_nothing = all(0 < profiles[n].n_rows == profiles[n].n_blank for n in lost)
        alerts.append(Alert("lost columns", table.name, lost, is_fatal=not held_nothing))
    unchecked = [name for name in lost if profiles[name].column.is_used]
    parsed = parse_later(table, {name: known.column for name, known in profiles.items()}, ignored)
    present = {n: known for n, known in profiles.items() if n in table.cells and n not in ignored}
    parsed = _as_known(parsed, present)
    outdated = []
    steady = {}
    for name, known in present.items():
        later = _Later(name, known, parsed, table.name)
        if known.column.type == "constant":
            alerts += later.watch_constant(notes)
        elif known.column.is_used:
            alerts += later.blanks(later.values)
            change = later.change()
            found = change or later.departure()
            if found:
                alerts.append(found)
            if change:
                unchecked.append(name)
            elif later.is_outdated:
                outdated.append(name)
            elif not (found or later.tells_time or known.column.type == "date"):
                steady[name] = later.values
    shuffled = detached(profiles, steady)
    if shuffled:
        alerts.append(Alert("shuffled", table.name, shuffled, is_fatal=True))
    notes += [f"{name} has moved on with time, and was not checked." for name in outdated]
    hidden = [*unchecked, *lost, *ignored, *outdated] if hidden is None else hidden
    return Conformed(parsed.without(hidden), alerts, unchecked, notes)


def few_rows(
    title: str, table: Parsed, profiles: Mapping[str, Profile], least: int | None
) -> list[Alert]:
    """Return an alert if a table has too few rows: under ``least``, or else for the first table."""
    n_rows = len(table.written)
    usual = passing_time.usual_rows(profiles, _values(table, "date", "number", "category"))
    if least is None and is_a_fraction(n_rows, usual):
        detail = f"the first table foretells about {usual:,}"
    elif n_rows < (least or 0):
        detail = f"at least {least:,} are asked for"
    else:
        return []
    return [Alert("few rows", title, n_rows=n_rows, detail=detail, is_fatal=True)]


class _Later(NamedTuple):
    """A column of a later table, beside what is known of it."""

    name: str
    known: Profile
    table: Parsed
    title: str

    @property
    def values(self) -> Array:
        return self.table.values[self.name].to_numpy()

    @property
    def counts_time(self) -> bool:
        return passing_time.counts_time(self.name, self.known, self.values)

    @property
    def is_outdated(self) -> bool:
        """Whether it moves on with time, and so would contradict dates that were moved back."""
        holds_for_a_time = self.known.in_runs and self.known.column.type != "date"
        return self.counts_time or (holds_for_a_time and bool(self.table.shifts))

    @property
    def tells_time(self) -> bool:
        """Whether its values only say when the table was made."""
        return self.counts_time or passing_time.is_calendar(self.name, self.known, self.values)

    def blanks(self, values: Array) -> Iterator[Alert]:
        known = self.known
        is_blank = np.isnan(values)
        trials = [np.isnan(period) for period in known.periods(len(values))]
        if exceeds(is_blank, trials):
            alert = self._alert("more blanks", is_blank, far_exceeds(is_blank, trials))
            yield replace(alert, share_before=known.n_blank / known.n_rows, values=())

    def change(self) -> Alert | None:
        """Say what keeps the column from being checked, if anything does."""
        is_stray = np.isinf(self.values)
        if is_stray.mean() > 0.5:
            return self._alert("changed type", is_stray, True, self.known.column.type)
        both = self.known.column, self.table.columns[self.name]
        units = [column for column in both if isinstance(column, Number) and column.unit]
        change = None if self.tells_time else self.known.unit_change(self.values)
        if len({column.unit for column in units}) > 1:
            detail = f'is in "{units[1].written_unit}", but was in "{units[0].written_unit}"'
        elif change:
            factor, offset = change
            detail = f"may be in other units: its values are {show(factor, 3)} times as large"
            detail += f", plus {show(offset, 3)}" if offset else ""
        else:
            return None
        return Alert("changed unit", self.title, [self.name], detail=detail, is_fatal=True)

    def departure(self) -> Alert | None:
        """Return the gravest alert on the column's values, if there is one."""
        known = self.known
        values = self.values
        is_new = known.new_categories(values)
        news = self._alert("new categories", is_new, False) if is_new.any() else None
        if self.tells_time:
            return news
        gone = "" if self.is_outdated else examples(known.missing_groups(values))
        if news and not self.is_outdated and (gone or known.is_overrun(values)):
            return self._alert("renamed", is_new, True, gone or "the known ones")
        for kind, rows in (
            ("collapsed", known.collapse(values)),
            ("frozen", known.freeze(values)),
            ("far dates", passing_time.far_dates(known, values)),
        ):
            if rows.any():
                return self._alert(kind, rows, True)
        if gone:
            return Alert("missing group", self.title, [self.name], detail=gone, is_fatal=True)
        return news

    def watch_constant(self, notes: list[str]) -> Iterator[Alert]:
        """Yield the alerts on a column that had one value, or add a note if it is a stamp.

        A few numbers that depart from it are no alert, and are marked in the table instead.
        """
        name, known, table, _ = self
        column = table.columns[name]
        cells = table.written[name]
        is_blank = table.is_blank(name)
        yield from self.blanks(np.where(is_blank, np.nan, 0))
        if column.constant is not None:
            before: Any = column.constant
            values = column.parse(column.prepare(cells, table.spellings[name]))
            departs = ~np.isnan(values) & (values != before)
        elif known.texts:
            before = known.texts[0]
            codes, found = distinct(cells)
            differs = np.array([*(as_code(cell) != as_code(before) for cell in found), False])
            departs = differs[codes] & ~is_blank
        else:
            return
        if departs.sum() <= max(1, _FEW_DEPARTURES * len(departs)):
            if column.constant is not None:
                table.departures[name] = departs
            return
        alert = self._alert("changed constant", departs, False, quoted(before))
        if passing_time.names_the_delivery(name, show(before), show(alert.values[0])):
            notes.append(f"{name} changes with each delivery, and is now {examples(alert.values)}.")
        else:
            # Rain may begin to vary after a dry week, and is then still 0 in most rows.
            is_replaced = departs.mean() > (MANY if len(alert.values) == 1 else 0.5)
            yield replace(alert, is_fatal=bool(is_replaced))

    def _alert(self, kind: str, rows: Array, is_fatal: bool, detail: str = "") -> Alert:
        """Return an alert on the cells that ``rows`` marks, with the commonest first."""
        values = self.table.written[self.name][rows].astype(object).value_counts().index.tolist()
        alert = Alert(kind, self.title, [self.name], int(rows.sum()), float(rows.mean()))
        return replace(alert, values=values, detail=detail, is_fatal=is_fatal)


def _values(table: Parsed, *types: str) -> dict[str, Array]:
    names = [name for name in table.values if table.columns[name].type in types]
    return {name: table.values[name].to_numpy(float) for name in names}


def _as_known(table: Parsed, profiles: Mapping[str, Profile]) -> Parsed:
    """Keep from the detectors what is merely new: later dates, and categories that rows share."""
    dates = {name: own for name, own in _values(table, "date").items() if name in profiles}
    shifts = passing_time.date_shifts(profiles, dates)
    changed = {name: dates[name] - seconds for name, seconds in shifts.items()}
    for name, own in _values(table, "category").items():
        if name in profiles:
            is_unseen = ~np.isin(own, profiles[name].categories)
            unseen, counts = np.unique(own[is_unseen], return_counts=True)
            changed[name] = np.where(np.isin(own, unseen[counts >= _SEVERAL]), np.nan, own)
    return replace(table, adjusted=table.adjusted.with_values(changed), shifts=shifts)
