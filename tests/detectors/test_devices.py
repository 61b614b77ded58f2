"""Every path that can run on a GPU, on a pretend one."""

import pickle
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from pretend_gpu import pretend_gpu
from scipy import sparse

from pyod_ncmod import NCMOD, RCPMOD, audit, distributed
from pyod_ncmod._math.device import choose
from pyod_ncmod._scores.registry import obstacle, part_families
from pyod_ncmod._views.reading import embeddings
from pyod_ncmod.datasets import make_multiview, remove_views

STORED = Path(__file__).parents[1] / "stored"
N_ROWS = 80


def make_table():
    rng = np.random.default_rng(0)
    weight = rng.uniform(1, 30, N_ROWS).round(1)
    table = pd.DataFrame({"weight": weight, "fee": (3 * weight + rng.normal(0, 0.3, N_ROWS))})
    table["size"] = np.where(weight > 15, "large", "small")
    table["note"] = [f"parcel of {kilos} kilos" for kilos in weight]
    table.loc[7, "fee"] *= 100
    return table


TABLE = make_table()
PLAIN = TABLE.drop(columns="note")
VIEWS = make_multiview(N_ROWS, (6, 40), random_state=0)[0]
WIDE = np.random.default_rng(0).normal(size=(N_ROWS, 120))
COUNTS = [sparse.random(N_ROWS, 400, 0.05, "csr", random_state=seed) for seed in (0, 1)]
OF_NETWORKS = ["neighborhood", "consensus", "code_remoteness", "contrastive"]
FITS = {
    "vectors": (NCMOD, {}, VIEWS),
    "missing views": (RCPMOD, {}, remove_views(VIEWS, 0.2, random_state=0)),
    "sparse": (NCMOD, {"consensus_loss": "ratio"}, COUNTS),
    "table": (NCMOD, {}, PLAIN.mask(np.eye(N_ROWS, 3, dtype=bool))),
    "numbers": (NCMOD, {}, np.c_[VIEWS[0], np.ones(N_ROWS)]),
    "two tables": (NCMOD, {}, [TABLE[["weight", "note"]], TABLE[["fee", "note"]]]),
    "label": (
        NCMOD,
        {"label": "y", "encoders": {"x": "precomputed"}},
        {"x": WIDE, "y": pd.Series(WIDE[:, 0] > 0)},
    ),
    "one space": (
        NCMOD,
        {"encoders": {0: "precomputed", 1: "precomputed"}},
        [WIDE, WIDE + 0.2 * WIDE[::-1]],
    ),
    "codes": (NCMOD, {"score_parts": OF_NETWORKS, "consensus_loss": "affinity"}, VIEWS),
}


@pytest.mark.parametrize(
    ("kind", "mistake"),
    [
        ("cuda", lambda tensor: tensor + torch.ones(2)),
        ("cuda", lambda tensor: torch.cat([tensor, torch.ones(2)])),
        ("cuda", lambda tensor: tensor.sort().values.numpy()),
        ("cuda", np.asarray),
        ("mps", torch.Tensor.double),
    ],
)
def test_the_pretend_gpu_refuses_what_a_real_one_does(kind, mistake):
    with pretend_gpu(kind), pytest.raises((RuntimeError, TypeError), match=kind):
        mistake(2 * torch.ones(2, device=kind))


@pytest.mark.parametrize("kind", ["cuda", "mps"])
@pytest.mark.parametrize("name", FITS)
def test_a_detector_keeps_every_tensor_on_its_device(name, kind):
    cls, params, X = FITS[name]
    detector = cls(epoch_num=1, n_rounds=1, device=kind, random_state=0, **params)
    with pretend_gpu(kind) as gpu:
        detector.fit(X).explain(X, n_columns=2)
        detector.predict_pvalue(X)
        stored = pickle.dumps(detector)
    assert gpu.n_operations > 100
    on_cpu = pickle.loads(stored).set_params(device="cpu").decision_function(X)
    assert_allclose(on_cpu, detector.decision_scores_, rtol=0.01, atol=0.01)


def test_every_part_of_the_score_runs_on_a_gpu():
    left = set(part_families())
    with pretend_gpu("mps"):
        for name in "two tables", "one space", "label", "sparse", "numbers":
            _, params, X = FITS[name]
            detector = NCMOD(epoch_num=0, device="mps", random_state=0, **params).fit(X)
            parts = [part for part in sorted(left) if not obstacle(part, detector.plan_)]
            if parts:
                assert np.isfinite(detector.set_params(score_parts=parts).fit(X).threshold_)
            left -= set(parts)
    assert not left


CHECKS = {
    "table": lambda **device: audit.check_table(PLAIN, **device),
    "labels": lambda **device: audit.check_labels(PLAIN, "size", **device),
    "join": lambda **device: audit.check_join(
        PLAIN, pd.DataFrame({"size": ["large", "small"], "rate": [2, 1]}), "size", **device
    ),
    "pairs": lambda **device: audit.check_pairs(PLAIN, ["fee"], **device),
}


@pytest.mark.parametrize("name", CHECKS)
def test_a_check_takes_a_gpu_only_if_asked(name):
    with pretend_gpu("cuda") as gpu:
        on_cpu = CHECKS[name]().findings()
        assert gpu.n_operations == 0
        on_gpu = CHECKS[name](device="cuda").findings()
        assert gpu.n_operations > 100
    assert list(on_gpu.index[:1]) == list(on_cpu.index[:1])


@pytest.mark.parametrize("number", [2, 3])
def test_a_check_of_an_earlier_release_takes_no_gpu(number, tmp_path):
    folder = STORED / f"checks-{number}"
    with pretend_gpu("cuda") as gpu:
        checker = audit.load(folder / "table.model")
        assert len(checker.check(pd.read_csv(folder / "table-next.csv")).findings())
        checker.save(tmp_path / "again.model")
    assert gpu.n_operations == 0


def test_a_check_from_a_gpu_takes_one_again_only_if_asked(tmp_path):
    frame = dd.from_pandas(PLAIN, 2)
    with pretend_gpu("cuda") as gpu, dask.config.set(scheduler="synchronous"):
        audit.check_pairs(PLAIN, ["fee"], device="cuda").save(tmp_path / "a.model")
        gpu.n_operations = 0
        choose("cuda")
        n_trying_it = gpu.n_operations
        gpu.n_operations = 0
        checker = audit.load(tmp_path / "a.model")
        for run in checker.check, lambda _, **device: distributed.check(checker, frame, **device):
            run(PLAIN)
            assert gpu.n_operations == 0
            run(PLAIN, device="cuda")
            assert gpu.n_operations > n_trying_it
            gpu.n_operations = 0


def test_the_encoder_runs_where_the_check_does(monkeypatch, tmp_path):
    devices = set()

    class Letters:
        takes_texts, takes_images, max_tokens = True, False, None

        def __init__(self, name, device):
            devices.add(device)

        def encode(self, texts):
            return np.array([[text.count(sign) for sign in "e0123456789"] for text in texts], float)

    monkeypatch.setattr(embeddings, "open_model", Letters)
    with pretend_gpu("cuda"):
        audit.check_labels(TABLE, "size", encoder="letters").save(tmp_path / "a.model")
        checker = audit.load(tmp_path / "a.model")
        checker.check(TABLE).findings()
        assert devices == {"cpu"}
        devices.clear()
        checker.check(TABLE, device="cuda").findings()
        assert devices == {"cuda"}


def test_a_check_refuses_a_device_that_is_not_there():
    with pytest.raises(ValueError, match="device='cuda:99' is not available"):
        audit.check_table(PLAIN, device="cuda:99")
