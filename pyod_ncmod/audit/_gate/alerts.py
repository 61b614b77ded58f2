"""What concerns a table as a whole, as data and in words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pyod_ncmod.audit._words import count, examples

_MAX_COLUMNS = 99  # that a sentence names
_SENTENCES = {
    "reading": "{detail}",
    "few rows": "{table} has only {rows}, where {detail}.",
    "cut off": "{table} ends in the middle of a line.",
    "old rows": "{table} repeats the first table in {share:.0%} of its rows.",
    "far dates": "{column} lies decades from the first table's dates in {rows}: {values}.",
    "new columns": "New columns, which were not checked: {columns}.",
    "lost columns": "Columns that are now missing: {columns}.",
    "more blanks": "{column} has more blanks: {share:.0%} of its cells, up from {before:.0%}.",
    "collapsed": "{column} has collapsed to one value: it is {values} in {rows}.",
    "frozen": "{column} is stuck at {values} for {rows} on end.",
    "missing group": "{column} lacks {detail}, which always had many rows in the first table.",
    "shuffled": "Columns that no longer go with the rest of their rows: {columns}.",
    "new categories": "{column} has new categories in {rows}: {values}.",
    "renamed": "{column} has new categories in {rows}: {values}. They seem to replace {detail}.",
    "changed constant": "{column} was always {detail}, but is {values} in {rows}.",
    "changed type": "{column} no longer holds {detail}s. It was not checked.",
    "changed unit": "{column} {detail}. It was not checked.",
    "unmatched keys": "Unmatched keys{join}: no record is joined to {rows} ({values}).",
    "blank keys": "Blank keys{join}: {rows} cannot be joined.",
    "respelled keys": "Keys{join} that differ from a record's only in type, case or spaces: {rows} "
    "({values}). They were matched here, but an exact join would lose them.",
    "duplicated joined keys": "Duplicated keys in the joined table{join}: {rows} ({values}). The "
    "first record of each key was used.",
    "blank joined keys": "Blank keys in the joined table{join}: {rows}.",
    "duplicated rows": "Duplicated rows: {rows} ({values}) only repeat earlier ones.",
    "duplicated but for ids": "Rows that repeat earlier ones but for their ids: {rows} ({values}).",
    "duplicated ids": "Duplicated ids: {rows} ({values}) have the id of an earlier, different row.",
    "blank ids": "Blank ids: {column} is blank in {rows} ({values}).",
}


@dataclass(frozen=True)
class Alert:
    """Something that is wrong or new in a table as a whole. ``str`` says it."""

    kind: str  # a key of ``_SENTENCES``
    table: str
    columns: Sequence[str] = ()
    n_rows: int | None = None  # that it concerns
    share: float | None = None  # of the table's rows
    share_before: float | None = None  # in the first table
    values: Sequence[Any] = ()  # the cells or keys concerned, or else the labels of the rows
    detail: str = ""
    is_fatal: bool = False  # the delivery is broken, whatever share of suspect rows is allowed
    is_limited: bool = False  # its share is held against the one that is allowed

    def fails(self, fail_above: float) -> bool:
        return self.is_fatal or (self.is_limited and (self.share or 0) > fail_above)

    def __str__(self) -> str:
        return _SENTENCES[self.kind].format(
            table=self.table,
            column=", ".join(self.columns),
            columns=examples(self.columns, _MAX_COLUMNS),
            rows=count(self.n_rows or 0, "row"),
            share=self.share,
            before=self.share_before,
            values=examples(self.values),
            detail=self.detail,
            join=f" ({self.detail})" if self.detail else "",
        )
