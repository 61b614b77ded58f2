"""Changes that mean nothing to a user must not change the result."""

import io

import numpy as np
import pandas as pd
import pytest
from marks import without_rcpmod
from matrices import related
from numpy.testing import assert_allclose, assert_array_equal
from orders import joined, make_orders
from scipy.stats import spearmanr
from sklearn.datasets import load_wine
from sklearn.metrics import average_precision_score

from pyod_ncmod import NCMOD
from pyod_ncmod._scores.selecting.thresholds import choose_threshold
from pyod_ncmod._views.encoding.cleaning import Cleaner


def fit(X, **params):
    return NCMOD(random_state=0, **params).fit(X)


def overlap(first, second):
    return (first & second).sum() / max(first.sum(), second.sum())


@pytest.fixture(scope="module", params=[0, 1])
def table(request):
    """A mixed table, its views and its scores. The first 12 rows are wrong."""
    views = make_orders(300, n_wrong=12, seed=request.param)
    return views, fit(views).decision_scores_


def test_units_and_offsets(table):
    views, scores = table
    order = views["order"].assign(
        total=lambda t: t.total * 100 - 1e6, quantity=lambda t: t.quantity + 7
    )
    product = views["product"].assign(kilos=lambda t: t.kilos / 1024)
    assert_allclose(fit({"order": order, "product": product}).decision_scores_, scores, 0.05, 0.05)


def test_a_round_trip_through_csv(table):
    views, scores = table
    read = {name: pd.read_csv(io.StringIO(v.to_csv(index=False))) for name, v in views.items()}
    assert_allclose(fit(read).decision_scores_, scores, 1e-4, 1e-4)


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_dtypes(table, backend):
    views, scores = table
    converted = {name: view.convert_dtypes(dtype_backend=backend) for name, view in views.items()}
    assert_allclose(fit(converted).decision_scores_, scores, 1e-4, 1e-4)


@pytest.mark.parametrize("what", ["rows", "views", "columns"])
def test_the_order_changes_no_more_than_the_seed_does(table, what):
    views, scores = table
    order = np.random.default_rng(0).permutation(300) if what == "rows" else np.arange(300)
    step = -1 if what == "columns" else 1
    items = [(name, view.iloc[order, ::step]) for name, view in views.items()]
    moved = fit(dict(items[:: -1 if what == "views" else 1])).decision_scores_
    reseeded = NCMOD(random_state=1).fit(views).decision_scores_
    assert spearmanr(moved, scores[order])[0] > spearmanr(reseeded, scores)[0] - 0.1
    assert average_precision_score(order < 12, moved) > 0.9


@pytest.mark.parametrize("size", [1, 7])
@without_rcpmod
def test_batch_size(make, size):
    detector, new = (
        make(views="auto").fit(joined(make_orders(200))),
        joined(make_orders(14, seed=1)),
    )
    pieces = [detector.decision_function(new[start : start + size]) for start in range(0, 14, size)]
    assert_allclose(np.concatenate(pieces), detector.decision_function(new), 1e-6, 1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("levels", [1, 3])
def test_rounding_noise_is_no_signal(dtype, levels):
    first, second = related(300)
    exact = 1.0 + np.arange(300) % levels
    shares = np.random.default_rng(0).dirichlet(np.ones(3), 300) * exact[:, None]
    total = shares.astype(dtype).sum(axis=1)
    assert (total != exact).any()
    assert_array_equal(Cleaner.fit(total.astype(float)).apply(total), exact)
    assert fit([np.column_stack([first, total]), second]).labels_[total != exact].mean() < 0.25


@pytest.mark.parametrize("values", [1.7e9 + np.arange(3) / 2, 1e7 + np.arange(2), [1, 1.0001]])
def test_small_real_differences_are_kept(values):
    assert Cleaner.fit(np.repeat(values, 9).astype(float)).digits is None


@pytest.mark.parametrize("n_coded", [15, 150, 300])
@pytest.mark.parametrize("code", [-999_999, 9999])
def test_a_code_does_not_hide_real_errors(code, n_coded):
    first, second = related(500)
    first[:5, 0] += 50 * first[:, 0].std()
    first[-n_coded:, 0] = code
    detector = fit([first, second])
    scores = detector.decision_scores_
    assert scores[:5].min() > np.quantile(scores[5:-n_coded], 0.95)
    assert (detector.labels_[-n_coded:].mean() > 0.5) == (n_coded == 15)


@pytest.mark.parametrize("change", ["negative", "noise", "units"])
def test_no_cell_or_column_decides_the_kind_of_a_view(change):
    first, second = related(300, (120, 6))
    counts = np.maximum(first, 0)
    changed = {
        "negative": np.where(
            np.arange(counts.size).reshape(300, -1) == counts.argmin(), -1, counts
        ),
        "noise": counts + 1e-12 * first,
        "units": counts * np.where(np.arange(120) == 3, 1000, 1),
    }
    assert overlap(fit([counts, second]).labels_, fit([changed[change], second]).labels_) >= 0.8


def test_rounded_training_rows_are_still_left_out(neural):
    X = load_wine().data
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    detector = neural().fit(X)
    assert overlap(detector.labels_, detector.predict(X.round(4))) >= 0.9
    explanation = detector.explain(X.round(3))
    assert not (explanation.consensus_neighbors == np.arange(len(X))[:, None]).any()


def test_a_duplicate_lists_its_twin_and_not_itself():
    X = [np.vstack([view, view]) for view in related(40)]
    neighbors = fit(X, epoch_num=1).explain(X).consensus_neighbors
    assert_array_equal(neighbors[:, 0], (np.arange(80) + 40) % 80)


def test_an_offset_without_preprocessing():
    first, second = related(300)
    flags = (fit([first + offset, second], preprocessing=False).labels_ for offset in (0, 1.7e9))
    assert overlap(*flags) >= 0.9


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_whole_numbers_beyond_float64(container):
    small = (np.hstack(related(200)) * 10).astype(np.int64)
    detector = fit(container(small + 2**60))
    assert_allclose(detector.decision_scores_, fit(small).decision_scores_, 1e-3, 1e-3)
    assert_allclose(detector.decision_function(container(small + 2**60)), detector.decision_scores_)


def test_ties_share_a_label():
    scores = np.append(np.zeros(44), 7 + 1e-13 * np.arange(6))
    assert (scores > choose_threshold(scores, 0.1)[1]).sum() == 6
    assert (scores > choose_threshold(scores, 0.2)[1]).sum() == 6


@without_rcpmod
def test_constant_data_has_no_likely_outlier(make):
    X = np.full((50, 4), 0.1)
    assert make().fit(X).predict_proba(X, method="unify")[:, 1].max() < 0.01
