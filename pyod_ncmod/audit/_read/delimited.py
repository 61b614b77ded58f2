"""Read a text file as a grid of cells, none of which is converted."""

from __future__ import annotations

import gzip
import math
import re
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from tqdm import tqdm

from pyod_ncmod.audit._words import in_rows

from .dialect import HEAD_LINES, Cutter, long_cells, split, split_lines
from .grid import Format, Grid
from .limits import MAX_BYTES, check_size, check_width

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_HEAD_CHARACTERS = 30_000
# CleverCSV's time is quadratic in the length of a cell, whose beginning tells it as much.
_LONG_RUN = re.compile(r"""([^,;\t|"'\r\n]{200})[^,;\t|"'\r\n]+""")
_CHUNK_ROWS = 50_000
_MAX_NUL_SHARE = 0.1  # of the first characters; UTF-16 that is read as UTF-8 has about half


def read_delimited(path: Path, form: Format, first: Format, errors: str = "strict") -> Grid:
    """Return the cells of a text file.

    ``first`` is how the first file of a stored check was read.
    """
    form = replace(form, encoding=form.encoding or first.encoding)
    lines, named = as_lines(_decoded(path, form, errors))
    with long_cells():
        sep = form.sep.replace("\\t", "\t") if form.sep else named
        if not sep:
            head = lines[form.skip_rows or 0 :][:HEAD_LINES]
            sep = _separator(head, first.sep, path)
        grid = _cut(lines, replace(form, sep=sep), path.name)
    if not form.sep and sep != ",":
        grid.notes.append(f"{path.name}: its cells are separated by {_SEPARATORS.get(sep, sep)}.")
    if form.encoding and form.encoding == first.encoding:
        grid.notes.append(f"{path.name}: it was read as {form.encoding}, like the first file.")
    return grid


def unpacked(path: Path) -> bytes:
    """Return a file's bytes, decompressed if its name ends in .gz."""
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    with gzip.open(path) as file:
        check_size(path.name, file.seek(MAX_BYTES + 1))
    return gzip.decompress(path.read_bytes())


def as_lines(text: str) -> tuple[list[str], str | None]:
    """Return the lines to cut, and the separator that the first of them names, if it does."""
    lines = split_lines(text.removeprefix("\ufeff").removesuffix("\x1a").replace("\0", "\ufffd"))
    # Excel writes and obeys such a line. It keeps its number, as it does in an editor.
    named = re.fullmatch(r'"?sep=(.)"?[,;]*\s*', "".join(lines[:1]), re.IGNORECASE)
    if not named:
        return lines, None
    lines[0] = "\n"
    return lines, named[1]


def _decoded(path: Path, form: Format, errors: str) -> str:
    """Return a file's text, or raise an error that names the flag for its encoding."""
    content = unpacked(path)
    cure = f"Name it, as in {form.prefix}encoding cp1252 or {form.prefix}encoding utf-16."
    try:
        text = content.decode(form.encoding or "utf-8", errors)
    except UnicodeDecodeError as error:
        row = content.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{path.name} is in another encoding, as row {row} shows. {cure}"
        ) from error
    except LookupError as error:
        raise ValueError(f"{path.name}: there is no encoding {form.encoding}. {cure}") from error
    head = text[:1000]
    if head.count("\0") > _MAX_NUL_SHARE * len(head):
        raise ValueError(f"{path.name} is no text, or is in another encoding. {cure}")
    return text


def _separator(head: list[str], known: str | None, path: Path) -> str:
    """Return the separator of a stored check, if none cuts more evenly, and else detect one."""
    if known and 2 * sum(len(split(line, known)) > 1 for line in head) > len(head):
        # Decimal commas cut most lines too, but not the header.
        rivals = (_n_alike(head, separator) for separator in _SEPARATORS)
        if _n_alike(head, known) >= max(rivals):
            return known
    import clevercsv

    sample = _LONG_RUN.sub(r"\1", "".join(head)[:_HEAD_CHARACTERS])
    found = clevercsv.Detector().detect(sample, list(_SEPARATORS))
    if found and found.delimiter:
        return found.delimiter
    return "\t" if ".tsv" in path.name.lower() else ","


def _n_alike(lines: list[str], separator: str) -> int:
    """Return the most lines that a separator cuts into one number of cells."""
    lengths = np.bincount([len(split(line, separator)) for line in lines])
    return int(lengths[2:].max(initial=0))


def _cut(lines: list[str], form: Format, name: str) -> Grid:
    """Return the grid of some lines, with an alert for quotes that may hide rows."""
    assert form.sep
    cutter = Cutter(lines, form.sep, form.skip_rows or 0)
    records = (record.cells for record in cutter.records())
    frames = []
    lengths: list[int] = []
    width = 0
    n_chunks = math.ceil(len(lines) / _CHUNK_ROWS)
    chunks = iter(lambda: list(islice(records, _CHUNK_ROWS)), [])
    # Only the command reads files, and it shows progress wherever there is a terminal.
    for chunk in tqdm(chunks, "Reading", n_chunks, leave=False, disable=None, delay=0.5):
        lengths += map(len, chunk)
        if not width:
            width = 1 + max(lengths[: (form.skip_rows or 0) + HEAD_LINES])
        # One long line must not widen all, so the last column takes what lies beyond it.
        for row in chunk:
            if len(row) > width:
                row[width - 1 :] = [form.sep.join(row[width - 1 :])]
        frames.append(_as_frame(chunk, name))
    cells = pd.concat(frames, sort=True) if frames else pd.DataFrame()
    grid = Grid(cells.set_axis(range(1, len(cells) + 1)), form, lengths=np.array(lengths))
    if cutter.stray_quotes:
        grid.alerts.append(
            f"{name} opens a quote that it does not close in {in_rows(cutter.stray_quotes)}. The "
            "quote was read as part of its cell."
        )
    if cutter.doubtful_quotes:
        grid.alerts.append(
            f"{name} has a quoted cell whose lines look like rows in "
            f"{in_rows(cutter.doubtful_quotes)}. If they are rows, remove the quotes around them."
        )
    return grid


def _as_frame(rows: list[list[str]], name: str) -> pd.DataFrame:
    """Return the columns that hold anything, under their positions."""
    lists = pa.array(rows, pa.large_list(pa.large_string()))
    offsets = lists.offsets.to_numpy()
    filled = np.flatnonzero(pc.binary_length(lists.values).to_numpy())
    owners = offsets.searchsorted(filled, "right") - 1
    positions = np.flatnonzero(np.bincount(filled - offsets[owners]))
    check_width(name, len(positions))
    columns = {}
    for position in positions.tolist():
        places = offsets[:-1] + position
        cells = lists.values.take(pa.array(places, mask=places >= offsets[1:]))
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
        columns[position] = pd.array(cells, "string[pyarrow]")
    return pd.DataFrame(columns, range(len(rows)), positions)
