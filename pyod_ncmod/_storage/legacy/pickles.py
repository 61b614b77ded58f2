"""Read the pickles of releases 0.1 and 0.2 without running them.

Nothing that a file names is imported or called while it is parsed. Each name on the allow-list
yields a placeholder, which only notes its arguments, and the values are built from those
afterwards. NumPy's own unpickling would trust a forged dtype.
"""

from __future__ import annotations

import datetime as dt
import decimal
import io
import pickle
import pickletools
import uuid
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from pyod_ncmod._base.classes import restore_detector
from pyod_ncmod._storage.documents import as_cells

_OTHER_CALLS = {"INST", "OBJ", "EXT1", "EXT2", "EXT4", "PERSID", "BINPERSID"}
_VALUES_PER_BYTE = 2  # a pickle can name one list many times, and so stand for far more


def _dtype(arguments: Any, state: Any) -> np.dtype[Any]:
    dtype = np.dtype(str(arguments[0]))
    if dtype.kind not in "biufSUO":
        raise ValueError(f"it holds an array of the type {dtype}")
    return dtype.newbyteorder(state[1])


def _array(content: Any, dtype: Any, shape: Any, order: Any = "C") -> Any:
    if not isinstance(dtype, np.dtype):
        raise ValueError("it holds an array without a type")
    if dtype.hasobject:
        return as_cells(content).reshape(shape)
    return np.frombuffer(content, dtype).reshape(shape, order=order).copy("K")


def _reconstructed(arguments: Any, state: Any) -> Any:
    _, shape, dtype, is_fortran, content = state
    return _array(content, dtype, shape, "F" if is_fortran else "C")


def _called(function: Callable[..., Any]) -> Callable[[Any, Any], Any]:
    """Return a builder that calls ``function`` with a placeholder's arguments."""
    return lambda arguments, state: function(*arguments)


def _timestamp(count: int, _: Any, zone: Any, unit: int = 10) -> pd.Timestamp:
    """Build a time stamp. ``unit`` is NumPy's code, from 7 for seconds to 10 for nanoseconds."""
    return pd.Timestamp(count, unit=("s", "ms", "us", "ns")[unit - 7], tz=zone)


_BUILDERS: dict[str, Callable[[Any, Any], Any]] = {
    "pyod_ncmod._new_detector": lambda arguments, state: restore_detector(arguments[0], state),
    "numpy.dtype": _dtype,
    "numpy.ndarray": lambda arguments, state: None,  # only ever an argument of the next
    "numpy.core.multiarray._reconstruct": _reconstructed,
    "numpy.core.multiarray.scalar": _called(lambda dtype, content: _array(content, dtype, 1)[0]),
    "numpy.core.numeric._frombuffer": _called(_array),
    "builtins.range": _called(range),
    "builtins.slice": _called(slice),
    # A category of a frame may be one of these.
    "datetime.date": _called(dt.date),
    "datetime.time": _called(dt.time),
    "datetime.datetime": _called(dt.datetime),
    "datetime.timedelta": _called(dt.timedelta),
    "datetime.timezone": _called(dt.timezone),
    "decimal.Decimal": _called(decimal.Decimal),
    "uuid.UUID": lambda arguments, state: uuid.UUID(int=state["int"]),
    "pandas.Interval": _called(pd.Interval),
    "pandas._libs.interval.Interval": _called(pd.Interval),
    "pandas._libs.tslibs.timestamps._unpickle_timestamp": _called(_timestamp),
}


class _Placeholder:
    """What stands for an object while a pickle is parsed."""

    name: ClassVar[str]
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __new__(cls, *arguments: Any) -> _Placeholder:
        placeholder = super().__new__(cls)
        placeholder.arguments = arguments
        return placeholder

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Parser(pickle.Unpickler):
    """An unpickler that yields placeholders, and only for the names on the allow-list."""

    def find_class(self, module: str, name: str) -> type:
        name = f"{module}.{name}"
        known = name.replace("numpy._core.", "numpy.core.")
        if known not in _BUILDERS:
            raise ValueError(f"it is a pickle that would call {name}")
        return type("Placeholder", (_Placeholder,), {"name": known})


def read(content: bytes) -> Any:
    """Return what a pickle holds. Raise any ``Exception`` if it is not one of ours."""
    for opcode, argument, _ in pickletools.genops(content):
        # The unpickler would make room for as many values as a damaged index says.
        is_far = "PUT" in opcode.name and (argument or 0) > len(content)
        if is_far or opcode.name in _OTHER_CALLS:
            raise ValueError(f"it is a pickle with a stray {opcode.name}")
    budget = iter(range(_VALUES_PER_BYTE * len(content)))
    built: dict[int, Any] = {}

    def build(value: Any) -> Any:
        if next(budget, None) is None:
            raise ValueError("it unpacks to far more than its size")
        if type(value) in (list, tuple):
            return type(value)(map(build, value))
        if type(value) is dict:
            return {build(key): build(item) for key, item in value.items()}
        if isinstance(value, _Placeholder):
            if id(value) not in built:
                arguments = build(value.arguments)
                state = build(value.state)
                built[id(value)] = _BUILDERS[value.name](arguments, state)
            return built[id(value)]
        return None if isinstance(value, type) else value

    return build(_Parser(io.BytesIO(content)).load())
