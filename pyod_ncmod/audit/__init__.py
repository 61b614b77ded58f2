"""Check a table, its labels, a join or pairs, and get findings that a person can review."""

from typing import TYPE_CHECKING

from pyod_ncmod._base.lazy import import_on_first_use as _import_on_first_use

if TYPE_CHECKING:
    from ._audit import Audit
    from ._checker import Checker, load
    from ._functions import check_join, check_labels, check_pairs, check_table

__all__ = ["Audit", "Checker", "check_join", "check_labels", "check_pairs", "check_table", "load"]

_import_on_first_use(
    __name__,
    {
        "._audit": ["Audit"],
        "._checker": ["Checker", "load"],
        "._functions": ["check_join", "check_labels", "check_pairs", "check_table"],
    },
)
