"""Import a package's names on first use, so that the command answers before its libraries load."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import Any


def import_on_first_use(package: str, modules: Mapping[str, list[str]]) -> None:
    """``modules`` lists the public names of each of the package's modules."""
    homes = {name: module for module, names in modules.items() for name in names}
    namespace = vars(sys.modules[package])

    class Package(ModuleType):
        def __getattr__(self, name: str) -> Any:
            if name not in homes:
                raise AttributeError(f"module {package!r} has no attribute {name!r}")
            return namespace.setdefault(name, getattr(import_module(homes[name], package), name))

        @property
        def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
            """Programs find detectors through ``vars`` too, which a plain hook would miss."""
            for name in homes:
                getattr(self, name)
            return namespace

    sys.modules[package].__class__ = Package
