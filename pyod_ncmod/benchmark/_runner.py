"""Fit detectors on cases, and keep every finished run."""

from __future__ import annotations

import hashlib
import os
import pickle
import sys
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from joblib import hash as fingerprint
from pyod.models.base import BaseDetector
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from tqdm.auto import tqdm

from .._data.reading import read_numbers
from .._data.views import Array, dense, spread
from .._estimators.base import MultiViewDetector
from .._explain.explanation import KINDS
from ._protocols import Case
from ._results import COLUMNS, Results


def run(
    detectors: Mapping[str, BaseDetector] | Sequence[BaseDetector],
    cases: Iterable[Case],
    *,
    output: str | os.PathLike[str] | None = None,
    verbose: int = 1,
) -> pd.DataFrame:
    """Fit each detector on each case, and measure its training scores against the truth.

    Ordinary PyOD detectors get the views side by side, each with total variance 1, and with
    column means for missing views. A detector that fails is recorded, and the run goes on.

    Parameters
    ----------
    detectors : dict from name to PyOD detector, or list of PyOD detectors
        They are cloned for every case.
    cases : iterable of Case
        For example from :func:`make_cases`.
    output : path, default=None
        A CSV file that is updated after every fit. Runs that it already holds are not repeated,
        unless they failed, or their data, their parameters or the version of this package or of
        PyOD have changed.
    verbose : int, default=1
        1 shows progress.

    Returns
    -------
    pandas.DataFrame
        A line per run, with AUC, F1 at the true outlier share, AUC per kind of outlier, seconds
        to fit, and the error of a run that failed.
    """
    if not isinstance(detectors, Mapping):
        names = [type(detector).__name__ for detector in detectors]
        if len(set(names)) < len(names):
            raise ValueError(f"The detectors {names} need distinct names. Pass a dict.")
        detectors = dict(zip(names, detectors, strict=True))
    results, records, warmed_up = Results(output), [], set()
    with tqdm(unit=" fits", disable=not verbose) as bar:
        for case in cases:
            _check(case)
            data = fingerprint([np.asarray(case.kind).tolist(), list(case.views)])
            for name, detector in detectors.items():
                bar.set_description(f"{case.data}, {case.setting}, seed {case.seed}: {name}")
                digest = _digest(name, detector, case, data)
                key = {"detector": name, "run": digest, **_identity(case)}
                record = results.finished(digest)
                if record is None:
                    if name not in warmed_up:  # imports and compilation are not fit time
                        warmed_up.add(name)
                        _measure(detector, _head(case))
                    record = results.add(key | _measure(detector, case))
                records.append(record | key)
                bar.update()
    return pd.DataFrame(records, columns=COLUMNS)


def _identity(case: Case) -> dict[str, Any]:
    return {"data": case.data, "setting": case.setting, "seed": int(case.seed)}


def _digest(name: str, detector: BaseDetector, case: Case, data: str) -> str:
    key = {"detector": name, **_identity(case)}
    try:
        params = fingerprint(detector.get_params(deep=False))
    except (pickle.PicklingError, AttributeError, TypeError):
        params = uuid.uuid4().hex  # nothing shows whether it changed, so it never resumes
    versions = sys.modules["pyod_ncmod"].__version__, version("pyod")
    text = f"{key}{data}{type(detector).__name__}{params}{versions}"
    # The letter keeps spreadsheets from reading the digest as a number.
    return "r" + hashlib.sha256(text.encode()).hexdigest()[:12]


def _check(case: Case) -> None:
    kinds = set(np.unique(case.kind).tolist())
    if not {"inlier"} < kinds <= {"inlier", *KINDS}:
        raise ValueError(f"{case.data}: kind must hold 'inlier' and some of {KINDS}; got {kinds}.")


def _head(case: Case) -> Case:
    return case._replace(views=[view[:64] for view in case.views], kind=case.kind[:64])


def _measure(detector: BaseDetector, case: Case) -> dict[str, Any]:
    try:
        detector = clone(detector)
        if detector.get_params().get("random_state", 0) is None:
            detector.set_params(random_state=case.seed)
        X = case.views if isinstance(detector, MultiViewDetector) else _side_by_side(case.views)
        start = time.perf_counter()
        detector.fit(X)
        seconds = time.perf_counter() - start
        return {
            **_metrics(np.asarray(case.kind), detector.decision_scores_),
            "seconds": seconds,
            "error": "",
        }
    except Exception as error:
        return {"error": " ".join(f"{type(error).__name__}: {error}".split())}


def _metrics(kind: Array, scores: Array) -> dict[str, float]:
    truth = kind != "inlier"
    # Rows tied at the cut share the places that are left, so their order cannot matter.
    cut = np.sort(scores)[-truth.sum()]
    above, tied = scores > cut, scores == cut
    metrics = {"auc": roc_auc_score(truth, scores)}
    metrics["f1"] = (
        truth[above].sum() + truth[tied].mean() * (truth.sum() - above.sum())
    ) / truth.sum()
    for name in set(KINDS) & set(kind):
        rows = ~truth | (kind == name)
        metrics[f"auc_{name.replace('-', '_')}"] = roc_auc_score(truth[rows], scores[rows])
    return metrics


def _side_by_side(X: Any) -> Array:
    views, blocks = read_numbers(X, None).take(), []
    for view, has in enumerate(views.present.T):
        known = views.observed(view)
        blocks.append(
            (dense(views.blocks[view]) - known.mean(axis=0)) * has[:, None] / spread(known)
        )
    return np.hstack(blocks)
