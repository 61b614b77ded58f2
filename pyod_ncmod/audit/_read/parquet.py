"""Read a Parquet file. Its columns have names and types already."""

from __future__ import annotations

import re
from pathlib import Path

import pyarrow.parquet as pq

from pyod_ncmod._views.reading.containers import to_pandas

from .grid import Format, Grid
from .limits import check_width


def read_parquet(path: Path, form: Format) -> Grid:
    """Return a file's cells under their column names, with a stored index as further columns."""
    # Spark's INT96 stamps span the years 1 to 9999, which overflow in nanoseconds.
    unit = "ns" if form.skips_decoding else "us"
    with pq.ParquetFile(path, coerce_int96_timestamp_unit=unit) as file:
        fields = file.schema_arrow.names
        check_width(path.name, len(fields))
        table = to_pandas(file.read(), path.name)
    positions = {name.strip(): position for position, name in enumerate(fields)}
    # A stored index is a column too, unless it only numbers the rows.
    for level, name in enumerate(table.index.names):
        cells = table.index.get_level_values(level)
        is_nameless = name is None or re.fullmatch(r"__\w*index\w*__", str(name))
        title = "index" if is_nameless else name
        if title not in table and not (is_nameless and cells.dtype.kind in "iu"):
            table.insert(0, title, cells.array)
            field = f"__index_level_{level}__" if name is None else name
            if field in positions:
                positions[title] = positions[field]
    table = table.set_axis([str(name).strip() for name in table], axis=1)
    return Grid(table.set_axis(range(1, len(table) + 1)), form, positions=positions)
