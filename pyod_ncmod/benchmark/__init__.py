"""Compare PyOD detectors on multi-view protocols; also ``python -m pyod_ncmod.benchmark``."""

from ._protocols import Case, make_cases, make_table_cases
from ._report import summarize
from ._runner import run

__all__ = ["Case", "make_cases", "make_table_cases", "run", "summarize"]
