"""The promises about scores, for every detector, on narrow views and on wide ones."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from marks import without_rcpmod
from numpy.testing import assert_allclose, assert_array_equal
from pyod.models.lof import LOF
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

from pyod_ncmod import NCMOD, RCPMOD
from pyod_ncmod.datasets import make_multiview, plant_outliers, split_views


@pytest.fixture(scope="module", params=[(6, 4), (140, 20)], ids=["narrow", "wide"])
def widths(request):
    """Wide views are projected, and have the residuals in place of the models of cells."""
    return request.param


@pytest.fixture(scope="module")
def planted(widths):
    return plant_outliers(*make_multiview(200, widths, random_state=0), random_state=0)


@pytest.fixture(scope="module")
def views(planted):
    return planted.views


@pytest.fixture(scope="module")
def fresh(widths):
    return make_multiview(30, widths, random_state=1)[0]


@pytest.fixture(scope="module")
def fitted(make, views):
    return make().fit(views)


def rows_of(views, rows):
    return [view[rows] for view in views]


def documents(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    topics = rng.integers(3, size=n_rows)
    words = rng.dirichlet(np.full(3000, 0.1), (2, 3))
    return [rng.poisson(40 * view[topics]).astype(float) for view in words], topics


def test_finds_every_kind_where_an_ordinary_detector_does_not(default, crowded):
    def auc(kind, detector):
        rows = np.isin(crowded.kind, ["inlier", kind])
        return roc_auc_score(crowded.is_outlier[rows], detector.decision_scores_[rows])

    assert auc("class", LOF().fit(np.hstack(crowded.views))) < 0.7
    detector = default().fit(crowded.views)
    for kind in ("attribute", "class", "class-attribute"):
        assert auc(kind, detector) > 0.9


def test_training_rows_score_as_at_fit_with_duplicates(make, views):
    X = rows_of(views, np.r_[:200, :20, :5])
    detector = make().fit(X)
    assert_array_equal(detector.decision_function(X), detector.decision_scores_)
    assert_array_equal(detector.predict(X), detector.labels_)
    assert_allclose(detector.decision_scores_[200:220], detector.decision_scores_[:20])


def test_a_row_scores_the_same_alone(fitted, views, fresh):
    X = [np.vstack([old[:10], new[:10]]) for old, new in zip(views, fresh, strict=True)]
    alone = [fitted.decision_function(rows_of(X, [row]))[0] for row in range(20)]
    assert_allclose(alone, fitted.decision_function(X), rtol=1e-8)
    assert_allclose(alone[:10], fitted.decision_scores_[:10], rtol=1e-8)


def test_ties_in_discrete_data_do_not_depend_on_the_batch(neural):
    X = np.random.default_rng(0).integers(2, size=(260, 10)).astype(float)
    X[::3, :5] = np.nan
    detector = neural(views=2, epoch_num=3).fit(X[:240])
    alone = [detector.decision_function(X[[row]])[0] for row in range(220, 260)]
    assert_allclose(alone, detector.decision_function(X)[220:], rtol=1e-6)


@pytest.mark.parametrize(
    ("neural", "source"),
    [(NCMOD, "dense"), (NCMOD, "text"), (RCPMOD, "dense")],
    indirect=["neural"],
)
def test_fresh_rows_are_flagged_and_ranked_like_training_rows(neural, source):
    X, y = documents(4000) if source == "text" else make_multiview(4000, noise=0.4, random_state=0)
    noise = 0 if source == "text" else 0.05  # uniform noise would make the text dense
    train, test = (
        plant_outliers(
            rows_of(X, half), y[half], attribute=noise, class_attribute=noise, random_state=0
        )
        for half in (slice(2000), slice(2000, None))
    )
    detector = neural().fit(train.views)
    scores = detector.decision_function(test.views)
    assert np.mean(scores > detector.threshold_) == pytest.approx(0.1, abs=0.03)
    seen = roc_auc_score(train.is_outlier, detector.decision_scores_)
    assert roc_auc_score(test.is_outlier, scores) == pytest.approx(seen, abs=0.02)


@pytest.mark.parametrize("factor", [1e-12, 1e200])
def test_the_unit_of_a_view_changes_nothing(neural, views, factor):
    plain = neural(epoch_num=3).fit(views)
    scaled = neural(epoch_num=3).fit([views[0] * factor, views[1]])
    assert_allclose(scaled.decision_scores_, plain.decision_scores_, rtol=1e-4)


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
def test_the_units_of_columns_change_nothing(neural, load):
    X, y = load(return_X_y=True)
    X = np.hstack(plant_outliers(split_views(X), y, random_state=0).views)
    raw, standard = (neural(epoch_num=3).fit(table).decision_scores_ for table in (X, scale(X)))
    assert_allclose(raw, standard, rtol=1e-3)


def test_timestamps_keep_their_seconds(neural):
    rng = np.random.default_rng(0)
    seconds = rng.uniform(0, 60, 200)
    reading = seconds + rng.normal(size=200)
    reading[0] = (seconds[0] + 30) % 60
    assert neural().fit([1.7e9 + seconds, reading]).labels_[0] == 1


def test_a_wild_training_value_does_not_hide_the_others(neural, planted):
    X = [view.copy() for view in planted.views]
    X[0][np.argmax(planted.is_outlier)] = 1e12
    assert roc_auc_score(planted.is_outlier, neural().fit(X).decision_scores_) > 0.95


@pytest.mark.parametrize("factor", [1e6, 1e300])
def test_huge_rows_are_flagged(neural, views, factor):
    assert neural(epoch_num=3).fit(views).predict([view[:20] * factor for view in views]).all()


def test_huge_counts_are_flagged(neural):
    X = documents(100)[0]
    detector = neural(epoch_num=3).fit(X)
    for factor in 1e6, 1e300:
        assert detector.predict([view[:20] * factor for view in X]).all()


AWKWARD = {
    "constant column": lambda a, b: [np.c_[a, np.full(len(a), 7.0)], b],
    "constant view": lambda a, b: [a, np.ones_like(b)],
    "zero rows": lambda a, b: [np.r_[a, 0 * a[:9]], np.r_[b, 0 * b[:9]]],
    "mostly duplicates": lambda a, b: rows_of([a, b], np.r_[:200, np.full(800, 150)]),
    "last batch of one": lambda a, b: [a[:129], b[:129]],
    "one column": lambda a, b: a[:, :1],
    "one view": lambda a, b: [a],
    "four rows": lambda a, b: [a[:4], b[:4]],
    "wider than long": lambda a, b: [np.tile(a[:12, :6], 60), b[:12]],
}


@pytest.mark.filterwarnings("ignore:n_neighbors", "ignore:Duplicate values")
@pytest.mark.parametrize("name", AWKWARD)
@without_rcpmod
def test_awkward_data_gives_finite_scores_and_flags_a_far_row(make, views, name):
    X = AWKWARD[name](*views)
    detector = make().fit(X)
    assert np.isfinite(detector.decision_scores_).all()
    far = [view[:1] + 1e6 for view in X] if isinstance(X, list) else X[:1] + 1e6
    assert detector.threshold_ < detector.decision_function(far)[0] < np.inf


def test_the_common_row_is_no_outlier(neural, views):
    detector = neural().fit(AWKWARD["mostly duplicates"](*views))
    assert not detector.labels_[200:].any()
    assert detector.labels_.sum() == 100


def test_constant_data_has_no_outliers(make):
    detector = make().fit(np.full((30, 4), 2.5))
    assert not detector.labels_.any()
    assert np.isfinite(detector.predict_proba(np.full((2, 4), 2.5), "unify")).all()
    assert detector.predict(np.full((1, 4), 99.0))[0] == 1


CONTAINERS = {
    "fortran": np.asfortranarray,
    "big-endian": lambda view: view.astype(">f8"),
    "long double": lambda view: view.astype(np.longdouble),
    "objects": lambda view: view.astype(object),
    "masked": np.ma.masked_invalid,
    "lists": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "nullable": lambda view: pd.DataFrame(view).convert_dtypes(),
    "polars": pl.DataFrame,
    "csr": sparse.csr_matrix,
    "coo": sparse.coo_array,
    "tensor": lambda view: torch.tensor(view, requires_grad=True),
    "sparse tensor": lambda view: torch.tensor(view).to_sparse(),
}


@pytest.mark.parametrize("name", CONTAINERS)
@without_rcpmod
def test_containers(make, fitted, views, fresh, name):
    convert = CONTAINERS[name]
    detector = make().fit(tuple(map(convert, views)))
    assert_allclose(detector.decision_scores_, fitted.decision_scores_)
    scores = fitted.decision_function(convert(np.hstack(fresh)))
    assert_allclose(scores, fitted.decision_function(fresh))


def test_seeds_repeat(make, views):
    def scores(seed):
        return make(random_state=seed).fit(views).decision_scores_

    assert_array_equal(scores(3), scores(np.random.RandomState(3)))
    assert not np.array_equal(scores(3), scores(4))
    assert not np.array_equal(scores(None), scores(None))


def test_global_state_is_left_alone(make, views):
    def snapshot():
        numpy_state = np.random.get_state()  # noqa: NPY002
        generators = numpy_state[1].tolist(), numpy_state[2], torch.get_rng_state().tolist()
        settings = torch.get_num_threads(), torch.get_default_dtype(), torch.is_grad_enabled()
        return random.getstate(), generators, settings

    before = snapshot()
    make(random_state=None).fit(views).predict(views)
    assert snapshot() == before


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_the_callers_torch_mode_changes_nothing(make, fitted, views, fresh, mode):
    torch.set_default_dtype(torch.float64)
    try:
        with mode():
            detector = make().fit(views)
    finally:
        torch.set_default_dtype(torch.float32)
    assert_allclose(detector.decision_function(fresh), fitted.decision_function(fresh))


def test_parameters_are_kept_as_given_and_do_not_reach_a_fitted_model(neural, views, fresh):
    detector = neural(
        views=[view.shape[1] for view in views], hidden_neuron_list=[16, 4], epoch_num=2
    )
    before = clone(detector).get_params()
    scores = detector.fit(views).decision_function(fresh)
    assert detector.get_params() == before
    detector.set_params(n_neighbors=2, temperature=9, score_parts=["distance"], views=3)
    assert_array_equal(detector.decision_function(fresh), scores)


def test_threads_may_score_at_once(fitted, fresh):
    jobs = [fresh, [fresh[0], None], [None, fresh[1]]] * 4
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(fitted.decision_function, jobs))
    for X, scores in zip(jobs, results, strict=True):
        assert_allclose(scores, fitted.decision_function(X))


def test_a_failed_refit_leaves_nothing_that_scores(make, views):
    detector = make().fit(views)
    with pytest.raises(ValueError, match="rows"):
        detector.fit([views[0], views[1][:5]])
    with pytest.raises(NotFittedError):
        detector.decision_function(views)
    assert not hasattr(detector, "labels_")


def test_an_interrupted_fit_leaves_nothing_that_scores(make, views):
    class Interrupts:
        def eval(self, scores):
            raise KeyboardInterrupt

    detector = make(contamination=Interrupts())
    with pytest.raises(KeyboardInterrupt):
        detector.fit(views)
    with pytest.raises(NotFittedError):
        detector.predict(views)


def test_sparse_and_dense_text_score_alike(neural):
    X, _ = documents(120)
    detector = neural(epoch_num=3).fit([sparse.csc_matrix(view[:100]) for view in X])
    expected = neural(epoch_num=3).fit(rows_of(X, slice(100))).decision_function(X)
    assert_allclose(detector.decision_function([sparse.coo_array(view) for view in X]), expected)


def test_training_earns_its_time():
    X, y = load_digits(return_X_y=True)
    shares = {"attribute": 0, "class_": 0.1, "class_attribute": 0}
    data = plant_outliers(split_views(X[:900]), y[:900], **shares, random_state=0)
    trained, untrained = (NCMOD(epoch_num=n, random_state=0).fit(data.views) for n in (None, 0))
    assert trained.history_["loss"][-1] < trained.history_["loss"][0]
    gain = np.diff(
        [roc_auc_score(data.is_outlier, d.decision_scores_) for d in (untrained, trained)]
    )
    assert gain > 0.003


def test_verbosity(neural, views, capsys):
    outputs = []
    for verbose in range(3):
        neural(epoch_num=2, verbose=verbose).fit(views)
        outputs.append(capsys.readouterr())
    assert outputs[0] == ("", "")
    assert "Training" in outputs[1].err
    assert [line[:9] for line in outputs[2].out.splitlines()] == ["Epoch 1/2", "Epoch 2/2"]
