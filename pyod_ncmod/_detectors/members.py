"""Guard an ensemble against PyOD detectors that do not keep PyOD's contract."""

from __future__ import annotations

import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from pyod.models.base import BaseDetector

from pyod_ncmod._math.arrays import Array

_N_PROBES = 32


@contextmanager
def global_seed(seed: int) -> Iterator[None]:
    """Seed the global generators for a while. DIF and LUNAR draw from them, whatever their seed."""
    import torch

    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(devices=[]):
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def warn_if_batch_matters(member: BaseDetector, X: Array) -> None:
    """Score the most outlying training row alone, and among its like and other rows."""
    row = X[[np.argmax(member.decision_scores_)]] * (1 + 1e-3)
    try:
        alone = member.decision_function(row)[0]
        in_batch = member.decision_function(np.vstack([row] * _N_PROBES + [X[:_N_PROBES]]))[0]
    except Exception as error:
        cause = f"cannot score a small batch ({type(error).__name__})"
    else:
        if np.isclose(alone, in_batch, 1e-4, 1e-3 * np.std(member.decision_scores_)):
            return
        cause = "gives a row another score alone than in a batch"
    warnings.warn(
        f"{type(member).__name__} {cause}, and so will the ensemble on new rows. The training "
        "scores are not affected. To score new rows reliably, choose another member.",
        stacklevel=5,
    )
