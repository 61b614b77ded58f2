"""Check a table, its labels, a join or pairs, and get findings that a person can review."""

from ._audit import Audit
from ._checker import Checker, check_join, check_labels, check_pairs, check_table, load

__all__ = ["Audit", "Checker", "check_join", "check_labels", "check_pairs", "check_table", "load"]
