"""A detector as a Python object: subclasses, copies, and what a stored file depends on."""

import copy
import inspect
import pickle
import pickletools
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_array_equal
from pyod.models.cof import COF
from pyod.models.ecod import ECOD
from pyod.models.knn import KNN
from pyod.models.lof import LOF
from pyod.models.lunar import LUNAR
from pythresh.thresholds.iqr import IQR
from sklearn.compose import make_column_selector

from pyod_ncmod import NCMOD, Explanation, MultiViewEnsemble, baselines, plotting
from pyod_ncmod._math.device import choose


class Preset(NCMOD):
    def __init__(self, contamination=0.1):
        super().__init__(contamination=contamination, epoch_num=1)
        self._owner = "finance"


def stored(detector):
    return pickle.loads(pickle.dumps(detector))


@pytest.fixture(scope="module")
def frame(views):
    return pd.DataFrame(np.hstack(views)).add_prefix("c")


@pytest.mark.parametrize("duplicate", [stored, copy.copy, copy.deepcopy])
def test_a_subclass_and_its_attributes_survive(duplicate, views):
    detector = duplicate(Preset()).fit(views)
    detector.note = {"for": "March"}
    twin = duplicate(detector)
    assert (type(twin), twin.epoch_num, twin._owner, twin.note) == (
        Preset,
        1,
        "finance",
        detector.note,
    )
    assert_array_equal(twin.predict(views), detector.labels_)
    twin.fit([view[:50] for view in views])
    assert_array_equal(detector.predict(views), detector.labels_)


def test_parameters_tie_a_file_to_no_other_library(neural, frame):
    spec = {
        "a": frame.columns[:3],
        "b": make_column_selector("c[345]"),
        "c": lambda X: X.columns[6:],
    }
    detector = neural(views=spec, epoch_num=np.int64(1), random_state=np.random.RandomState(3))
    data = pickle.dumps(detector.fit(frame))
    words = [word for _, word, _ in pickletools.genops(data) if isinstance(word, str)]
    assert not [w for w in words if w.startswith(("pandas", "pyarrow", "sklearn", "numpy.random"))]
    loaded = pickle.loads(data)
    assert loaded.views == detector.view_columns_
    assert loaded.random_state.rand() == detector.random_state.rand()
    assert copy.deepcopy(detector).views["c"] is spec["c"]


def test_storing_leaves_the_warning_filters_alone(fitted, monkeypatch):
    monkeypatch.setattr(warnings, "simplefilter", lambda *_: pytest.fail("filters were edited"))
    detector = fitted.estimators_[0] if isinstance(fitted, MultiViewEnsemble) else fitted
    assert stored(detector).get_params() == detector.get_params()


@pytest.mark.parametrize("cls", [NCMOD, MultiViewEnsemble, Explanation, baselines.SRLSP])
def test_the_source_can_be_shown(cls):
    assert f"class {cls.__name__}" in inspect.getsource(cls)


def test_autocast_changes_nothing(neural, views):
    with torch.autocast("cpu"):
        scores = neural(epoch_num=3).fit(views).decision_scores_
    assert_array_equal(scores, neural(epoch_num=3).fit(views).decision_scores_)


@pytest.mark.skipif(torch.cuda.is_available(), reason="the GPU works")
def test_a_gpu_that_cannot_run_is_not_chosen(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert choose(None).type == "cpu"
    with pytest.raises(ValueError, match="device='cuda' is not available"):
        choose("cuda")


@pytest.mark.parametrize(("member", "cause"), [(ECOD(), "another score alone"), (COF(), "batch")])
def test_members_that_depend_on_the_batch_are_reported(member, cause, views):
    with pytest.warns(UserWarning, match=f"{type(member).__name__} .*{cause}"):
        MultiViewEnsemble([member, LOF()]).fit(views)


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_default_members_are_not(views):
    MultiViewEnsemble().fit(views)


def test_the_seed_reaches_members_that_ignore_theirs(views):
    member, before = LUNAR(n_epochs=2), torch.get_rng_state()
    first, second = (MultiViewEnsemble([member], random_state=0).fit(views) for _ in "ab")
    assert_array_equal(first.decision_scores_, second.decision_scores_)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_plot_of_a_pyod_detector_with_a_thresholder(frame):
    detector = KNN(contamination=IQR()).fit(100 * frame.to_numpy())
    texts = [text.get_text() for text in plotting.plot_scores(detector).get_legend().get_texts()]
    assert f"outliers ({detector.labels_.sum()})" in texts


class OneRow:
    def eval(self, scores):
        return scores == scores.max()


@pytest.mark.parametrize("contamination", [OneRow(), 0.01])
def test_one_flagged_row_in_49_has_a_confidence(contamination, views):
    X = [view[:49] for view in views]
    detector = NCMOD(contamination, epoch_num=1, random_state=0).fit(X)
    assert detector.predict_confidence([view[:1] + 1000 for view in X]) > 0.3
    assert len(detector.compute_rejection_stats()) == 3
