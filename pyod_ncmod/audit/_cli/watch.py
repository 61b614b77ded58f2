"""``ncmod watch``: learn from a healthy log, and report the alarms in a later one."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import pyod_ncmod
from pyod_ncmod._tables.inference import TYPES
from pyod_ncmod._tables.table import Table
from pyod_ncmod.audit._read.files import Written, matching_columns, read_table, require
from pyod_ncmod.audit._read.grid import Format
from pyod_ncmod.audit._read.lines import Skipped, read_lines
from pyod_ncmod.audit._read.parsed import parse_first, parse_later
from pyod_ncmod.audit._terminal import complain, printable, say
from pyod_ncmod.audit._words import count, examples, json_value, show

from .flags import given_format

if TYPE_CHECKING:
    from pyod_ncmod import Monitor


def watch(options: Namespace) -> int:
    """Do what the flags ask, and return the exit status."""
    form = given_format(options, Format())
    healthy = _prepared(read_table(options.healthy, form), options)
    later = None
    if options.later:
        later = _prepared(read_table(options.later, form, healthy.form, healthy.cells), options)
    table = _parse_healthy(healthy, options)
    if later:
        rows = _parse(later, table)
        silent = list(rows.values.columns[rows.values.isna().all()])
        if silent:
            complain(printable(f"{options.later} has no reading of {examples(silent)} to judge."))
        monitor = _fit(table, healthy, options)
        return _report(monitor.alarms(rows), len(rows), options)
    monitor = _fit(table, healthy, options)
    skipped = Skipped()
    lines = read_lines(sys.stdin.buffer, form, healthy, skipped)
    tables = (_parse(_prepared(cells, options), table) for cells in lines)
    n_alarms = _follow(monitor, tables, skipped, options)
    return 1 if n_alarms else 2 if skipped.n_lines else 0


def _prepared(table: Written, options: Namespace) -> Written:
    """Return a table with the user's marks for a blank, once its alerts have been said."""
    for alert in table.alerts:
        complain(printable(alert))
    return replace(table, spelling=replace(table.spelling, blanks=tuple(options.blank)))


def _parse_healthy(healthy: Written, options: Namespace) -> Table:
    require(healthy, [*options.type, *options.ignore, *filter(None, [options.time])])
    unknown = [kind for kind in options.type.values() if kind not in TYPES]
    if unknown:
        raise ValueError(f"There is no type {examples(unknown)}. Choose from {', '.join(TYPES)}.")
    alerts: list[str] = []
    declared = options.type | dict.fromkeys(options.ignore, "ignored")
    table = parse_first(healthy, declared, alerts).table
    for alert in alerts:
        complain(printable(alert))
    return _with_constants(table)


def _parse(later: Written, healthy: Table) -> Table:
    """Read a later table in the healthy one's terms. It must have every column that is used."""
    require(later, list(healthy.values))
    ignored = [name for name in healthy.columns if name not in healthy.values]
    table = parse_later(later, healthy.columns, ignored).table
    return replace(_with_constants(table), columns=healthy.columns)


def _with_constants(table: Table) -> Table:
    """Parse the numbers that never moved too, since a monitor sees when they do."""
    constants = {
        name: column.parse(table.written[name])
        for name, column in table.columns.items()
        if column.constant is not None
    }
    return table.with_values(constants)


def _fit(table: Table, healthy: Written, options: Namespace) -> Monitor:
    views = {name: matching_columns(healthy, patterns) for name, patterns in options.view.items()}
    rest = [name for name in table.columns if not any(name in own for own in views.values())]
    if views and any(name in table.values or name == options.time for name in rest):
        views["others"] = views.get("others", []) + rest
    elif views:
        next(iter(views.values())).extend(rest)
    detector = pyod_ncmod.NCMOD(views=views or None, device="cpu", random_state=0)
    window: Any = "auto" if options.window is None else options.window
    return pyod_ncmod.Monitor(detector, window, options.contamination, time=options.time).fit(table)


def _report(alarms: pd.DataFrame, n_rows: int, options: Namespace) -> int:
    """Print the alarms of a whole file, and return the exit status."""
    severe = alarms[alarms["severity"] >= options.min_severity].to_dict("records")
    n_lesser = len(alarms) - len(severe)
    if options.json:
        result = {"version": pyod_ncmod.__version__, "rows": n_rows, "alarms": severe}
        say(json.dumps(json_value(result | {"lesser_events": n_lesser}), indent=1))
    else:
        for alarm in severe:
            say(_in_words(alarm))
        lesser = (
            f" Left out: {count(n_lesser, 'event')} of a severity below {options.min_severity:g}."
        )
        say(f"{count(len(severe), 'alarm')} in {count(n_rows, 'row')}.{lesser if n_lesser else ''}")
    return 1 if severe else 0


def _follow(monitor: Monitor, tables: Iterable[Table], skipped: Skipped, options: Namespace) -> int:
    """Print each alarm when it becomes severe, and again when it ends. Return their number."""
    n_alarms = 0
    is_announced = False
    for table in _in_order(tables, monitor.time_column_, skipped):
        monitor.update(table)
        for alarm in monitor.alarms().to_dict("records"):
            is_new = not is_announced and alarm["severity"] >= options.min_severity
            if is_new or (is_announced and not alarm["is_open"]):
                say(json.dumps(json_value(alarm)) if options.json else _in_words(alarm))
            n_alarms += is_new
            is_announced = (is_announced or is_new) and alarm["is_open"]
    return n_alarms


def _in_order(tables: Iterable[Table], name: Any, skipped: Skipped) -> Iterator[Table]:
    """Leave out the lines that a stream cannot take, so that one of them does not end the watch."""
    last = -np.inf
    for table in tables:
        is_sound = table.values.notna().any(axis=1).to_numpy()
        if name in table.values and table.columns[name].type != "time":
            times = np.nan_to_num(table.values[name].to_numpy(), nan=-np.inf, posinf=-np.inf)
            latest = np.maximum.accumulate(np.append(last, times))
            is_sound = is_sound & np.isfinite(times) & (times >= latest[:-1])
            last = latest[-1]
        for line in table.written.index[~is_sound]:
            skipped.add(line, "it has no time stamp or reading, or goes back in time")
        if is_sound.any():
            yield table.take(np.flatnonzero(is_sound))


def _in_words(alarm: dict[str, Any]) -> str:
    start, end, peak = (show(alarm[name]) for name in ("start", "end", "peak"))
    span = f"since {start}" if alarm["is_open"] else f"from {start} to {end}"
    blamed = ", ".join(map(str, alarm["columns"] or alarm["views"]))
    return printable(f"Alarm {span}, severity {alarm['severity']:.1f}, peak at {peak}: {blamed}")
