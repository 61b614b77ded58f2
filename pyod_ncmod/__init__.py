"""Multi-view outlier detection for PyOD."""

from typing import TYPE_CHECKING

from ._base.classes import _new_detector as _new_detector
from ._base.lazy import import_on_first_use as _import_on_first_use
from ._detectors.pyod.registration import register as _register

if TYPE_CHECKING:
    from ._detectors.ensemble import MultiViewEnsemble
    from ._detectors.ncmod import NCMOD
    from ._detectors.rcpmod import RCPMOD
    from ._monitoring.monitor import Monitor
    from ._scores.explaining.explanation import Explanation
    from ._storage.saving import load, save

__all__ = ["NCMOD", "RCPMOD", "Explanation", "Monitor", "MultiViewEnsemble", "load", "save"]
__version__ = "0.4.0"

_import_on_first_use(
    __name__,
    {
        "._detectors.ensemble": ["MultiViewEnsemble"],
        "._detectors.ncmod": ["NCMOD"],
        "._detectors.rcpmod": ["RCPMOD"],
        "._monitoring.monitor": ["Monitor"],
        "._scores.explaining.explanation": ["Explanation"],
        "._storage.saving": ["load", "save"],
    },
)
_register()
