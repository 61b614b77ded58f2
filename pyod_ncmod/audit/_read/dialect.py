"""Cut the lines of a text file into records. Valid quotes are obeyed, and no other hides a row."""

from __future__ import annotations

import csv
import io
import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from pyod_ncmod._tables.column import NEARLY_ALL
from pyod_ncmod._tables.inference import shape_of

HEAD_LINES = 200
_MIN_SWALLOWED = 4  # so many numbers or dates in their columns' places, within a cell, are rows
_MANY_LINES = 10  # of words within a cell, each as long as a row, are worth an alert
# A quoted cell, in which a quote is doubled, or follows a backslash.
_DOUBLED = r'"[^"]*(?:""[^"]*)*"'
_BACKSLASHED = r'"[^"\\]*(?:\\[\s\S][^"\\]*)*"'
_LIMIT = threading.RLock()  # all threads share the csv module's limit on a cell


class Record(NamedTuple):
    """The cells of one row, and the lines that it spans."""

    cells: list[str]
    start: int  # its first line
    stop: int


@contextmanager
def long_cells() -> Iterator[None]:
    """Lift the csv module's limit on a cell, as all that cuts lines here needs."""
    with _LIMIT:
        limit = csv.field_size_limit(2**31 - 1)
        try:
            yield
        finally:
            csv.field_size_limit(limit)


def split_lines(text: str) -> list[str]:
    """Return the lines with their ends. ``str.splitlines`` would also cut at a form feed."""
    return io.StringIO(text, newline="").readlines()


def split(line: str, sep: str) -> list[str]:
    """Return one line's cells. A separator of several characters is a pattern, as in pandas."""
    if len(sep) > 1:
        return re.split(sep, line.strip())
    return next(csv.reader([line.rstrip("\r\n")], delimiter=sep), [])


