"""Find the views in events: rows that come as dicts, as a service gets them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .containers import are_events, column_of_cells
from .images import is_image
from .layout import Layout


def as_fitted(X: Any, layout: Layout) -> Any:
    """Return events as views if their keys name the views of a fit, and leave other input alone.

    One dict of single cells is a list of one event.
    """
    if isinstance(X, Mapping) and any(map(_is_cell, X.values())):
        X = [X]
    if not (are_events(X) and layout.keys):
        return X
    keys = {key for event in X for key in event}
    names = [name for labels in layout.labels for name in labels or []]
    has_columns = all(layout.labels) and keys >= set(names)
    if has_columns or not keys >= set(layout.keys):
        return X
    views = {key: [event.get(key) for event in X] for key in layout.keys}
    encoded = [layout.keys[view] for view in layout.encoded_views]
    return {key: values if key in encoded else _view(values) for key, values in views.items()}


def _view(values: list[Any]) -> Any:
    """Return one view from what each event has for it: a cell, a vector, a dict or ``None``."""
    given = [value for value in values if value is not None]
    if not given:
        return None
    if isinstance(given[0], Mapping):
        return [value or {} for value in values]
    if _is_cell(given[0]):
        return pd.Series(column_of_cells(values))
    blank = np.full(np.shape(given[0]), np.nan)
    return np.array([blank if value is None else value for value in values])


def _is_cell(value: Any) -> bool:
    is_scalar = value is not None and pd.api.types.is_scalar(value)
    return is_scalar or isinstance(value, os.PathLike) or is_image(value)
