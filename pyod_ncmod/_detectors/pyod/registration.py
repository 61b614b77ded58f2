"""Show our detectors to PyOD, and mend combo."""

from __future__ import annotations

import copy
from pathlib import Path
from types import ModuleType
from typing import Any

from wrapt import register_post_import_hook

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
    """Amend each module in memory, now or once it is imported. Calling it again does nothing.

    It waits through one of wrapt's hooks on ``sys.meta_path``, and skips what PyOD lacks.
    """
    register_post_import_hook(_serve_modules, "pyod.models")
    register_post_import_hook(_add_shortcuts, "pyod.models.embedding")
    register_post_import_hook(_add_knowledge, "pyod.utils.knowledge")
    register_post_import_hook(_add_tags, "combo.models.base")


def _serve_modules(models: ModuleType) -> None:
    if (folder := str(Path(__file__).with_name("models"))) not in models.__path__:
        models.__path__.append(folder)


def _add_shortcuts(embedding: ModuleType) -> None:
    shortcuts = getattr(embedding, "_DETECTOR_SHORTCUTS", {})
    for name in _ENTRIES:
        shortcuts.setdefault(name, (f"pyod.models.{name.lower()}", name, {}))


def _add_knowledge(module: ModuleType) -> None:
    knowledge: Any = getattr(module, "KnowledgeBase", None)
    algorithms = getattr(knowledge, "algorithms", None)
    if isinstance(algorithms, property) and not hasattr(algorithms, "pyod_original"):
        knowledge.algorithms = _Algorithms(algorithms)


def _add_tags(module: ModuleType) -> None:
    from sklearn.base import BaseEstimator

    aggregator = getattr(module, "BaseAggregator", None)
    if aggregator is not None and not hasattr(aggregator, "__sklearn_tags__"):
        aggregator.__sklearn_tags__ = lambda self: BaseEstimator().__sklearn_tags__()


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
