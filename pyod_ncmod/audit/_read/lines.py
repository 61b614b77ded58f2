"""Read a log from a pipe, as its lines arrive."""

from __future__ import annotations

import codecs
import csv
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from pyod_ncmod.audit._terminal import complain

from .files import Written
from .grid import Format

_NAME = "Standard input"
_BYTES = 2**16  # are read at most, and fewer as soon as there are any
_LONGEST_LINE = 2**20


@dataclass
class Skipped:
    """Counts the lines that were left out, and says each on standard error."""

    n_lines: int = 0

    def add(self, line: int, reason: str) -> None:
        self.n_lines += 1
        complain(f"Line {line} was skipped: {reason}.")


def read_lines(stream: Any, form: Format, first: Written, skipped: Skipped) -> Iterator[Written]:
    """Yield the records that have arrived, under their line numbers, as ``first`` has its cells.

    A line that names columns of ``first`` is a header, wherever it stands. Until one comes, the
    cells must be in the order of ``first``.
    """
    separator = form.sep or (first.form and first.form.sep) or ","
    separator = separator.replace("\\t", "\t")
    known = set(first.cells)
    names = list(first.cells)
    spelling = replace(first.spelling, has_types=False)
    number = 0
    for lines in _arrivals(stream, form.encoding or "utf-8-sig"):
        records = {}
        for line in lines:
            number += 1
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
            if 2 * len(known.intersection(cells)) > len(cells):
                names = cells
            elif len(cells) == len(names):
                records[number] = dict(zip(names, cells, strict=True))
            elif any(cells):
                skipped.add(number, f"it has {len(cells)} cell(s), and not {len(names)}")
        if records:
            yield Written(
                pd.DataFrame(records.values(), list(records), dtype=object), _NAME, spelling
            )
    if not number:
        raise ValueError(f"{_NAME} is empty. Pipe the later log in, or name its file.")


def _arrivals(stream: Any, encoding: str) -> Iterator[list[str]]:
    """Yield the whole lines that have arrived, without waiting for more."""
    rest = ""
    for text in codecs.iterdecode(iter(lambda: stream.read1(_BYTES), b""), encoding, "replace"):
        *lines, rest = (rest + text).split("\n")
        if len(rest) > _LONGEST_LINE:
            raise ValueError(f"{_NAME} has a line of over {_LONGEST_LINE:,} characters.")
        yield [line.replace("\r", "") for line in lines]
    yield [rest.replace("\r", "")] if rest else []
