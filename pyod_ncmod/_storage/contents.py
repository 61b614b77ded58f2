"""Go through what a file held, and require each record to be what its class declares."""

from __future__ import annotations

import dataclasses
import functools
import typing
from collections.abc import Iterable, Iterator
from numbers import Integral, Real
from types import UnionType
from typing import Any

import numpy as np

from pyod_ncmod._base.classes import public_path

# No fit counts further, or draws a larger seed.
_LARGEST_COUNT = 2**31
# A count that has a default is a constant of the method, such as a number of steps. One that is so
# many times as large is no setting of another release, and might take forever.
_MAX_TIMES_DEFAULT = 100
_ACCEPTED_TYPES: dict[Any, Any] = {
    bool: bool | np.bool_,
    int: Integral,
    float: Real,
    tuple: tuple | list,
}


def parts_of(value: Any) -> Iterator[Any]:
    """Yield every record and every detector in ``value``, at any depth."""
    if dataclasses.is_dataclass(value):
        yield value
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif public_path(type(value)):
        yield value
        value = vars(value)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            if not isinstance(item, str):
                yield from parts_of(item)


def require_declared_types(content: Any) -> None:
    """Raise a ``ValueError`` unless each field of each record fits its annotation."""
    for record in filter(dataclasses.is_dataclass, parts_of(content)):
        cls: type = type(record)
        annotations = _annotations(cls)
        for field in dataclasses.fields(record):
            value = getattr(record, field.name)
            if not _fits(value, annotations[field.name]):
                raise ValueError(f"it is damaged: a {field.name} in it is of the wrong type")
            if annotations[field.name] in (int, int | None) and _is_absurd(value, field.default):
                raise ValueError(f"it is damaged: a {field.name} in it is out of range")


@functools.cache
def _annotations(cls: type) -> dict[str, Any]:
    return typing.get_type_hints(cls)


def _fits(value: Any, annotation: Any) -> bool:
    """Whether a value is of the type that an annotation declares.

    NumPy's numbers count as Python's, and NaN is no number.
    """
    kind = typing.get_origin(annotation) or annotation
    arguments = typing.get_args(annotation)
    if kind is Any:
        return True
    if kind in (UnionType, typing.Union):
        return any(_fits(value, option) for option in arguments)
    if kind is typing.Literal:
        return value in arguments
    if not isinstance(value, _ACCEPTED_TYPES.get(kind, kind)):
        return False
    if kind is dict:
        keys, values = arguments
        return _all_fit(value, keys) and _all_fit(value.values(), values)
    if kind is tuple and arguments[-1] is not ...:
        return len(value) == len(arguments) and all(map(_fits, value, arguments))
    if kind in (list, tuple):
        return _all_fit(value, arguments[0])
    return kind is not float or not np.isnan(float(value))


def _all_fit(values: Iterable[Any], annotation: Any) -> bool:
    if annotation is str:  # the quick way, since a check holds very many texts
        return all(isinstance(value, str) for value in values)
    return all(_fits(value, annotation) for value in values)


def _is_absurd(count: int | None, default: Any) -> bool:
    """Whether a count is larger than any fit would have stored."""
    if count is None or default == 0:  # what starts from 0 comes from the data, as an offset does
        return False
    limit = _MAX_TIMES_DEFAULT * default if isinstance(default, int) else _LARGEST_COUNT
    return abs(count) > limit
