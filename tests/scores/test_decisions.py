"""P-values, selection at a false discovery rate, and the estimated share of outliers."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from orders import make_orders
from sklearn.exceptions import NotFittedError
from stored.read import load

from pyod_ncmod import NCMOD
from pyod_ncmod._scores.selecting.decisions import Decisions, InlierCurve, SelectionRule, conformal
from pyod_ncmod.datasets import make_multiview, plant_outliers

N_TRAINING = 1000
FIVE_PERCENT = {"attribute": 0.02, "class_": 0.02, "class_attribute": 0.01}


@pytest.fixture(scope="module")
def data():
    views, y = make_multiview(5000, (6, 4), random_state=0)
    return [view[:N_TRAINING] for view in views], [view[N_TRAINING:] for view in views], y


@pytest.fixture(scope="module", params=["clean", "dirty"])
def trained(request, default, data):
    views, is_outlier = data[0], np.zeros(N_TRAINING, bool)
    if request.param == "dirty":
        planted = plant_outliers(views, data[2][:N_TRAINING], **FIVE_PERCENT, random_state=0)
        views, is_outlier = planted.views, planted.is_outlier
    return default().fit(views), views, is_outlier


def test_conformal_p_values_by_hand():
    p_values = conformal(np.array([1.0, 2, 2, 3]), np.array([0, 2, 2 + 1e-12, 2.5, 9]))
    assert_allclose(p_values, [5 / 5, 4 / 5, 4 / 5, 2 / 5, 1 / 5])


def exponential(n_rows):
    return -np.log1p(-(np.arange(n_rows) + 0.5) / n_rows)


def decide(scores, curve):
    return Decisions(scores, np.asarray, curve, SelectionRule())


def test_an_exponential_tail_holds_no_outliers():
    decisions = decide(exponential(1000), InlierCurve())
    assert decisions.outlier_share == 0
    assert not decisions.select(exponential(1000), 0.5).any()
    assert_allclose(decisions.p_values(np.array([np.log(10), 99])), [101 / 1001, 1 / 1001])


@pytest.mark.parametrize("count", [50, 300])
def test_far_outliers_are_counted_and_leave_the_calibration(count):
    scores = np.append(exponential(1000 - count), 40 + exponential(count))
    like_decoys = InlierCurve(totals=np.array([10.0, 40]), log_odds=np.array([-30.0, 30]))
    decisions = decide(scores, like_decoys)
    assert decisions.outlier_share == pytest.approx(count / 1000, rel=0.25)
    assert decisions.select(scores, 0.01)[-count:].all()
    assert decisions.p_values(np.array([40.0])) < 0.002


def test_a_small_group_that_stands_clear_of_the_tail_needs_no_decoys():
    scores = np.append(exponential(950), 40 + exponential(50))
    decisions = decide(scores, InlierCurve())
    assert decisions.outlier_share == pytest.approx(0.05, rel=0.25)
    chosen = decisions.select(scores, 0.01)
    assert chosen[950:].all()
    assert chosen[:950].sum() <= 1


def test_fresh_inliers_get_valid_p_values(trained, data):
    first, second = data[1]
    blanked = np.where(np.random.default_rng(0).random(first.shape) < 0.15, np.nan, first)
    for X in [first, second], [None, second], [blanked, second]:
        p_values = trained[0].predict_pvalue(X)
        for level in 0.001, 0.01, 0.05:
            assert np.mean(p_values <= level) <= level + 3 * np.sqrt(level / N_TRAINING)
        assert np.mean(p_values <= 0.5) > 0.35


def test_new_outliers_get_small_p_values_and_are_selected(trained, data):
    planted = plant_outliers(data[1], data[2][N_TRAINING:], **FIVE_PERCENT, random_state=1)
    detector, is_outlier = trained[0], planted.is_outlier
    assert np.mean(detector.predict_pvalue(planted.views)[is_outlier] <= 0.01) > 0.7
    chosen = detector.select(planted.views)
    assert is_outlier[chosen].mean() > 0.8
    assert chosen[is_outlier].mean() > 0.7


def test_the_training_rows_are_selected_and_counted(trained):
    detector, views, is_outlier = trained
    chosen = detector.select()
    assert chosen.dtype == bool
    assert_array_equal(detector.select(views), chosen)
    assert (chosen & ~is_outlier).sum() <= 1 + 0.12 * chosen.sum()
    assert (chosen & is_outlier).sum() >= 0.6 * is_outlier.sum()
    assert (detector.select(fdr=0.01) <= chosen).all()
    assert detector.estimated_contamination_ == pytest.approx(is_outlier.mean(), 0.5, 0.01)
    assert detector.labels_.sum() == 100


@pytest.mark.parametrize("n_wrong", [0, 20])
def test_wrong_joins_in_tables(neural, n_wrong):
    chosen = neural().fit(make_orders(600, n_wrong)).select()
    assert chosen[:n_wrong].sum() >= 0.8 * n_wrong
    assert chosen[n_wrong:].sum() <= 4


@pytest.mark.parametrize("X", [np.ones((30, 2)), np.eye(4), np.arange(50.0)[:, None] % 2])
def test_degenerate_data_selects_nothing(make, X):
    detector = make().fit(X)
    assert not detector.select().any()
    assert detector.estimated_contamination_ * len(X) < 1
    assert (detector.predict_pvalue(X) > 0.01).all()


def test_decisions_survive_storage_and_follow_a_refit(trained, data):
    detector = trained[0]
    loaded = pickle.loads(pickle.dumps(detector))
    assert_array_equal(loaded.select(), detector.select())
    assert len(loaded.fit([view[:50] for view in data[1]]).select()) == 50
    assert loaded.predict_pvalue(data[1]).min() >= 1 / 51


@pytest.mark.parametrize("name", ["capped", "ensemble"])
def test_models_of_format_1_decide_too(name):
    (detector,), saved = load(name, 1)
    X = saved["X"] + 100 * (np.arange(48) < 5)[:, None]
    assert detector.select(X)[:5].all()
    assert detector.select().mean() <= detector.estimated_contamination_ < 0.25
    assert detector.predict_pvalue(X)[:5].max() < 0.05


def test_what_cannot_be_answered_is_refused(views):
    assert not hasattr(NCMOD(), "estimated_contamination_")
    with pytest.raises(NotFittedError):
        NCMOD().select()
    detector = NCMOD(n_folds=1, epoch_num=1).fit(views)
    with pytest.raises(ValueError, match="fdr"):
        detector.select(fdr=10)
    with pytest.raises(ValueError, match="n_folds=1"):
        detector.predict_pvalue(views)
