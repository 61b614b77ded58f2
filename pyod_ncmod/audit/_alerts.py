"""Hold a later table against the first, and put it in the form that the model knows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._data.column_types import infer
from .._data.columns import Column
from .._data.tables import Complaints
from .._explain.changes import Profile
from ._words import count, examples, show


class Conformed(NamedTuple):
    table: pd.DataFrame
    alerts: list[str]
    unchecked: list[str]  # columns that were blanked, since they would make every row a finding


def profile(table: pd.DataFrame, types: Mapping[str, Column]) -> dict[str, Profile]:
    return {name: Profile.of(types[name], types[name].read(cells)) for name, cells in table.items()}


def conform(table: pd.DataFrame, profiles: Mapping[str, Profile]) -> Conformed:
    if not set(profiles) & set(table):
        raise ValueError(
            f"The table has none of the columns that the model knows: {examples(profiles, 8)}."
        )
    result = Conformed(table.reindex(columns=list(profiles)), [], [])
    if gained := [name for name in table if name not in profiles]:
        result.alerts.append(f"New columns, which were not checked: {examples(gained, 99)}.")
    if lost := [name for name in profiles if name not in table]:
        result.alerts.append(f"Columns that are now missing: {examples(lost, 99)}.")
        result.unchecked.extend(name for name in lost if profiles[name].column.is_used)
    complaints = Complaints()
    for name, known in profiles.items():
        if name in table and known.column.is_used:
            with complaints.about("The table", name):
                _compare(name, known, result)
    complaints.raise_any()
    return result


def _compare(name: str, known: Profile, result: Conformed) -> None:
    cells, column = result.table[name], known.column
    if not column.holds_words and cells.dtype.kind not in "biufmM" and cells.count():
        found = infer(cells, name, None, [])  # it refuses decimal commas and ambiguous dates
        if found.type == column.type == "date" and found.format != column.format:
            dates = found.read(cells)
            respelled = pd.Series(
                found.write(np.where(np.isinf(dates), np.nan, dates)), cells.index
            )
            written = respelled.dt.strftime(column.format.replace("ISO8601", "%Y-%m-%d %X%z"))
            result.table[name] = cells = written.where(np.isfinite(dates), cells)
    values = column.read(cells)
    if known.has_more_blanks(values):
        share, before = np.isnan(values).mean(), known.n_blank / known.n_rows
        result.alerts.append(
            f"{name} has more blanks: {share:.0%} of its cells, up from {before:.0%}."
        )
    if (is_new := known.new_categories(values)).any():
        names = examples(cells[is_new].value_counts().index)
        result.alerts.append(f"{name} has new categories in {count(is_new.sum(), 'row')}: {names}.")
    if np.isinf(values).mean() > 0.5:
        change = f"no longer holds {column.type}s"
    elif unit := known.unit_change(values):
        shift = f", plus {show(unit[1], 3)}" if unit[1] else ""
        change = f"may be in other units: its values are {show(unit[0], 3)} times as large{shift}"
    else:
        return
    result.alerts.append(f"{name} {change}. It was not checked.")
    result.unchecked.append(name)
    result.table[name] = np.nan
