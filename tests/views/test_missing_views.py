import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

from pyod_ncmod import NCMOD, RCPMOD
from pyod_ncmod._scores.combining.patterns import PatternRule
from pyod_ncmod.datasets import make_multiview, plant_outliers, remove_views


def test_outliers_are_found_among_incomplete_rows(default):
    views, y = make_multiview(400, (8, 6, 5), random_state=0)
    data = plant_outliers(remove_views(views, 0.4, random_state=0), y, random_state=0)
    detector = default().fit(data.views)
    assert roc_auc_score(data.is_outlier, detector.decision_scores_) > 0.97
    assert_array_equal(detector.decision_function(data.views), detector.decision_scores_)


def test_none_and_nan_rows_are_the_same(fitted, fresh):
    blank = np.full_like(fresh[1], np.nan)
    scores = fitted.decision_function([fresh[0], None])
    assert np.isfinite(scores).all()
    assert_allclose(fitted.decision_function([fresh[0], blank]), scores)
    assert_allclose(fitted.decision_function(np.hstack([fresh[0], blank])), scores)
    mixed = [fresh[0], np.vstack([blank[:3], fresh[1][3:]])]
    expected = np.r_[scores[:3], fitted.decision_function(fresh)[3:]]
    assert_allclose(fitted.decision_function(mixed), expected)


@pytest.mark.parametrize(("widths", "holes_at_fit"), [((12, 5), False), ((8, 6, 4), True)])
def test_lacking_a_view_is_not_suspicious(default, widths, holes_at_fit):
    views, _ = make_multiview(4500, widths, random_state=0)
    train, test = [view[:1500] for view in views], [view[1500:] for view in views]
    detector = default().fit(remove_views(train, 0.3 * holes_at_fit, random_state=0))
    rate = detector.predict(remove_views(test, 1, random_state=0)).mean()
    assert rate == pytest.approx(detector.predict(test).mean(), abs=0.03)


def test_no_row_need_be_complete(default):
    views, y = make_multiview(300, (5, 5, 5), random_state=0)
    detector = default().fit(remove_views(views, 1, random_state=0))
    clean = [view[:50] + 0.01 for view in views]
    swapped = [views[0][y == 0][:20], views[1][y == 1][:20], views[2][y == 2][:20]]
    assert detector.predict(clean).mean() < 0.3
    assert detector.predict(swapped).mean() > 0.8


@pytest.mark.parametrize(("n_views", "share"), [(2, 0.7), (2, 0.8), (3, 0.9), (3, 1)])
def test_complete_rows_are_not_suspicious_for_being_few(n_views, share):
    views, _ = make_multiview(800, [5] * n_views, random_state=1)
    train = remove_views([view[:300] for view in views], share, random_state=1)
    detector = NCMOD(random_state=1).fit(train)
    assert detector.predict([view[300:] for view in views]).mean() < 0.19
    assert_array_equal(detector.decision_function(train), detector.decision_scores_)


def test_stand_ins_must_cover_every_view():
    rule, whole = PatternRule(), np.ones(3, bool)
    present = np.repeat([[1, 1, 0], [1, 0, 1], [1, 0, 0], [1, 1, 1]], [30, 40, 90, 5], 0) > 0
    assert rule.stand_ins(present, whole).tolist() == [[True, False, True], [True, True, False]]
    assert not len(rule.stand_ins(present[30:], whole))
    assert not len(rule.stand_ins(np.tile(present, (13, 1)), whole))


def test_a_rare_view_is_not_sampled_away(neural, views):
    rare = np.where(np.arange(200)[:, None] < 2, views[1], np.nan)
    scores = neural(max_samples=20, epoch_num=2).fit([views[0], rare]).decision_function(views)
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("preset", [NCMOD.from_paper, NCMOD.from_reference, RCPMOD.from_reference])
def test_presets_take_incomplete_rows(preset, views):
    X = remove_views(views, 0.3, random_state=0)
    scores = preset(epoch_num=4, random_state=0).fit(X).decision_scores_
    assert np.isfinite(scores).all()
    assert scores.max() < 1e6


def test_errors(make, fitted, views):
    a, b = (view.copy() for view in views)
    a[:100], b[100:] = np.nan, np.nan
    with pytest.raises(ValueError, match="No row has two views"):
        make().fit([a, b])
    with pytest.raises(ValueError, match="view 1 is missing"):
        make().fit([views[0], b * np.nan])
    with pytest.raises(ValueError, match="Row 100 has no view"):
        fitted.decision_function([None, b])
    with pytest.raises(ValueError, match="X has no view"):
        fitted.decision_function([None, None])


@pytest.mark.parametrize("share", [0, 0.05])
def test_planted_outliers_do_not_shift_incomplete_inliers(neural, share):
    views, y = make_multiview(1500, noise=0.5, random_state=1)
    data = plant_outliers(
        views, y, attribute=share, class_=share, class_attribute=share, random_state=0
    )
    detector, inliers = neural(contamination=0.15).fit(data.views), ~data.is_outlier
    rate = detector.predict(remove_views(data.views, 1, random_state=0))[inliers].mean()
    assert rate == pytest.approx(detector.labels_[inliers].mean(), abs=0.04)
