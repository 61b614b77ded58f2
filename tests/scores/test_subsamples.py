"""The closed forms equal what refitting without the row would give."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

from pyod_ncmod._math.ridge import times_upper
from pyod_ncmod._scores.disagreement.subsamples import Subsamples, SubsamplesState
from pyod_ncmod._scores.reference import Encoding, Reference
from pyod_ncmod._views.encoding.encoding import Encoder
from pyod_ncmod._views.training_rows import LookupRule
from pyod_ncmod._views.views import Views

CPU = torch.device("cpu")


@pytest.mark.parametrize("width", [5, 60])
@pytest.mark.parametrize("row", [3, 20])
def test_against_a_plain_refit(width, row):
    a, b = np.random.default_rng(0).normal(size=(2, 21, width)) / width**0.5
    present = np.ones((20, 2), bool)
    views = Views([a[:20], b[:20]], present)
    encoder = Encoder.fit(views, [[], []], ["vector", "vector"])
    cells = encoder.encode(views).cells
    reference = Reference(views, 0 * present, LookupRule(), CPU, Encoding(encoder, cells, None))
    reference.spreads = [1, 1]
    family = Subsamples(SubsamplesState(2, 4, ridge=0.5), reference)
    zeros = np.zeros((1, 2))
    query = reference.look_up(Views([a[[row]], b[[row]]], present[:1]), zeros, cells[:1], zeros)
    parts = family.measure(query, ["residual", "novelty", "rarity"])

    rest, centred = np.setdiff1d(np.arange(20), row), b - b[:20].mean(axis=0)
    ridge = KernelRidge(alpha=0.5, kernel="rbf", gamma=0.5).fit(a[rest], centred[rest])
    error = centred[row] - ridge.predict(a[[row]])[0]
    assert_allclose(parts["residual"][0, 1], np.linalg.norm(error), rtol=1e-4)
    expected = family.smoothers(query)[1].numpy() @ b[:20]
    assert_allclose(b[row] - expected[0], error, atol=1e-5)
    scatter = centred[rest].T @ centred[rest] + 0.5 * np.eye(width)
    leverage = centred[row] @ np.linalg.solve(scatter, centred[row])
    assert_allclose(parts["novelty"][0, 1], np.sqrt(20 * leverage), rtol=1e-4)
    assert_allclose(
        parts["rarity"][0, 1], np.sort(cdist(b[[row]], b[rest]))[0, :2].mean(), rtol=1e-4
    )


@pytest.mark.parametrize("size", [5, 128, 300])
def test_the_banded_product_is_the_plain_one(size):
    values = torch.as_tensor(np.random.default_rng(0).normal(size=(size + 3, size)))
    assert_allclose(times_upper(values, values[:size].triu()), values @ values[:size].triu())
