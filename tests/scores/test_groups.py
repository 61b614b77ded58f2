"""Many kinds of normal row, and many views."""

import numpy as np
import pytest
from matrices import related
from scipy import sparse
from sklearn.metrics import average_precision_score

from pyod_ncmod import NCMOD
from pyod_ncmod._detectors import neural as engine


def mismatched(groups, share=0.02):
    rng = np.random.default_rng(0)
    return np.where(rng.random(len(groups)) < share, rng.permutation(groups), groups)


def tight(groups, others):
    rng = np.random.default_rng(1)
    centres = rng.normal(size=(2, groups.max() + 1, 16))
    pairs = zip(centres, (groups, others), strict=True)
    return [centre[g] + 0.2 * rng.normal(size=(len(g), 16)) for centre, g in pairs]


def counts(groups, others):
    rng = np.random.default_rng(1)
    topics = rng.dirichlet(np.full(600, 0.02), (2, groups.max() + 1))
    pairs = zip(topics, (groups, others), strict=True)
    return [sparse.csr_array(rng.poisson(40 * topic[g])) for topic, g in pairs]


@pytest.mark.parametrize("make_views", [tight, counts])
def test_mismatches_among_hundreds_of_groups(neural, make_views):
    groups = np.arange(1600) % 200
    others = mismatched(groups)
    scores = neural().fit(make_views(groups, others)).decision_scores_
    assert average_precision_score(groups != others, scores) > 0.95


def test_a_rare_group_ranks_below_a_mismatch_and_a_burst_is_caught():
    groups = np.append(np.arange(1990) % 5, np.full(10, 5))
    others = np.where(np.arange(2000) < 20, groups + 1, groups) % np.where(groups < 5, 5, 6)
    views = tight(groups, others)
    for view in views:
        view[20:40] = 4 + 0.05 * view[20:40]
    scores = NCMOD(task="join", random_state=0).fit(views).decision_scores_
    assert np.median(scores[:20]) > scores[-10:].max()
    scores = NCMOD(random_state=0).fit(views).decision_scores_
    assert scores[20:40].min() > np.quantile(scores[40:], 0.99)


def test_many_mismatches_of_one_kind_cannot_vouch_for_each_other():
    groups = np.arange(1000) % 3
    others = (groups + (np.arange(1000) < 120)) % 3
    detector = NCMOD(score_parts=["remoteness"], random_state=0).fit(tight(groups, others))
    assert average_precision_score(groups != others, detector.decision_scores_) > 0.95


@pytest.mark.parametrize("make_views", [tight, counts])
def test_training_gives_up_on_no_normal_group(neural, make_views):
    groups = np.arange(1000) % 10
    assert neural().fit(make_views(groups, groups)).select(fdr=0.1).mean() < 0.005


def test_very_many_rows_are_compared_with_fewer_and_still_ranked(monkeypatch):
    monkeypatch.setattr(engine, "_COMPARISONS", 2**20)
    for n_groups in 10, 500:  # the search for neighbours must keep the rows that many groups need
        groups = np.arange(3000) % n_groups
        scores = NCMOD(random_state=0).fit(tight(groups, mismatched(groups))).decision_scores_
        assert average_precision_score(groups != mismatched(groups), scores) > 0.95


@pytest.mark.parametrize(
    ("n_groups", "max_samples", "expected"),
    [(5, "auto", 200), (150, "auto", 1600), (150, 200, 200)],
)
def test_the_reference_grows_with_the_variety(monkeypatch, n_groups, max_samples, expected):
    monkeypatch.setattr(engine, "_FIRST_ROWS", 200)
    groups = np.arange(4000) % n_groups
    X = tight(groups, groups)
    detector = NCMOD(max_samples=max_samples, epoch_num=1, random_state=0).fit(X)
    named = detector.explain([view[:1200] for view in X], n_neighbors=20).consensus_neighbors
    assert 0.9 * expected < len(np.unique(named)) <= expected


def test_one_wrong_view_among_many_with_others_missing():
    views, rng = related(600, [2] * 12), np.random.default_rng(0)
    for row in range(24):
        views[row % 12][row] = -views[row % 12][np.abs(views[row % 12]).sum(axis=1).argmax()] / 2
    for view in views:
        view[24:][rng.random(576) < 0.1] = np.nan
    detector = NCMOD(task="join", random_state=0).fit(views)
    assert average_precision_score(np.arange(600) < 24, detector.decision_scores_) > 0.85
    new = related(600, [2] * 12)
    assert detector.predict([None, None, *(view[24:] + 0.03 for view in new[2:])]).mean() < 0.2


def test_a_wide_view_that_few_rows_have(neural):
    narrow, wide = related(200, (4, 100))
    wide[20:] = np.nan
    assert np.isfinite(neural(epoch_num=1).fit([narrow, wide]).decision_scores_).all()


def test_every_stage_shows_its_progress(neural, views, capsys):
    neural(epoch_num=1, verbose=1).fit(views)
    shown = capsys.readouterr().err
    assert all(
        stage in shown for stage in ("Reading", "Encoding", "Training", "Evidence", "Scoring")
    )
