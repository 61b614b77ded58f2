"""Fitted state as plain arrays and values, so that stored models outlive refactoring.

The names given to ``stored`` and the fields of those classes are the file format. To change
one, raise ``FORMAT`` and convert older states in ``unpack``.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

FORMAT = 1

_Class = TypeVar("_Class", bound=type)
_CLASSES: dict[str, type] = {}
_NAMES: dict[type, str] = {}


def stored(name: str) -> Callable[[_Class], _Class]:
    """Let a dataclass be stored under a name that does not depend on where it is defined."""

    def register(cls: _Class) -> _Class:
        _CLASSES[name], _NAMES[cls] = cls, name
        return cls

    return register


def pack(params: dict[str, Any], fitted: dict[str, Any]) -> dict[str, Any]:
    return {"format": FORMAT, "params": params, "fitted": _encode(fitted)}


def unpack(state: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    if state["format"] > FORMAT:
        raise ValueError(
            f"This model was stored in format {state['format']}, but this release of pyod_ncmod "
            f"reads formats up to {FORMAT}. Upgrade pyod_ncmod to open it."
        )
    return state["params"], _decode(state["fitted"])


def _encode(value: Any) -> Any:
    if type(value) in _NAMES:
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"__record__": _NAMES[type(value)], **_encode(fields)}
    if sparse.issparse(value):
        arrays = [value.data, value.indices, value.indptr]
        return {"__record__": "csr", "arrays": arrays, "shape": value.shape}
    if isinstance(value, dict):
        return {key: _encode(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_encode(item) for item in value]
    return value


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode(item) for item in value]
    if isinstance(value, np.ndarray):
        # joblib hands its workers read-only maps, which torch cannot wrap.
        return np.require(value, requirements=["W", "E"])
    if not isinstance(value, dict):
        return value
    fields = {key: _decode(item) for key, item in value.items()}
    name = fields.pop("__record__", None)
    if name == "csr":
        return sparse.csr_array(tuple(fields["arrays"]), fields["shape"])
    return fields if name is None else _CLASSES[name](**fields)
