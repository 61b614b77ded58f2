"""Faults that must be found, and changes that are no faults."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score, roc_auc_score

from pyod_ncmod import NCMOD
from pyod_ncmod._scores.selecting.thresholds import choose_threshold

DAY = pd.Timedelta(days=1)
SIDES = {"left": ["w", "x"], "right": ["y", "z", "extra"]}


def fit(X, **params):
    return NCMOD(**{"contamination": 0.02, "random_state": 0} | params).fit(X)


def gauges(n_rows=600):
    """Four readings of one quantity."""
    rng = np.random.default_rng(1)
    readings = 20 + rng.normal(size=(n_rows, 1)) + rng.normal(0, 0.3, (n_rows, 4))
    return pd.DataFrame(readings, columns=list("wxyz"))


def factors(n_rows, width, rank=3, seed=3):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(n_rows, rank)) @ rng.normal(size=(rank, width))
    return signal + rng.normal(0, 0.4, (n_rows, width))


def stamps(step, n_rows=600):
    return pd.Series(pd.Timestamp("2021-05-03") + np.arange(n_rows) * pd.Timedelta(step))


@pytest.mark.parametrize(
    ("task", "clock"),
    [
        ("cells", stamps("1s")),
        ("auto", stamps("1h")),
        ("join", stamps("1D").dt.strftime("%d.%m.%Y")),
    ],
)
def test_a_later_clock_is_no_fault_and_hides_none(task, clock):
    log = gauges().assign(extra=clock)
    detector = fit(log[:300], task=task, views=SIDES)
    later = log[300:]
    assert detector.predict(later).mean() < 0.08
    assert detector.predict(later.assign(w=later.w + 5, x=later.x + 5)).mean() > 0.7


def test_later_dates_must_keep_their_span_and_their_decade():
    orders = gauges(1200).assign(ordered=stamps("1D", 1200))
    orders["sent"] = orders.ordered + np.random.default_rng(0).integers(2, 8, 1200) * DAY
    detector = fit(orders[:600])
    later = orders[800:]
    assert detector.predict(orders[600:]).mean() < 0.06
    assert detector.predict(later.assign(sent=later.ordered - 30 * DAY)).all()
    slipped = later.assign(ordered=later.ordered + 3650 * DAY, sent=later.sent + 3650 * DAY)
    assert detector.predict(slipped).all()
    restored = pickle.loads(pickle.dumps(detector))
    assert_allclose(restored.decision_function(later[:1]), detector.decision_function(later)[:1])


def test_a_later_date_is_not_taken_for_a_missing_one():
    loans = gauges()
    is_back = loans.w > 20
    loans["state"] = np.where(is_back, "back", "out")
    loans["returned"] = stamps("1h").where(is_back)
    assert fit(loans[:300], task="cells").predict(loans[300:]).mean() < 0.08


def test_a_slipped_year_among_the_training_rows_is_found_and_stops_no_clock():
    log = gauges().assign(time=stamps("1h"))
    slips = [10, 110, 210]
    log.loc[slips, "time"] += 365 * DAY
    detector = fit(log[:300], max_samples=100)
    assert detector.labels_[slips].all()
    assert detector.predict(log[300:]).mean() < 0.08


@pytest.fixture(scope="module", params=["auto", "cells"])
def precise(request):
    """A detector, and new rows with a voltage that varies only from its third decimal on."""
    table = gauges()
    noise = np.random.default_rng(0).normal(0, 2e-4, len(table))
    table["volts"] = 3.286 + 0.001 * (table.w - 20) + noise
    table["total"] = table.x + table.y
    return fit(table[:300], task=request.param), table[300:]


@pytest.mark.parametrize(
    "export",
    [
        lambda table: table.round(2),
        lambda table: table.round(1),
        lambda table: table.round(2).astype(np.float32),
        lambda table: table.round({"volts": 2}),
        lambda table: table.apply(lambda column: column.map("{:.3g}".format)),
    ],
)
def test_fewer_decimals_are_no_fault(precise, export):
    detector, new = precise
    assert detector.predict(export(new)).mean() < detector.predict(new).mean() + 0.04


@pytest.mark.parametrize(("decimals", "volts"), [(12, 0.0), (12, 3.0), (2, 0.0), (2, 3.31)])
def test_rounding_excuses_no_slip(precise, decimals, volts):
    detector, new = precise
    assert detector.predict(new.round(decimals).assign(volts=volts)).all()


def test_a_rounded_row_scores_the_same_in_any_batch(precise):
    detector, new = precise
    mixed = pd.concat([new[:2].round(2), new[2:4], new[4:6].round(1)])
    alone = [detector.decision_function(mixed[row : row + 1])[0] for row in range(6)]
    assert_allclose(alone, detector.decision_function(mixed), rtol=1e-5)


@pytest.mark.parametrize(
    ("n_above", "n_tied", "n_flagged"),
    [(0, 11, 11), (0, 40, 40), (2, 20, 22), (8, 20, 8), (0, 60, 0), (0, 100, 0)],
)
def test_tied_rows_are_flagged_where_that_is_nearer_to_the_quota(n_above, n_tied, n_flagged):
    below = np.linspace(0, 1, 100 - n_above - n_tied)
    scores = np.r_[below, 5 + 1e-13 * np.arange(n_tied), 6 + np.arange(n_above)]
    assert np.sum(scores > choose_threshold(scores, 0.1)[1]) == n_flagged


def test_equal_gross_outliers_are_flagged():
    X = factors(200, 4)
    X[:24] = 60
    detector = fit(X, contamination=0.1)
    assert_array_equal(np.flatnonzero(detector.labels_), np.arange(24))
    assert_array_equal(detector.predict(X), detector.labels_)


def test_a_thresholder_flags_none_of_equal_scores():
    zscore = pytest.importorskip("pythresh.thresholds.zscore")
    assert not fit(np.ones((30, 3)), contamination=zscore.ZSCORE()).labels_.any()


@pytest.mark.parametrize("task", ["auto", "cells"])
def test_a_constant_that_moves_is_found(task):
    table = gauges(400).assign(extra=0)
    detector = fit(table[:300], task=task)
    assert detector.predict(table[300:]).mean() < 0.1
    assert detector.predict(table[300:].assign(extra=40)).all()


@pytest.mark.parametrize("n_complete", [3, 12])
def test_few_complete_training_rows_make_no_new_row_suspect(n_complete):
    left, right = np.hsplit(factors(800, 10), 2)
    left[n_complete:200] = np.nan
    right[200:400] = np.nan
    detector = fit([left[:400], right[:400]], contamination=0.1)
    assert detector.predict([left[400:], right[400:]]).mean() < 0.2
    assert detector.select([left[400:], right[400:]]).mean() < 0.05


@pytest.mark.parametrize("n_rows", [4, 5, 6, 8])
def test_a_wild_row_among_a_few_nearly_always_ranks_first(n_rows):
    n_first = 0
    for seed in range(8):
        X = factors(n_rows, 8, rank=2, seed=seed)
        X[2, 1] += 300
        n_first += fit(np.hsplit(X, 2)).decision_scores_.argmax() == 2
    assert n_first >= 6


@pytest.mark.parametrize(("n_columns", "n_wild"), [(8, 3), (8, 20), (24, 20), (60, 3)])
def test_a_number_seven_deviations_out_is_found_in_a_normal_column(n_columns, n_wild):
    X = np.random.default_rng(0).normal(size=(600, n_columns))
    X[:n_wild, 0] = 7 + X[:n_wild, 0] / 2
    highest = np.argsort(-fit(X).decision_scores_)[:n_wild]
    assert np.mean(highest < n_wild) >= 0.85


def test_rare_harmless_flags_do_not_outrank_an_attack():
    table = gauges(1000)
    is_attack = np.arange(1000) < 20
    table[is_attack] += 5
    flags = np.random.default_rng(0).random((1000, 10)) < 0.003
    flagged, plain = (
        average_precision_score(is_attack, fit(X).decision_scores_)
        for X in (np.hstack([table, flags]), table)
    )
    assert plain > 0.75
    assert flagged > plain - 0.2
    in_views = fit([table, flags.astype(float)]).decision_scores_
    assert average_precision_score(is_attack, in_views) > flagged - 0.05


def test_names_and_containers_change_no_score():
    X = factors(150, 40)
    named = pd.DataFrame(X).add_prefix("c")
    expected = fit(np.hsplit(X, 2)).decision_scores_
    frames = {"one": named.iloc[:, :20], "two": named.iloc[:, 20:]}
    assert_allclose(fit(frames).decision_scores_, expected, rtol=1e-4)
    assert_allclose(fit(named, views=2).decision_scores_, expected, rtol=1e-4)


def test_the_order_of_columns_matters_no_more_than_the_seed():
    X = factors(300, 12)
    X[:12, 6:] = np.roll(X[:12, 6:], 1, axis=0)
    scores = fit(X).decision_scores_
    reseeded = np.array([fit(X, random_state=seed).decision_scores_ for seed in (1, 2, 3)])
    shuffled = fit(X[:, np.random.default_rng(0).permutation(12)]).decision_scores_
    # Only the decoys are drawn anew, and they move the scale but not the order.
    assert (np.argsort(shuffled) == np.argsort(scores)).mean() > 0.98
    assert np.abs(shuffled - scores).mean() <= np.abs(reseeded - scores).mean(axis=1).max()


@pytest.mark.parametrize(("width", "n_views", "deviations"), [(15, 2, 3), (1024, 1, 8)])
def test_one_more_column_hides_no_wrong_cell(width, n_views, deviations):
    X = factors(200, n_views * (width + 1))
    X[range(10), range(10)] += deviations * X[:, :10].std(axis=0)
    is_wrong = np.arange(200) < 10
    narrow, wide = (
        roc_auc_score(is_wrong, fit([v[:, :n] for v in np.hsplit(X, n_views)]).decision_scores_)
        for n in (width, width + 1)
    )
    assert narrow > 0.9
    assert wide > narrow - 0.05
