import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import balanced_accuracy_score

from pyod_ncmod import NCMOD
from pyod_ncmod.datasets import make_multiview, plant_outliers


@pytest.fixture(scope="module")
def detector(neural, views):
    return neural().fit({"image": views[0], "text": views[1]})


@pytest.fixture(scope="module")
def explanation(detector, views):
    return detector.explain(views, n_columns=2)


def test_scores_labels_and_parts_are_the_detectors(detector, views, fresh):
    for X in (views, fresh, [fresh[0], None]):
        result = detector.explain(X)
        assert_array_equal(result.score, detector.decision_function(X))
        assert_array_equal(result.label, detector.predict(X))
        assert_allclose(sum(result.parts.values()), result.score)


def test_the_presets_name_their_own_parts(views):
    result = NCMOD.from_paper(epoch_num=2, random_state=0).fit(views).explain(views)
    assert list(result.parts) == ["reconstruction", "consensus"]
    assert_allclose(sum(result.parts.values()), result.score)


def test_kinds(explanation, planted):
    rows = planted.is_outlier
    assert balanced_accuracy_score(planted.kind[rows], explanation.kind[rows]) > 2 / 3


def test_neither_of_two_normal_views_is_blamed(explanation, planted):
    swapped = explanation[(planted.kind == "class") & (explanation.kind == "class")]
    assert len(swapped) >= 8
    assert (swapped.suspect_view == -1).all()
    assert "neither can be blamed" in str(swapped.top(1))


def test_the_odd_one_of_two_views_is_blamed(detector, views):
    result = detector.explain([views[0][:20], views[1][:20] + 5])
    assert (result.suspect_view == 1).all()
    assert "most at fault: text" in str(result[0])


def test_a_third_view_takes_sides(neural):
    views, y = make_multiview(400, (8, 6, 7), random_state=0)
    data = plant_outliers(views, y, attribute=0, class_attribute=0, random_state=0)
    result = neural().fit(data.views).explain(data.views)[data.is_outlier]
    assert_array_equal(result.suspect_view, data.touched[data.is_outlier].argmax(axis=1))


def test_neighbours_are_training_positions_on_both_sides_of_a_swap(neural):
    (image, text), y = make_multiview(400, random_state=0)
    detector = neural(max_samples=200, epoch_num=2).fit([image, text])
    near = detector.explain([image[y == 0][:5] + 0.01, text[y == 1][:5] + 0.01]).view_neighbors
    assert (y[near[:, 0]] == 0).all()
    assert (y[near[:, 1]] == 1).all()
    consensus = detector.explain([image, text]).consensus_neighbors
    assert (y[consensus] == y[:, None]).mean() > 0.95
    assert (consensus != np.arange(400)[:, None]).all()


def test_the_unexpected_column_is_named(neural):
    table = pd.DataFrame(np.hstack(make_multiview(200, (3, 3), random_state=0)[0]))
    table.columns = list("abcdef")
    detector = neural(views=2, epoch_num=2).fit(table)
    result = detector.explain(table[:9].assign(e=table.e[:9] - 8), n_columns=9)
    assert (result.columns[:, 1, 0] == "e").all()
    assert (result.departures[:, 1, 0] < 0).all()
    assert "unexpected: e (-" in str(result[0])


def test_a_missing_view_is_not_blamed(detector, fresh):
    result = detector.explain({"image": None, "text": fresh[1]}, n_columns=1)
    assert np.isnan(result.view_scores[:, 0]).all()
    assert (result.suspect_view == 1).all()
    assert (result.kind == "attribute").all()
    assert (result.view_neighbors[:, 0] == -1).all()
    assert "image: missing" in str(result[0])


def test_a_row_is_explained_the_same_alone(detector, explanation, views):
    alone = detector.explain([view[7:8] for view in views], n_columns=2)
    assert_allclose(alone.view_scores[0], explanation.view_scores[7])
    assert str(alone).replace("Row 0", "Row 7") == str(explanation[7])


def test_frame_and_selection(explanation):
    top = explanation.top(3)
    frame = top.to_frame()
    assert_array_equal(frame.index, np.argsort(-explanation.score)[:3])
    assert_array_equal(frame["view_score[text]"], top.view_scores[:, 1])
    assert frame["neighbors[image]"].tolist() == top.view_neighbors[:, 0].tolist()
    assert str(explanation).startswith("20 of 200 rows are outliers")
    assert len(explanation[explanation.score < 0].to_frame()) == 0


def test_more_neighbours_than_rows(neural, views):
    X = [view[:5] for view in views]
    result = neural(epoch_num=1).fit(X).explain(X, n_neighbors=7)
    assert sorted(result.consensus_neighbors[0]) == [-1, -1, -1, 1, 2, 3, 4]
