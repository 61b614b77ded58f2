"""Take the records out of a grid of cells, and say which rows were left out or mended."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from .._words import count, examples, in_rows, show
from .grid import Grid, is_filled
from .header import Header, column_names, find_header

_MAX_LONG_SHARE = 0.2  # of the rows; with more, the file was cut in the wrong places


def take_records(grid: Grid, name: str, known: Collection[str]) -> pd.DataFrame:
    """Return them under their column names. Notes and alerts are added to the grid's."""
    header = find_header(grid.cells, grid.form.skip_rows, known)
    _explain(header, grid, name)
    _fill_merged(grid, name, header)
    table = grid.cells.loc[header.start :]
    if table.empty:
        return table
    table = table[_holds_anything(table)]
    if header.row is None:
        titles = [f"column {number}" for number in range(1, table.shape[1] + 1)]
    else:
        titles = grid.cells.loc[header.row].astype(object)
        if header.groups:
            titles = titles.where(titles.notna(), grid.cells.loc[header.groups].astype(object))
        table = _without_repeats(table, grid, name, header.row)
        titles = list(titles)
    if grid.lengths is not None and header.row is not None and len(table):
        table, titles = _evened(table, titles, grid, name, int(grid.lengths[header.row - 1]))
    names = column_names(titles)
    grid.positions = {title: position for position, title in enumerate(names)}
    given = [str(title).strip() for title in titles if not pd.isna(title) and str(title).strip()]
    if doubled := list(dict.fromkeys(title for title in given if given.count(title) > 1)):
        grid.notes.append(
            f"{name}: several columns are named {examples(doubled)}. The later ones have .1, .2 "
            "and so on added."
        )
    _tell_unsaved(grid, name, names, header)
    is_named = [header.row and not pd.isna(title) and str(title).strip() for title in titles]
    is_kept = np.array(list(map(bool, is_named)), bool) | table.notna().any().to_numpy()
    return table.set_axis(names, axis=1).loc[:, is_kept]


def _holds_anything(table: pd.DataFrame) -> pd.Series:
    first = table.iloc[:, :1].astype("string").fillna("")
    is_doubtful = first.apply(lambda cells: cells.str.strip() == "").all(axis=1)
    for _, cells in table.items():
        is_doubtful[is_doubtful] = ~is_filled(cells[is_doubtful].to_frame()).iloc[:, 0]
    return ~is_doubtful


def _explain(header: Header, grid: Grid, name: str) -> None:
    flag = f"{grid.form.prefix}skip-rows"
    above = grid.cells.loc[1 + (grid.form.skip_rows or 0) : (header.row or header.start) - 1]
    if len(title := above.to_numpy(object)[is_filled(above).to_numpy()]):
        grid.notes.append(
            f"{name}: the table begins in row {header.row or header.start}, below "
            f"{examples(title, 1)}. {flag} sets another row."
        )
    if header.row is None and header.start <= len(grid.cells):
        grid.alerts.append(
            f"{name} seems to have no header, so its columns are numbered. If row {header.start} "
            f"names them, add {flag} {header.start - 1}."
        )
    if header.units:
        units = examples(grid.cells.loc[header.units].dropna())
        grid.notes.append(f"{name}: row {header.units} holds units ({units}), and is no record.")


def _fill_merged(grid: Grid, name: str, header: Header) -> None:
    """A merged cell holds its value in each of its rows. Across columns, only a header's does."""
    cells, n_filled = grid.cells, 0
    for rows, columns in grid.merged:
        if rows.start < len(cells) and columns.start < cells.shape[1]:
            is_record = rows.start + 1 >= header.start
            span = slice(columns.start, columns.start + 1) if is_record else columns
            stop = rows.stop if is_record else min(rows.stop, header.start - 1)
            cells.iloc[rows.start : stop, span] = cells.iat[rows.start, columns.start]
            n_filled += is_record and rows.stop > rows.start + 1
    if n_filled:
        grid.notes.append(f"{name}: {count(n_filled, 'merged cell')} count for all their rows.")


def _without_repeats(table: pd.DataFrame, grid: Grid, name: str, row: int) -> pd.DataFrame:
    """Files that were put end to end, and printed pages, repeat their header."""
    titles, same = grid.cells.loc[row].dropna(), table
    for column, title in titles.items():
        same = same[same[column].isin([title])]
    if not len(same) or not len(titles):
        return table
    grid.notes.append(
        f"{name}: the header stands again in {in_rows(same.index)}, and is no record."
    )
    return table.drop(index=same.index)


def _evened(
    table: pd.DataFrame, titles: list[Any], grid: Grid, name: str, width: int
) -> tuple[pd.DataFrame, list[Any]]:
    """Give every row of a text file as many cells as the header has."""
    assert grid.lengths is not None and grid.form.sep
    lengths = pd.Series(grid.lengths[table.index - 1], table.index)
    is_long = table.iloc[:, width:].notna().any(axis=1)
    if is_long.any() and (lengths == width + 1).all() and table[0].is_unique:
        grid.notes.append(f"{name}: its rows begin with a name that the header does not announce.")
        return table, [None, *titles[:-1]]  # as R writes them
    if is_long.sum() > max(2, _MAX_LONG_SHARE * len(table)):
        row = is_long.idxmax()
        raise ValueError(
            f"{name} has {count(width, 'column')} in its header, but more cells in "
            f"{count(is_long.sum(), 'row')}, such as {lengths[row]} in row {row}. Save it with "
            f"quotes around the cells that hold {examples([grid.form.sep])}. If that is not its "
            f"separator, name the right one with {grid.form.prefix}sep."
        )
    if is_long.any():
        rest = table.loc[is_long].iloc[:, width - 1 :].astype(object).map(show)
        table = table.copy()
        table.loc[is_long, width - 1] = [
            grid.form.sep.join(r).rstrip(grid.form.sep) for r in rest.values
        ]
        grid.alerts.append(
            f"{name} has more cells than its header in {in_rows(table.index[is_long])}, so some "
            "may stand in the wrong column. The last column was given all the rest."
        )
    filled = np.flatnonzero(table.iloc[:, :width].notna().any())
    grid.short_rows = list(table.index[lengths <= filled.max(initial=0)])
    return table.iloc[:, :width], titles[:width]


def _tell_unsaved(grid: Grid, name: str, names: list[str], header: Header) -> None:
    rows = defaultdict(list)
    for row, column in grid.unsaved:
        if row >= header.start:
            rows[names[column] if column < len(names) else f"Unnamed: {column}"].append(row)
    grid.alerts += [
        f'{name} has formulas without a saved value in column "{column}", in {in_rows(numbers)}. '
        "They were not checked. Open the workbook in a spreadsheet program, and save it again."
        for column, numbers in rows.items()
    ]
