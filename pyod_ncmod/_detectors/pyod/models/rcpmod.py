"""Served as ``pyod.models.rcpmod``."""

from pyod_ncmod import RCPMOD

__all__ = ["RCPMOD"]
