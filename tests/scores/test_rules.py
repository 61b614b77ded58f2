"""The rules of scaling and calibration, against values worked out on paper."""

from dataclasses import replace
from math import asinh, log, sqrt

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from pyod_ncmod._math.robust import RobustScale, soft_maximum
from pyod_ncmod._scores.combining.fusion import Calibration
from pyod_ncmod._scores.combining.score_scale import ScoreScale
from pyod_ncmod._scores.combining.weighing import equal_fusion
from pyod_ncmod._views.encoding.scaling import fit_scalers, scale
from pyod_ncmod._views.views import Views


def scaled(train, rows, preprocessing=True):
    def one_view(block):
        return Views([np.array(block, float)], np.ones((len(block), 1), bool))

    views, extremity = scale(fit_scalers(one_view(train), preprocessing), one_view(rows))
    return views.blocks[0], extremity[:, 0]


def test_a_column_is_centred_on_its_median_and_passed_through_asinh():
    # One row in sixteen departs. As a normal deviation that is 4, and the unit is half of it.
    values, extremity = scaled([[10]] * 15 + [[10 + 4 * norm.ppf(0.75)]], [[10], [8], [16], [30]])
    assert_allclose(extremity, [0, 1, 3, 10])
    assert_allclose(values[:2, 0], [0, asinh(-1)], rtol=1e-6)
    # Past the training rows their normal scores add nothing more.
    assert values[3, 0] - values[2, 0] == pytest.approx(asinh(10) - asinh(3))


def test_one_wild_value_hardly_moves_a_scale():
    column = [[0]] * 100 + [[1], [-1]] * 200
    tame, wild = (scaled([*column, [last]], [[1]])[0] for last in (1, 1e9))
    assert_allclose(wild, tame, rtol=0.03)


def test_counts_get_unit_length_unless_a_row_is_huge():
    row, count = np.zeros(200), 4 * norm.ppf(0.75)
    row[:2] = 2 * np.sinh([0.3, 0.4])  # the unit is 2, as above
    values, _ = scaled(count * np.eye(200), [row, np.full(200, count)])
    assert_allclose(values[0, :2], [0.6, 0.8], rtol=1e-6)
    # Rows are divided by at most twice the length of the training rows.
    assert np.linalg.norm(values[1]) == pytest.approx(sqrt(200) / 2)


def test_minmax_maps_the_whole_view_at_once():
    assert_allclose(scaled([[2, 4], [6, 10]], [[2, 6]], "minmax")[0], [[0, 0.5]])


def test_robust_deviations():
    assert RobustScale().fit(np.array([1.0, 2, 3, 4, 5]))(5.0) == pytest.approx(2 * 0.6745)
    # Where most values are equal the MAD is 0, and the 90th percentile lies six spreads out.
    assert RobustScale().fit(np.array([0.0] * 8 + [12] * 3))(12.0) == pytest.approx(6)


def test_the_soft_maximum_skips_missing_views():
    assert soft_maximum(np.array([0, log(3), np.nan])) == pytest.approx(log(2))


def parts(**values):
    return {name: np.array(column, float)[:, None] for name, column in values.items()}


def calibrate(reference, weights, method="calibrated", is_inlier=None):
    """Disagreement is the plain sum of its parts, as no decoys weigh them."""
    fusion = equal_fusion(method, weights)
    fusion = replace(fusion, slopes=np.equal(fusion.kinds, "disagreement").astype(float))
    n_rows = len(next(iter(reference.values())))
    is_inlier = np.ones(n_rows, bool) if is_inlier is None else is_inlier
    return Calibration.fit(fusion, reference, is_inlier)


def test_evidence_of_one_kind_adds_up_and_the_other_kind_cannot_cancel_it():
    unit = [-0.6745, 0, 0.6745]  # a median of 0 and a robust deviation of 1
    reference = parts(novelty=unit, rarity=unit, mismatch=unit)
    calibration = calibrate(reference, dict.fromkeys(reference, 1.0))
    rows = parts(novelty=[3, 3, 3], rarity=[0, 3, 0], mismatch=[np.nan, np.nan, -50])
    one, both, contradicted = calibration.terms(rows)
    assert both[0] > one[0] > 0
    assert both[1] == one[1] == 0
    assert_allclose(contradicted, one, atol=1e-5)


@pytest.mark.parametrize("level", [0.5, 0.8, 0.95])
def test_the_inliers_quantile_q_scores_minus_log_of_1_minus_q(level):
    scale = ScoreScale().fit(np.linspace(0, 1000, 101))
    assert scale.share_out(np.array([[400.0, 600]]) * level).sum() == pytest.approx(
        -log(1 - level), abs=1e-3
    )


def test_outliers_do_not_set_the_scale():
    reference = parts(novelty=[*np.linspace(0, 1, 101), *[9] * 20])
    calibration = calibrate(reference, {"novelty": 1}, is_inlier=np.arange(121) < 101)
    score = calibration.contributions(parts(novelty=[0.8])).sum()
    assert score == pytest.approx(-log(0.2), abs=0.1)  # among all rows it would score 1.1


def test_far_in_the_tail_the_score_grows_like_a_logarithm():
    calibration = calibrate(parts(novelty=np.linspace(0, 1, 101)), {"novelty": 1})
    near, far = calibration.contributions(parts(novelty=[1e6, 1e7])).sum(axis=1)
    assert far - near == pytest.approx(4 * log(10), rel=1e-3)


def test_the_plain_fusions():
    reference, row = parts(novelty=[2, 4, 6], mismatch=[0, 1, 2]), parts(novelty=[5], mismatch=[1])
    for method, expected in {"sum": [10, 3], "minmax": [1.5, 1.5]}.items():
        calibration = calibrate(reference, {"novelty": 2, "mismatch": 3}, method)
        assert_allclose(calibration.contributions(row), [expected])
