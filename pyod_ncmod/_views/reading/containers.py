"""Read one array, frame or tensor as a matrix or a pandas frame, without needless copies."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy import sparse
from sklearn.utils import check_array

from pyod_ncmod._math.arrays import Array, Matrix, cells, dense, map_cells
from pyod_ncmod._tables.numbers import LARGEST_EXACT
from pyod_ncmod._tables.table import Table

from .images import is_image

HEAD_ROWS = 64  # that a first look at a matrix takes

_NUMBERS = ("boolean", "decimal", "empty", "floating", "integer", "mixed-integer-float")


@dataclass(frozen=True)
class Selection:
    """Some columns of a matrix that may be too large to copy. Indexing takes rows."""

    matrix: Matrix
    columns: Array

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], len(self.columns)

    @property
    def size(self) -> int:
        return self.matrix.size * len(self.columns) // self.matrix.shape[1]

    def __getitem__(self, rows: Array | slice) -> Matrix:
        return self.matrix[rows][:, self.columns]


def column_of(data: Any, index: int) -> pd.Series:
    """Return one column of a frame, a ``Table``, a matrix or a ``Selection``."""
    if isinstance(data, Table):
        return column_of(data.written, index)
    if is_frame(data):
        return data.iloc[:, index]
    if isinstance(data, Selection):
        return column_of(data.matrix, data.columns[index])
    return pd.Series(np.asarray(dense(data[:, [index]])[:, 0], np.float64))


def is_frame(data: Any) -> bool:
    return isinstance(data, pd.DataFrame)


def as_frame(data: Any) -> Any:
    """Turn a ``Table`` into a frame, and leave other data as it is."""
    return data.restored() if isinstance(data, Table) else data


def to_pandas(data: Any, where: str) -> Any:
    """Turn a frame or series of any library into one of pandas, and leave other data as it is."""
    if isinstance(data, str | os.PathLike):
        raise TypeError(f"{where} is a text or a path. Read the file first, as with pandas.")
    if are_events(data):
        return _from_events(data)
    library = type(data).__module__.partition(".")[0]
    if library == "narwhals":
        return to_pandas(data.to_native(), where)
    if library == "dask" or type(data).__name__ == "LazyFrame":
        if hasattr(type(data), "columns"):
            cure = "Use pyod_ncmod.distributed" if library == "dask" else "Call .collect() first"
            raise TypeError(f"{where} is a lazy frame. {cure}.")
        return data
    if library == "pyarrow":
        return _from_arrow(data)
    if isinstance(data, pd.DataFrame | pd.Series):
        return data
    if isinstance(data, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(data)
    if nw.dependencies.is_into_series(data):
        return _to_series(nw.from_native(data, series_only=True))
    if nw.dependencies.is_into_dataframe(data):
        frame = nw.from_native(data, eager_only=True)
        return pd.DataFrame({name: _to_series(frame[name]) for name in frame.columns})
    return data


def are_events(X: Any) -> bool:
    """Whether ``X`` is a list of dicts."""
    is_list = isinstance(X, list | tuple) and len(X) > 0
    return is_list and all(isinstance(item, Mapping) for item in X)


def _from_events(events: Sequence[Mapping[Any, Any]]) -> pd.DataFrame:
    """Return a row for each event, with a blank for a key that it lacks."""
    keys = dict.fromkeys(key for event in events for key in event)
    return pd.DataFrame(
        {key: column_of_cells([event.get(key) for event in events]) for key in keys}
    )


def column_of_cells(cells: list[Any]) -> Any:
    """Return cells in the type that they share. A null would turn long integers into floats."""
    is_long = any(isinstance(cell, int) and abs(cell) > LARGEST_EXACT for cell in cells)
    return pd.Series(cells, dtype=object) if is_long and None in cells else cells


def _from_arrow(data: Any) -> Any:
    """Convert Arrow data, with long keys kept exact. Beside a null, pandas would make floats."""
    arrow = sys.modules["pyarrow"]
    exact = {arrow.int64(): pd.Int64Dtype(), arrow.uint64(): pd.UInt64Dtype()}
    data = arrow.table(data) if hasattr(data, "schema") else data
    data = _in_microseconds(data, arrow)
    columns = data.columns if hasattr(data, "schema") else [data]
    has_nulls = any(column.type in exact and column.null_count for column in columns)
    return data.to_pandas(types_mapper=exact.get if has_nulls else None)


def _in_microseconds(data: Any, arrow: Any) -> Any:
    """Cut the nanoseconds off a table's or an array's times of day, as Python's have none."""
    if not hasattr(data, "schema"):
        is_finer = data.type == arrow.time64("ns")
        return data.cast(arrow.time64("us"), safe=False) if is_finer else data
    for index, field in enumerate(data.schema):
        if field.type == arrow.time64("ns"):
            data = data.set_column(index, field.name, _in_microseconds(data[index], arrow))
    return data


def _to_series(column: Any) -> pd.Series:
    """Convert a column of narwhals. The frames' own ``to_pandas`` would need pyarrow."""
    dtype = column.dtype
    if dtype == nw.Datetime and dtype.time_zone:
        instants = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return _to_series(instants).dt.tz_localize("UTC").dt.tz_convert(dtype.time_zone)
    if dtype in (nw.Int64, nw.UInt64) and column.null_count():
        return pd.Series(column.to_list(), dtype=str(dtype), name=column.name or None)
    is_native = dtype.is_numeric() and dtype not in (nw.Decimal, nw.Int128, nw.UInt128)
    if is_native or dtype in (nw.Datetime, nw.Date, nw.Duration):
        return pd.Series(column.to_numpy(), name=column.name or None)
    return pd.Series(column.to_list(), dtype=object, name=column.name or None)


