"""One table with no views named, and the verdict on each cell."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from marks import without_rcpmod
from numpy.testing import assert_allclose, assert_array_equal
from orders import joined, make_orders
from pyod.models.lof import LOF
from scipy import sparse
from sklearn.metrics import roc_auc_score

from pyod_ncmod import NCMOD, MultiViewEnsemble
from pyod_ncmod.datasets import make_shop

COLUMNS = ["row", "column", "value", "expected", "low", "high", "score"]


@pytest.fixture(scope="module")
def clean():
    return joined(make_orders(600)).set_axis([f"order {row}" for row in range(600)])


@pytest.fixture(scope="module")
def table(clean):
    table = clean.copy()
    table.loc["order 0", "total"] *= 10
    table.loc["order 1", "kind"] = "Rug" if clean.kind.iloc[1] != "Rug" else "Desk"
    table.loc["order 2", "kilos"] *= 100
    table.loc["order 3", "carrier"] = "Pigeon"
    return table


@pytest.mark.parametrize("named", [False, True])
@without_rcpmod
def test_the_wrong_cell_is_named_in_the_users_words(default, table, clean, named):
    views = {"order": list(table)[:7], "product": list(table)[7:]} if named else "auto"
    explanation = default(views=views).fit(table).explain(table)
    assert explanation.label[:4].all()
    cells = explanation.cells()
    assert list(cells) == COLUMNS
    assert cells.index.equals(table.index)
    assert cells["column"][:4].tolist() == ["total", "kind", "kilos", "carrier"]
    for label, cell in cells[:4].iterrows():
        true = clean.loc[label, cell["column"]]
        assert cell["value"] == table.loc[label, cell["column"]]
        assert cell["expected"] == (true if isinstance(true, str) else pytest.approx(true, rel=0.4))
    assert "suspect cell: carrier is 'Pigeon', expected" in str(explanation[3])


@pytest.fixture(scope="module")
def detector(table):
    return NCMOD(views="auto", random_state=0).fit(table)


def test_ranges_cover_nine_tenths_of_new_values(detector):
    cells = detector.explain(joined(make_orders(1000, seed=1))).cells(n=99)
    assert len(cells) == 11_000
    for name in ("total", "price", "kilos", "delivered", "transit"):
        lines = cells[cells["column"] == name]
        covered = (lines["low"] <= lines["value"]) & (lines["value"] <= lines["high"])
        assert covered.mean() == pytest.approx(0.9, abs=0.05), name
    expected = cells.groupby("column")["expected"].first()
    assert isinstance(expected["delivered"], pd.Timestamp)
    assert isinstance(expected["transit"], pd.Timedelta)
    assert expected["gift"] is False
    assert expected["quantity"] in (1, 2, 3, 4)


def test_cells_follow_a_selection_and_skip_blanks(detector, table):
    X = table[:9].assign(price=np.nan)
    top = detector.explain(X).top(2)
    cells = top.cells(n=20)
    assert_array_equal(cells["row"], np.repeat(top.row, 10))
    assert cells.index.equals(X.index[cells["row"]])
    assert cells["score"][:10].is_monotonic_decreasing
    assert list(top[:0].cells()) == COLUMNS
    assert detector.explain(pl.from_pandas(X)).cells().index.tolist() == list(range(9))


@without_rcpmod
def test_a_stray_cell_is_shown_as_it_was_written(make, clean):
    X = clean.astype({"price": object})
    X.iloc[5, X.columns.get_loc("price")] = "12O"
    cell = make(views="auto").fit(X).explain(X).cells().iloc[5]
    assert (cell["column"], cell["value"]) == ("price", "12O")
    assert cell["expected"] == pytest.approx(clean.price.iloc[5], rel=0.3)


def blocks(n_rows, widths, seed=0):
    rng = np.random.default_rng(seed)
    return np.hstack(
        [rng.normal(size=(n_rows, 1)) + 0.3 * rng.normal(size=(n_rows, w)) for w in widths]
    )


@without_rcpmod
def test_auto_finds_the_groups_whatever_the_order_of_the_columns(make):
    X = pd.DataFrame(blocks(300, [3, 2, 4, 1]), columns=list("aaabbccccd")).rename(
        columns=str.upper
    )
    X.columns = [f"{name}{index}" for index, name in enumerate(X.columns)]
    X["B4"] = pd.qcut(X["B4"], 3, labels=["mid", "top", "low"])
    first, second = (
        make(views="auto").fit(x) for x in (X, X.sample(frac=1, axis=1, random_state=0))
    )
    assert sorted("".join(n[0] for n in view) for view in first.view_columns_.values()) == [
        "AAA",
        "BB",
        "CCCC",
        "D",
    ]
    assert first.view_columns_ == second.view_columns_
    assert_allclose(first.decision_scores_, second.decision_scores_)


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_auto_on_numbered_columns(container):
    X = blocks(200, [2, 2])[:, [0, 2, 1, 3]]
    detector = NCMOD(views="auto", epoch_num=1).fit(container(X))
    assert sorted(map(sorted, detector.view_columns_.values())) == [[0, 2], [1, 3]]
    assert_array_equal(detector.decision_function(pd.DataFrame(X)), detector.decision_scores_)


@pytest.mark.parametrize(("views", "task"), [(None, "auto"), ("auto", "auto"), (4, "cells")])
def test_one_gross_cell_among_hundreds_lifts_its_row(views, task):
    X = blocks(600, [50] * 4)
    X[:3, [5, 77, 140]] += 10 * np.eye(3)
    explanation = NCMOD(views=views, task=task, random_state=0).fit(X).explain(X).top(3)
    assert sorted(explanation.cells()["column"]) == [5, 77, 140]


@pytest.mark.parametrize("views", [None, "auto"])
def test_a_tight_far_group_cannot_shield_itself(views):
    X = blocks(1000, [3, 3])
    X[:40] = 6 + 0.02 * X[:40]
    scores = NCMOD(views=views, random_state=0).fit(X).decision_scores_
    assert roc_auc_score(np.arange(1000) < 40, scores) > 0.99


def test_to_frame_keeps_the_index_or_warns(detector, table):
    explanation = detector.explain(table[:9]).top(4)
    frame = explanation.to_frame(index="data")
    assert frame.index.equals(table.index[frame["row"]])
    with pytest.warns(UserWarning, match="would mark the wrong rows"):
        assert explanation.to_frame().equals(explanation.to_frame(index="position"))


@pytest.mark.filterwarnings("error")
def test_to_frame_is_quiet_where_positions_are_the_index(detector, table):
    assert len(detector.explain(table.reset_index(drop=True)).top(4).to_frame()) == 4


def test_sentences_and_kinds_agree_with_the_numbers(neural, orders):
    X = {"order": orders["order"], "product": orders["product"].copy()}
    X["product"].loc[20:23, "kilos"] *= 1000
    explanation = neural().fit(X).explain(X)
    assert (explanation.kind[:12] == "attribute").sum() <= 1  # a row may also be odd by chance
    assert (explanation.disagreement[:12] > 2).all()
    for row in np.flatnonzero(explanation.label):
        odd, apart = (values[row] for values in explanation.parts.values())
        text = str(explanation[row])
        assert "oddness" not in text
        assert ("mostly for its odd values" in text) == (odd > 2 * apart)
        assert ("mostly because its views disagree" in text) == (apart > 2 * odd)
        assert (
            explanation.kind[row] != "attribute" or odd > apart / 4 or explanation.oddness[row] > 2
        )


def test_where_no_cell_can_be_judged_it_says_why():
    X = [sparse.random_array((50, 2000), density=0.01, rng=np.random.default_rng(0))] * 2
    with pytest.raises(ValueError, match="judges no cells"):
        NCMOD(epoch_num=1).fit(X).explain(X).cells()
    with pytest.raises(ValueError, match="NCMOD or RCPMOD member"):
        MultiViewEnsemble([LOF()]).fit(np.eye(30)).explain(np.eye(30))


def test_a_gross_error_does_not_stretch_the_ranges():
    X = blocks(200, [3])
    X[X[:, 0].argmax(), 1] = 1e6
    assert NCMOD(random_state=0).fit(X).explain(X).cells(3)["high"].max() < 10


def test_a_lone_column_gets_its_own_range():
    X = np.random.default_rng(0).normal(size=(400, 1))
    cells = NCMOD(random_state=0).fit(X).explain(X).cells()
    assert_allclose(cells[["low", "high"]].median(), [-1.64, 1.64], atol=0.3)


def test_values_that_are_rare_among_many_rare_ones_are_not_suspect():
    orders, products = make_shop(random_state=0)
    table = orders.merge(products)
    cells = NCMOD(views="auto", random_state=0).fit(table).explain(table).cells(n=99)
    assert cells["score"][cells["column"] == "sku"].max() < 4
