"""Multi-view outlier detection for PyOD."""

from ._estimators.copying import _new_detector as _new_detector
from ._estimators.ensemble import MultiViewEnsemble
from ._estimators.ncmod import NCMOD
from ._estimators.rcpmod import RCPMOD
from ._explain.explanation import Explanation
from ._pyod.registration import register as _register

__all__ = ["NCMOD", "RCPMOD", "Explanation", "MultiViewEnsemble"]
__version__ = "0.2.0"

_register()
