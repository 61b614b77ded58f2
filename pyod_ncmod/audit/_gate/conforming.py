"""Read a later table as the first was read, and say what changed in its columns."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.cells import as_code, distinct
from pyod_ncmod._tables.dates import Date
from pyod_ncmod._tables.numbers import Number
from pyod_ncmod._tables.words import Category
from pyod_ncmod.audit._read.files import Written
from pyod_ncmod.audit._read.parsed import Parsed, parse_later
from pyod_ncmod.audit._words import examples, quoted, show

from .alerts import Alert
from .counts import has_multiplied, is_a_fraction
from .passing_time import counts_time, date_shifts, names_the_delivery, usual_rows
from .profiles import Profile

_FEW_DEPARTURES = 0.05  # from a constant; more are a change, and no slips


class Conformed(NamedTuple):
    """A later table that has been read as the first was, and what changed in it."""

    table: Parsed
    alerts: list[Alert]
    unchecked: list[str]  # columns that were blanked, since they would make every row a finding
    notes: list[str]


def profile(table: Parsed) -> dict[str, Profile]:
    """Describe each column of a first table."""
    dates = list(_dates(table).values())
    return {name: _profile(table, name, dates) for name in table.columns}


def _profile(table: Parsed, name: str, dates: list[Array]) -> Profile:
    column = table.columns[name]
    cells = table.written[name]
    if column.type == "constant":
        is_blank = table.is_blank(name)
        texts = [show(cell).strip() for cell in cells[~is_blank].iloc[:1]]
        return Profile(column, len(cells), int(is_blank.sum()), np.empty(0), 0, texts=texts)
    if not column.is_used:
        return Profile(column, len(cells), 0, np.empty(0), 0)
    values = table.values[name].to_numpy(float)
    known = Profile.of(column, values, dates)
    if column.type != "category":
        return known
    rows = np.unique(values, return_index=True)[1][: len(known.values)]
    return replace(known, texts=[show(cell).strip() for cell in cells.iloc[rows]])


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
    if gained:
        alerts.append(Alert("new columns", table.name, gained))
    if lost:
        held_nothing = all(0 < profiles[n].n_rows == profiles[n].n_blank for n in lost)
        alerts.append(Alert("lost columns", table.name, lost, is_fatal=not held_nothing))
    unchecked = [name for name in lost if profiles[name].column.is_used]
    parsed = parse_later(table, {name: known.column for name, known in profiles.items()}, ignored)
    columns = [
        _Later(name, known, parsed, table.name)
        for name, known in profiles.items()
        if name in table.cells and name not in ignored
    ]
    used = [later for later in columns if later.name in parsed.values]
    counters = [later.name for later in used if later.counts_time()]
    for later in used:
        alerts += [*later.blanks(later.values), *later.categories()]
        if later.name in counters:
            continue
        change = later.change()
        if change:
            alerts.append(change)
            unchecked.append(later.name)
        else:
            alerts += later.collapse()
    for later in columns:
        if later.known.column.type == "constant":
            alerts += later.watch_constant(notes)
    parsed = _as_known(parsed, {later.name: later.known for later in used})
    if parsed.shifts:  # what holds for a time would contradict the dates that were moved back
        dated = [x.name for x in used if x.known.follows_time and x.known.column.type != "date"]
        counters += [name for name in dated if name not in [*counters, *unchecked]]
    notes += [f"{name} has moved on with time, and was not checked." for name in counters]
    hidden = [*unchecked, *lost, *ignored, *counters] if hidden is None else hidden
    return Conformed(parsed.without(hidden), alerts, unchecked, notes)


def few_rows(
    title: str, table: Parsed, profiles: Mapping[str, Profile], least: int | None
) -> list[Alert]:
    """Return an alert if a table has too few rows: under ``least``, or else for the first table."""
    n_rows = len(table.written)
    usual = usual_rows(profiles, _dates(table))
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

    def counts_time(self) -> bool:
        is_number = isinstance(self.known.column, Number)
        return is_number and counts_time(self.name, self.known, self.values)

    def blanks(self, values: Array) -> Iterator[Alert]:
        known = self.known
        if known.has_more_blanks(values):
            alert = self._alert("more blanks", np.isnan(values), known.has_gone_blank(values))
            yield replace(alert, share_before=known.n_blank / known.n_rows, values=())

    def categories(self) -> Iterator[Alert]:
        """Yield an alert on categories that were renamed, or else on new ones."""
        is_renamed, old_names = self.known.renaming(self.values)
        is_new = self.known.new_categories(self.values)
        if is_renamed.any():
            yield self._alert("renamed", is_renamed, True, examples(old_names) or "the known ones")
        elif is_new.any():
            yield self._alert("new categories", is_new, False)

    def collapse(self) -> Iterator[Alert]:
        is_same = self.known.collapse(self.values)
        if is_same.any():
            yield self._alert("collapsed", is_same, True)

    def change(self) -> Alert | None:
        """Say what keeps the column from being checked, if anything does."""
        is_stray = np.isinf(self.values)
        if is_stray.mean() > 0.5:
            return self._alert("changed type", is_stray, True, self.known.column.type)
        detail = self._change_of_unit()
        if detail:
            return Alert("changed unit", self.title, [self.name], detail=detail, is_fatal=True)
        return None

    def _change_of_unit(self) -> str | None:
        """Say how the unit has changed, as the cells spell it or as their values show."""
        both = self.known.column, self.table.columns[self.name]
        units = [column for column in both if isinstance(column, Number) and column.unit]
        if len({column.unit for column in units}) > 1:
            return f'is in "{units[1].written_unit}", but was in "{units[0].written_unit}"'
        change = self.known.unit_change(self.values, list(_dates(self.table).values()))
        if not change:
            return None
        factor, offset = change
        detail = f"may be in other units: its values are {show(factor, 3)} times as large"
        return f"{detail}, plus {show(offset, 3)}" if offset else detail

    def watch_constant(self, notes: list[str]) -> Iterator[Alert]:
        """Yield the alerts on a column that had one value, or add a note if it is a stamp.

        A few numbers that depart from it are no alert, and are marked in the table instead.
        """
        name, known, table, _ = self
        column = table.columns[name]
        cells = table.written[name]
        is_blank = table.is_blank(name)
        yield from self.blanks(np.where(is_blank, np.nan, 0))
        is_stamp = False
        if column.constant is not None:
            before: Any = column.constant
            values = column.parse(column.prepare(cells, table.spellings[name]))
            departs = ~np.isnan(values) & (values != before)
            is_stamp = counts_time(name, replace(known, values=np.array([before])), values)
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
        alert = self._alert("changed constant", departs, True, quoted(before))
        if is_stamp or names_the_delivery(name, show(before), show(alert.values[0])):
            notes.append(f"{name} changes with each delivery, and is now {examples(alert.values)}.")
        else:
            n_before = known.n_rows - known.n_blank or len(departs)
            is_sure = departs.all() or has_multiplied(departs.sum(), len(departs), 0, n_before)
            # Rain may begin to vary after a dry week, and is then still 0 in most rows.
            is_replaced = departs.mean() > 0.5 or len(alert.values) == 1
            yield replace(alert, is_fatal=bool(is_sure and is_replaced))

    def _alert(self, kind: str, rows: Array, is_fatal: bool, detail: str = "") -> Alert:
        """Return an alert on the cells that ``rows`` marks, with the commonest first."""
        counts = self.table.written[self.name][rows].astype(object).value_counts()
        values: list[Any] = counts.index.tolist()
        return Alert(
            kind,
            self.title,
            [self.name],
            n_rows=int(rows.sum()),
            share=float(rows.mean()),
            values=values,
            detail=detail,
            is_fatal=is_fatal,
        )


def _dates(table: Parsed) -> dict[str, Array]:
    names = [name for name in table.values if table.columns[name].type == "date"]
    return {name: table.values[name].to_numpy(float) for name in names}


def _as_known(table: Parsed, profiles: Mapping[str, Profile]) -> Parsed:
    """Keep from the detectors what is merely new: later dates, and categories that rows share."""
    values = {name: table.values[name].to_numpy() for name in profiles}
    dates = {name: values[name] for name, p in profiles.items() if isinstance(p.column, Date)}
    shifts = date_shifts(profiles, dates)
    changed = {name: values[name] - seconds for name, seconds in shifts.items()}
    for name, known in profiles.items():
        if isinstance(known.column, Category):
            changed[name] = np.where(known.shared_novelties(values[name]), np.nan, values[name])
    return replace(table, adjusted=table.adjusted.with_values(changed), shifts=shifts)
