import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from pyod_ncmod import baselines
from pyod_ncmod.baselines import AP, CC, CRMOD, DMOD, HOAD, LDSR, MODDIS, MODGD, MUVAD, SRLSP, SCoNE
from pyod_ncmod.baselines._srlsp import onto_simplex
from pyod_ncmod.datasets import make_multiview, remove_views

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
each = pytest.mark.parametrize("name", baselines.__all__)


def make(name):
    """Return the rival method of this name, seeded if it takes a seed."""
    detector = getattr(baselines, name)()
    if "random_state" in detector.get_params():
        detector.set_params(random_state=0)
    return detector


@each
def test_contract(name, planted):
    views = planted.views
    detector = make(name).fit(views)
    rows = np.isin(planted.kind, ["inlier", "class"])
    assert roc_auc_score(planted.is_outlier[rows], detector.decision_scores_[rows]) > 0.8
    joined = clone(detector).set_params(views=[6, 4]).fit(np.hstack(views))
    assert_allclose(joined.decision_scores_, detector.decision_scores_)
    assert_array_equal(pickle.loads(pickle.dumps(detector)).predict(views), detector.labels_)
    assert b"pyod_ncmod.baselines._" not in pickle.dumps(detector)
    with pytest.raises(ValueError, match="needs every view"):
        detector.fit(remove_views(views, 0.1, random_state=0))


@each
def test_new_rows_are_scored_or_refused(name, views, fresh):
    detector = make(name).fit([view[:30] for view in views])
    if name in ("MODDIS", "SCoNE"):
        alone = detector.decision_function([view[:1] for view in fresh])
        assert_allclose(alone, detector.decision_function(fresh)[:1])
        return
    for X in (fresh, views, [view[29::-1] for view in views]):
        with pytest.raises(ValueError, match="only on its training rows"):
            detector.decision_function(X)


@each
def test_degenerate_data_gives_finite_scores(name, views):
    a, b = (view[:30] for view in views)
    for X in (
        [a[:4], b[:4]],
        [a, 0 * b],
        [a[[0] * 25 + [1, 2]], b[[0] * 25 + [1, 2]]],
        [0 * a] * 3,
    ):
        assert np.isfinite(make(name).fit(X).decision_scores_).all()


@pytest.mark.parametrize("cls", [AP, CC, HOAD, LDSR, MODDIS, MODGD, MUVAD, SRLSP])
def test_the_stated_row_limit_holds(cls):
    with pytest.raises(ValueError, match="at most") as refusal:
        cls().fit(np.zeros((60_000, 2)))
    assert re.search(r"at most ([\d,]+)", str(refusal.value))[1] in cls.__doc__


def two_groups(n_views=2):
    """Two tight groups of ten rows; row 0's last view lies in the wrong group."""
    noise = np.random.default_rng(0).normal(0, 0.1, (20, 2))
    view = np.repeat([[5.0, 0], [0, 5]], 10, axis=0) + noise
    last = view.copy()
    last[0] = view[10:].mean(axis=0)
    return [view] * (n_views - 1) + [last]


def test_hoad_sees_nothing_when_the_views_are_equal(views):
    assert_allclose(HOAD(n_components=3).fit([views[0]] * 2).decision_scores_, 0, atol=1e-9)


def test_cc_compares_the_company_that_a_row_keeps():
    scores = CC(n_clusters=2, random_state=0).fit(two_groups()).decision_scores_
    assert_allclose(scores, [1] + [1 - 8 / 72**0.5] * 9 + [1 - 9 / 90**0.5] * 10)


def test_ap_gives_negative_dependence_only_to_the_row_that_changes_exemplar():
    scores = AP(random_state=0).fit(two_groups()).decision_scores_
    assert np.flatnonzero(scores > 0).tolist() == [0]


@pytest.mark.parametrize("cls", [DMOD, CRMOD])
def test_dmod_counts_the_pairs_of_views_that_agree(cls):
    detector = cls(n_clusters=2, beta=1e-6, gamma=1e-9, random_state=0).fit(two_groups(3))
    assert_allclose(detector.decision_scores_, [-1] + [-3] * 19, atol=1e-6)


def test_crmod_and_dmod_differ_where_views_disagree(views):
    first, second = (cls(random_state=0).fit(views).decision_scores_ for cls in (CRMOD, DMOD))
    assert not np.allclose(first, second, atol=0.01)


def test_ldsr_finds_the_row_that_leaves_the_shared_subspace():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(60, 2))
    a = factors @ np.eye(2, 8)
    b = factors @ np.eye(2, 8, 3)
    b[0] *= -1
    assert LDSR(preprocessing=False).fit([a, b]).decision_scores_.argmax() == 0


def test_muvad_judges_a_rows_neighbours_in_the_other_view():
    # Neighbours are 1 apart in both views, the median squared distance is 6.5, and weights are 1/2.
    view = np.array([[0.0], [1], [3], [4]])
    scores = MUVAD(n_neighbors=1, preprocessing=False).fit([view, view]).decision_scores_
    assert_allclose(scores, -np.exp(-1 / (2 * 6.5)), rtol=1e-6)


def test_moddis_trains_the_views_networks_but_not_the_shared_one(views):
    states = (MODDIS(n_steps=n, random_state=0).fit(views).__getstate__() for n in (1, 20))
    short, long = (state["fitted"]["_model"]["networks"] for state in states)
    assert_array_equal(short[0][0], long[0][0])
    assert not np.allclose(short[1][0], long[1][0])


def test_srlsp_projects_onto_the_simplex():
    rows = np.array([[0.5, 0.5, 0.5], [2, 0, 0], [0.8, 0.6, -1]])
    assert_allclose(onto_simplex(rows), [[1 / 3] * 3, [1, 0, 0], [0.6, 0.4, 0]])


def test_scone_counts_spheres_that_hold_a_row_in_every_view():
    view = np.array([[0.0], [1], [10], [11]])
    detector = SCoNE(n_neighbors=2, preprocessing=False, random_state=0).fit([view, view])
    scores = detector.decision_function([np.c_[[0.5, 0.5, 5, -0.5]], np.c_[[0.5, 10.5, 5, 0.5]]])
    assert_allclose(scores, [-2 / 4, 0, 0, -1 / 4])


def test_modgd_weighs_density_against_corruption():
    views, y = make_multiview(120, random_state=0)
    views[1][0] = views[1][y != y[0]].copy()[0]
    for view in views:
        view[1] += 3
    assert MODGD(n_neighbors=10, beta=1).fit(views).decision_scores_.argmax() == 1
    assert MODGD(n_neighbors=10, beta=0.01).fit(views).decision_scores_.argmax() == 0
