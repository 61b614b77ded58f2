"""How the three kinds of evidence are weighed, and what the oddness of wide rows rests on."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from pyod_ncmod._math.whitening import Whitened
from pyod_ncmod._scores.combining.balance import Balance
from pyod_ncmod._scores.selecting.decisions import Decisions, InlierCurve, SelectionRule


def prevalence(deviations):
    return Balance().prevalence(deviations, np.full_like(deviations, -5.0))


def test_a_kind_of_fault_is_common_where_rows_stand_out_by_it_alone():
    rng = np.random.default_rng(0)
    deviations = rng.normal(size=(1000, 3))
    assert_allclose(prevalence(deviations), 0, atol=1e-6)
    deviations[:60, 1] = 6
    assert_allclose(prevalence(deviations), [0, 1, 0])
    deviations[:60, 0] = 6
    assert_allclose(prevalence(deviations), 0, atol=1e-6)


def test_rows_like_decoys_make_mismatches_common_beside_many_odd_rows():
    rng = np.random.default_rng(0)
    deviations, ratios = rng.normal(size=(1000, 3)), np.full((1000, 3), -5.0)
    deviations[:100, 0] = 6
    ratios[100:140] = 8
    assert_allclose(Balance().prevalence(deviations, ratios), [0, 1, 0])


def test_an_absent_kind_of_fault_cannot_outrank_a_very_odd_row():
    deviations = np.array([[8.0, 700, 700]])
    absent, common = (Balance().beside_oddness(deviations, np.full(3, p))[0] for p in (0, 1))
    assert absent.argmax() == 0
    assert common.argmin() == 0


@pytest.mark.parametrize("width", [5, 40])
def test_a_pool_row_has_the_errors_of_regressions_without_it(width):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(20, width))
    whitened = Whitened([rows], [np.full(width, 2.0)], torch.device("cpu"))
    errors = whitened.regression_errors([rows[:1]], torch.tensor([True]), [0]).numpy()[0]
    scatter = rows[1:].T @ rows[1:] + 20 / 4 * np.eye(width)
    precision, full = np.linalg.inv(scatter), np.linalg.inv(scatter + np.outer(rows[0], rows[0]))
    # The factor of each column is that of the whole pool, so that all rows share it.
    assert_allclose(errors, precision @ rows[0] / np.diag(full))


def test_a_lone_row_beyond_a_tight_bulk_is_selected():
    rng = np.random.default_rng(0)
    scores = np.append(rng.normal(0.7, 0.02, 599), 7)
    decisions = Decisions(scores, np.asarray, InlierCurve(), SelectionRule())
    assert np.flatnonzero(decisions.select(scores, 0.1)).tolist() == [599]


def test_sure_faults_do_not_pay_for_right_rows():
    p_values = np.append(np.zeros(300), (np.arange(1700) + 0.5) / 2000)
    assert SelectionRule().discoveries(p_values, 0.1).sum() == 300
