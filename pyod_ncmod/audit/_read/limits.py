"""How large a table may be. Each limit is tested before the work that it guards."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import pandas as pd

from pyod_ncmod.audit._words import quoted

MAX_BYTES = 2_000_000_000  # of a file once it is unpacked
MAX_COLUMNS = 5_000  # PostgreSQL holds 1,600, SQLite 2,000, and MySQL and Oracle 4,096
MAX_CELL_LENGTH = 10_000_000  # characters: several long books, where Excel holds 32,767
MAX_SHEET_CELLS = 50_000_000  # more than a full sheet holds within the limit on a workbook's size


def check_size(name: str, n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"{name} holds over {MAX_BYTES // 10**6:,} MB once unpacked, which is over the limit. "
            "Check it in parts."
        )


def check_width(name: str, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"{name} has {n_columns:,} columns, which is over the limit of {MAX_COLUMNS:,}. Check "
            "some of them at a time."
        )


def check_extent(name: str, n_rows: int, n_columns: int) -> None:
    """Refuse a sheet with too many columns or cells.

    Only the rows and the columns of a sheet that hold anything count.
    """
    check_width(name, n_columns)
    if n_rows * n_columns > MAX_SHEET_CELLS:
        raise ValueError(
            f"{name} has a sheet that uses {n_rows:,} rows and {n_columns:,} columns, which is "
            f"over the limit of {MAX_SHEET_CELLS:,} cells. Check it in parts."
        )


def check_cell_lengths(name: str, table: pd.DataFrame, titles: Iterable[Any]) -> None:
    """Refuse a table with too long a cell. ``titles`` are what the message calls its columns."""
    for title, (_, cells) in zip(titles, table.items(), strict=True):
        lengths = _lengths(cells)
        if (lengths > MAX_CELL_LENGTH).any():
            raise ValueError(
                f"{name} has a cell of {int(lengths.max()):,} characters in row "
                f"{quoted(lengths.idxmax())}, column {quoted(title)}, which is over the limit of "
                f"{MAX_CELL_LENGTH:,}. Shorten it, or remove its column."
            )


def _lengths(cells: pd.Series) -> pd.Series:
    if isinstance(cells.dtype, pd.StringDtype):
        return cells.str.len()
    if cells.dtype.kind not in "OSU":
        return pd.Series(dtype=int)
    lengths = [len(cell) if isinstance(cell, str | bytes) else 0 for cell in cells.tolist()]
    return pd.Series(lengths, cells.index, int)
