"""How much each column sets the training outliers apart."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pyod.utils.data import generate_data
from scipy import sparse

from pyod_ncmod import NCMOD, load, save

QUICK = {"epoch_num": 1, "random_state": 0}


def test_importances_are_shares_that_survive_a_file(neural, tmp_path):
    X = generate_data(200, 100, n_features=2, random_state=42)[0]
    assert not hasattr(neural(), "feature_importances_")
    detector = neural().fit(X)
    importances = detector.feature_importances_
    assert importances.shape == (2,)
    assert importances.min() > 0.2
    assert importances.sum() == pytest.approx(1)
    save(detector, tmp_path / "a.model")
    assert_allclose(load(tmp_path / "a.model").feature_importances_, importances)


@pytest.mark.parametrize("views", [None, [[5, 4, 3], [2, 1, 0]]])
def test_the_column_that_breaks_a_relation_is_the_most_important(views):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(200, 1)) + 0.2 * rng.normal(size=(200, 6))
    X[:15, 2] *= -1  # which leaves its own distribution as it was
    X[:, 4] = 1
    importances = NCMOD(views=views, **QUICK).fit(X).feature_importances_
    assert importances[2] > 2 * np.delete(importances, 2).max()
    assert importances[4] == 0


def test_sparse_and_missing_views_and_embeddings_have_importances():
    rng = np.random.default_rng(0)
    X = [sparse.random(80, 120, 0.1, "csr", random_state=0), rng.normal(size=(80, 4))]
    X[1][:10] = np.nan
    importances = NCMOD(encoders={1: "precomputed"}, **QUICK).fit(X).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert_allclose(importances[120:], importances[120])
