import numpy as np
import pytest
from numpy.testing import assert_allclose
from pyod.models.hbos import HBOS
from pyod.models.knn import KNN
from pyod.models.lof import LOF
from sklearn.preprocessing import StandardScaler

from pyod_ncmod import NCMOD, MultiViewEnsemble
from pyod_ncmod.datasets import make_multiview


def members():
    return [NCMOD(epoch_num=2, random_state=0), LOF(), KNN(), HBOS()]


@pytest.mark.parametrize(
    ("params", "join"),
    [
        ({"weights": [3, 1, 0, 1]}, lambda z: z @ [0.6, 0.2, 0, 0.2]),
        ({"method": "maximization"}, lambda z: z.max(axis=1)),
        ({"method": "median"}, lambda z: np.median(z, axis=1)),
        ({"method": "aom", "n_buckets": 4}, lambda z: z.mean(axis=1)),
        ({"method": "moa", "n_buckets": 4}, lambda z: z.max(axis=1)),
    ],
)
def test_scores_are_standardised_with_training_statistics(views, fresh, params, join):
    alone = [
        member.set_params(views=[6, 4]) if i == 0 else member for i, member in enumerate(members())
    ]
    training = np.column_stack([member.fit(np.hstack(views)).decision_scores_ for member in alone])
    new = np.column_stack([member.decision_function(np.hstack(fresh)) for member in alone])
    scaler, ensemble = StandardScaler().fit(training), MultiViewEnsemble(members(), **params)
    assert_allclose(ensemble.fit(views).decision_scores_, join(scaler.transform(training)))
    assert_allclose(ensemble.decision_function(fresh), join(scaler.transform(new)))


def test_buckets_stay_the_same_between_calls(views, fresh):
    ensemble = MultiViewEnsemble(members(), method="aom").fit(views)
    for _ in range(5):
        assert_allclose(ensemble.decision_function(views), ensemble.decision_scores_)


def test_members_are_cloned_and_keep_their_own_views(views):
    member = NCMOD(views=[6, 4], epoch_num=1)
    ensemble = MultiViewEnsemble([member, LOF()]).fit(np.hstack(views))
    assert list(map(len, ensemble.estimators_[0].view_columns_.values())) == [6, 4]
    assert member.random_state is None
    assert not hasattr(member, "labels_")


def test_members_learn_the_names_of_the_views(views):
    X = {"image": views[0], "text": views[1]}
    ensemble = MultiViewEnsemble([NCMOD(epoch_num=1), LOF()]).fit(X)
    assert ensemble.estimators_[0].explain(X).view_names == ["image", "text"]


def test_the_default_flags_fresh_rows_at_the_training_rate():
    X = np.hstack(make_multiview(4000, random_state=0)[0])
    ensemble = MultiViewEnsemble(views=[20, 10], random_state=0).fit(X[:2000])
    assert ensemble.predict(X[2000:]).mean() == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize(
    "params",
    [
        {"base_estimators": []},
        {"base_estimators": [LOF]},
        {"method": "vote"},
        {"weights": [1, 2]},
        {"weights": [0, 0, 0]},
        {"weights": [1, 1, 1], "method": "median"},
        {"n_buckets": 2, "method": "aom"},
    ],
)
def test_bad_parameters(views, params):
    with pytest.raises((ValueError, TypeError), match=next(iter(params))):
        MultiViewEnsemble(**params).fit(views)
