"""Every detector inside the real ensembles, thresholders and tools of PyOD and scikit-learn."""

import copy

import numpy as np
import pytest
from combo.models.detector_comb import SimpleDetectorAggregator
from combo.models.detector_lscp import LSCP as ComboLSCP
from marks import without_rcpmod
from numpy.testing import assert_allclose, assert_array_equal
from pyod.models.feature_bagging import FeatureBagging
from pyod.models.iforest import IForest
from pyod.models.lof import LOF
from pyod.models.lscp import LSCP
from pyod.models.suod import SUOD
from pyod.models.xgbod import XGBOD
from pyod.utils.data import evaluate_print, generate_data
from pyod.utils.utility import standardizer
from pythresh.thresholds.filter import FILTER
from pythresh.thresholds.iqr import IQR
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

OTHERS = "RCPMOD", "MultiViewEnsemble"
ENSEMBLES = {
    "combo average": SimpleDetectorAggregator,
    "combo LSCP": ComboLSCP,
    "PyOD LSCP": lambda members: LSCP(members, n_bins=3, random_state=0),
    "SUOD": lambda members: SUOD(members, n_jobs=1, rp_flag_global=False, approx_flag_global=False),
}


@pytest.mark.parametrize(
    ("default", "name"),
    [*(("NCMOD", name) for name in ENSEMBLES), *((d, "combo average") for d in OTHERS)],
    indirect=["default"],
)
def test_ensembles_gain_from_our_member(make, planted, name):
    X, is_outlier = np.hstack(planted.views), planted.is_outlier
    without = SimpleDetectorAggregator([*(IForest(random_state=s) for s in (1, 0)), LOF()]).fit(X)
    ensemble = ENSEMBLES[name]([make(views=[6, 4]), IForest(random_state=0), LOF()]).fit(X)
    before, after = (roc_auc_score(is_outlier, e.decision_function(X)) for e in (without, ensemble))
    assert after > before + 0.01
    assert is_outlier[ensemble.predict(X) == 1].mean() > 0.8


@without_rcpmod
def test_combo_takes_a_member_that_was_fitted_on_a_list(fitted, planted):
    X = np.hstack(planted.views)
    ensemble = SimpleDetectorAggregator([fitted, LOF().fit(X)], pre_fitted=True).fit(X)
    assert roc_auc_score(planted.is_outlier, ensemble.predict_proba(X)[:, 1]) > 0.9


@without_rcpmod
def test_feature_bagging(make, planted):
    X = np.hstack(planted.views)
    bag = FeatureBagging(make(), n_estimators=3, random_state=0).fit(X)
    assert roc_auc_score(planted.is_outlier, bag.decision_function(X)) > 0.9


@pytest.mark.filterwarnings("ignore")
@without_rcpmod
def test_xgbod(make, planted):
    X, y = np.hstack(planted.views), planted.is_outlier.astype(int)
    model = XGBOD([make(views=[6, 4]), LOF()], [True, True], n_estimators=20).fit(X[:140], y[:140])
    assert roc_auc_score(y[140:], model.decision_function(X[140:])) > 0.9


@pytest.mark.parametrize("cls", [IQR, FILTER])
@without_rcpmod
def test_a_shared_thresholder_is_left_alone(make, views, fresh, cls):
    shared = cls()
    detector = make(contamination=shared).fit(views)
    make(contamination=shared).fit(fresh)
    assert shared.thresh_ is None
    assert_array_equal(detector.labels_, copy.deepcopy(shared).eval(detector.decision_scores_))
    assert_array_equal(detector.predict(views), detector.decision_scores_ > detector.threshold_)
    assert detector.predict_confidence(views).shape == (200,)


@without_rcpmod
def test_a_float32_contamination_is_a_number(make, views):
    assert make(contamination=np.float32(0.25)).fit(views).predict(views).sum() == 50


@pytest.mark.filterwarnings("ignore:The cost of rejection")
@without_rcpmod
def test_probabilities_confidence_and_rejection_on_lists(fitted, views):
    scores = fitted.decision_scores_
    assert_allclose(
        fitted.predict_proba(views)[:, 1], (scores - scores.min()) / np.ptp(scores), atol=1e-12
    )
    probabilities, confidence = fitted.predict_proba(views, "unify", return_confidence=True)
    assert_allclose(probabilities.sum(axis=1), np.ones(200))
    assert_array_equal(confidence, fitted.predict_confidence(views))
    labels, stats = fitted.predict_with_rejection(views, T=4, return_stats=True)
    assert set(labels) == {-2, 0, 1}
    assert_array_equal(labels[labels >= 0], fitted.labels_[labels >= 0])
    assert stats[0] == fitted.compute_rejection_stats(T=4)[0]


@pytest.mark.parametrize("y", [np.arange(200) % 3, np.linspace(0, 1, 200)])
@without_rcpmod
def test_y_is_ignored(make, fitted, views, y):
    with pytest.warns(UserWarning, match="y should not be presented"):
        detector = make().fit(views, y)
    assert_array_equal(detector.predict_proba(views), fitted.predict_proba(views))


@without_rcpmod
def test_pyods_own_detector_test(default, capsys):
    X_train, X_test, _, y_test = generate_data(200, 100, contamination=0.1, random_state=42)
    scores = default().fit(X_train).decision_function(X_test)
    assert roc_auc_score(y_test, scores) > 0.8
    evaluate_print("ours", y_test, scores)
    assert capsys.readouterr().out.startswith("ours ROC:")


@without_rcpmod
def test_pyods_benchmark_protocol(default, planted):
    rng, X, y = np.random.RandomState(42), np.hstack(planted.views), planted.is_outlier
    X_train, X_test, _, y_test = train_test_split(X, y, test_size=0.4, random_state=rng)
    X_train, X_test = standardizer(X_train, X_test)
    detector = default(contamination=y.mean(), random_state=rng).fit(X_train)
    assert roc_auc_score(y_test, detector.decision_function(X_test)) > 0.95


@without_rcpmod
def test_pipeline_and_grid_search(make, planted):
    def auc(model, X, y):
        return roc_auc_score(y, model.decision_function(X))

    pipeline = make_pipeline(StandardScaler(), make())
    grid = {f"{pipeline.steps[1][0]}__views": [2, [6, 4]]}
    search = GridSearchCV(pipeline, grid, scoring=auc, cv=2, error_score="raise")
    assert search.fit(np.hstack(planted.views), planted.is_outlier).best_score_ > 0.9


EXPECTED_FAILURES = {
    "check_outliers_train": "PyOD labels rows 0 and 1, not 1 and -1",
    "check_outliers_fit_predict": "PyOD labels rows 0 and 1, not 1 and -1",
    "check_estimator_sparse_array": "it takes whatever has predict_proba for a classifier",
    "check_estimator_sparse_matrix": "it takes whatever has predict_proba for a classifier",
    "check_do_not_raise_errors_in_init_or_set_params": "PyOD checks contamination in __init__",
}


@pytest.mark.filterwarnings("ignore")
def test_check_estimator(make):
    results = check_estimator(make(), on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert len(results) > 35
    assert {name: error for name, error in failed.items() if name not in EXPECTED_FAILURES} == {}
