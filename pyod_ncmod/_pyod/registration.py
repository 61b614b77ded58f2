"""Show our detectors to PyOD, and mend combo."""

from __future__ import annotations

import copy
import importlib
from pathlib import Path
from typing import Any

import pyod.models
from sklearn.base import BaseEstimator

_COMMON = {
    "status": "shipped",
    "data_types": ["tabular", "multimodal"],
    "category": "deep_learning",
    "complexity": {"time": "O(n * d) beyond max_samples rows", "space": "O(max_samples * d)"},
    "benchmark_refs": [],
    "benchmark_rank": {},
    "default_params": {"contamination": 0.1},
    "preprocessing_mode": "internal",
    "requires": ["torch"],
    "version_added": "pyod_ncmod 0.1.0",
}
_ENTRIES = {
    "NCMOD": {
        **_COMMON,
        "class_path": "pyod.models.ncmod.NCMOD",
        "full_name": "Neighborhood Consensus Networks for Multi-view Outlier Detection",
        "strengths": [
            "Finds rows whose views disagree, as well as rows that are odd in themselves",
            "Takes mixed tables, missing views and sparse text, and names the wrong cell",
        ],
        "weaknesses": ["Slower than LOF or IForest on small data", "Stores training rows"],
        "best_for": "Rows described by several related sources or groups of columns",
        "avoid_when": "The columns are unrelated, or there are only a few dozen rows",
        "paper": {"id": "ncmod", "short": "Cheng et al., AAAI 2021"},
    },
    "RCPMOD": {
        **_COMMON,
        "class_path": "pyod.models.rcpmod.RCPMOD",
        "full_name": "Regularized Contrastive Partial Multi-view Outlier Detection",
        "strengths": ["Finds rows whose views disagree", "Learns from rows that lack views"],
        "weaknesses": ["Weaker than NCMOD on sparse text", "Stores training rows"],
        "best_for": "Dense multi-view features in which many rows lack a view",
        "avoid_when": "There is only one view, or the views are sparse text",
        "paper": {"id": "rcpmod", "short": "Wang et al., ACM Multimedia 2024"},
    },
}


def register() -> None:
    """Show our detectors to PyOD and mend combo, in memory. Calling it again does nothing."""
    folder = str(Path(__file__).with_name("models"))
    if folder not in pyod.models.__path__:
        pyod.models.__path__.append(folder)

    shortcuts = _hook("pyod.models.embedding", "_DETECTOR_SHORTCUTS")
    if shortcuts is not None:
        for name in _ENTRIES:
            shortcuts.setdefault(name, (f"pyod.models.{name.lower()}", name, {}))

    knowledge = _hook("pyod.utils.knowledge", "KnowledgeBase")
    algorithms = getattr(knowledge, "algorithms", None)
    if isinstance(algorithms, property) and not hasattr(algorithms, "pyod_original"):
        knowledge.algorithms = _Algorithms(algorithms)

    aggregator = _hook("combo.models.base", "BaseAggregator")
    if aggregator is not None and not hasattr(aggregator, "__sklearn_tags__"):
        aggregator.__sklearn_tags__ = lambda self: BaseEstimator().__sklearn_tags__()


def _hook(module: str, name: str) -> Any:
    """Return an attribute of a module, or None in a release that lacks either."""
    try:
        return getattr(importlib.import_module(module), name, None)
    except ImportError:
        return None


class _Algorithms(property):
    """``KnowledgeBase.algorithms`` with our entries added, in old and new engines alike."""

    def __init__(self, original: property) -> None:
        super().__init__()
        self.pyod_original = original

    def __get__(self, knowledge: Any, owner: type | None = None) -> Any:
        if knowledge is None:
            return self
        entries = self.pyod_original.__get__(knowledge)
        for name in sorted(_ENTRIES.keys() - entries.keys()):
            entries[name] = copy.deepcopy(_ENTRIES[name])
        return entries
