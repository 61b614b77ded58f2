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
from pyod_ncmod._views.reading.reader import InputSpec, read_numbers, read_training
from pyod_ncmod._views.views import Views, with_holes

from ._protocols import Case


def measure(detector: BaseDetector, case: Case, new_share: float) -> dict[str, Any]:
    """Return the measures of one fit, or the error that ended it."""
    try:
        return _fit_and_measure(clone(detector), case, new_share)
    except Exception as error:
        return {"error": " ".join(f"{type(error).__name__}: {error}".split())}


def _fit_and_measure(detector: BaseDetector, case: Case, new_share: float) -> dict[str, Any]:
    if detector.get_params().get("random_state", 0) is None:
        detector.set_params(random_state=case.seed)
    reads_tables = isinstance(detector, DecidingDetector)
    if reads_tables and is_frame(case.views) and detector.views is None:
        detector.views = "auto"
    X = case.views if reads_tables else _as_numbers(case.views, detector)
    kind = np.asarray(case.kind)
    if not new_share:
        return _measure_fit(detector, X, kind)
    rows, new_rows = train_test_split(
        np.arange(len(kind)), test_size=new_share, stratify=kind, random_state=case.seed
    )
    result = _measure_fit(detector, take(X, rows), kind[rows])
    scores = detector.decision_function(take(X, new_rows))
    truth = kind[new_rows] != "inlier"
    result["auc_new"] = roc_auc_score(truth, scores)
    result["average_precision_new"] = average_precision_score(truth, scores)
    return result


def _measure_fit(detector: BaseDetector, X: Any, kind: Array) -> dict[str, Any]:
    """Fit a detector, and return the time that took and the measures of its training scores."""
    start = time.perf_counter()
    detector.fit(X)
    seconds = time.perf_counter() - start
    scores = detector.decision_scores_
    truth = kind != "inlier"
    result = {
        "seconds": seconds,
        "error": "",
        "auc": roc_auc_score(truth, scores),
        "average_precision": average_precision_score(truth, scores),
        "f1": _f1_at_true_share(truth, scores),
    }
    for name in set(KINDS) & set(kind):
        rows = ~truth | (kind == name)
        result[f"auc_{name.replace('-', '_')}"] = roc_auc_score(truth[rows], scores[rows])
    return result


def take(X: Any, rows: Array) -> Any:
    """Return some rows of one table, or of each view."""
    if isinstance(X, Mapping):
        return {name: _safe_indexing(view, rows) for name, view in X.items()}
    if isinstance(X, list | tuple):
        return [_safe_indexing(view, rows) for view in X]
    return _safe_indexing(X, rows)


def _f1_at_true_share(truth: Array, scores: Array) -> float:
    """Return F1 where as many rows are flagged as are outliers. It then equals the precision."""
    n_outliers = truth.sum()
    cut = np.sort(scores)[-n_outliers]
    above = scores > cut
    # Rows tied at the cut share the places that are left, so their order cannot matter.
    n_left = n_outliers - above.sum()
    n_found = truth[above].sum() + truth[scores == cut].mean() * n_left
    return n_found / n_outliers


def _as_numbers(X: Any, detector: BaseDetector) -> Any:
    """Return the input of a detector that reads no tables: views, or else one matrix."""
    is_table = is_frame(X) or (isinstance(X, Mapping) and any(map(is_frame, X.values())))
    if not isinstance(detector, MultiViewDetector):
        return _side_by_side(_encoded(X, InputSpec()) if is_table else read_numbers(X, None).take())
    return with_holes(_encoded(X, InputSpec(needs_two_views=True))) if is_table else X


def _encoded(X: Any, spec: InputSpec) -> Views:
    """Encode words and dates, fill blanks, and standardise the columns."""
    source = read_training(X, spec)
    views = source.take()
    features = fit_plain_encoder(views, source.layout.types or []).encode(views).features
    blocks = [dense(block).copy() for block in features.blocks]
    for block, has in zip(blocks, views.present.T, strict=True):
        block[has] = scale(block[has])
    return Views(blocks, views.present)


def _side_by_side(views: Views) -> Array:
    """Return one matrix of centred views, each with total variance 1, and 0 where it is missing."""
    blocks = []
    for view, has in enumerate(views.present.T):
        known = views.observed(view)
        centred = dense(views.blocks[view]) - known.mean(axis=0)
        blocks.append(centred * has[:, None] / spread(known))
    return np.hstack(blocks)
