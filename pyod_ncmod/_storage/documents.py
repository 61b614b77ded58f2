"""Plain state as strict JSON, with its larger arrays set apart.

What JSON lacks is an object with a ``__type__``. No type names code, other than our detectors.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyod_ncmod._base.classes import public_path, restore_detector

_TYPE = "__type__"
_INLINE_SIZE = 32  # an array with more items is set apart
_NUMBER_KINDS = "biuf"  # of NumPy's types
_TEXT_KINDS = "SU"
_PLAIN_KINDS = _NUMBER_KINDS + _TEXT_KINDS
_SCALARS = (type(None), bool, int, float, str, bytes)


class NotPlain(TypeError):
    """Raised for an object that only a pickle could hold. The object is its argument."""


def to_document(value: Any, put: Callable[[NDArray[Any]], str]) -> Any:
    """Return ``value`` as JSON can hold it. ``put`` sets an array apart, and returns its name."""

    def each(items: Any) -> list[Any]:
        return [to_document(item, put) for item in items]

    kind = type(value)
    if value is None or kind in (bool, int, str):
        return value
    if kind is float:
        return value if math.isfinite(value) else {_TYPE: "float", "value": repr(value)}
    if kind is list:
        return each(value)
    if kind is dict and _TYPE not in value and all(type(key) is str for key in value):
        return dict(zip(value, each(value.values()), strict=True))
    if kind is dict:
        return {_TYPE: "dict", "keys": each(value), "values": each(value.values())}
    if kind is tuple:
        return {_TYPE: "tuple", "items": each(value)}
    if kind in (slice, range):
        return {_TYPE: kind.__name__, "items": each([value.start, value.stop, value.step])}
    if kind is bytes:
        return {_TYPE: "bytes", "hex": value.hex()}
    if isinstance(value, np.generic) and value.dtype.kind in _PLAIN_KINDS:
        return {_TYPE: "scalar", "dtype": value.dtype.name, "item": to_document(value.item(), put)}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {_TYPE: "cells", "shape": list(value.shape), "items": each(map(_cell, value.flat))}
    if isinstance(value, np.ndarray) and value.dtype.kind in _PLAIN_KINDS:
        # JSON would lose a column-major layout, and the layout decides how a product is rounded.
        if value.size > _INLINE_SIZE or value.dtype.kind in _TEXT_KINDS or np.isfortran(value):
            return {_TYPE: "npy", "file": put(value)}
        items = each(value.ravel().tolist())
        return {_TYPE: "array", "dtype": value.dtype.name, "shape": [*value.shape], "items": items}
    path = public_path(kind)
    if path:
        return {_TYPE: "detector", "class": path, "state": to_document(value.__getstate__(), put)}
    raise NotPlain(value)


def _cell(cell: Any) -> Any:
    """Return a cell as it is if it is a scalar, and otherwise its text.

    A category may be any object, but the scores see only its text.
    """
    is_number = isinstance(cell, np.generic) and cell.dtype.kind in _NUMBER_KINDS
    return cell if is_number or type(cell) in _SCALARS else str(cell)


def from_document(node: dict[str, Any], get: Callable[[str], NDArray[Any]]) -> Any:
    """Undo ``to_document`` for one JSON object, whose content is already converted."""
    match node.get(_TYPE):
        case None:
            return node
        case "float":
            return float(node["value"])
        case "dict":
            return dict(zip(node["keys"], node["values"], strict=True))
        case "tuple":
            return tuple(_listed(node["items"]))
        case "slice":
            return slice(*_listed(node["items"]))
        case "range":
            return range(*_listed(node["items"]))
        case "bytes":
            return bytes.fromhex(node["hex"])
        case "scalar" if type(node["item"]) in (str, bytes):
            return node["item"]
        case "scalar":
            return _numbers([node["item"]], node["dtype"])[0]
        case "cells":
            return as_cells(node["items"]).reshape(node["shape"])
        case "array":
            return _numbers(node["items"], node["dtype"]).reshape(node["shape"])
        case "npy":
            return get(node["file"])
        case "detector":
            return restore_detector(node["class"], node["state"])
    raise ValueError(f"it holds the unknown type {node[_TYPE]!r}")


def as_cells(items: list[Any]) -> NDArray[Any]:
    """Return a flat array of objects, even if the items are sequences."""
    return np.fromiter(items, object, len(_listed(items)))


def _numbers(items: list[Any], dtype: str) -> NDArray[Any]:
    """Return an array of a numeric type, and refuse any other type."""
    if np.dtype(dtype).kind not in _NUMBER_KINDS:
        raise ValueError(f"it holds numbers of the type {dtype!r}")
    return np.fromiter(items, dtype, len(_listed(items)))


def _listed(items: Any) -> list[Any]:
    """Return ``items`` if it is a list, and refuse anything else.

    A range in place of a list could stand for more than the memory holds.
    """
    if type(items) is not list:
        raise ValueError("a list in it is of another type")
    return items
