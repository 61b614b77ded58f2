"""Served as ``pyod.models.ncmod``."""

from pyod_ncmod import NCMOD

__all__ = ["NCMOD"]
