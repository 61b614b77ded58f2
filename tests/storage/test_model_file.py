"""The model file, and the refusal of whatever is not one."""

import datetime as dt
import decimal
import hashlib
import io
import json
import os
import pickle
import time
import uuid
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pyod.models.lof import LOF
from scipy import sparse

from pyod_ncmod import NCMOD, RCPMOD, MultiViewEnsemble, audit, baselines, load, save
from pyod_ncmod._storage import model_file

STORED = Path(__file__).parents[1] / "stored"
SMALL = {"n_components": 2, "hidden_neuron_list": (3, 2), "epoch_num": 1, "random_state": 0}


def reopened(detector, folder):
    save(detector, folder / "detector.model")
    return load(folder / "detector.model")


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_zip(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def forged(path, members):
    """Write members with the checksums that they now have."""
    sums = {name: f"sha256:{hashlib.sha256(data).hexdigest()}" for name, data in members.items()}
    return write_zip(path, members | {"checksums.json": json.dumps(sums)})


@pytest.fixture(scope="module")
def small(views, tmp_path_factory):
    detector = NCMOD(score_parts=["alignment", "cell"], **SMALL).fit([v[:20, :2] for v in views])
    save(detector, path := tmp_path_factory.mktemp("small") / "detector.model")
    return path


def test_a_table_of_all_types_is_scored_and_explained_alike(orders, tmp_path):
    X = orders
    detector = NCMOD(task="join", random_state=0).fit({k: v[:300] for k, v in X.items()})
    loaded = reopened(detector, tmp_path)
    assert_array_equal(loaded.decision_function(X), detector.decision_function(X))
    assert_array_equal(loaded.select(X), detector.select(X))
    pd.testing.assert_frame_equal(loaded.explain(X).cells(), detector.explain(X).cells())
    assert loaded.get_params() == detector.get_params()


@pytest.mark.parametrize(
    "detector",
    [
        NCMOD(views=[slice(6), range(6, 10)], **SMALL | {"random_state": np.random.RandomState(0)}),
        RCPMOD(views={0: [0, 1], ("a", 1): list(range(2, 10))}, **SMALL),
        MultiViewEnsemble([NCMOD(**SMALL), baselines.SCoNE()], views=[6, 4], random_state=0),
        baselines.MODDIS(views=[6, 4]),
    ],
    ids=lambda detector: type(detector).__name__,
)
def test_each_kind_of_detector_keeps_its_scores(detector, views, fresh, tmp_path):
    assert reopened(detector, tmp_path).views == detector.views
    detector.fit(np.hstack(views)[:60])
    X = np.hstack(fresh)
    assert_array_equal(
        reopened(detector, tmp_path).decision_function(X), detector.decision_function(X)
    )


@pytest.mark.parametrize("width", [3, 30])
def test_an_array_keeps_its_layout_on_which_rounding_depends(width, tmp_path):
    by_column = np.arange(2.0 * width).reshape(width, 2).T
    model_file.write(tmp_path / "a.model", [by_column, by_column.copy()])
    first, second = model_file.read(tmp_path / "a.model")
    assert first.flags.f_contiguous and second.flags.c_contiguous
    assert_array_equal([first, second], [by_column] * 2)


def test_sparse_views_stay_sparse(tmp_path):
    X = [sparse.random(50, 3000, 0.01, "csr", random_state=seed) for seed in (0, 1)]
    parts = ["local_distance", "global_whitened", "alignment"]  # the regressions have dense bases
    detector = NCMOD(score_parts=parts, **SMALL).fit([view[:40] for view in X])
    assert_array_equal(
        reopened(detector, tmp_path).decision_function(X), detector.decision_function(X)
    )
    assert (tmp_path / "detector.model").stat().st_size < 40 * 6000 * 4


ODD_CELLS = [dt.date(2024, 1, 2), decimal.Decimal("1.5"), uuid.UUID(int=5)]
ODD_CELLS += [pd.Timestamp(2024, 3, 4), pd.Interval(0, 1)]


def test_any_name_and_any_category_can_be_stored(tmp_path):
    cells = [*ODD_CELLS, b"\xff", (1, 2), np.float32(0.1), "\u00e9\U0001f600", None] * 6
    table = pd.DataFrame({"__record__": cells, "__type__": np.arange(60) % 10 * 1.5})
    result = audit.check_table(table, column_types={"__record__": "category"})
    result.save(tmp_path / "check.model")
    later = audit.load(tmp_path / "check.model").check(table)
    pd.testing.assert_frame_equal(later.findings(), result.findings())


def test_the_file_is_json_and_arrays_and_the_same_each_time(small, tmp_path):
    members = members_of(small)
    document = json.loads(members.pop("model.json"), parse_constant=pytest.fail)
    assert (document["class"], document["state"]["format"]) == ("pyod_ncmod:NCMOD", 4)
    assert set(json.loads(members.pop("checksums.json"))) == {"model.json", *members}
    assert all(np.load(io.BytesIO(data), allow_pickle=False).size for data in members.values())
    save(load(small), tmp_path / "again.model")
    assert (tmp_path / "again.model").read_bytes() == small.read_bytes()


class Subclass(NCMOD):
    pass


@pytest.mark.parametrize(
    "detector", [MultiViewEnsemble([LOF()]), LOF(), Subclass(), NCMOD(views=lambda X: 2)]
)
def test_objects_of_other_libraries_are_left_to_joblib(detector, tmp_path):
    with pytest.raises(TypeError, match=r"cannot hold .* joblib\.dump"):
        save(detector, tmp_path / "detector.model")
    assert not list(tmp_path.iterdir())


def test_a_check_and_a_detector_are_told_apart(small):
    with pytest.raises(ValueError, match=r"a detector, which pyod_ncmod\.load opens"):
        audit.load(small)
    with pytest.raises(ValueError, match=r"audit\.load opens"):
        load(STORED / "check-2.model")


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_a_pickle_of_ours_opens_without_being_run(small, protocol, tmp_path):
    detector = load(small)
    detector.notes = [*ODD_CELLS, np.asfortranarray(np.eye(2, 3)), np.int8(3), range(2)]
    (tmp_path / "detector.pkl").write_bytes(pickle.dumps(detector, protocol))
    loaded = load(tmp_path / "detector.pkl")
    assert repr(loaded.notes) == repr(detector.notes)
    assert_array_equal(*(d.decision_function(np.eye(4)) for d in (loaded, detector)))


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("opener", [load, audit.load])
def test_a_pickle_that_would_call_anything_else_is_refused_unrun(opener, tmp_path):
    content = {"format": 2, "params": {}, "fitted": {"checker": MakesFolder(tmp_path / "made")}}
    (tmp_path / "check.model").write_bytes(pickle.dumps(content))
    with pytest.raises(ValueError, match=r"would call \w+\.mkdir"):
        opener(tmp_path / "check.model")
    assert not (tmp_path / "made").exists()


def test_an_array_of_pickles_is_refused_unrun(small, tmp_path):
    np.save(buffer := io.BytesIO(), np.array([MakesFolder(tmp_path / "made")]))
    path = forged(tmp_path / "a.model", members_of(small) | {"arrays/0.npy": buffer.getvalue()})
    with pytest.raises(ValueError, match="allow_pickle"):
        load(path)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("name", [b"tkinter:Tk", b"pyod_ncmod:Explanation", b"pyod_ncmod:save"])
def test_a_file_can_name_only_our_detectors(small, name, tmp_path):
    members = members_of(small)
    members["model.json"] = members["model.json"].replace(b"pyod_ncmod:NCMOD", name)
    with pytest.raises(ValueError, match="is no detector of pyod_ncmod"):
        load(forged(tmp_path / "a.model", members))


def test_foreign_and_oversized_files_are_refused_at_once(small, tmp_path):
    doubling = [0]
    for _ in range(60):
        doubling = [doubling, doubling]
    (tmp_path / "doubling").write_bytes(pickle.dumps(doubling))
    (tmp_path / "text").write_text("a,b\n1,2\n")
    for name in "joblib", "joblib.z", "joblib.xz":
        joblib.dump(load(small), tmp_path / name)
    write_zip(tmp_path / "workbook", {"xl/workbook.xml": ""})
    bomb = members_of(small) | {"model.json": bytes(10**7)}
    write_zip(tmp_path / "bomb", bomb, zipfile.ZIP_DEFLATED)
    write_zip(tmp_path / "edited", members_of(small) | {"model.json": b"{}"})
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(2**31 + 1)
    causes = {
        "doubling": "far more than its size",
        "text": "neither a zip",
        "joblib": "joblib.load",
    }
    causes |= {"joblib.z": "joblib.load", "joblib.xz": "joblib.load"}
    causes |= {"workbook": "without model.json", "bomb": "compression", "huge": "larger than 2 GB"}
    start = time.perf_counter()
    for name, cause in (causes | {"edited": "checksum of model.json"}).items():
        with pytest.raises(ValueError, match=f"{name} is no detector .*{cause}"):
            load(tmp_path / name)
    assert time.perf_counter() - start < 2


def damaged(content, rng):
    start, length = rng.integers(len(content)), rng.choice([1, 8, 512])
    patch = [bytes(length), rng.bytes(length), b""][rng.integers(3)]
    return content[:start] + patch + (content[start + length :] if rng.random() < 0.9 else b"")


def test_a_damaged_file_is_refused_or_else_unharmed(small, tmp_path):
    rng, content, n_refused = np.random.default_rng(0), small.read_bytes(), 0
    for _ in range(200):
        (tmp_path / "a.model").write_bytes(damaged(content, rng))
        try:
            save(load(tmp_path / "a.model"), tmp_path / "b.model")
        except ValueError as error:
            assert "a.model is no detector" in str(error)
            n_refused += 1
        else:  # the damage missed all that is read
            assert (tmp_path / "b.model").read_bytes() == content
    assert n_refused > 180


def test_forged_content_and_damaged_pickles_raise_only_value_errors(small, tmp_path, monkeypatch):
    # The trial of what was read takes most of the time, and test_edited_models.py fuzzes it.
    monkeypatch.setattr("pyod_ncmod._storage.saving._tried", lambda model: model)
    rng, members, n_refused = np.random.default_rng(0), members_of(small), 0
    lines = members["model.json"].splitlines()
    values = [index for index, line in enumerate(lines) if line.endswith(b",") and b": " in line]
    others = [b"null", b"-1", b'"x"', b"[]", b"{}", b"1e999", b'{"__type__": "range"}']
    pickled = (STORED / "check-2.model").read_bytes()
    for index in rng.choice(values, 100):
        line = lines[index].split(b": ")[0] + b": " + others[rng.integers(len(others))] + b","
        text = b"".join([*lines[:index], line, *lines[index + 1 :]])
        forged(tmp_path / "a.model", members | {"model.json": text})
        (tmp_path / "b.model").write_bytes(damaged(pickled, rng))
        for opener, name in (load, "a.model"), (audit.load, "b.model"):
            try:
                opener(tmp_path / name)
            except ValueError:
                n_refused += 1
    assert n_refused > 50
