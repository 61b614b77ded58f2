"""Multi-view outlier detection for PyOD."""

from ._ensemble import MultiViewEnsemble
from ._explanation import Explanation
from ._ncmod import NCMOD
from ._pyod import register as _register
from ._rcpmod import RCPMOD

__all__ = ["NCMOD", "RCPMOD", "Explanation", "MultiViewEnsemble"]
__version__ = "0.1.0"

_register()
