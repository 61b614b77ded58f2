from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from pyod_ncmod.datasets import load_views, make_multiview, plant_outliers, remove_views


def numbered(n_views):
    """Views in which every cell holds its row's number."""
    view = np.tile(np.arange(100.0)[:, None], 2)
    view.setflags(write=False)
    return [view] * n_views, np.arange(100) % 3


@pytest.mark.parametrize("n_views", [2, 3, 5])
def test_each_kind_is_planted_as_defined(n_views):
    views, y = numbered(n_views)
    shares = {"attribute": 0.02, "class_": 0.05, "class_attribute": 0.08}
    data = plant_outliers(views, y, foreign=[-1 - v for v in views], random_state=0, **shares)
    assert Counter(data.kind) == {"inlier": 85, "attribute": 2, "class": 5, "class-attribute": 8}
    origin = np.column_stack([view[:, 0] for view in data.views]).astype(int)
    assert_array_equal(data.touched, origin != np.arange(100)[:, None])
    swapped = data.touched & (origin >= 0)
    half = n_views // 2
    assert (y[origin] != y[:, None])[swapped].all()
    counts = zip(data.kind, swapped.sum(axis=1), (origin < 0).sum(axis=1), strict=True)
    assert set(counts) == {
        ("inlier", 0, 0),
        ("attribute", 0, n_views),
        ("class", half, 0),
        ("class-attribute", half, n_views - half),
    }


def test_noise_is_seeded_and_stays_in_range():
    first, again, other = (plant_outliers(*numbered(2), random_state=seed) for seed in (0, 0, 1))
    assert_array_equal(first.views, again.views)
    assert not np.array_equal(first.kind, other.kind)
    noise = first.views[0][first.kind == "attribute"]
    assert ((noise > 0) & (noise < 99) & (noise % 1 != 0)).all()


def test_holes_are_counted_exactly_and_stay():
    views, y = numbered(3)
    incomplete = remove_views(views, 0.33, random_state=0)
    holes = np.isnan(incomplete).all(axis=2)
    assert Counter(holes.sum(axis=0)) == {0: 67, 1: 33}
    data = plant_outliers(incomplete, y, random_state=0)
    assert_array_equal(np.isnan(data.views).all(axis=2), holes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: plant_outliers(X, y, attribute=0.95), "more outliers than"),
        (lambda X, y: plant_outliers(X, y, class_=-0.1), "share of class"),
        (lambda X, y: plant_outliers(X, 0 * y), "different classes"),
        (lambda X, y: plant_outliers(X, y[1:]), "one label"),
        (lambda X, y: plant_outliers(X[:1], y), "two or more"),
        (lambda X, y: plant_outliers(X, y, foreign=[X[0], X[1][:, :1]]), "view 1 has 1 columns"),
        (lambda X, y: remove_views(X[:1], 0.1), "two views or more"),
        (lambda X, y: remove_views(X, 1.5), "rate"),
        (lambda X, y: load_views("nonsense"), "Unknown data set"),
    ],
)
def test_impossible_requests(call, message):
    with pytest.raises(ValueError, match=message):
        call(*numbered(2))


def test_synthetic_data():
    views, y = make_multiview(90, (3, 2), n_clusters=3, random_state=0)
    assert [view.shape for view in views] == [(90, 3), (90, 2)]
    assert np.bincount(y).tolist() == [30, 30, 30]
    assert make_multiview(9, n_clusters=None)[1] is None


def test_folders(tmp_path):
    views = {f"view_{index}": np.full((3, 2), index) for index in range(11)}
    np.savez(tmp_path / "many.npz", y=["b", "a", "b"], **views)
    loaded, y = load_views("many", tmp_path)
    assert [view[0, 0] for view in loaded] == list(range(11))
    assert y.tolist() == [1, 0, 1]

    counts = sparse.csr_array([[1, 1], [2, 2]])
    arrays = {name: getattr(counts, name) for name in ("data", "indices", "indptr", "shape")}
    np.savez(tmp_path / "text.npz", y=[0, 1], **arrays)
    assert_allclose(load_views("text", tmp_path)[0][0].toarray(), 0.5**0.5)

    np.savez(tmp_path / "transposed.npz", y=[0, 1, 1], X=np.ones((2, 3)))
    with pytest.raises(ValueError, match="Rows are samples"):
        load_views("transposed", tmp_path)


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 and no more", b"a,b\n1,2\n"])
def test_a_file_that_is_no_npz_is_named(tmp_path, content):
    (tmp_path / "bad.npz").write_bytes(content)
    with pytest.raises(ValueError, match=r"bad\.npz is no whole \.npz file"):
        load_views("bad.npz", tmp_path)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [({"y": np.array(["a", "b"], object)}, "to_numpy"), ({"y": [0, 1], "view2": [1, 2]}, "view2")],
)
def test_mistakes_in_a_file_are_named(tmp_path, arrays, cause):
    np.savez(tmp_path / "bad.npz", view_0=np.eye(2), **arrays)
    with pytest.raises(ValueError, match=cause):
        load_views("bad", tmp_path)


def test_an_explicit_zero_among_counts(tmp_path):
    arrays = {"data": [2, 0, 1], "indices": [0, 1, 1], "indptr": [0, 2, 3], "shape": (2, 2)}
    np.savez(tmp_path / "counts.npz", y=[0, 1], **arrays)
    assert load_views("counts", tmp_path)[0][0].toarray().tolist() == [[1, 0], [0, 1]]
