"""Read one array, frame or tensor as a numeric matrix, without copying what need not be."""

from __future__ import annotations

import sys
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .views import Array, Matrix, Views, cells, dense

_TEXT = (nw.String, nw.Categorical, nw.Enum)


def is_frame(data: Any) -> bool:
    return nw.dependencies.is_into_dataframe(data)


def column_labels(data: Any) -> list[Any] | None:
    if is_frame(data):
        return list(data.columns)
    if nw.dependencies.is_into_series(data) and isinstance(data.name, str) and data.name:
        return [data.name]
    return None


def rank(data: Any) -> int:
    """Count dimensions without converting the data."""
    if isinstance(data, list | tuple):
        return 1 + (rank(data[0]) if data else 0)
    return len(data.shape) if hasattr(data, "shape") else np.ndim(data)


def select_columns(frame: Any, columns: Array) -> Any:
    if nw.dependencies.is_pandas_like_dataframe(frame):
        return frame.iloc[:, columns]
    return nw.from_native(frame, eager_only=True)[:, columns.tolist()].to_native()


def check_same_index(tables: dict[str, Any]) -> None:
    """Refuse pandas views whose rows do not line up, since rows are paired by position."""
    indexes = [
        (view, table.index)
        for view, table in tables.items()
        if nw.dependencies.is_pandas_like_dataframe(table)
        or nw.dependencies.is_pandas_like_series(table)
    ]
    for view, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise ValueError(
                f"The index of {view} differs from that of {indexes[0][0]}, in order or in "
                "labels. Align them with .loc or .reindex, or pass .to_numpy() if the rows "
                "already correspond by position."
            )


def as_matrix(data: Any, where: str, *, is_view: bool) -> Matrix:
    """Return a numeric 2-D array or CSR array. A view may also be 1-D or image-shaped."""
    if nw.dependencies.is_into_series(data) and is_view:
        data = data.to_frame()
    if is_frame(data):
        _check_column_types(data, where)
    elif "torch" in sys.modules and isinstance(data, sys.modules["torch"].Tensor):
        data = _from_torch(data)
    elif np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    elif isinstance(data, np.matrix):
        data = np.asarray(data)
    elif sparse.issparse(data) and data.ndim == 1 and is_view:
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
            f"{where} is not a table of real numbers ({error}). Give rows of equal length, with "
            "text and dates encoded as numbers, or a list of such tables as views."
        ) from error
    if sparse.issparse(matrix):
        return sparse.csr_array(matrix)
    return matrix.reshape(len(matrix), -1)


def as_views(blocks: list[Matrix], names: list[str], rows: Array, holes: bool) -> Views:
    """Convert to float64, and take a view whose cells are all NaN as missing from that row."""
    cleaned = [_clean(block, name, rows, holes) for block, name in zip(blocks, names, strict=True)]
    present = np.column_stack([has for _, has in cleaned])
    if not present.any(axis=1).all():
        raise ValueError(
            f"Row {rows[present.any(axis=1).argmin()]} has no view: all of its cells are missing "
            "(NaN). Drop such rows."
        )
    return Views([block for block, _ in cleaned], present)


def _from_torch(tensor: Any) -> Matrix:
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()  # NumPy has no bfloat16
    if "sparse" not in str(tensor.layout):
        return tensor.numpy()
    tensor = tensor.to_sparse_coo().coalesce()
    return sparse.coo_array((tensor.values().numpy(), tensor.indices().numpy()), tensor.shape)


def _check_column_types(frame: Any, where: str) -> None:
    labels = list(frame.columns)
    if nw.dependencies.is_pandas_like_dataframe(frame):
        frame = frame.head(100).set_axis(range(len(labels)), axis=1)  # names may repeat
    for label, dtype in zip(labels, nw.from_native(frame).schema.dtypes(), strict=True):
        if dtype in _TEXT or dtype.is_temporal() or dtype.is_nested():
            raise TypeError(
                f"{where}: column {label!r} holds {dtype}, not numbers. Encode text and dates as "
                "numbers, or leave the column out."
            )


def _clean(block: Matrix, where: str, rows: Array, holes: bool) -> tuple[Matrix, Array]:
    if sparse.issparse(block):
        block = block.astype(np.float64)
        block.sum_duplicates()
    else:
        block = np.array(block, np.float64, order="C")
    values = cells(block)
    if np.isfinite(values).all():
        return block, np.ones(len(rows), bool)

    def count(flags: Array) -> Array:
        if sparse.issparse(block):
            flags = sparse.csr_array((flags, block.indices, block.indptr), block.shape)
        return dense(flags.sum(axis=1))

    infinite, blank = count(np.isinf(values)), count(np.isnan(values))
    if infinite.any():
        raise ValueError(
            f"{where} contains infinity, first in row {rows[infinite.nonzero()[0][0]]}. Replace "
            "it with a finite value, or drop the row."
        )
    missing = (blank == block.shape[1]) & holes
    stray = np.flatnonzero((blank > 0) & ~missing)
    if len(stray):
        raise ValueError(
            f"{where} contains NaN in row {rows[stray[0]]}. Impute single cells first, for "
            "example with sklearn.impute.SimpleImputer. A view counts as missing only if all of "
            "its cells are NaN and you have said what the views are."
        )
    values[np.isnan(values)] = 0
    return block, ~missing
