"""Each mechanism of the score, on the kind of data for which it exists."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from pyod_ncmod import NCMOD
from pyod_ncmod._scores.cells.cell_models import CategoryCell
from pyod_ncmod._scores.cells.conditionals import LevelModel
from pyod_ncmod._scores.registry import compares_views
from pyod_ncmod.datasets import make_multiview, plant_outliers


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit(X, **params):
    return NCMOD(random_state=0, **params).fit(X)


def precision(X, n_wrong, **params):
    """The faulty rows come first."""
    scores = fit(X, **params).decision_scores_
    return average_precision_score(np.arange(len(scores)) < n_wrong, scores)


@pytest.mark.parametrize("form", ["wide views", "narrow views", "one table"])
def test_each_default_part_finds_its_own_kind_of_outlier(form):
    widths = (24, 16) if form == "wide views" else (6, 6)
    data = plant_outliers(*make_multiview(400, widths, random_state=0), random_state=0)
    X = np.hstack(data.views) if form == "one table" else data.views
    parts = fit(X, score_fusion="sum").explain(X).parts
    assert len(parts) > 2
    for name, values in parts.items():
        rows = np.isin(data.kind, ["inlier", "class" if compares_views(name) else "attribute"])
        assert roc_auc_score(data.is_outlier[rows], values[rows]) > 0.75, name


def test_rare_cells_do_not_crowd_out_a_weak_mismatch(rng):
    shared = rng.normal(size=(1000, 3))
    left, right = (shared + 0.4 * rng.normal(size=shared.shape) for _ in "lr")
    right[:30] = -right[:30]
    spikes = rng.normal(size=(1000, 1)) * np.where(rng.random((1000, 1)) < 0.02, 300, 1)
    assert precision([np.hstack([left, spikes]), right], 30, task="join") > 0.81


def test_a_lone_column_is_no_more_suspect_than_one_of_many(rng):
    X = rng.normal(size=(600, 1)) + 0.3 * rng.normal(size=(600, 13))
    new = np.zeros((2, 13))
    new[0, 0] = new[1, 5] = 1.6
    scores = fit(X, task="cells", views=[1, 12]).decision_function(new)
    assert scores[0] == pytest.approx(scores[1], abs=2)


def test_a_few_gross_errors_do_not_blur_an_exact_relation(rng):
    X = rng.uniform(size=(400, 6))
    X[:, 5] = X[:, :5].sum(axis=1) + 0.003 * rng.normal(size=400)
    X[:3, 5] += 3
    X[3:10, 5] += 0.03
    assert precision(X, 10, task="cells", views=1) > 0.65


def test_a_column_that_often_surprises_does_not_drown_the_others(rng):
    X = rng.normal(size=(1000, 1)) + 0.1 * rng.normal(size=(1000, 5))
    X[:, 4] = X[:, 3] + 0.01 * rng.normal(size=1000)
    X[100:200, 4] += 0.3 * rng.choice([-1, 1], 100)
    X[:10, 0] += 1.5
    assert precision(X, 10, task="cells", views=1) > 0.85


def test_a_level_that_surprises_more_often_than_the_others_has_exceptions():
    levels = np.repeat([0, 1, 2], 500)
    log_ratios = np.where(np.arange(1500) % 500 < np.array([5, 5, 100])[levels], 9.0, -9.0)
    cell = CategoryCell(LevelModel(np.full(3, 500), np.zeros(3)))
    assert cell.with_exceptions(levels, log_ratios).exceptions == pytest.approx(
        [0, 0, 0.18], abs=0.01
    )


def test_a_skewed_number_is_judged_on_its_own_scale(rng):
    X = np.exp(2 * rng.normal(size=(1000, 1)) + 0.1 * rng.normal(size=(1000, 3)))
    X[:30, 0] *= np.where(np.arange(30) % 2, 3, 1 / 3)
    assert precision(X, 30, task="cells", views=1) > 0.9


def test_a_time_after_midnight_follows_one_before_it(rng):
    departs = rng.integers(24 * 60, size=800)
    arrives = departs + rng.integers(30, 40, 800) + 120 * (np.arange(800) < 10)
    table = pd.DataFrame({"departs": departs, "arrives": arrives % (24 * 60)})
    table = table.map(lambda minutes: f"{minutes // 60:02}:{minutes % 60:02}")
    assert precision(table, 10, task="cells", views=1) > 0.95


def test_a_smooth_relation_is_seen_in_few_rows(rng):
    left = rng.normal(size=(300, 12))
    right = left @ rng.normal(size=(12, 12)) / 12**0.5 + 0.6 * rng.normal(size=(300, 12))
    right[:12] = right[-12:]
    assert precision([left, right], 12, task="join") > 0.82


def test_a_relation_between_products_of_columns_is_seen(rng):
    left, right = rng.choice([-1.0, 1], (2, 2000, 2))
    right[:, 1] = left.prod(axis=1) * right[:, 0] * np.where(np.arange(2000) < 40, -1, 1)
    X = [view + 0.1 * rng.normal(size=view.shape) for view in (left, right)]
    assert precision(X, 40, task="join") > 0.85


def test_a_label_is_judged_as_a_cell_too(rng):
    codes = rng.integers(120, size=800)
    features = pd.DataFrame(rng.normal(size=(6, 800)).T).add_prefix("noise ")
    features["code"] = [f"c{code}" for code in codes]
    label = (codes + 7 * (np.arange(800) < 30)) % 40
    assert precision({"features": features, "label": label}, 30, label="label") > 0.92


def test_mismatches_among_hundreds_of_groups_in_narrow_tables(rng):
    groups = rng.integers(400, size=2400)
    others = np.where(np.arange(2400) < 40, groups[::-1], groups)
    X = [rng.normal(rng.normal(size=(400, 4))[each], 0.02) for each in (groups, others)]
    assert precision(X, 40, task="join") > 0.9


def test_mismatches_do_not_set_the_scale_of_rows_that_lack_a_view():
    views, y = make_multiview(1500, (6, 6), random_state=0)
    data = plant_outliers(
        [v[:1000] for v in views],
        y[:1000],
        attribute=0,
        class_=0.15,
        class_attribute=0,
        random_state=0,
    )
    detector, new = fit(data.views), [view[1000:] for view in views]
    whole, hidden = (np.quantile(detector.decision_function(X), 0.9) for X in (new, [new[0], None]))
    assert hidden == pytest.approx(whole, abs=0.6)
