"""Read a user's file with one call to pandas, and refuse a result that is plainly misread."""

from __future__ import annotations

import csv
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._data.columns import as_texts
from ._words import examples

MEGABYTES = {".csv": 2000, ".tsv": 2000, ".txt": 2000, ".gz": 500, ".parquet": 500, ".xlsx": 100}


@dataclass(frozen=True)
class Format:
    """The flags of one file. ``prefix`` is what they begin with on the command line."""

    sep: str | None = None
    decimal: str = "."
    thousands: str | None = None
    date_format: str | None = None
    encoding: str = "utf-8"
    skip_rows: int = 0
    sheet: str | None = None
    prefix: str = "--"


def read_table(path: Path, form: Format, keys: Collection[str]) -> tuple[pd.DataFrame, list[str]]:
    """Return the table, indexed by the file's row numbers, and alerts. ``keys`` stay as written."""
    with _naming_the_cause(path, form):
        table = _read(path, form, keys)
    first = 1 if path.suffix.lower() == ".parquet" else 2 + form.skip_rows
    table = table.set_axis(range(first, first + len(table)))
    table = table.rename(columns=lambda name: str(name).strip())
    _check_header(table, path, form)
    unnamed = table.filter(regex=r"^Unnamed: \d+$")
    table = table.drop(columns=unnamed.columns[unnamed.isna().all()])
    first_cells = table.iloc[:, 0]
    is_empty = first_cells.isna() | first_cells.astype(str).str.isspace()
    table = table[~(is_empty & table.iloc[:, 1:].isna().all(axis=1))].copy()
    for name, cells in table.items():
        if name not in keys and cells.dtype.kind == "O":
            table[name] = _respelled(cells, name, form)
    if len(table) > 4 and _ends_in_totals(table):
        return table[:-1], [f"Row {table.index[-1]} of {path.name} holds totals, and was left out."]
    return table, []


def read_cells(path: Path, sheet: str) -> pd.DataFrame:
    """Read as text a sheet that we wrote, and that a spreadsheet program may have saved again."""
    with _naming_the_cause(path, None):
        if path.suffix.lower() == ".xlsx":
            sheets = pd.read_excel(path, None, dtype=str)
            return sheets.get(sheet, next(iter(sheets.values())))
        return pd.read_csv(
            path,
            sep=None,
            engine="python",
            dtype=str,
            encoding="utf-8-sig",
            encoding_errors="replace",
        )


def _read(path: Path, form: Format, keys: Collection[str]) -> pd.DataFrame:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        table = pd.read_parquet(path)
        return table.reset_index(drop=not any(table.index.names))
    # "NA" may be a country. Among numbers it is read as a blank later.
    options: dict[str, Any] = {"keep_default_na": False, "na_values": [""]}
    options |= {"skiprows": form.skip_rows, "decimal": form.decimal, "thousands": form.thousands}
    options |= {"dtype": dict.fromkeys(keys, str)}
    if suffix == ".xlsx":
        return pd.read_excel(path, form.sheet or 0, **options)
    sep = form.sep or ("\t" if ".tsv" in path.name.lower() else ",")
    options |= {"sep": sep.replace("\\t", "\t"), "encoding": form.encoding, "index_col": False}
    with warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)  # it would drop cells
        return pd.read_csv(path, skip_blank_lines=False, low_memory=False, **options)


@contextmanager
def _naming_the_cause(path: Path, form: Format | None) -> Iterator[None]:
    if (suffix := path.suffix.lower()) not in MEGABYTES:
        raise ValueError(f"Cannot read {path}: its name must end in one of {', '.join(MEGABYTES)}.")
    if path.stat().st_size > MEGABYTES[suffix] * 1e6:
        raise ValueError(f"{path} is over the limit of {MEGABYTES[suffix]} MB. Check it in parts.")
    flag = form.prefix if form else ""
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"{path} is in another encoding. Name it, as in {flag}encoding cp1252 or utf-16."
        ) from error
    except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error) as error:
        raise ValueError(
            f"{path} has rows with more cells than its header ({str(error).strip()}). Name its "
            f"separator with {flag}sep, or skip a title above the header with {flag}skip-rows."
        ) from error
    except Exception as error:  # each format's library has errors of its own
        cure = f" Choose a sheet with {flag}sheet." if "Worksheet" in str(error) else ""
        if isinstance(error, pd.errors.EmptyDataError):
            cure = f" Skip empty rows above the header with {flag}skip-rows."
        raise ValueError(f"Cannot read {path}: {str(error).rstrip('.')}.{cure}") from error


def _check_header(table: pd.DataFrame, path: Path, form: Format) -> None:
    names = [name for name, cells in table.items() if cells.count() or "Unnamed" not in name]
    if len(names) == 1 and re.search(r"[,;\t|]", names[0]):
        raise ValueError(
            f"{path} was read as the one column {examples(names)}. Name its separator, as in "
            f"{form.prefix}sep ';'."
        )
    n_unnamed = sum(bool(re.fullmatch(r"Unnamed: [1-9]\d*", name)) for name in names)
    n_decimals = sum(bool(re.fullmatch(r"-?\d*[.,]\d+", name)) for name in names)
    if 2 * n_unnamed + 4 * n_decimals >= len(names):
        raise ValueError(
            f"Row {form.skip_rows + 1} of {path} is no header: it holds {examples(names)}. Say how "
            f"many rows lie above the header with {form.prefix}skip-rows."
        )


def _respelled(cells: pd.Series, name: str, form: Format) -> pd.Series:
    """Apply the flags to a column that one stray cell has kept as text."""
    if not (form.date_format or form.thousands or form.decimal != "."):
        return cells
    texts = as_texts(cells.map(lambda cell: cell if isinstance(cell, str) else "")).astype(object)
    if form.date_format:
        dates = pd.to_datetime(texts, format=form.date_format, errors="coerce")
        if dates.count() > cells.count() / 2:
            return dates.astype(str).where(dates.notna(), cells)
    if (
        form.decimal == ","
        and not form.thousands
        and texts.str.fullmatch(r"-?\d{1,3}(\.\d{3})+(,\d+)?").any()
    ):
        raise ValueError(
            f"The column {name!r} has dots between thousands. Add {form.prefix}thousands '.'."
        )
    numbers = texts.str.replace(form.thousands or "\0", "").str.replace(form.decimal, ".")
    is_number = pd.to_numeric(numbers, errors="coerce").notna()
    return numbers.where(is_number, cells) if is_number.sum() > cells.count() / 2 else cells


def _ends_in_totals(table: pd.DataFrame) -> bool:
    last, rest = table.iloc[-1].dropna(), table[:-1]
    for name, cell in last.items():
        is_word = isinstance(cell, str) and re.fullmatch(
            r"(?i)\s*(grand )?(totals?|sum):?\s*", cell
        )
        if is_word and not (rest[name] == cell).any():
            return True
    numbers = pd.to_numeric(last[last.map(np.isscalar)], errors="coerce").dropna()
    columns = rest[numbers.index].apply(pd.to_numeric, errors="coerce").astype(float)
    is_sum = np.isclose(numbers.astype(float), columns.sum(), 1e-4, 0) & (
        columns.abs().sum() > columns.abs().max()
    )
    return bool(is_sum.any() and 2 * is_sum.sum() >= len(numbers))