def column_labels(data: Any) -> list[Any] | None:
    """Return the labels of a frame's columns, or ``None`` for data without any."""
    if isinstance(data, Table):
        return column_labels(data.written)
    if is_frame(data):
        return data.columns.tolist()
    if isinstance(data, pd.Series) and isinstance(data.name, str) and data.name:
        return [data.name]
    return None


def rank(data: Any) -> int:
    """Count dimensions without converting the data."""
    if isinstance(data, list | tuple):
        return 1 + (rank(data[0]) if data else 0)
    if isinstance(data, Mapping):  # one row
        return 1
    if is_image(data):  # one cell, whose pixels may not have been read
        return 0
    return len(data.shape) if hasattr(data, "shape") else np.ndim(data)


def shared_index(views: dict[str, Any]) -> Any:
    """Return the index of the pandas views, if any. They must line up: rows pair by position."""
    pandas = pd.DataFrame | pd.Series
    indexes = [(view, data.index) for view, data in views.items() if isinstance(data, pandas)]
    for view, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise ValueError(
                f"The index of {view} differs from that of {indexes[0][0]}, in order or in "
                "labels. Align them with .loc or .reindex, or pass .to_numpy() if the rows "
                "already correspond by position."
            )
    return indexes[0][1] if indexes else None


def as_table(data: Any, where: str, *, is_view: bool) -> Any:
    """Return a matrix if all cells are numbers, and else a pandas frame. A ``Table`` stays one."""
    if isinstance(data, Table):
        return data
    if isinstance(data, list | tuple):
        with contextlib.suppress(ValueError):  # as_matrix explains ragged rows
            array = np.asarray(data)
            data = np.array(data, object) if array.dtype.kind == "U" else array
    dimensions = (1, 2) if is_view else (2,)
    if isinstance(data, np.ndarray) and data.dtype.kind in "OUTmM" and data.ndim in dimensions:
        if data.dtype != object or all(map(pd.api.types.is_scalar, data.flat)):
            data = pd.DataFrame(data).infer_objects()
    elif isinstance(data, pd.Series) and is_view:
        data = data.to_frame()
    if is_frame(data) and data.size and any(dtype.kind not in "iuf" for dtype in data.dtypes):
        return data
    if is_frame(data) and np.isinf(data.to_numpy(np.float64, na_value=np.nan)).any():
        return data  # in a table, that is a cell like any other that is no number
    if _has_huge_integers(data) and data.ndim in dimensions:
        return pd.DataFrame(data)
    return as_matrix(data, where, is_view=is_view)


def _has_huge_integers(data: Any) -> bool:
    """Whether the first rows hold integers that a float would round."""
    if is_frame(data):
        head = data.iloc[:HEAD_ROWS].select_dtypes("integer").to_numpy(np.float64, na_value=0)
    elif isinstance(data, np.ndarray) and data.ndim and data.dtype.kind in "iu":
        head = np.ma.filled(data[:HEAD_ROWS], 0)
    else:
        return False
    return bool((np.abs(head) > LARGEST_EXACT).any())


def as_matrix(data: Any, where: str, *, is_view: bool) -> Matrix:
    """Return a numeric 2-D array or CSR array. A view may also be 1-D or image-shaped."""
    if is_frame(data):
        others = data.loc[:, [dtype.kind not in "biuf" for dtype in data.dtypes]]
        wrong = [name for name, cells in others.items() if infer_dtype(cells) not in _NUMBERS]
        if wrong:
            raise TypeError(
                f"{where}: the columns {wrong} must hold numbers here. Encode text and dates, or "
                "fit a new NCMOD, which reads them."
            )
        data = data.to_numpy(np.float64, na_value=np.nan)
    elif "torch" in sys.modules and isinstance(data, sys.modules["torch"].Tensor):
        data = _from_torch(data)
    elif np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    elif isinstance(data, np.matrix):
        data = np.asarray(data)
    if sparse.issparse(data) and data.ndim == 1 and is_view:
        data = data.reshape(-1, 1)
    try:
        matrix = check_array(
            data,
            accept_sparse="csr",
            ensure_all_finite=False,
            ensure_2d=not is_view,
            allow_nd=is_view,
        )
        if matrix.dtype.kind in "mM":
            raise TypeError("dates are not numbers")
        if matrix.dtype == object:
            matrix = matrix.astype(np.float64)
    except (ValueError, TypeError) as error:
        raise type(error)(
            f"{where} is not a table of real numbers ({error}). Give rows of equal length, a "
            "data frame, or a list of such tables as views."
        ) from error
    if sparse.issparse(matrix):
        return sparse.csr_array(matrix)
    return matrix.reshape(len(matrix), -1)


def _from_torch(tensor: Any) -> Matrix:
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()  # NumPy has no bfloat16
    if "sparse" not in str(tensor.layout):
        return tensor.numpy()
    tensor = tensor.to_sparse_coo().coalesce()
    return sparse.coo_array((tensor.values().numpy(), tensor.indices().numpy()), tensor.shape)


def as_floats(block: Matrix, where: str, rows: Array) -> Matrix:
    """Copy to float64, and refuse infinities. ``rows`` numbers the block's rows for messages."""
    if sparse.issparse(block):
        block = block.astype(np.float64)
        block.sum_duplicates()
    else:
        block = np.array(block, np.float64, order="C")
    if np.isinf(cells(block)).any():
        first = count_by_row(block, np.isinf).nonzero()[0][0]
        raise ValueError(
            f"{where} contains infinity, first in row {rows[first]}. Replace it with a finite "
            "value, or drop the row."
        )
    return block


def count_by_row(block: Matrix, test: Callable[[Array], Array]) -> Array:
    """Count the cells of each row that pass a test. A sparse block's zeros are not tested."""
    return dense(map_cells(block, test).sum(axis=1))
