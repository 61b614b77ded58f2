"""Open the stored state of any format."""

from __future__ import annotations

from typing import Any

from . import _storage
from ._compat import columns as columns  # registers the record of format 2
from ._compat.migrations import MIGRATIONS


def unpack(state: dict[str, Any], family: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return parameters and fitted attributes. ``family`` tells migrations whose they are."""
    if state["format"] > _storage.FORMAT:
        raise ValueError(
            f"This model was stored in format {state['format']}, but this release of pyod_ncmod "
            f"reads formats up to {_storage.FORMAT}. Upgrade pyod_ncmod to open it."
        )
    params, fitted = state["params"], state["fitted"]
    for number in range(state["format"], _storage.FORMAT):
        params, fitted = MIGRATIONS[number](family, params, fitted)
    return _storage.decode(params), _storage.decode(fitted)
