"""Turn the ``views`` parameter into column indices."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any, Literal, TypeAlias

import numpy as np

from pyod_ncmod._math.arrays import Array

ViewsSpec: TypeAlias = (
    int | Literal["auto"] | Sequence[Any] | Mapping[Any, Any] | Callable[[Any], Any] | None
)


def is_auto(spec: Any) -> bool:
    return isinstance(spec, str) and spec == "auto"


def call(spec: ViewsSpec, X: Any) -> Any:
    """Replace the callables in a spec, such as scikit-learn's selectors, by what they choose."""

    def columns(entry: Any) -> Any:
        if not callable(entry):
            return entry
        chosen = entry(X)
        is_mask = np.ndim(chosen) == 1 and np.asarray(chosen).dtype == bool
        return np.flatnonzero(chosen) if is_mask else chosen

    spec = spec(X) if callable(spec) else spec
    if isinstance(spec, Mapping):
        return {name: columns(entry) for name, entry in spec.items()}
    return [columns(entry) for entry in spec] if isinstance(spec, list | tuple) else spec


def resolve(spec: ViewsSpec, n_features: int, labels: list[Any] | None) -> list[Array]:
    """Return each view's column indices in a matrix whose columns may have ``labels``."""
    if _is_integer(spec):
        return _equal_blocks(spec, n_features)
    if not isinstance(spec, Mapping | list | tuple | np.ndarray):
        raise TypeError(
            f"views must be None, 'auto', a number of views, or a list or dict with one entry per "
            f"view; got {spec!r}."
        )
    if len(spec) == 0:
        raise ValueError("views is empty. Give at least one view, or None for one view of all.")
    if not isinstance(spec, Mapping) and all(map(_is_integer, spec)):
        columns = _blocks_of_widths(list(spec), n_features)
    else:
        entries = spec.items() if isinstance(spec, Mapping) else enumerate(spec)
        columns = [_columns(entry, f"view {name!r}", n_features, labels) for name, entry in entries]
    unused = np.setdiff1d(np.arange(n_features), np.concatenate(columns))
    if len(unused):
        shown = [labels[index] for index in unused] if labels else f"from {unused[0]} on"
        warnings.warn(
            f"No view covers {len(unused)} of the {n_features} columns, {shown}, "
            "so they are ignored. Add them to a view, or drop them.",
            stacklevel=2,
        )
    return columns


def around_label(label: Any, n_features: int, labels: list[Any] | None) -> dict[Any, list[Any]]:
    """Return the spec in which one column, by name or position, is a view beside the rest."""
    if n_features < 2:
        raise ValueError(f"X has nothing beside the label {label!r} to judge it by.")
    position = _column(label, "label", n_features, labels)
    others = [index for index in range(n_features) if index != position]
    return {"rest" if label == "features" else "features": others, label: [position]}


def around_columns(apart: list[Any], n_features: int, labels: list[Any] | None) -> dict[Any, Any]:
    """Return the spec in which each of these columns is a view, and the rest is one more."""
    spec = {key: [_column(key, "encoders", n_features, labels)] for key in apart}
    others = [index for index in range(n_features) if [index] not in spec.values()]
    return {"rest" if "features" in spec else "features": others, **spec} if others else spec


def _is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _equal_blocks(count: Any, n_features: int) -> list[Array]:
    if not 1 <= count <= n_features:
        raise ValueError(
            f"views={count} cannot be cut from {n_features} feature(s). "
            f"Ask for 1 to {n_features} views."
        )
    return list(np.array_split(np.arange(n_features), count))


def _blocks_of_widths(widths: list[int], n_features: int) -> list[Array]:
    if min(widths) < 1 or sum(widths) > n_features:
        raise ValueError(
            f"views={widths} is read as the views' widths, which must be positive and fit in the "
            f"{n_features} columns of X. To name columns, give each view its own list."
        )
    return list(np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1]))


def _columns(entry: Any, view: str, n_features: int, labels: list[Any] | None) -> Array:
    """Return the positions of the columns that one view's entry selects."""
    if isinstance(entry, slice):
        bounds = [bound for bound in (entry.start, entry.stop) if bound is not None]
        if not all(_is_integer(bound) and abs(bound) <= n_features for bound in bounds):
            raise ValueError(
                f"{view}: {entry} is out of range. Use whole numbers within the {n_features} "
                "columns of X, or a list of names."
            )
        columns = np.arange(n_features)[entry]
    elif np.ndim(entry) == 1:
        columns = np.array([_column(item, view, n_features, labels) for item in entry], int)
    else:
        raise TypeError(
            f"{view}: expected a slice, a range, or a list of column indices or names; got "
            f"{entry!r}. A single column goes in a list too."
        )
    if len(columns) == 0:
        raise ValueError(f"{view} is empty: {entry!r} selects no column. Give it at least one.")
    if len(np.unique(columns)) < len(columns):
        raise ValueError(f"{view} names a column twice. List each of its columns once.")
    return columns


def _column(item: Any, view: str, n_features: int, labels: list[Any] | None) -> int:
    """Return the position of a column that is given by its name or its index."""
    if _is_integer(item):
        if not -n_features <= item < n_features:
            raise ValueError(
                f"{view}: column {item} is out of range. X has {n_features} columns, so use "
                f"indices from 0 to {n_features - 1}."
            )
        if labels and labels[item] != item and item in labels:
            raise ValueError(
                f"{view}: {item} is both the position of one column and the label of another. "
                "Give the columns text names, or pass X.to_numpy() to select by position."
            )
        return int(item) % n_features
    if not isinstance(item, str):
        raise TypeError(f"{view}: {item!r} is neither a column index nor a column name.")
    if labels is None:
        raise ValueError(
            f"{view} names the column {item!r}, but X has no column names. Pass a data frame, or "
            "use indices, as you must inside ensembles and pipelines that drop the names."
        )
    if labels.count(item) != 1:
        raise ValueError(
            f"{view}: X has {labels.count(item)} columns named {item!r}. Use a name that occurs "
            f"once; the first are {labels[:8]}."
        )
    return labels.index(item)
