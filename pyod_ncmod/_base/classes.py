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
    return f"{'.'.join(takewhile(lambda part: part[0] != '_', parts))}:{cls.__name__}"


def _new_detector(path: str) -> Any:
    """Stored models call this by its place in the package's root, so it must stay there."""
    # The path comes from a file, which must not choose what is imported.
    if not _PATH.fullmatch(path) or public_path(cls := pkgutil.resolve_name(path)) != path:
        raise ValueError(f"{path!r} is no detector of pyod_ncmod")
    return object.__new__(cls)


_new_detector.__module__ = "pyod_ncmod"


def restore_detector(path: str, state: dict[str, Any]) -> Any:
    detector = _new_detector(path)
    detector.__setstate__(state)
    return detector
