"""Verdicts move the rows that are like theirs, leave the others, and keep the rest true."""

import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import roc_auc_score

import pyod_ncmod
from pyod_ncmod import NCMOD

HARMLESS, FAULTY, NEW = 0, 3, 6  # the column in which each kind of row departs


def rows(n_rows, column=None, shift=7, seed=1):
    X = np.random.default_rng(seed).normal(size=(n_rows, 8))
    if column is not None:
        X[:, column] = shift + 0.5 * X[:, column]
    return X


@pytest.fixture(scope="module")
def X():
    """Twenty harmless rows stand out far, and the next twenty, the faults, only a little."""
    return np.vstack([rows(20, HARMLESS, seed=2), rows(20, FAULTY, 3, seed=3), rows(560, seed=4)])


@pytest.fixture(scope="module")
def unsupervised(X):
    return NCMOD(0.05, random_state=0).fit(X)


@pytest.fixture
def detector(unsupervised):
    return copy.deepcopy(unsupervised)


def test_fine_alone_lowers_the_like_and_a_new_kind_of_fault_is_still_found(detector, X):
    like, new, usual = rows(50, HARMLESS), rows(50, NEW), rows(200)
    before = [detector.decision_function(each) for each in (like, new, usual)]
    assert detector.predict(like).all()
    detector.learn(X[:5], [0] * 5)
    assert detector.predict(like).mean() < 0.2
    assert detector.predict(new).all()
    assert np.median(detector.decision_function(new) / before[1]) > 0.7
    assert np.median(np.abs(detector.decision_function(usual) - before[2])) < 0.3


def test_the_first_verdict_counts_and_a_later_one_replaces_it(detector, unsupervised, X):
    like = rows(50, FAULTY, 3)
    assert detector.learn(X[[20]], [1]).labels_[20] == 1
    assert (
        detector.decision_function(like).mean() > unsupervised.decision_function(like).mean() + 0.3
    )
    assert detector.learn(X[[20]], [0]).labels_[20] == 0
    only_fine = copy.deepcopy(unsupervised).learn(X[[20]], [False])
    assert_allclose(detector.decision_scores_, only_fine.decision_scores_)


def test_a_few_wrong_verdicts_are_outvoted(detector, X):
    verdicts = np.repeat([0, 1], 20)
    verdicts[[3, 11, 25]] ^= 1
    detector.learn(X[:40], verdicts)
    later = np.vstack([rows(50, FAULTY, 3), rows(50, HARMLESS, seed=5), rows(400, seed=6)])
    assert roc_auc_score(np.arange(500) < 50, detector.decision_function(later)) > 0.95


def test_verdicts_add_up_in_any_batches(detector, unsupervised, X):
    verdicts = np.repeat([0, 1], 20)
    detector.learn(X[:15], verdicts[:15]).learn(X[15:45], [*verdicts[15:], *[None] * 5])
    at_once = copy.deepcopy(unsupervised).learn(X[:40], verdicts)
    assert_allclose(detector.decision_scores_, at_once.decision_scores_)


def test_the_rest_stays_true(make, views, fresh):
    detector = make().fit(views)
    asked = detector.to_review(8)
    verdicts = np.arange(8) % 2
    detector.learn([view[asked] for view in views], verdicts)
    scores = detector.decision_scores_
    assert_allclose(detector.decision_function(views), scores, atol=1e-6)
    assert_array_equal(detector.labels_, scores > detector.threshold_)
    assert_array_equal(detector.labels_[asked], verdicts)
    assert_array_equal(detector.select()[asked], verdicts)
    explanation = detector.explain(views)
    assert_allclose(explanation.score, scores, atol=1e-6)
    assert_allclose(sum(explanation.parts.values()), explanation.score)
    assert "lowered by" in repr(explanation[asked[0]])
    assert not set(asked) & set(detector.to_review(50))
    assert_array_equal(detector.to_review(5), detector.to_review(5, views))
    assert "verdicts" not in detector.fit(views).explain(fresh).parts


def test_verdicts_are_stored_and_go_on(detector, X, tmp_path):
    pyod_ncmod.save(detector.learn(X[:5], [0] * 5), tmp_path / "learnt.model")
    loaded = pyod_ncmod.load(tmp_path / "learnt.model")
    assert_array_equal(loaded.decision_function(X), detector.decision_function(X))
    for each in loaded, detector:
        each.learn(X[20:25], [1] * 5)
    assert_array_equal(loaded.decision_scores_, detector.decision_scores_)


def test_the_rows_to_review_are_of_many_kinds():
    X = np.vstack(
        [rows(15, 0, 30), *(rows(1, column, 12, column) for column in (2, 4, 6)), rows(500)]
    )
    detector = NCMOD(random_state=0).fit(X)
    assert (np.argsort(-detector.decision_scores_)[:10] < 15).sum() >= 9
    assert {15, 16, 17} <= set(detector.to_review(10))


def test_a_high_row_outside_the_reference_follows_its_verdict(X):
    X = X[14:]
    detector = NCMOD(0.05, max_samples=200, random_state=0).fit(X)
    others = np.setdiff1d(np.arange(6), detector.reference_rows_)
    assert detector.labels_[others].all()
    assert not detector.learn(X[others], [0] * len(others)).labels_[others].any()


def test_sparse_rows_learn_as_dense_ones_do():
    counts = sparse.random_array((200, 400), density=0.03, rng=0).tocsr()
    scores = [
        NCMOD(random_state=0).fit(X).learn(X[:4], [1, 1, 0, 0]).decision_scores_
        for X in (counts, counts.toarray())
    ]
    assert_allclose(*scores, atol=1e-6)
    assert set(np.argsort(-scores[0])[:2]) == {0, 1}


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        ([1, -1], "y holds -1"),
        (["fine", "fault"], "y holds 'fine'"),
        ([1], r"1 verdict\(s\) for 2 row"),
        (pd.Series([0, 1], [1, 0]), "index of y differs"),
    ],
)
def test_unclear_verdicts_are_refused(detector, X, y, cause):
    with pytest.raises(ValueError, match=cause):
        detector.learn(pd.DataFrame(X[:2]), y)


def test_fit_ignores_y_and_points_to_learn(unsupervised, X):
    with pytest.warns(UserWarning, match=r"unsupervised learning.*learn\(X, y\)"):
        detector = NCMOD(0.05, random_state=0).fit(X, np.arange(600) < 20)
    assert_array_equal(detector.decision_scores_, unsupervised.decision_scores_)
