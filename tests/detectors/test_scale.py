"""Cost is bounded by design. Timings are in examples/benchmarks/performance.py."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

from pyod_ncmod import NCMOD
from pyod_ncmod.datasets import make_multiview, plant_outliers, remove_views

GPUS = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}


@pytest.fixture(scope="module")
def peaks(tmp_path_factory):
    """Measured in a fresh process, whose allocator has no freed memory to hide growth in."""
    script = Path(__file__).parents[1] / "peak_memory.py"
    output = subprocess.check_output([sys.executable, script, tmp_path_factory.mktemp("rows")])
    return json.loads(output)


def test_the_promises_hold_beyond_max_samples(neural):
    data = plant_outliers(*make_multiview(10_000, random_state=0), random_state=0)
    train, test = ([view[rows] for view in data.views] for rows in (slice(5000), slice(5000, None)))
    detector = neural(max_samples=500).fit(train)
    assert_array_equal(detector.decision_function(train), detector.decision_scores_)
    assert detector.predict(test).mean() == pytest.approx(0.1, abs=0.03)
    assert roc_auc_score(data.is_outlier[:5000], detector.decision_scores_) > 0.97


def test_several_subsamples_leave_each_row_out():
    views, _ = make_multiview(4200, (20, 16), noise=0.6, random_state=0)
    detector = NCMOD(random_state=0).fit([view[:2200] for view in views])
    assert detector.predict([view[2200:] for view in views]).mean() == pytest.approx(0.1, abs=0.03)


def test_the_memory_probe_sees_torch(peaks):
    assert peaks["a tensor of 100 MB"] > 90e6


def test_wide_sparse_views_stay_sparse(peaks):
    assert max(peaks["sparse NCMOD"], peaks["sparse RCPMOD"]) < 1000 * 50_000 * 6  # a dense sample


def test_mapped_rows_are_scored_in_chunks(peaks):
    assert peaks["mapped"] < 800_000 * 30 * 8 / 2  # half a copy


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
