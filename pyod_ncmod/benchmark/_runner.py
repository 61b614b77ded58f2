"""Fit detectors on cases, and keep every finished run."""

from __future__ import annotations

import hashlib
import os
import pickle
import sys
import uuid
import warnings
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from joblib import hash as fingerprint
from pyod.models.base import BaseDetector
from tqdm.auto import tqdm

from pyod_ncmod._base.parameters import check_number
from pyod_ncmod._scores.explaining.explanation import KINDS
from pyod_ncmod._views.reading.containers import is_frame

from ._measuring import measure, take
from ._protocols import Case
from ._results import COLUMNS, Results

_WARM_UP_ROWS = 64


def run(
    detectors: Mapping[str, BaseDetector] | Sequence[BaseDetector],
    cases: Iterable[Case],
    *,
    output: str | os.PathLike[str] | None = None,
    verbose: int = 1,
    new_share: float = 0.0,
) -> pd.DataFrame:
    """Fit each detector on each case, and measure its training scores against the truth.

    Ordinary PyOD detectors get the views side by side, each with total variance 1, and with
    column means for missing views. For them and the rival methods, frames are first encoded and
    standardised. A detector that fails is recorded, and the run goes on.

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
    new_share : float, default=0.0
        This share of each kind of row is kept out of the fit, and then scored as new rows.

    Returns
    -------
    pandas.DataFrame
        A line per run, with AUC, F1 at the true outlier share, AUC per kind of outlier, seconds
        to fit, the error of a run that failed, and average precision. "auc_new" and
        "average_precision_new" are on the new rows, and all else is on the training rows.
    """
    check_number(new_share, "new_share", 0, 1)
    if not isinstance(detectors, Mapping):
        names = [type(detector).__name__ for detector in detectors]
        if len(set(names)) < len(names):
            raise ValueError(f"The detectors {names} need distinct names. Pass a dict.")
        detectors = dict(zip(names, detectors, strict=True))
    results = Results(output)
    records = []
    warmed_up = set()
    with tqdm(unit=" fits", disable=not verbose) as bar:
        for case in cases:
            _check_kinds(case)
            data = fingerprint([np.asarray(case.kind).tolist(), _content(case.views), new_share])
            for name, detector in detectors.items():
                bar.set_description(f"{case.data}, {case.setting}, seed {case.seed}: {name}")
                digest = _digest(name, detector, case, data)
                key = {"detector": name, "run": digest, **_identity(case)}
                record = results.finished(digest)
                if record is None:
                    if name not in warmed_up:  # imports and compilation are not fit time
                        warmed_up.add(name)
                        _warm_up(detector, case)
                    record = results.add(key | measure(detector, case, new_share))
                records.append(record | key)
                bar.update()
    return pd.DataFrame(records, columns=COLUMNS)


def _content(X: Any) -> Any:
    """Return what to hash of some views, since equal frames may differ in memory."""
    if is_frame(X):
        return list(X), list(map(str, X.dtypes)), pd.util.hash_pandas_object(X).to_numpy()
    if isinstance(X, Mapping):
        return [(name, _content(view)) for name, view in X.items()]
    return list(map(_content, X)) if isinstance(X, list | tuple) else X


def _identity(case: Case) -> dict[str, Any]:
    """Return the columns of the results that name a case."""
    return {"data": case.data, "setting": case.setting, "seed": int(case.seed)}


def _digest(name: str, detector: BaseDetector, case: Case, data: str) -> str:
    """Return the name of a run. It changes with the data, the parameters and the releases."""
    key = {"detector": name, **_identity(case)}
    try:
        params = fingerprint(detector.get_params(deep=False))
    except (pickle.PicklingError, AttributeError, TypeError):
        params = uuid.uuid4().hex  # nothing shows whether it changed, so it never resumes
    versions = sys.modules["pyod_ncmod"].__version__, version("pyod")
    text = f"{key}{data}{type(detector).__name__}{params}{versions}"
    # The letter keeps spreadsheets from reading the digest as a number.
    return "r" + hashlib.sha256(text.encode()).hexdigest()[:12]


def _check_kinds(case: Case) -> None:
    kinds = set(np.unique(case.kind).tolist())
    if not {"inlier"} < kinds <= {"inlier", *KINDS}:
        raise ValueError(f"{case.data}: kind must hold 'inlier' and some of {KINDS}; got {kinds}.")


def _warm_up(detector: BaseDetector, case: Case) -> None:
    """Fit a detector on a few rows, and discard the result."""
    rows = np.arange(min(len(case.kind), _WARM_UP_ROWS))
    head = case._replace(views=take(case.views, rows), kind=np.asarray(case.kind)[rows])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they would be about these rows, and not about the case
        measure(detector, head, 0)
