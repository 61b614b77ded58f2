"""Rows that come as dicts, and columns that are picked by name."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyod_ncmod import NCMOD, Monitor, MultiViewEnsemble

QUICK = {"epoch_num": 1, "random_state": 0}
VIEWS = {"one": ["a", "b"], "two": ["c", "kind"]}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(80, 1)) + 0.3 * rng.normal(size=(80, 3))
    table = pd.DataFrame(values, columns=list("abc"))
    table["kind"] = np.where(table["a"] > 0, "up", "down")
    table.loc[1, "b"] = np.nan
    return table


@pytest.fixture(scope="module", params=["one view", "named views", "dict", "ensemble"])
def detector(request, table):
    if request.param == "dict":
        return NCMOD(**QUICK).fit({view: table[names] for view, names in VIEWS.items()})
    if request.param == "ensemble":
        return MultiViewEnsemble([NCMOD(**QUICK)], random_state=0).fit(table)
    return NCMOD(views=VIEWS if request.param == "named views" else None, **QUICK).fit(table)


def test_events_may_have_their_keys_in_any_order_and_others_beside_them(detector, table):
    events = [{"tags": ["x"], **dict(reversed(row.items()))} for row in table.to_dict("records")]
    events[1]["b"] = None
    expected = detector.decision_scores_
    assert_allclose(detector.decision_function(events), expected, 1e-5)
    assert_allclose(detector.decision_function(events[1:2]), expected[1:2], 1e-5)
    assert_allclose(detector.decision_function(events[2]), expected[2:3], 1e-5)
    del events[1]["b"]
    assert_allclose(detector.decision_function(events[:3]), expected[:3], 1e-5)


def test_columns_are_picked_by_name(detector, table):
    later = table[["kind", "c", "b", "a"]].assign(note="x").set_axis(range(100, 180))
    explanation = detector.explain(pd.concat([later, later["note"]], axis=1))
    assert_allclose(explanation.score, detector.decision_scores_, 1e-5)
    for label, cell in explanation.top(3).cells().iterrows():
        assert cell["value"] == later.loc[label, cell["column"]]


def test_a_column_that_is_absent_or_repeated_is_named(detector, table):
    with pytest.raises(ValueError, match=r"\['b'\] missing or renamed"):
        detector.decision_function([{"a": 1.0, "B": 1.0, "c": 1.0, "kind": "up"}])
    with pytest.raises(ValueError, match=r"several columns named \['a'\]"):
        detector.decision_function(table[[*table, "a"]])


def test_columns_that_are_not_read_may_be_absent(table):
    X = table.assign(serial=[f"S{row}" for row in range(80)], spare=1.5)
    with pytest.warns(UserWarning, match="No view covers"):
        detector = NCMOD(views=[[*table, "serial"]], column_types={"serial": "id"}, **QUICK).fit(X)
    assert_allclose(detector.decision_function(table), detector.decision_scores_, 1e-5)


def test_events_are_fitted_as_their_frame_is(table):
    first, second = (NCMOD(**QUICK).fit(X) for X in (table, table.to_dict("records")))
    assert_array_equal(first.decision_scores_, second.decision_scores_)


def test_long_integers_stay_apart_beside_a_null():
    events = [{"code": 2**60 + row % 2, "size": row % 2 + row / 99} for row in range(40)]
    events[0]["code"] = None
    detector = NCMOD(column_types={"code": "category"}, **QUICK).fit(events)
    right, wrong = detector.decision_function([events[3], events[3] | {"code": 2**60}])
    assert right < detector.threshold_ < wrong


def test_an_event_may_have_a_key_for_each_view(table):
    vectors = np.random.default_rng(0).normal(size=(80, 5))
    X = {"vector": vectors, "record": table[["a", "c"]], "kind": table["kind"].tolist()}
    detector = NCMOD(**QUICK).fit(X)
    events = [
        {"kind": kind, "vector": vector, "record": {"c": c, "a": a}, "id": 7}
        for vector, (a, _, c, kind) in zip(vectors.tolist(), table.to_numpy(), strict=True)
    ]
    assert_allclose(detector.decision_function(events), detector.decision_scores_, 1e-5)
    events[0] |= {"vector": None}
    events[1] |= {"record": None}
    for row, view in enumerate(["vector", "record"]):
        expected = detector.decision_function(X | {view: None})[row]
        assert detector.decision_function(events[:3])[row] == pytest.approx(expected, 1e-5)
        assert detector.decision_function(events[row])[0] == pytest.approx(expected, 1e-5)


def test_a_monitor_follows_events(table):
    log = table.assign(at=pd.date_range("2024-01-01", periods=80, freq="min"))
    monitor = Monitor(NCMOD(**QUICK)).fit(log[:70])
    events = [
        {"id": 7, **dict(reversed(row.items())), "at": row["at"].isoformat()}
        for row in log[70:].to_dict("records")
    ]
    scores = np.concatenate([monitor.update([event]) for event in events])
    assert_allclose(scores, monitor.reset().update(log[70:]), 1e-5)
    with pytest.raises(ValueError, match=r"\['at'\] missing"):
        monitor.update(table[:1].to_dict("records"))
