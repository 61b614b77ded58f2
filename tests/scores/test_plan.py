"""The plan of a fit: what each view is, which parts run, and why."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from orders import joined, make_orders
from stored.read import load

import pyod_ncmod
from pyod_ncmod import NCMOD, RCPMOD
from pyod_ncmod._scores.registry import kind_of
from pyod_ncmod.datasets import make_multiview

NUMBERS = make_multiview(60, (6, 4), random_state=0)[0]
MATRIX = np.hstack(NUMBERS)
ORDERS = make_orders(80)
TITLES = pd.DataFrame({"title": [f"{'abc'[n % 3]} part x{n**5}" for n in range(60)]})
TITLE_PAIRS = [TITLES, TITLES.assign(title=TITLES["title"].str.upper())]


def fit(X, cls=NCMOD, **params):
    return cls(**{"random_state": 0, "epoch_num": 1, **params}).fit(X)


def kinds_of(plan):
    return {kind_of(part) for part in plan.weights}


def test_the_printed_plan_says_what_runs_and_why():
    order = ORDERS["order"].assign(reference=np.arange(80))
    plan = fit({**ORDERS, "order": order}, column_types={"reference": "id"}).plan_
    assert repr(plan) == str(plan)
    running, idle = str(plan).split("Parts that do not run:\n")
    assert running.splitlines()[:5] == [
        "Task: auto",
        "Views:",
        "  order: table of 7 column(s)",
        "  product: table of 4 column(s)",
        "Columns that are no evidence:",
    ]
    assert list(plan.unused) == ["reference"]
    assert {"alignment", "cell", "local_distance"} <= set(plan.weights)
    for part in plan.weights:
        assert f"\n  {part}: {plan.reasons[part]}\n" in running
    assert "  matching: no two views spell the same thing\n" in idle


@pytest.mark.parametrize(
    "X",
    [MATRIX, NUMBERS, joined(ORDERS), [ORDERS["order"], ORDERS["product"]["kind"]], TITLE_PAIRS],
    ids=["matrix", "views", "table", "a lone column", "titles"],
)
def test_no_task_is_guessed(X):
    detector = fit(X)
    assert detector.task_ == detector.plan_.task == "auto"
    assert detector.plan_.label is None
    assert "oddness" in kinds_of(detector.plan_)


def test_one_matrix_is_one_view_unless_two_are_needed():
    detector = fit(MATRIX)
    assert len(detector.plan_.views) == 1
    assert detector.plan_.reasons["alignment"] == "there is only one view"
    assert detector.history_["loss"] == []
    for params in {"task": "join"}, {"score_parts": ["mismatch"]}, {"score_parts": ["consensus"]}:
        assert fit(MATRIX, **params).plan_.n_cells == [5, 5]


def test_numbers_are_an_embedding_only_where_that_is_said():
    vectors = np.random.default_rng(0).normal(size=(60, 128))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    X = {"first": vectors, "second": vectors + 0.2 * vectors[::-1]}
    plan = fit(X, encoders={"first": "precomputed"}).plan_
    assert [kind == "embedding" for _, kind in plan.views] == [True, False]
    assert plan.shared == [(0, 1)]


def test_equal_inputs_get_one_plan_whatever_the_seed_and_the_container():
    plan = fit(NUMBERS).plan_
    assert fit(NUMBERS, random_state=1).plan_ == plan
    assert fit([pd.DataFrame(view) for view in NUMBERS]).plan_ == plan
    assert fit(MATRIX, views=[6, 4]).plan_ == plan


def test_names_change_no_part_and_no_score():
    plain = fit(NUMBERS)
    named = fit(
        {
            name: pd.DataFrame(view).add_prefix(name)
            for name, view in zip(["text", "label"], NUMBERS, strict=True)
        }
    )
    assert named.plan_.reasons == plain.plan_.reasons
    assert_array_equal(named.decision_scores_, plain.decision_scores_)


@pytest.mark.parametrize(
    ("task", "kinds"),
    [
        ("rows", {"oddness", "disagreement", "cell"}),
        ("cells", {"cell"}),
        ("join", {"disagreement"}),
        ("pairs", {"disagreement"}),
    ],
)
def test_a_stated_task_only_picks_the_fault(task, kinds):
    default = fit(ORDERS).plan_
    detector = fit(ORDERS, task=task)
    plan = detector.plan_
    assert detector.task_ == plan.task == task
    assert (plan.views, plan.n_cells) == (default.views, default.n_cells)
    assert kinds_of(plan) == kinds
    of_kinds = {part for part in default.weights if kind_of(part) in kinds}
    also_odd = {"code_remoteness", "extremity"}  # they rise for a row that is merely odd too
    assert set(plan.weights) == of_kinds - (set() if "oddness" in kinds else also_odd)


def test_the_two_detectors_differ_only_in_the_part_of_their_networks():
    parts = [set(fit(NUMBERS, cls).plan_.weights) for cls in (NCMOD, RCPMOD)]
    assert parts[0] ^ parts[1] == {"alignment", "contrastive"}


def test_given_parts_are_the_plan():
    weights = {"novelty": 2.0, "mismatch": 1.0}
    assert fit(NUMBERS, score_parts=weights).plan_.weights == weights


def test_the_plan_is_stored_with_the_model(tmp_path):
    detector = fit(joined(ORDERS), label="kind")
    pyod_ncmod.save(detector, tmp_path / "a.model")
    for loaded in pyod_ncmod.load(tmp_path / "a.model"), pickle.loads(pickle.dumps(detector)):
        assert loaded.plan_ == detector.plan_
        assert loaded.task_ == "labels"


def test_a_model_of_an_earlier_release_has_a_plan_too():
    (detector,), _ = load("capped", 1)
    assert [name for name, _ in detector.plan_.views] == detector.view_names_
    assert "an earlier release chose it" in str(detector.plan_)


def test_there_is_no_plan_before_a_fit():
    assert not hasattr(NCMOD(), "plan_")
    assert not hasattr(NCMOD(), "task_")
