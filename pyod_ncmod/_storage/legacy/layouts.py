"""The layout of a detector of formats 1 to 3."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.column import Column
from pyod_ncmod._tables.table import ParsedColumn, Table
from pyod_ncmod._views.reading.layout import Layout

from .columns import FormerColumn


@stored("former layout", "n_features columns keys labels automatic types feature_names embeddings")
@dataclass(frozen=True)
class FormerLayout(Layout):
    """The layout of a detector that a check or an ensemble may have fitted on converted frames.

    Those had the word "stray" for each unreadable cell. Where it was common, the detector's own
    column took it for the mark of a blank.
    """

    def values_of(self, parsed: ParsedColumn, column: Column) -> Array:
        given = parsed.column
        if isinstance(given, FormerColumn) and isinstance(column, FormerColumn) and given.offset:
            # Such a column restores its huge integers as floats, which would round them.
            return parsed.values + float(given.offset - column.offset)
        values = super().values_of(parsed, column)
        if "stray" in column.blanks:
            return np.where(np.isinf(values), np.nan, values)
        return values

    def cells_to_embed(self, table: Table) -> pd.DataFrame:
        cells = table.restored()
        for name, values in table.values.items():
            is_stray = np.isinf(values.to_numpy())
            if is_stray.any():
                word = "inf" if table.columns[name].is_plain else "stray"
                cells[name] = cells[name].astype(object).mask(is_stray, word)
        return cells
