"""Wrong joins, labels and matches in tables of mixed types."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from marks import without_rcpmod
from numpy.testing import assert_allclose, assert_array_equal
from orders import KINDS, changed, joined, make_orders
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.metrics import average_precision_score

from pyod_ncmod import NCMOD, distributed
from pyod_ncmod.datasets import make_multiview, plant_outliers
from pyod_ncmod.plotting import plot_neighbors


def precision(detector, n_wrong):
    scores = detector.decision_scores_
    return average_precision_score(np.arange(len(scores)) < n_wrong, scores)


def with_blanks(views, share, seed=0):
    rng = np.random.default_rng(seed)
    return {view: frame.mask(rng.random(frame.shape) < share) for view, frame in views.items()}


@pytest.fixture(scope="module")
def detector(default, orders):
    return default().fit(with_blanks(orders, 0.03))


def test_wrong_joins(detector):
    assert precision(detector, 12) > 0.9


def test_a_row_scores_the_same_alone_and_after_storing(detector, orders):
    old, new = with_blanks(orders, 0.03), with_blanks(make_orders(8, seed=1), 0.2)
    new = changed(new, "product", kind=["Bed", *new["product"].kind[1:]])
    new["order"].iloc[1] = None
    X = {view: pd.concat([old[view][:8], new[view]], ignore_index=True) for view in old}
    scores = detector.decision_function(X)
    alone = [detector.decision_function(joined(X)[row : row + 1])[0] for row in range(16)]
    assert_allclose(alone, scores, rtol=1e-7)
    assert_allclose(scores[:8], detector.decision_scores_[:8], rtol=1e-7)
    assert_allclose(pickle.loads(pickle.dumps(detector)).decision_function(X), scores, rtol=1e-7)


def test_dask(detector, orders):
    X = with_blanks(orders, 0.03)
    lazy = {view: dd.from_pandas(frame, npartitions=2 + len(view) % 3) for view, frame in X.items()}
    assert_allclose(distributed.decision_function(detector, lazy), detector.decision_scores_)


def test_new_rows_are_judged_like_training_rows(neural):
    detector = neural().fit(make_orders(1000, n_wrong=30))
    scores = detector.decision_function(make_orders(2000, n_wrong=60, seed=1))
    assert average_precision_score(np.arange(2000) < 60, scores) > 0.95
    flagged = np.mean(scores[60:] > detector.threshold_)
    # Titles that are commonest by chance get features, which make the training rows a bit odder.
    assert -0.045 < flagged - detector.labels_[30:].mean() < 0.015


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_common_blanks_are_not_suspicious(neural, share):
    X = make_orders(1500)
    is_blank = np.random.default_rng(0).random(1500) < share
    X = changed(X, "product", price=X["product"].price.mask(is_blank))
    X = changed(X, "order", carrier=X["order"].carrier.mask(is_blank))
    labels = neural().fit(X).labels_
    assert 0.02 < labels[is_blank].mean() < 0.2  # 0.1 is expected, of as few as 150 rows


@pytest.mark.parametrize("container", [np.asarray, np.ma.masked_invalid, sparse.csr_array])
@without_rcpmod
def test_blank_cells_in_matrices(default, container):
    data = plant_outliers(*make_multiview(400, random_state=0), random_state=0)
    X = np.hstack(data.views)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    scores = default(views=[20, 10]).fit(container(X)).decision_scores_
    assert average_precision_score(data.is_outlier, scores) > 0.9


def test_blank_cells_in_wide_views():
    data = plant_outliers(*make_multiview(200, (1100, 4), random_state=0), random_state=0)
    data.views[0][np.random.default_rng(0).random((200, 1100)) < 0.05] = np.nan
    scores = NCMOD(random_state=0).fit(data.views).decision_scores_
    assert average_precision_score(data.is_outlier, scores) > 0.9


def test_wrong_labels_of_images():
    X, y = (values[:900] for values in load_digits(return_X_y=True))
    y[:40] = (y[:40] + np.random.default_rng(0).integers(1, 10, 40)) % 10
    assert precision(NCMOD(random_state=0).fit({"image": X, "label": y}), 40) > 0.8


def test_many_categories_work_as_well_in_codes_as_in_words():
    rng = np.random.default_rng(0)
    shop = rng.integers(120, size=1500)
    town = rng.integers(30, size=120)[shop]
    town[:40] = (town[:40] + rng.integers(1, 30, 40)) % 30
    for spell in (np.asarray, lambda codes: np.char.add("no. ", codes.astype(str))):
        X = [
            pd.DataFrame({"code": spell(codes), "noise": rng.random(1500)})
            for codes in (shop, town)
        ]
        assert precision(NCMOD(task="join", random_state=0).fit(X), 40) > 0.85


def test_thousands_of_categories_stay_cheap_and_the_common_ones_still_count():
    rng = np.random.default_rng(0)
    client = np.where(np.arange(4000) < 1500, np.arange(4000) % 100, rng.integers(100, 2600, 4000))
    town = (client + 5 * (np.arange(4000) < 40)) % 20
    X = {
        name: pd.DataFrame({name: [f"{name} {code}" for code in codes], "noise": rng.random(4000)})
        for name, codes in (("client", client), ("town", town))
    }
    detector = NCMOD(task="join", column_types={"client": "category"}, random_state=0).fit(X)
    assert precision(detector, 40) > 0.8
    assert len(pickle.dumps(detector)) < 10e6


def test_a_look_alike_is_a_wrong_match_and_a_terse_record_is_not():
    rng = np.random.default_rng(0)
    brands = ["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(50)]
    items = [(brands[row % 50], KINDS[row % 2], rng.integers(10_000)) for row in range(300)]
    left = [f"{brand} {kind} x{model}" for brand, kind, model in items]
    right = [f"{kind.upper()} X-{model}, by {brand}" for brand, kind, model in items]
    right[:10] = right[50:60]  # the same brand and kind, but another model
    right[20:30] = [f"x{model} with free delivery" for _, _, model in items[20:30]]
    detector = NCMOD(task="pairs", random_state=0).fit({"ours": left, "theirs": right})
    assert precision(detector, 10) > 0.95


def test_parts_that_the_data_cannot_have_are_refused(views):
    with pytest.raises(ValueError, match="'matching', which X cannot have: no two views spell"):
        NCMOD(score_parts=["correlation", "matching"]).fit(views)


def test_a_wholly_blank_view_is_missing_even_with_its_key(orders):
    X = changed(orders, "product", product_id=np.arange(400) ** 2)
    X["product"].loc[20:40, list(orders["product"])] = None
    view_scores = NCMOD(epoch_num=1).fit(X).explain(X).view_scores
    assert_array_equal(np.flatnonzero(np.isnan(view_scores[:, 1])), np.arange(20, 41))


def test_neighbours_are_written_out(orders):
    axes = plot_neighbors(NCMOD(epoch_num=1, random_state=0).fit(orders), orders, 0)
    assert f"kind: {orders['product'].kind[0]}" in axes[1, 0].texts[0].get_text()
