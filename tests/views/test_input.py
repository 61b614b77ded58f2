"""Input as people have it gives the clean result, or an error that names the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from marks import without_rcpmod
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from pyod_ncmod import NCMOD, RCPMOD
from pyod_ncmod.datasets import split_views

NAMES = list("abcdefghij")


def frame(views):
    return pd.DataFrame(np.hstack(views), columns=NAMES)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float16, bool])
@without_rcpmod
def test_dtypes(make, views, dtype):
    X = [
        (view * 40 + 100).round().astype(dtype) if dtype is not bool else view > 0 for view in views
    ]
    expected = make().fit([view.astype(float) for view in X]).decision_scores_
    assert_array_equal(make().fit(X).decision_scores_, expected)


def test_a_float32_copy_of_a_training_row_is_recognised(neural, views):
    detector = neural(epoch_num=3).fit(views)
    scores = detector.decision_function([view.astype(np.float32) for view in views])
    assert_allclose(scores, detector.decision_scores_, rtol=1e-4)


@without_rcpmod
def test_memory_maps_images_columns_and_rows(make, fitted, views, tmp_path):
    np.save(tmp_path / "X.npy", np.hstack(views))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    for X in (mapped, list(mapped), [views[0].reshape(-1, 2, 3), views[1]]):
        assert_allclose(make(views=[6, 4]).fit(X).decision_scores_, fitted.decision_scores_)
    expected = make().fit([views[0], views[1][:, :1]]).decision_scores_
    for column in (views[1][:, 0], pd.Series(views[1][:, 0]), pl.Series(views[1][:, 0])):
        assert_allclose(make().fit([views[0], column]).decision_scores_, expected)


@without_rcpmod
def test_input_is_never_modified(make, views):
    X = [views[0].copy(), sparse.csr_array(views[1])]
    X[0][:5] = np.nan
    before = X[0].copy()
    make().fit(X).predict(X)
    assert_array_equal(X[0], before)
    assert_array_equal(X[1].toarray(), views[1])


@pytest.mark.parametrize(
    "spec",
    [
        [6, 4],
        [slice(6), slice(6, None)],
        (range(6), range(-4, 0)),
        [np.arange(6), [6, 7, 8, 9]],
        [NAMES[:6], pd.Index(NAMES[6:])],
        {"image": slice(0, 6), "text": NAMES[6:]},
    ],
)
@without_rcpmod
def test_specs_equal_the_list(make, fitted, views, fresh, spec):
    detector = make(views=spec).fit(frame(views))
    assert_allclose(detector.decision_scores_, fitted.decision_scores_)
    assert_allclose(detector.decision_function(fresh), fitted.decision_function(fresh))


def test_equal_blocks_and_the_default_split(views):
    X = np.hstack(views)
    assert [view.shape[1] for view in split_views(X, 3)] == [4, 3, 3]
    assert_array_equal(split_views(X, None)[1], X[:, 5:])


@without_rcpmod
def test_dict_keys_are_matched_by_name(make, fitted, views):
    detector = make().fit({"image": views[0], "text": views[1]})
    assert detector.view_names_ == ["image", "text"]
    scores = detector.decision_function({"text": views[1], "image": views[0]})
    assert_array_equal(scores, fitted.decision_scores_)
    for X in ({"image": views[0]}, {"image": views[0], "txt": views[1]}):
        with pytest.raises(ValueError, match=r"had \['image', 'text'\] at fit"):
            detector.decision_function(X)
    with pytest.raises(ValueError, match="no names at fit"):
        fitted.decision_function({"image": views[0], "text": views[1]})


@without_rcpmod
def test_uncovered_columns_warn_and_may_hold_text(make, fitted, views):
    X = frame(views).assign(id="x")
    with pytest.warns(UserWarning, match=r"No view covers 1 .*'id'"):
        detector = make(views=[NAMES[:6], NAMES[6:]]).fit(X)
    assert_allclose(detector.decision_function(X), fitted.decision_scores_)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ([slice(0, 6), slice(6, 11)], "view 1.*out of range"),
        ({"text": [10]}, "view 'text'.*out of range"),
        ([slice(0, 6), []], "view 1 is empty"),
        ([["a"], ["z"]], "view 1.*0 columns named 'z'"),
        ([[0, 0], [1]], "view 0 names a column twice"),
        ([[True, False], [1]], "view 0.*neither"),
        (["a", "b"], "view 0.*goes in a list"),
        ([6, 5], "widths"),
        ([], "empty"),
        (11, "1 to 10"),
        (2.0, "views must be"),
    ],
)
@without_rcpmod
def test_bad_specs(make, views, spec, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make(views=spec).fit(frame(views))


def with_cell(view, value):
    view = view.copy()
    view[7, 1] = value
    return view


BAD = {
    "view 1 has 199 rows": lambda a, b: [a, b[1:]],
    "index of view 1 differs": lambda a, b: [pd.DataFrame(a), pd.DataFrame(b)[::-1]],
    "view 'b' contains infinity": lambda a, b: {"a": a, "b": with_cell(b, -np.inf)},
    "view 0 is not a table.*Complex": lambda a, b: [a + 1j, b],
    "X is not a table": lambda a, b: [[1, 2], [3], [4, 5], [6, 7]],
    "too few rows": lambda a, b: [a[:3], b[:3]],
    "view 1 is None": lambda a, b: [a, None],
    "rows or one-column views": lambda a, b: list(a.T),
    "such as an image": lambda a, b: list(np.ones((50, 8, 8))),
}


@pytest.mark.parametrize("message", BAD)
@without_rcpmod
def test_bad_input(make, views, message):
    with pytest.raises((ValueError, TypeError), match=f"(?s){message}"):
        make().fit(BAD[message](*views))


@without_rcpmod
def test_a_spec_must_describe_a_list(make, views):
    with pytest.raises(ValueError, match="already cut"):
        make(views=[4, 6]).fit(views)


@without_rcpmod
def test_integer_labels_that_are_not_positions_are_ambiguous(make, views):
    with pytest.raises(ValueError, match="position of one column and the label of another"):
        make(views=[[1, 2], [3, 4]]).fit(pd.DataFrame(views[0], columns=range(1, 7)))


@without_rcpmod
def test_columns_must_match_those_at_fit(make, fitted, views):
    X = frame(views)
    detector = make(views=[6, 4]).fit(X)
    for changed, message in [
        (X.rename(columns={"j": "z"}), r"\['j'\] missing or renamed"),
        (X.drop(columns="c"), r"9 features.*\['c'\]"),
        ([X[NAMES[:6]], X[list("hgi")]], r"view 1.*\['j'\] missing"),
        (views[::-1], "view 0 has 4 columns, but had 6"),
        ([views[0]], "1 views, but had 2"),
        ([view[0] for view in views], "one row of each view"),
    ]:
        with pytest.raises(ValueError, match=message):
            detector.decision_function(changed)
    for reordered in X[NAMES[::-1]], [X[NAMES[:6]], X[list("hgij")]]:
        assert (
            detector.decision_function(reordered).tolist() == detector.decision_function(X).tolist()
        )
    numbered = pd.DataFrame(X.to_numpy())
    with pytest.raises(ValueError, match="reordered"):
        make().fit(numbered).decision_function(numbered.iloc[:, ::-1])


@pytest.mark.parametrize("cls", [NCMOD, RCPMOD])
def test_every_parameter_is_checked(cls, views):
    for name in cls().get_params():
        # A label of -1 is the last column.
        for value in (-99 if name == "label" else -1, float("nan"), "nonsense"):
            with pytest.raises((ValueError, TypeError), match=name):
                cls().set_params(**{name: value}).fit(np.hstack(views))


@pytest.mark.parametrize(
    "params",
    [
        {"device": "cuda:99"},
        {"hidden_neuron_list": []},
        {"score_parts": {"novelty": 0}},
        {"n_neighbors": 2.5},
        {"trim": 1.0},
        {"contamination": 0.7},
    ],
)
def test_parameter_limits(neural, views, params):
    with pytest.raises((ValueError, TypeError), match=next(iter(params))):
        neural().set_params(**params).fit(views)


def test_a_sparse_tensor_of_one_dimension(views):
    column = views[1][:, 0]
    first, second = (
        NCMOD(epoch_num=1, random_state=0).fit([views[0], given]).decision_scores_
        for given in (column, torch.tensor(column).to_sparse())
    )
    assert first.tolist() == second.tolist()
