"""Change cells of a text file. All other bytes are copied."""

from __future__ import annotations

import codecs
import gzip
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate, zip_longest
from pathlib import Path

from pyod_ncmod.audit._read.delimited import as_lines, unpacked
from pyod_ncmod.audit._read.dialect import Cutter, Record, long_cells, split_lines
from pyod_ncmod.audit._read.files import Origin
from pyod_ncmod.audit._read.grid import Format

from .edits import Edit, Obstacle


def obstacles(origin: Origin, form: Format, edits: list[Edit]) -> Iterator[Obstacle]:
    """Yield the edits that the file's encoding or separator cannot hold."""
    assert form.sep
    encoding = form.encoding or "utf-8"
    for edit in edits:
        try:
            edit.text.encode(encoding)
        except UnicodeEncodeError:
            yield edit, f'is in the encoding {encoding}, which cannot spell "{edit.text}"'
            continue
        # A separator of several characters knows no quotes.
        if len(form.sep) > 1 and re.search(rf"{form.sep}|[\r\n]", edit.text):
            yield edit, f'would be cut in two by the separator or a line end in "{edit.text}"'


def rewrite(origin: Origin, form: Format, edits: list[Edit], draft: Path) -> None:
    """Write the edited copy to ``draft``, and raise an error unless it reads back as intended."""
    by_row: dict[int, dict[int, Edit]] = defaultdict(dict)
    for edit in edits:
        by_row[edit.row][origin.positions[edit.name]] = edit
    last = max(origin.positions.values())
    is_packed = origin.path.suffix.lower() == ".gz"
    with long_cells():
        old = _Text(unpacked(origin.path), form)
        content = old.spliced(_replacements(old, by_row, last))
        draft.write_bytes(gzip.compress(content) if is_packed else content)
        content = draft.read_bytes()
        _compare(old, _Text(gzip.decompress(content) if is_packed else content, form), by_row, last)


class _Text:
    """A file's bytes, its text, and where each record lies in that text."""

    def __init__(self, content: bytes, form: Format) -> None:
        assert form.sep
        self.content = content
        self.codec = _plain_codec(form.encoding or "utf-8", content)
        self.text = content.decode(self.codec)
        lines, _ = as_lines(self.text)
        self.cutter = Cutter(lines, form.sep, form.skip_rows or 0)
        body = self.text.lstrip("\ufeff")
        self.mark = self.text[: len(self.text) - len(body)]  # of the byte order
        lengths = map(len, split_lines(body.removesuffix("\x1a")))
        self.starts = list(accumulate(lengths, initial=len(self.mark)))

    def written(self, record: Record) -> str:
        """Return a record's text, with its line end."""
        return self.text[self.starts[record.start] : self.starts[record.stop]]

    def spliced(self, replacements: Iterator[tuple[int, int, str]]) -> bytes:
        """Return the bytes, with other text in some spans.

        Some codecs have two ways to spell a character, so the rest is not encoded again.
        """
        pieces = []
        n_characters = 0
        n_bytes = 0
        for start, stop, text in replacements:
            n_kept = len(self.text[n_characters:start].encode(self.codec))
            pieces += [self.content[n_bytes : n_bytes + n_kept], text.encode(self.codec)]
            n_bytes += n_kept + len(self.text[start:stop].encode(self.codec))
            n_characters = stop
        return b"".join([*pieces, self.content[n_bytes:]])


def _plain_codec(encoding: str, content: bytes) -> str:
    """Return a codec of the file's own byte order, which neither adds nor drops a mark for it."""
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    if name not in ("utf-16", "utf-32"):
        return name
    return f"{name}-be" if content.startswith("\ufeff".encode(f"{name}-be")) else f"{name}-le"


def _replacements(
    old: _Text, by_row: Mapping[int, Mapping[int, Edit]], last: int
) -> Iterator[tuple[int, int, str]]:
    """Yield spans of the text, in order, each with what takes its place.

    ``by_row`` has the edits by row and position, and ``last`` is the last column's position.
    """
    cutter = old.cutter
    for row, record in enumerate(cutter.records(), 1):
        if row not in by_row:
            continue
        text = old.written(record).rstrip("\r\n")
        offset = old.starts[record.start]
        spans = cutter.spans(text)
        surplus = [stop for start, stop in spans[last + 1 :] if stop > start]
        if surplus:
            spans[last] = (spans[last][0], surplus[-1])  # the last column was given all the rest
        n_cells = len(spans)
        for position, edit in sorted(by_row[row].items()):
            start, stop = spans[position] if position < len(spans) else (len(text), len(text))
            cell = text[start:stop]
            is_quoted = cell.startswith('"') and cell.endswith('"')
            spelled = cutter.spell(edit.text, is_quoted=is_quoted)
            if spelled == edit.text and cell.strip():  # a bare cell keeps the spaces that align it
                spelled = cell[: len(cell) - len(cell.lstrip(" "))] + spelled
            gaps = cutter.sep * (position + 1 - n_cells)  # a short row is filled up
            n_cells = max(n_cells, position + 1)
            yield offset + start, offset + stop, gaps + spelled


def _compare(old: _Text, new: _Text, by_row: Mapping[int, Mapping[int, Edit]], last: int) -> None:
    """Raise an error unless the copy differs from the original by exactly the edits."""
    if new.mark != old.mark:
        raise ValueError("the copy would begin with another byte order mark")
    for row, (was, now) in enumerate(zip_longest(old.cutter.records(), new.cutter.records()), 1):
        if was is None or now is None:
            raise ValueError("the copy would have another number of rows")
        before = old.written(was)
        after = new.written(now)
        if row not in by_row:
            if after != before:
                raise ValueError(f"the copy would differ in row {row}, which has no change")
            continue
        wanted = dict(enumerate(was.cells[: last + 1] if last in by_row[row] else was.cells))
        wanted |= {position: edit.text for position, edit in by_row[row].items()}
        is_same_end = _line_end(before) == _line_end(after)
        if not is_same_end or _filled(wanted) != _filled(dict(enumerate(now.cells))):
            edit = next(iter(by_row[row].values()))
            raise ValueError(f'the copy would not be read with "{edit.text}" in {edit.place}')


def _line_end(text: str) -> str:
    return text[len(text.rstrip("\r\n")) :]


def _filled(cells: Mapping[int, str]) -> dict[int, str]:
    """Return the cells that hold anything, without the spaces that align them."""
    return {position: cell.lstrip(" ") for position, cell in cells.items() if cell}
