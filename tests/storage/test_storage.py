import pickle
import pickletools
import subprocess
import sys

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from stored.read import STORED, load
from stored.write import answers, as_given

import pyod_ncmod
from pyod_ncmod import audit
from pyod_ncmod._base import records
from pyod_ncmod.datasets import make_multiview

RESCORE = """
import pickle, sys, joblib, numpy as np
path = sys.argv[1] + "/"
X = np.load(path + "X.npy")
models = [pickle.load(open(path + "model.pkl", "rb")), joblib.load(path + "model.joblib", "r")]
np.save(path + "scores.npy", [model.decision_function(X) for model in models])
"""


@pytest.mark.parametrize("default", ["MultiViewEnsemble"], indirect=True)  # it holds an NCMOD
def test_round_trip_into_a_new_process(fitted, views, fresh, tmp_path):
    X = np.vstack([np.hstack(views), np.hstack(fresh)])
    X[::7, :6] = np.nan
    np.save(tmp_path / "X.npy", X)
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(fitted))
    joblib.dump(fitted, tmp_path / "model.joblib")
    subprocess.run([sys.executable, "-c", RESCORE, str(tmp_path)], check=True)
    assert_array_equal(np.load(tmp_path / "scores.npy"), [fitted.decision_function(X)] * 2)


def test_pyod_persistence(fitted, fresh, tmp_path):
    persistence = pytest.importorskip("pyod.utils.persistence")
    persistence.save(fitted, tmp_path / "model")
    loaded = persistence.load(tmp_path / "model", trusted=True)
    assert_array_equal(loaded.predict_proba(fresh), fitted.predict_proba(fresh))


def test_no_internal_path_or_tensor_is_stored(fitted):
    words = [
        word for _, word, _ in pickletools.genops(pickle.dumps(fitted)) if isinstance(word, str)
    ]
    assert "pyod_ncmod" in words
    assert [word for word in words if word.startswith(("pyod_ncmod.", "torch"))] == []


def test_scoring_does_not_change_the_stored_state(neural, views, fresh):
    detector = neural(epoch_num=1).fit(views)
    before = joblib.hash(detector)
    detector.explain([fresh[0], None])
    assert joblib.hash(detector) == before


def test_a_newer_format_is_refused(fitted):
    state = {**fitted.__getstate__(), "format": records.FORMAT + 1}
    with pytest.raises(ValueError, match="Upgrade pyod_ncmod"):
        type(fitted)().__setstate__(state)


def test_a_model_from_an_absent_gpu_opens_on_the_cpu(neural, views, fresh):
    detector = neural(epoch_num=1, device="cpu").fit(views).set_params(device="cuda:7")
    loaded = pickle.loads(pickle.dumps(detector))
    assert_array_equal(loaded.decision_function(fresh), detector.decision_function(fresh))


def test_size_grows_only_by_pyods_per_row_attributes(neural):
    small, large = (
        len(pickle.dumps(neural(max_samples=100, epoch_num=1).fit(make_multiview(n_rows)[0])))
        for n_rows in (200, 2200)
    )
    assert large - small < 2000 * 16 + 2000


@pytest.mark.parametrize("name", ["NCMOD", "RCPMOD", "MultiViewEnsemble", "baselines"])
def test_small_models_of_format_1_still_give_their_scores(name):
    detectors, saved = load(name, 1)
    for detector, expected in zip(detectors, saved["scores"], strict=True):
        assert_allclose(detector.decision_function(saved["X"]), expected, rtol=1e-5, atol=1e-6)
        # A clone reads every parameter, and so fails on one that the file does not supply.
        assert repr(clone(detector)) == repr(detector)


def check_answers(name, number):
    detectors, saved = load(name, number)
    X = as_given(name, saved.pop("X"))
    found = [answers(detector, X, number > 1) for detector in detectors]
    for key, expected in saved.items():
        index, field = key.split(".", 1)
        if field == "cells.column":  # rounding orders the cells that tie, so each is looked up
            explanation = detectors[int(index)].explain(X)
            scores = (
                explanation.cells(99).astype({"column": str}).set_index(["row", "column"])["score"]
            )
            named = scores[list(zip(explanation.cells(2)["row"], expected, strict=True))]
            assert_allclose(named, saved[f"{index}.cells.score"], 1e-5, 1e-6, err_msg=key)
        elif expected.dtype.kind == "f":
            assert_allclose(found[int(index)][field], expected, 1e-5, 1e-6, err_msg=key)
        else:
            assert_array_equal(found[int(index)][field], expected, err_msg=key)


@pytest.mark.parametrize("name", ["capped", "long", "frames", "sparse", "ensemble"])
@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_released_formats_still_give_their_scores_and_explanations(name, number):
    check_answers(name, number)


@pytest.mark.parametrize("name", ["mixed", "many", "groups"])
@pytest.mark.parametrize("number", [2, 3, 4])
def test_so_do_the_models_that_format_2_added(name, number):
    check_answers(name, number)


@pytest.mark.parametrize("name", ["tasks", "features", "embeddings"])
@pytest.mark.parametrize("number", [3, 4])
def test_so_do_the_models_that_format_3_added(name, number):
    check_answers(name, number)


@pytest.mark.parametrize("number", [3, 4])
def test_so_does_a_model_file(number):
    detector = pyod_ncmod.load(STORED / f"mixed-{number}.model")
    _, saved = load("mixed", number)
    scores = detector.decision_function(as_given("mixed", saved["X"]))
    assert_allclose(scores, saved["0.decision_function"], 1e-5, 1e-6)


@pytest.mark.parametrize("number", [2, 3, 4])
def test_a_stored_check_still_tells_a_new_category_from_a_known_one(number):
    checker = audit.load(STORED / f"check-{number}.model")
    table = as_given("mixed", load("mixed", 2)[1]["X"])[["kind", "date"]]
    assert checker.check(table).alerts == []
    alert = checker.check(table.assign(kind="other")).alerts[0]
    assert alert.startswith("kind has new categories in 48 rows")
