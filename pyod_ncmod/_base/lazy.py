"""Import a package's names on first use, so that the command answers before its libraries load."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import Any


def import_on_first_use(package: str, modules: Mapping[str, list[str]]) -> None:
    """Make a package import each of its public names when that is first asked for.

    ``modules`` lists the public names of each of the package's modules. Unlike with ``lazy_loader``
    or a module's ``__getattr__``, ``vars(package)`` lists the names too.
    """
    homes = {name: module for module, names in modules.items() for name in names}
    namespace = vars(sys.modules[package])

    class Package(ModuleType):
        """A module that imports the names that it lacks."""

        def __getattr__(self, name: str) -> Any:
            if name not in homes:
                raise AttributeError(f"module {package!r} has no attribute {name!r}")
            home = import_module(homes[name], package)
            return namespace.setdefault(name, getattr(home, name))

        @property
        def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
            """The namespace with every name imported, since programs look for detectors in it."""
            for name in homes:
                getattr(self, name)
            return namespace

    sys.modules[package].__class__ = Package
