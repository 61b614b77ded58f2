"""Name our detectors in a stored model by their public paths, which outlive our modules."""

from __future__ import annotations

import pkgutil
import re
from itertools import takewhile
from typing import Any

_PATH = re.compile(r"pyod_ncmod(\.baselines)?:[A-Z][A-Za-z]*")


def public_path(cls: type) -> str | None:
    """Return "package:Class" for a detector of ours, and None for a subclass or anything else."""
    parts = cls.__module__.split(".")
    if parts[0] != "pyod_ncmod" or not hasattr(cls, "decision_function"):
        return None
    package = ".".join(takewhile(lambda part: not part.startswith("_"), parts))
    return f"{package}:{cls.__name__}"


def _new_detector(path: str) -> Any:
    """Return a detector without state, of the class that has this public path.

    Pickles call this as ``pyod_ncmod._new_detector``, so it must stay in the package's root.
    """
    # The path comes from a file, which must not choose what is imported.
    if _PATH.fullmatch(path):
        cls = pkgutil.resolve_name(path)
        if public_path(cls) == path:
            return object.__new__(cls)
    raise ValueError(f"{path!r} is no detector of pyod_ncmod")


_new_detector.__module__ = "pyod_ncmod"


def restore_detector(path: str, state: dict[str, Any]) -> Any:
    """Return a detector of the class that has this public path, in a stored state."""
    detector = _new_detector(path)
    detector.__setstate__(state)
    return detector
