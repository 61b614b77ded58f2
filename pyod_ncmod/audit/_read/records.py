"""Take the records out of a grid of cells, and say which rows were left out or mended."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod.audit._words import count, examples, in_rows, show

from .grid import Grid, is_filled
from .header import Header, column_names, find_header

_MAX_LONG_SHARE = 0.2  # of the rows; with more, the file was cut in the wrong places


def take_records(grid: Grid, name: str, known: Collection[str]) -> pd.DataFrame:
    """Return the records under their column names, and add notes and alerts to the grid's."""
    header = find_header(grid.cells, grid.form.skip_rows, known)
    _explain_header(header, grid, name)
    _fill_merged(grid, name, header)
    table = grid.cells.loc[header.start :]
    if table.empty:
        return table
    table = table[_holds_anything(table)]
    if header.row is None:
        titles = pd.Series([f"column {position + 1}" for position in table], table.columns, object)
    else:
        titles = grid.cells.loc[header.row].astype(object)
        if header.groups:
            titles = titles.where(titles.notna(), grid.cells.loc[header.groups].astype(object))
        table = _without_repeats(table, grid, name, header.row)
    if grid.lengths is not None and header.row is not None and len(table):
        table, titles = _evened(table, titles, grid, name, int(grid.lengths[header.row - 1]))
    names = column_names(list(titles), titles.index)
    grid.positions = dict(zip(names, titles.index.tolist(), strict=True))
    is_named = is_filled(titles.to_frame().T).iloc[0].to_numpy() & (header.row is not None)
    given = Counter(str(title).strip() for title in titles[is_named])
    doubled = [title for title, n_columns in given.items() if n_columns > 1]
    if doubled:
        grid.notes.append(
            f"{name}: several columns are named {examples(doubled)}. The later ones have .1, .2 "
            "and so on added."
        )
    _explain_unsaved(grid, name, header)
    is_kept = is_named | table.notna().any().to_numpy()
    return table.set_axis(names, axis=1).loc[:, is_kept]


def _holds_anything(table: pd.DataFrame) -> Array:
    """Mark the rows that hold more than spaces. The first column settles it for most."""
    is_empty = np.ones(len(table), bool)
    for _, cells in table.items():
        texts = cells[is_empty].astype("string").fillna("")
        is_empty[is_empty] = (texts.str.strip() == "").to_numpy(bool)
        if not is_empty.any():
            break
    return ~is_empty


def _explain_header(header: Header, grid: Grid, name: str) -> None:
    """Tell of a title, a missing header and a row of units."""
    flag = f"{grid.form.prefix}skip-rows"
    top = header.row or header.start
    above = grid.cells.loc[1 + (grid.form.skip_rows or 0) : top - 1]
    title = above.to_numpy(object)[is_filled(above).to_numpy()]
    if len(title):
        grid.notes.append(
            f"{name}: the table begins in row {top}, below "
            f"{examples(title, 1)}. {flag} sets another row."
        )
    if header.row is None and header.start in grid.cells.index:
        grid.alerts.append(
            f"{name} seems to have no header, so its columns are numbered. If row {header.start} "
            f"names them, add {flag} {header.start - 1}."
        )
    if header.units:
        units = examples(grid.cells.loc[header.units].dropna())
        grid.notes.append(f"{name}: row {header.units} holds units ({units}), and is no record.")


def _fill_merged(grid: Grid, name: str, header: Header) -> None:
    """Copy each merged cell's value to all its rows, and in a header to all its columns."""
    cells = grid.cells
    n_filled = 0
    for rows, columns in grid.merged:
        if rows[0] in cells.index and columns[0] in cells.columns:
            is_record = rows[0] >= header.start
            last_row = rows[-1] if is_record else min(rows[-1], header.start - 1)
            last_column = columns[0] if is_record else columns[-1]
            cells.loc[rows[0] : last_row, columns[0] : last_column] = cells.at[rows[0], columns[0]]
            if is_record and len(rows) > 1:
                n_filled += 1
    if n_filled:
        grid.notes.append(f"{name}: {count(n_filled, 'merged cell')} count for all their rows.")


def _without_repeats(table: pd.DataFrame, grid: Grid, name: str, row: int) -> pd.DataFrame:
    """Return the table without repeats of its header, as joined files and printed pages have."""
    titles = grid.cells.loc[row].dropna()
    is_same = np.full(len(table), len(titles) > 0)
    for column, title in titles.items():
        is_same[is_same] = table[column][is_same].isin([title])
        if not is_same.any():
            break
    if not is_same.any():
        return table
    grid.notes.append(
        f"{name}: the header stands again in {in_rows(table.index[is_same])}, and is no record."
    )
    return table[~is_same]


def _evened(
    table: pd.DataFrame, titles: pd.Series, grid: Grid, name: str, width: int
) -> tuple[pd.DataFrame, pd.Series]:
    """Return a text file's table and titles, with as many cells in each row as the header has."""
    assert grid.lengths is not None and grid.form.sep
    lengths = pd.Series(grid.lengths[table.index - 1], table.index)
    is_long = table.loc[:, width:].notna().any(axis=1)
    if is_long.any() and (lengths == width + 1).all() and table.iloc[:, 0].is_unique:
        grid.notes.append(f"{name}: its rows begin with a name that the header does not announce.")
        shifted = titles.dropna().rename(lambda position: position + 1)  # as R writes them
        positions = table.columns.union(shifted.index)
        return table.reindex(columns=positions), shifted.reindex(positions)
    if is_long.sum() > max(2, _MAX_LONG_SHARE * len(table)):
        row = is_long.idxmax()
        raise ValueError(
            f"{name} has {count(width, 'column')} in its header, but more cells in "
            f"{count(is_long.sum(), 'row')}, such as {lengths[row]} in row {row}. Save it with "
            f"quotes around the cells that hold {examples([grid.form.sep])}. If that is not its "
            f"separator, name the right one with {grid.form.prefix}sep."
        )
    if is_long.any():
        rest = table[is_long].reindex(columns=range(width - 1, table.columns[-1] + 1))
        joined = [grid.form.sep.join(map(show, cells)) for cells in rest.to_numpy(object)]
        table = table.reindex(columns=table.columns.union([width - 1]))
        table[width - 1] = table[width - 1].astype("string[pyarrow]")
        table.loc[is_long, width - 1] = [text.rstrip(grid.form.sep) for text in joined]
        grid.alerts.append(
            f"{name} has more cells than its header in {in_rows(table.index[is_long])}, so some "
            "may stand in the wrong column. The last column was given all the rest."
        )
    table = table.loc[:, : width - 1]
    last_filled = max(table.columns[table.notna().any()], default=0)
    grid.short_rows = list(table.index[lengths <= last_filled])
    return table, titles.reindex(table.columns)


def _explain_unsaved(grid: Grid, name: str, header: Header) -> None:
    """Add an alert for each column that has formulas without a saved value."""
    names = {position: title for title, position in grid.positions.items()}
    rows = defaultdict(list)
    for row, column in grid.unsaved:
        if row >= header.start:
            rows[names.get(column, f"Unnamed: {column}")].append(row)
    grid.alerts += [
        f'{name} has formulas without a saved value in column "{column}", in {in_rows(numbers)}. '
        "They were not checked. Open the workbook in a spreadsheet program, and save it again."
        for column, numbers in rows.items()
    ]
