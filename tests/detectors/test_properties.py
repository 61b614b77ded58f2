import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from pytest import mark

from pyod_ncmod.datasets import split_views

seeded = settings(max_examples=25, deadline=None, derandomize=True, database=None)
shapes = st.tuples(st.integers(5, 30), st.integers(1, 6))
tables = arrays(float, shapes, elements=st.floats(-1e12, 1e12, allow_subnormal=False))


@mark.filterwarnings("ignore:n_neighbors", "ignore:Duplicate values")
@seeded
@given(tables)
def test_any_finite_table_gives_finite_and_repeatable_scores(make, X):
    detector = make().fit(X[1:])
    scores = detector.decision_function(X)
    assert np.isfinite(scores).all()
    assert_allclose(scores[1:], detector.decision_scores_, rtol=1e-6, atol=1e-9)


@seeded
@given(st.lists(st.integers(0, 199), min_size=1, max_size=30))
def test_any_selection_of_training_rows_keeps_its_scores(fitted, views, rows):
    scores = fitted.decision_function([view[rows] for view in views])
    assert_allclose(scores, fitted.decision_scores_[rows], rtol=1e-9)


@seeded
@given(st.lists(st.integers(1, 5), min_size=1, max_size=6))
def test_widths_cut_a_matrix_without_loss(widths):
    X = np.arange(5.0 * sum(widths)).reshape(5, -1)
    views = split_views(X, widths)
    assert [view.shape[1] for view in views] == widths
    assert_array_equal(np.hstack(views), X)
