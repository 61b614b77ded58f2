"""Checks of parameter values. They run in ``fit``, because ``set_params`` checks nothing."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from sklearn.utils import check_random_state, check_scalar


def check_count(value: Any, name: str, least: int = 1) -> None:
    """Raise unless ``value`` is a whole number of at least ``least``."""
    if isinstance(value, bool):
        raise TypeError(f"{name} must be a whole number, not {value}.")
    check_scalar(value, name, Integral, min_val=least)


def check_number(
    value: Any,
    name: str,
    low: float = 0,
    high: float = math.inf,
    closed: Literal["left", "right", "both", "neither"] = "left",
) -> None:
    """Raise unless ``value`` is a number in a range. ``closed`` names the ends that count."""
    check_scalar(value, name, Real, min_val=low, max_val=high, include_boundaries=closed)
    if math.isnan(value):
        raise ValueError(f"{name} must be a number, not NaN.")


def check_positive(value: Any, name: str) -> None:
    check_number(value, name, closed="neither")


def check_choice(value: Any, name: str, choices: Collection[Any]) -> None:
    if not np.isscalar(value) or value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}; got {value!r}.")


def make_rng(random_state: Any) -> np.random.RandomState:
    """Return a random generator. Unlike in scikit-learn, ``None`` spares the global one."""
    if random_state is None:
        return np.random.RandomState()
    if not isinstance(random_state, np.random.RandomState):
        check_count(random_state, "random_state", 0)
    return check_random_state(random_state)
