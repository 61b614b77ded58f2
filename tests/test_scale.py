"""Cost is bounded by design. Timings are in examples/benchmarks/performance.py."""

import pickle
import tracemalloc

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import roc_auc_score

from pyod_ncmod import NCMOD
from pyod_ncmod._evidence.subsamples import Subsamples
from pyod_ncmod.datasets import make_multiview, plant_outliers, remove_views

GPUS = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}


def peak_bytes(function, *arguments):
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_the_promises_hold_beyond_max_samples(neural):
    data = plant_outliers(*make_multiview(10_000, random_state=0), random_state=0)
    train, test = ([view[rows] for view in data.views] for rows in (slice(5000), slice(5000, None)))
    detector = neural(max_samples=500).fit(train)
    assert_array_equal(detector.decision_function(train), detector.decision_scores_)
    assert detector.predict(test).mean() == pytest.approx(0.1, abs=0.03)
    assert roc_auc_score(data.is_outlier[:5000], detector.decision_scores_) > 0.97


def test_several_subsamples_leave_each_row_out():
    views, _ = make_multiview(4200, noise=0.6, random_state=0)
    detector = NCMOD(random_state=0).fit([view[:2200] for view in views])
    assert len(detector._scorer.evidence.family(Subsamples).subsamples) == 2
    assert detector.predict([view[2200:] for view in views]).mean() == pytest.approx(0.1, abs=0.03)


def test_wide_sparse_views_stay_sparse(neural):
    rng = np.random.default_rng(0)
    X = [sparse.random_array((2000, 50_000), density=1e-3, rng=rng) for _ in range(2)]
    detector = neural(max_samples=1000, n_components=8, epoch_num=1)
    assert peak_bytes(detector.fit, X) < 1000 * 50_000 * 4  # one dense view of the sample
    assert np.ptp(detector.decision_scores_) > 0


def test_mapped_rows_are_scored_in_chunks(neural, tmp_path):
    np.save(tmp_path / "X.npy", np.hstack(make_multiview(60_000, random_state=0)[0]))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    detector = neural(epoch_num=1).fit(X[:50])
    few, many = (peak_bytes(detector.decision_function, X[:n]) for n in (10_000, 60_000))
    assert many - few < 50_000 * 8 + 200_000


def test_settings_that_cannot_fit_in_memory_are_refused(neural, views):
    with pytest.raises(ValueError, match=r"GB of memory.*hidden_neuron_list"):
        neural(hidden_neuron_list=[10**7, 10**7]).fit(views)


@pytest.mark.parametrize("device", GPUS)
def test_gpu(neural, planted, device):
    if not GPUS[device]:
        pytest.skip(f"no {device} device")
    X = remove_views(planted.views, 0.1, random_state=0)
    detector = neural(device=device).fit(X)
    assert roc_auc_score(planted.is_outlier, detector.explain(X).score) > 0.9
    scores = detector.decision_function(new := [view + 0.01 for view in X])
    on_cpu = pickle.loads(pickle.dumps(detector.set_params(device="cpu")))
    assert_allclose(on_cpu.decision_function(new), scores, rtol=1e-2, atol=1e-2)
