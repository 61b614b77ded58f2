"""A table whose columns have been read: each cell as it was written, beside its value."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array

from .column import STRAY, Column


class ParsedColumn(NamedTuple):
    """One column of a ``Table``."""

    column: Column
    written: pd.Series
    values: Array

    def restored(self) -> pd.Series:
        """Return cells that need no spelling, such as time stamps. A stray cell becomes a blank."""
        if self.column.holds_words:
            return self.written.astype(object).mask(np.isnan(self.values), None)
        known = np.where(np.isinf(self.values), np.nan, self.values)
        is_plain = self.column.is_plain or self.column.constant is not None
        return pd.Series(known if is_plain else self.column.restore(known), self.written.index)

    def read_as(self, column: Column) -> Array:
        """Return the values that another column gives these cells, as for another time zone."""
        if column == self.column:
            return self.values
        cells = self.restored()
        column.check(cells)
        values = column.parse(cells)
        return values if column.holds_words else np.where(np.isinf(self.values), STRAY, values)


@dataclass(frozen=True, eq=False)
class Table:
    """Cells as they were written, their typed columns, and their values.

    A detector takes it as it is, as ``X`` or as a view, and neither infers nor parses again.
    """

    written: pd.DataFrame
    columns: dict[Any, Column]  # in the order of ``written``
    values: pd.DataFrame  # as ``Column.parse`` gives them; a column that is not used may have none
    # Whether time may pass between a fit and the rows that are scored. If not, a date past those
    # of the fit is as suspect as any other unusual value.
    expects_later_dates: bool = True

    @classmethod
    def parse(cls, written: pd.DataFrame, columns: Mapping[Any, Column]) -> Table:
        """Read the cells of each column that is used."""
        values = {
            name: column.parse(written[name]) for name, column in columns.items() if column.is_used
        }
        return cls(written, dict(columns), pd.DataFrame(values, range(len(written))))

    def __len__(self) -> int:
        return len(self.written)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.columns)

    def column_at(self, position: int) -> ParsedColumn:
        name = list(self.columns)[position]
        values = self.values[name].to_numpy() if name in self.values else np.zeros(len(self))
        return ParsedColumn(self.columns[name], self.written.iloc[:, position], values)

    def take(self, rows: Array) -> Table:
        """Return the rows at these positions."""
        return replace(self, written=self.written.iloc[rows], values=self.values.iloc[rows])

    def select(self, names: Iterable[Any]) -> Table:
        """Return these columns, in this order."""
        positions = {name: position for position, name in enumerate(self.columns)}
        columns = {name: self.columns[name] for name in names}
        return replace(
            self,
            written=self.written.iloc[:, [positions[name] for name in columns]],
            columns=columns,
            values=self.values[[name for name in columns if name in self.values]],
        )

    def with_values(self, values: Mapping[str, Any]) -> Table:
        """Return it with other values in some columns. Their cells stay as they were written."""
        return replace(self, values=self.values.assign(**values))

    def blanked(self, names: Collection[str]) -> Table:
        """Return it with blanks for the values of these columns."""
        return self.with_values({name: np.nan for name in names if name in self.values})

    def joined(self, other: Table, records: Array) -> Table:
        """Put beside each row the row of ``other`` that ``records`` names, or blanks for -1."""
        return replace(
            self,
            written=_joined(self.written, other.written, records),
            columns=self.columns | other.columns,
            values=_joined(self.values, other.values, records),
        )

    def restored(self) -> pd.DataFrame:
        """Return a frame of the cells of ``ParsedColumn.restored``."""
        cells = [self.column_at(position).restored() for position in range(len(self.columns))]
        return pd.concat(cells, axis=1).set_axis(self.written.columns, axis=1)


def _joined(left: pd.DataFrame, right: pd.DataFrame, records: Array) -> pd.DataFrame:
    # Nullable integers stay whole where a row has no record.
    integers = right.select_dtypes(include="signedinteger", exclude="timedelta")
    right = right.astype(dict.fromkeys(integers, "Int64"))
    taken = right.reset_index(drop=True).reindex(records).reset_index(drop=True)
    return pd.concat([left.reset_index(drop=True), taken], axis=1).set_axis(left.index)
