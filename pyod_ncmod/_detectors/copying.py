"""Store parameters without tying a file to other libraries."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from pyod_ncmod._views.reading.layout import Layout


def plain(value: Any) -> Any:
    """Turn the containers of NumPy, pandas and the like into Python's."""
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(plain, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    for method in ("tolist", "to_list"):
        if hasattr(value, method):
            return plain(getattr(value, method)())
    return value


def without_callables(spec: Any, layout: Layout) -> Any:
    """Replace selectors, which may not even be picklable, by the columns that they chose."""
    entries = spec.values() if isinstance(spec, Mapping) else spec if np.iterable(spec) else [spec]
    if not any(map(callable, entries)):
        return spec
    columns = [layout.column_names(view) for view in range(len(layout.columns))]
    return dict(zip(layout.keys, columns, strict=True)) if layout.keys else columns