class Cutter:
    """A parser of the records in some lines, which knows how their cells are quoted."""

    def __init__(self, lines: list[str], sep: str, skip_rows: int) -> None:
        self.sep = sep
        self.stray_quotes: list[int] = []  # rows whose quote was read as text
        self.doubtful_quotes: list[int] = []  # rows with a valid cell that may hide others
        self._lines = lines
        self._n_head = skip_rows + HEAD_LINES
        # In 'a, "b, c"' the space must be skipped for the quote to count.
        head = "".join(lines[:HEAD_LINES])
        self._skips_spaces = sep == " " or (f'{sep} "' in head and f'{sep}"' not in head)
        self._has_backslashes = False
        if len(sep) == 1 and any('\\"' in line for line in lines):
            doubled = self._with_doubled_quotes()
            self._has_backslashes = self._count_sound(doubled) > self._count_sound(lines)
            self._lines = doubled if self._has_backslashes else lines

    def records(self) -> Iterator[Record]:
        """Yield the records, and list the rows with stray and doubtful quotes on the way."""
        lines = self._lines
        if len(self.sep) > 1:
            yield from (Record(split(line, self.sep), i, i + 1) for i, line in enumerate(lines))
            return
        done = 0  # lines
        row = 0
        while done < len(lines):
            start = done
            reader = self._reader(lines[index] for index in range(start, len(lines)))
            for cells in reader:
                row += 1
                stop = start + reader.line_num
                may_be_open = stop > done + 1 or stop == len(lines)
                if may_be_open and self._has_stray_quote(lines[done:stop], row):
                    self.stray_quotes.append(row)
                    yield Record(self._with_quote_as_text(lines[done]), done, done + 1)
                    done += 1
                    break  # a new reader starts in the next line
                yield Record(cells, done, stop)
                done = stop

    def spans(self, record: str) -> list[tuple[int, int]]:
        """Return where each cell, with its quotes, lies in a record that has no line end."""
        if len(self.sep) > 1:
            start = len(record) - len(record.lstrip())
            gaps = re.finditer(self.sep, record.strip())
            edges = [start + edge for gap in gaps for edge in gap.span()]
            starts = [start, *edges[1::2]]
            stops = [*edges[::2], len(record.rstrip())]
            return list(zip(starts, stops, strict=True))
        spans: list[tuple[int, int]] = []
        start = 0
        while start <= len(record):
            found = self._cell.match(record, start)
            assert found
            spans.append(found.span(1))
            start = found.end() + 1
        return spans

    def spell(self, text: str, *, is_quoted: bool) -> str:
        """Return a cell as this file would write it, in quotes if it needs them."""
        if len(self.sep) > 1:
            return text
        if not (is_quoted or re.search(rf'^ |["\r\n{re.escape(self.sep)}]', text)):
            return text
        if self._has_backslashes:
            return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
        return '"' + text.replace('"', '""') + '"'

    @property
    def _padding(self) -> str:
        """A pattern for the spaces before a cell that are no part of it."""
        return " *" if self._skips_spaces else ""

    @cached_property
    def _cell(self) -> re.Pattern[str]:
        """A pattern whose first group is one cell as written."""
        quoted = _BACKSLASHED if self._has_backslashes else _DOUBLED
        return re.compile(rf"{self._padding}((?:{quoted})?[^{re.escape(self.sep)}]*)")

    def _reader(self, lines: Iterable[str], *, strict: bool = False) -> Any:
        return csv.reader(
            lines, delimiter=self.sep, skipinitialspace=self._skips_spaces, strict=strict
        )

    def _with_doubled_quotes(self) -> list[str]:
        r"""Turn Spark's \" into "". The csv module would also take the backslash from C:\data."""

        def doubled(found: re.Match[str]) -> str:
            return re.sub(r'\\(["\\])', lambda pair: pair[1].replace('"', '""'), found[0])

        start = rf"(?<![^\r\n{re.escape(self.sep)}]){self._padding}"
        return split_lines(re.sub(start + _BACKSLASHED, doubled, "".join(self._lines)))

    def _count_sound(self, lines: list[str]) -> int:
        """Return how many records are valid, and of the commonest length."""
        lengths = Counter[int]()
        reader = self._reader(lines, strict=True)
        while reader.line_num < len(lines):
            with suppress(csv.Error):  # it goes on in the next line
                lengths.update(len(cells) for cells in reader)
        return max(lengths.values(), default=0)

    @cached_property
    def _width(self) -> int:
        """The length of the records that hold most of the first cells."""
        lengths = Counter(map(len, islice(self._reader(self._lines), self._n_head)))
        return max(lengths, key=lambda length: length * lengths[length], default=1)

    @cached_property
    def _typed(self) -> set[int]:
        """The positions at which most of the first rows have a number, a date or a time.

        A stray quote hides rows from the records, and valid ones add to the lines, so both count.
        """
        records = islice(self._reader(self._lines), self._n_head)
        lines = (split(line, self.sep) for line in self._lines[: self._n_head])
        typed = set()
        for rows in records, lines:
            columns = zip(*(cells for cells in rows if len(cells) == self._width), strict=True)
            for position, cells in enumerate(columns):
                if 2 * sum(shape_of(cell) is not None for cell in cells) > len(cells):
                    typed.add(position)
        return typed

    @cached_property
    def _quotes_well(self) -> bool:
        """Whether the file's writer quotes what needs it, and so leaves no stray quote."""
        for line in self._lines[: self._n_head]:
            cells = self._cells_if_closed(line)
            if cells and len(cells) == self._width and any(self.sep in cell for cell in cells):
                return True
        return False

    def _cells_if_closed(self, line: str) -> list[str] | None:
        """Return a line's cells, or None if it leaves a quote open, which swallows the next."""
        first, *later = self._reader([line, "next line"])
        return first if later else None

    def _with_quote_as_text(self, line: str) -> list[str]:
        """Return a line's cells, as if its open quote were any other character."""
        *closed, rest = split(line, self.sep)
        return [*closed, *f'"{rest}'.split(self.sep)]

    def _has_stray_quote(self, lines: list[str], row: int) -> bool:
        """Whether the lines that one quote joins are rows of their own, and not one cell's text."""
        if self._cells_if_closed(lines[0].rstrip("\r\n") + "\n") is not None:
            return False
        first = self._with_quote_as_text(lines[0])
        later = [split(line, self.sep) for line in lines[1:HEAD_LINES] if line.strip()]
        whole = [cells for cells in later if len(cells) == self._width]
        are_as_long = len(first) >= self._width and len(whole) >= NEARLY_ALL * len(later)
        try:
            cells = next(self._reader(lines, strict=True))
        except csv.Error:
            return are_as_long or len(lines) >= HEAD_LINES or len(whole) > 1
        if not are_as_long:
            return False
        if len(cells) != self._width or (self._hold_values(first, whole) and not self._quotes_well):
            return True
        if len(later) >= _MANY_LINES and self._width > 1:
            self.doubtful_quotes.append(row)
        return False

    def _hold_values(self, first: list[str], later: list[list[str]]) -> bool:
        """Whether lines have numbers and dates where the records have them."""
        cells = [cells[position] for cells in [first, *later] for position in self._typed]
        filled = [cell for cell in cells if cell.strip()]
        n_values = sum(shape_of(cell.strip('"')) is not None for cell in filled)
        is_enough = len(later) * len(self._typed) >= _MIN_SWALLOWED
        return is_enough and n_values >= NEARLY_ALL * len(filled)
