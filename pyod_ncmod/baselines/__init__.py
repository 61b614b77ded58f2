"""Rival multi-view outlier detectors, for comparisons.

Each docstring says how far the method can be trusted to be the published one. All take input as
:class:`~pyod_ncmod.NCMOD` does, but need two views or more and refuse missing ones.
"""

from ._ap import AP
from ._cc import CC
from ._dmod import CRMOD, DMOD
from ._hoad import HOAD
from ._ldsr import LDSR
from ._moddis import MODDIS
from ._modgd import MODGD
from ._muvad import MUVAD
from ._scone import SCoNE
from ._srlsp import SRLSP

__all__ = [
    "AP",
    "CC",
    "CRMOD",
    "DMOD",
    "HOAD",
    "LDSR",
    "MODDIS",
    "MODGD",
    "MUVAD",
    "SRLSP",
    "SCoNE",
]
