"""What a stated task makes the detector look for."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
import torch
from numpy.testing import assert_allclose, assert_array_equal
from orders import joined, make_orders
from pyod.models.iforest import IForest
from sklearn.metrics import roc_auc_score

from pyod_ncmod import NCMOD
from pyod_ncmod._math.mixture import most_probable
from pyod_ncmod._scores.cells.columnwise_ridge import ColumnwiseRidge
from pyod_ncmod.datasets import make_multiview, plant_outliers

MISJOINED, SLIPPED = list(range(12)), [50, 60, 70]


@pytest.fixture(scope="module")
def faulty():
    views = make_orders(500, n_wrong=12)
    views["order"].loc[SLIPPED, "total"] *= 100
    return views


def fit(X, **params):
    return NCMOD(random_state=0, **params).fit(X)


def test_a_stated_task_finds_its_own_faults(faulty):
    joins, cells = fit(faulty, task="join"), fit(joined(faulty), task="cells")
    assert cells.history_["loss"] == []
    assert joins.select()[MISJOINED].mean() > 0.9
    assert joins.select().sum() <= 12 + 3 + 2
    assert cells.select()[SLIPPED].all()
    assert set(cells.explain(joined(faulty))[SLIPPED].cells()["column"]) == {"total"}
    assert joins.estimated_contamination_ == pytest.approx(12 / 500, rel=0.5)
    loaded = pickle.loads(pickle.dumps(joins))
    assert loaded.task_ == "join"
    assert_array_equal(loaded.select(faulty), joins.select())


def test_new_rows_get_valid_p_values_and_their_own_selection(faulty):
    detector, later = fit(faulty, task="join"), make_orders(1500, n_wrong=30, seed=1)
    p_values, chosen = detector.predict_pvalue(later), detector.select(later)
    assert np.mean(p_values[30:] <= 0.02) <= 0.035
    assert np.mean(p_values[:30] <= 0.02) > 0.9
    assert chosen[:30].sum() >= 24 and chosen[30:].sum() <= 3


def test_a_label_may_be_a_column_or_a_view(orders):
    table = joined(make_orders(300)).drop(columns="title")
    table["kind"] = pd.factorize(table["kind"])[0]
    table.loc[[5, 6], "kind"] = (table["kind"][[5, 6]] + 1) % 4
    table.loc[7, "total"] *= 100
    features = table.drop(columns="kind")
    by_view = fit({"features": features, "kind": table["kind"]}, task="labels")
    by_column = fit(table, label="kind")
    within = fit({"a": table.iloc[:, :4], "b": table.iloc[:, 4:]}, label="kind")
    assert (by_column.task_, by_column.column_types_["kind"]) == ("labels", "category")
    for detector in by_view, by_column, within:
        assert np.flatnonzero(detector.select()).tolist() == [5, 6]
    assert set(by_column.explain(table).cells(3)["column"]) == {"kind"}


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"task": "typos"}, "task must be one of"),
        ({"task": "labels"}, "needs label="),
        ({"task": "join", "label": "kind"}, "goes with task='labels'"),
        ({"label": "knd"}, "knd"),
        ({"task": "pairs", "views": 1}, "only one"),
    ],
)
def test_a_task_that_does_not_fit_is_refused(orders, params, message):
    with pytest.raises(ValueError, match=message):
        fit(joined(orders), **params)


def test_feature_vectors_are_scored_as_vectors_and_still_explained():
    data = plant_outliers(*make_multiview(300, (80, 48), random_state=0), random_state=0)
    detector = fit(data.views)
    assert roc_auc_score(data.is_outlier, detector.decision_scores_) > 0.97
    assert "cell" not in fit(data.views, score_fusion="sum").explain(data.views).parts
    data.views[0][3, 5] += 1000
    for each in detector, pickle.loads(pickle.dumps(detector)):
        assert each.explain(data.views)[3].cells()["column"].tolist() == [5]


def test_a_cluster_of_outliers_is_found_as_by_iforest():
    rng = np.random.RandomState(0)
    X = np.vstack([rng.laplace(size=(900, 12)), rng.normal(3, 0.2, (100, 12))])
    ours, theirs = fit(X).decision_scores_, IForest(random_state=0).fit(X).decision_scores_
    is_outlier = np.arange(1000) >= 900
    assert roc_auc_score(is_outlier, ours) > roc_auc_score(is_outlier, theirs) - 0.03


@pytest.mark.parametrize("n_rows", [4, 5])
@pytest.mark.parametrize("task", ["auto", "rows", "cells"])
def test_a_wild_row_among_a_few_comes_first(n_rows, task):
    for seed in range(4):
        X = np.random.RandomState(seed).normal(size=(n_rows, 4))
        X[2] = 1000
        assert fit(X, task=task, epoch_num=1).decision_scores_.argmax() == 2


def test_another_fusion_takes_the_parts_for_a_table(orders):
    assert "cell" in fit(orders, score_fusion="sum", epoch_num=1).explain(orders).parts


def test_the_defaults_of_other_libraries_change_nothing(orders):
    expected = fit(orders, epoch_num=1).predict_proba(orders)
    with torch.device("meta"), sklearn.config_context(transform_output="pandas"):
        assert_allclose(fit(orders, epoch_num=1, device="cpu").predict_proba(orders), expected)


def test_sure_findings_do_not_pay_for_doubtful_ones():
    probabilities = np.array([1.0] * 20 + [0.6, 0.3, 0.2])
    assert most_probable(probabilities, 0.1).sum() == 21
    assert not most_probable(np.array([0.85, 0.8]), 0.1).any()


def test_a_changed_row_is_judged_without_its_original():
    X, blocks = np.random.RandomState(0).normal(size=(30, 5)), [slice(0, 2), slice(2, 5)]
    changed = X[:1] + np.array([3, 0, 0, -2, 0])
    found = ColumnwiseRidge.fit(X, np.ones(30), blocks, 1).predict(changed, np.array([0]), X[:1])
    refit = ColumnwiseRidge.fit(X[1:], np.ones(29), blocks, 1).predict(changed, np.array([-1]))
    assert_allclose(np.hstack(found), np.hstack(refit))
