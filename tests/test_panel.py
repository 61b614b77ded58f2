"""The closed forms equal what refitting without the row would give."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

from pyod_ncmod._data.views import Views
from pyod_ncmod._evidence.subsamples import Panel
from pyod_ncmod._stats.row_space import Frame

CPU = torch.device("cpu")


@pytest.mark.parametrize("width", [5, 60])
@pytest.mark.parametrize("row", [3, 20])
def test_against_a_plain_refit(width, row):
    a, b = np.random.default_rng(0).normal(size=(2, 21, width)) / width**0.5
    present = np.ones((20, 2), bool)
    panel = Panel([Frame(view[:20], 1, CPU) for view in (a, b)], present, present[:, 0], 2, CPU)
    query, own = Views([a[[row]], b[[row]]], present[:1]), np.array([row if row < 20 else -1])
    parts = panel.measure(query, own, ["residual", "novelty", "rarity"])

    rest, centred = np.setdiff1d(np.arange(20), row), b - b[:20].mean(axis=0)
    ridge = KernelRidge(alpha=0.5, kernel="rbf", gamma=0.5).fit(a[rest], centred[rest])
    error = centred[row] - ridge.predict(a[[row]])[0]
    assert_allclose(parts["residual"][1], np.linalg.norm(error), rtol=1e-4)
    expected = panel.mixtures(query, own)[1].numpy() @ b[:20]
    assert_allclose(b[row] - expected[0], error, atol=1e-5)
    scatter = centred[rest].T @ centred[rest] + 0.5 * np.eye(width)
    leverage = centred[row] @ np.linalg.solve(scatter, centred[row])
    assert_allclose(parts["novelty"][1], np.sqrt(20 * leverage), rtol=1e-4)
    assert_allclose(parts["rarity"][1], np.sort(cdist(b[[row]], b[rest]))[0, :2].mean(), rtol=1e-4)
