"""Fit one detector on one case, in the form that it takes, and measure its scores."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from pyod.models.base import BaseDetector
from sklearn.base import clone
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale
from sklearn.utils import _safe_indexing

from pyod_ncmod._detectors.base import MultiViewDetector
from pyod_ncmod._detectors.deciding import DecidingDetector
from pyod_ncmod._math.arrays import Array, dense, spread
from pyod_ncmod._scores.explaining.explanation import KINDS
from pyod_ncmod._views.encoding.plain import fit_plain_encoder
from pyod_ncmod._views.reading.containers import is_frame
from pyod_ncmod._views.reading.reader import Wishes, read_numbers, read_training
from pyod_ncmod._views.views import Views, with_holes

from ._protocols import Case


def measure(detector: BaseDetector, case: Case, new_share: float) -> dict[str, Any]:
    """Return the measures, or the error."""
    try:
        detector, kind = clone(detector), np.asarray(case.kind)
        if detector.get_params().get("random_state", 0) is None:
            detector.set_params(random_state=case.seed)
        reads_tables = isinstance(detector, DecidingDetector)
        if reads_tables and is_frame(case.views) and detector.views is None:
            detector.views = "auto"
        X = case.views if reads_tables else _as_numbers(case.views, detector)
        if new_share:
            rows, new = train_test_split(
                np.arange(len(kind)), test_size=new_share, stratify=kind, random_state=case.seed
            )
            X, X_new, kind, is_wrong = (
                take(X, rows),
                take(X, new),
                kind[rows],
                kind[new] != "inlier",
            )
        start = time.perf_counter()
        detector.fit(X)
        result = {"seconds": time.perf_counter() - start, "error": ""}
        if new_share:
            scores = detector.decision_function(X_new)
            result["auc_new"] = roc_auc_score(is_wrong, scores)
            result["average_precision_new"] = average_precision_score(is_wrong, scores)
        return result | _metrics(kind, detector.decision_scores_)
    except Exception as error:
        return {"error": " ".join(f"{type(error).__name__}: {error}".split())}


def take(X: Any, rows: Array) -> Any:
    """Return some rows of one table, or of each view."""
    if isinstance(X, Mapping):
        return {name: _safe_indexing(view, rows) for name, view in X.items()}
    if isinstance(X, list | tuple):
        return [_safe_indexing(view, rows) for view in X]
    return _safe_indexing(X, rows)


def _metrics(kind: Array, scores: Array) -> dict[str, float]:
    truth = kind != "inlier"
    # Rows tied at the cut share the places that are left, so their order cannot matter.
    cut = np.sort(scores)[-truth.sum()]
    above, tied = scores > cut, scores == cut
    metrics = {
        "auc": roc_auc_score(truth, scores),
        "average_precision": average_precision_score(truth, scores),
        "f1": (truth[above].sum() + truth[tied].mean() * (truth.sum() - above.sum())) / truth.sum(),
    }
    for name in set(KINDS) & set(kind):
        rows = ~truth | (kind == name)
        metrics[f"auc_{name.replace('-', '_')}"] = roc_auc_score(truth[rows], scores[rows])
    return metrics


def _as_numbers(X: Any, detector: BaseDetector) -> Any:
    is_table = is_frame(X) or (isinstance(X, Mapping) and any(map(is_frame, X.values())))
    if not isinstance(detector, MultiViewDetector):
        return _side_by_side(_encoded(X, Wishes()) if is_table else read_numbers(X, None).take())
    return with_holes(_encoded(X, Wishes(needs_two_views=True))) if is_table else X


def _encoded(X: Any, wishes: Wishes) -> Views:
    """Encode words and dates, fill blanks, and standardise the columns."""
    source = read_training(X, wishes)
    views = source.take()
    features = fit_plain_encoder(views, source.layout.types or []).encode(views).features
    blocks = [dense(block).copy() for block in features.blocks]
    for block, has in zip(blocks, views.present.T, strict=True):
        block[has] = scale(block[has])
    return Views(blocks, views.present)


def _side_by_side(views: Views) -> Array:
    blocks = []
    for view, has in enumerate(views.present.T):
        known = views.observed(view)
        blocks.append(
            (dense(views.blocks[view]) - known.mean(axis=0)) * has[:, None] / spread(known)
        )
    return np.hstack(blocks)
