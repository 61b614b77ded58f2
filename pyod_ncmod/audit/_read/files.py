"""Read a file of any kind that a check takes."""

from __future__ import annotations

import fnmatch
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pyod_ncmod._tables.column import Spelling
from pyod_ncmod.audit._names import require_table
from pyod_ncmod.audit._words import examples, in_rows

from .footer import find_footer
from .grid import Area, Format, Formulas, Grid
from .limits import check_cell_lengths
from .records import take_records


class Origin(NamedTuple):
    """The file that a table was read from, with what a corrected copy must know of it."""

    path: Path
    modified: int  # in nanoseconds
    positions: dict[str, int]  # of the columns in the file
    formulas: Formulas
    merged: list[Area]

    @property
    def is_unchanged(self) -> bool:
        return self.path.exists() and self.path.stat().st_mtime_ns == self.modified


@dataclass(frozen=True)
class Written:
    """A table as a file or a frame has it."""

    cells: pd.DataFrame  # a file's are under its own row numbers
    name: str  # by which messages know it
    spelling: Spelling = field(default_factory=Spelling)
    form: Format | None = None  # how the file was read
    notes: list[str] = field(default_factory=list)  # what was decided
    alerts: list[str] = field(default_factory=list)  # what was left out or mended
    whole: pd.DataFrame | None = None  # with the columns, such as keys, that a check takes out
    origin: Origin | None = None
    is_cut_off: bool = False  # the last line, and no other, lacks cells


def require(table: Written, names: list[str]) -> None:
    """Raise an error unless the table has all these columns."""
    lacking = [name for name in names if name not in table.cells]
    if lacking:
        raise ValueError(
            f"{table.name} has no column {examples(lacking)}. It has {examples(table.cells, 30)}."
        )


def matching_columns(table: Written, patterns: list[str]) -> list[str]:
    """Return the columns that have these names, or match them as patterns. Each must match one."""
    found = [[p] if p in table.cells else fnmatch.filter(table.cells, p) for p in patterns]
    require(table, [pattern for pattern, names in zip(patterns, found, strict=True) if not names])
    return list(dict.fromkeys(name for names in found for name in names))


def read_table(
    path: Path, form: Format, first: Format | None = None, known: Collection[str] = ()
) -> Written:
    """Return a file's records, without titles, units, totals and remarks.

    ``first`` and ``known`` are the format and the columns of a stored check's first file.
    """
    with naming_the_cause(path):
        grid = _read_grid(path, form, first or Format())
    is_parquet = path.suffix.lower() == ".parquet"
    titles = grid.cells.columns if is_parquet else grid.cells.columns + 1
    check_cell_lengths(path.name, grid.cells, titles)
    table = grid.cells
    if not is_parquet and not table.empty:
        table = take_records(grid, path.name, known)
    if table.empty:
        raise ValueError(f"Cannot read {path.name}: it has no rows below a header.")
    spelling = Spelling(
        form.decimal,
        form.thousands,
        form.date_format,
        may_be_decimal_comma=grid.lengths is not None and grid.form.sep != ",",
        has_types=is_parquet,
        flag=form.prefix,
    )
    footer = find_footer(table, spelling)
    _explain_footer_and_short_rows(grid, path.name, footer)
    table = table[: len(table) - len(footer)]
    origin = Origin(path, path.stat().st_mtime_ns, grid.positions, grid.formulas, grid.merged)
    written = Written(table, path.name, spelling, grid.form, grid.notes, grid.alerts, table, origin)
    return replace(written, is_cut_off=not footer and grid.short_rows == list(table.index[-1:]))


def _explain_footer_and_short_rows(grid: Grid, name: str, footer: dict[int, str]) -> None:
    for kind in dict.fromkeys(footer.values()):
        rows = sorted(row for row in footer if footer[row] == kind)
        grid.alerts.append(f"{name} has {kind} in {in_rows(rows)}, which were left out.")
    short = [row for row in grid.short_rows if row not in footer]
    if short:
        grid.notes.append(
            f"{name}: there are fewer cells than columns in {in_rows(short)}. The last "
            "columns count as blank there."
        )


def _read_grid(path: Path, form: Format, first: Format) -> Grid:
    """Return a file's cells. Each kind of file waits only for its own library to be imported."""
    form = replace(form, skips_decoding=first.skips_decoding)
    if path.suffix.lower() == ".xlsx":
        from .workbook import read_workbook

        return read_workbook(path, form, first)
    if path.suffix.lower() == ".parquet":
        from .parquet import read_parquet

        return read_parquet(path, form)
    from .delimited import read_delimited

    return read_delimited(path, form, first)


@contextmanager
def naming_the_cause(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong while a file is read into a ``ValueError`` that names the file."""
    require_table(path)
    try:
        yield
    except MemoryError as error:
        raise ValueError(f"{path.name} does not fit in memory. Check it in parts.") from error
    except Exception as error:  # each format's library has errors of its own
        if str(error).startswith(path.name):
            raise
        raise ValueError(f"Cannot read {path}: {str(error).rstrip('.')}.") from error
