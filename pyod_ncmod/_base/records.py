"""Fitted state as plain arrays and values, so that stored models outlive refactoring.

The names and keys given to ``stored`` are the file format. To change one, raise ``FORMAT`` and
add a step to ``_storage.legacy.migrations``.
"""

from __future__ import annotations

import dataclasses
import importlib
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

FORMAT = 4
NAME_KEY = "__record__"

# The only way from the main path to older formats. It is taken when a file needs it.
_LEGACY = "pyod_ncmod._storage.legacy"
_GENERATORS = {
    name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
}

_Class = TypeVar("_Class", bound=type)
_CLASSES: dict[str, type] = {}  # by the name of their record
_RECORDS: dict[type, tuple[str, dict[str, str]]] = {}  # a class's name, and the field of each key


class NewerFormat(ValueError):
    """A later release stored the file."""


def stored(name: str, keys: str, /, **renamed: str) -> Callable[[_Class], _Class]:
    """Let a dataclass be stored under names that do not depend on those in the code.

    ``keys`` lists, with spaces between, the keys that equal a field's name. ``renamed`` maps any
    other key to its field.
    """
    fields = {key: key for key in keys.split()} | renamed

    def register(cls: _Class) -> _Class:
        declared = {field.name for field in dataclasses.fields(cls)}
        unmatched = declared ^ set(fields.values())
        if unmatched:
            raise TypeError(f"The stored keys of {cls.__name__} do not match {sorted(unmatched)}.")
        _CLASSES[name] = cls
        _RECORDS[cls] = (name, fields)
        return cls

    return register


def pack(params: dict[str, Any], fitted: dict[str, Any]) -> dict[str, Any]:
    """Return a detector's parameters and fitted attributes as plain state, with its format."""
    return {"format": FORMAT, "params": _encode(params), "fitted": _encode(fitted)}


def unpack(state: dict[str, Any], family: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Undo ``pack``, after migrating an older format. ``family`` tells the kind of detector."""
    if state["format"] > FORMAT:
        raise NewerFormat(
            f"This model was stored in format {state['format']}, but this release of pyod_ncmod "
            f"reads formats up to {FORMAT}. Upgrade pyod_ncmod to open it."
        )
    params = state["params"]
    fitted = state["fitted"]
    for number in range(state["format"], FORMAT):
        migrate = importlib.import_module(f"{_LEGACY}.migrations").MIGRATIONS[number]
        params, fitted = migrate(family, params, fitted)
    return decode(params), decode(fitted)


def _encode(value: Any) -> Any:
    """Replace each record, sparse matrix and random generator in ``value`` with a named dict."""
    if type(value) in _RECORDS:
        name, fields = _RECORDS[type(value)]
        values = {key: getattr(value, field) for key, field in fields.items()}
        return {NAME_KEY: name, **_encode(values)}
    if sparse.issparse(value):
        arrays = [value.data, value.indices, value.indptr]
        return {NAME_KEY: "csr", "arrays": arrays, "shape": value.shape}
    if isinstance(value, np.random.RandomState):  # its own pickle is tied to NumPy's release
        return {NAME_KEY: "random state", "state": value.get_state(legacy=False)}
    if type(value) is dict and NAME_KEY in value:  # a user's column may have any name
        return {NAME_KEY: "dict", "keys": list(value), "values": _encode(list(value.values()))}
    if type(value) is dict:
        return {key: _encode(item) for key, item in value.items()}
    if type(value) is list:
        return [_encode(item) for item in value]
    return value


def decode(value: Any) -> Any:
    """Undo ``_encode``."""
    if type(value) is list:
        return [decode(item) for item in value]
    if isinstance(value, np.ndarray):
        # joblib hands its workers read-only maps, which torch cannot wrap.
        return np.require(value, requirements=["W", "E"])
    if type(value) is not dict:
        return value
    values = {key: decode(item) for key, item in value.items()}
    name = values.pop(NAME_KEY, None)
    if name is None:
        return values
    if name == "csr":
        matrix = sparse.csr_array(tuple(values["arrays"]), values["shape"])
        matrix.check_format()  # SciPy would follow a wrong index out of the array
        return matrix
    if name == "dict":
        return dict(zip(values["keys"], values["values"], strict=True))
    if name == "random state":
        rng = np.random.RandomState(_GENERATORS[values["state"]["bit_generator"]]())
        rng.set_state(values["state"])
        return rng
    if name not in _CLASSES:
        importlib.import_module(f"{_LEGACY}.records")
    cls = _CLASSES[name]
    # Every key is read, so that no default of the installed code can reach a stored model.
    _, fields = _RECORDS[cls]
    return cls(**{field: values[key] for key, field in fields.items()})
