"""Every further kind of model, saved check and review sheet that a release could write."""

import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from stored import write_kinds, write_layers, write_reviews
from stored.read import STORED

from pyod_ncmod import NCMOD, audit, load
from pyod_ncmod.audit._command import main

ROWS = {name: X for name, _, X in write_kinds.cases()}


@pytest.fixture(params=[3, 4])
def number(request):
    return request.param


def require_encoder():
    library = pytest.importorskip("sentence_transformers")
    try:
        library.SentenceTransformer(write_kinds.ENCODER, device="cpu")
    except OSError as error:
        pytest.skip(f"{write_kinds.ENCODER} cannot be downloaded: {error}")


@pytest.mark.parametrize("name", ROWS)
def test_a_model_gives_its_answers(name, number):
    tolerance = 1e-5
    if name in write_kinds.NEEDS_ENCODER:
        require_encoder()
        tolerance = 1e-3  # the encoder computes in single precision
    detector = load(STORED / f"kinds-{number}" / f"{name.replace(' ', '-')}.model")
    found = write_kinds.last_answers(detector, ROWS[name])
    found.pop("cells.column", None)  # rounding orders the cells that tie
    with np.load(STORED / f"kinds-{number}" / "answers.npz") as saved:
        for field, values in found.items():
            expected = saved[f"{name}.{field}"]
            if expected.dtype.kind == "f":
                assert_allclose(values, expected, tolerance, tolerance, err_msg=field)
            else:
                assert_array_equal(values, expected, err_msg=field)


@pytest.mark.parametrize("name", write_layers.CASES)
def test_verdicts_and_streams_go_on_where_they_stood(name):
    detector = load(STORED / "layers-4" / f"{name}.model")
    with np.load(STORED / "layers-4" / "answers.npz") as saved:
        for field, values in write_layers.go_on(detector).items():
            assert_allclose(values, saved[f"{name}.{field}"], 1e-5, 1e-5, err_msg=field)


def test_an_unfitted_detector_keeps_its_parameters(number):
    detector = load(STORED / f"kinds-{number}" / "unfitted.model")
    assert detector.get_params() == NCMOD(task="join", n_neighbors=5).get_params()


@pytest.fixture
def reviews(number, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / f"reviews-{number}", tmp_path / "reviews"))


def sheet_of(name, flags=""):
    if name in write_reviews.NEEDS_ENCODER:
        require_encoder()
    line = f"{write_reviews.CHECKS[name][0]} --model {name}.model {flags} --output now.csv"
    assert main(["check", *line.split()]) == 0
    return pd.read_csv("now.csv")


@pytest.mark.parametrize("name", write_reviews.CHECKS)
def test_a_check_gives_its_findings(name, reviews):
    kept = ["row", "column", "value", "finding"]
    pd.testing.assert_frame_equal(sheet_of(name)[kept], pd.read_csv(f"{name}-sheet.csv")[kept])


def test_so_does_a_check_of_two_frames(reviews):
    pairs = pd.read_csv("pairs.csv")
    found = audit.load("sides.model").check(pairs[["a_name"]], pairs[["b_name"]]).findings()
    assert sorted(found.index) == [0, 1, 2]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("name", write_reviews.CHECKS)
def test_a_sheet_keeps_its_verdicts_and_notes(name, suffix, reviews):
    then = pd.read_csv(f"{name}-sheet.csv").set_index("finding")
    now = sheet_of(name, f"--reviewed {name}-sheet.{suffix}").set_index("finding")
    assert list(now["row"].dropna()) == list(then["row"][1:])
    kept = ["verdict", "remark"]
    pd.testing.assert_frame_equal(now.loc[then.index, kept], then[kept])
