"""Each loss against values worked out on paper, and the claims about them."""

from math import e, log, sqrt

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.base import clone

from pyod_ncmod import RCPMOD
from pyod_ncmod._math.neighbors import transfer_relations
from pyod_ncmod._networks import losses
from pyod_ncmod._networks.rcpmod_objective import MemoryBank
from pyod_ncmod.datasets import remove_views

AGREE = torch.tensor([[[2.0, 0], [0, 1]], [[1, 0], [0, 3]]])  # views x rows x code
SWAPPED = torch.stack([AGREE[0], AGREE[1].flip(0)])
ALL = torch.ones(2, 2, dtype=torch.bool)


def test_reconstruction():
    assert losses.squared_distance(torch.tensor([1.0, 2]), torch.tensor([4.0, 6])) == 25


def test_contrast():
    # The positive has cosine 1, and the other row has cosine 0 in both views.
    assert_allclose(losses.outlier_aware_contrast(AGREE, ALL, 0.5), log(1 + 2 / e**2), rtol=1e-5)
    # Now the positive has cosine 0, and one negative has cosine 1.
    assert_allclose(losses.outlier_aware_contrast(SWAPPED, ALL, 0.5), log(2 + e**2), rtol=1e-5)


def test_the_bank_adds_negatives():
    bank = torch.tensor([[[1.0, 0]], [[-1, 0]]]), ALL[:, :1]
    loss = losses.outlier_aware_contrast(AGREE, ALL, 0.5, bank)
    assert_allclose(loss[0], [log(2 + 2 / e**2 + 1 / e**4), log(1 + 4 / e**2)], rtol=1e-5)


def test_an_incomplete_row_is_neither_anchor_nor_negative():
    has = torch.tensor([[True, True], [True, False]])
    assert_allclose(losses.outlier_aware_contrast(AGREE, has, 0.5), 0, atol=1e-6)


def test_neighbour_alignment_averages_over_ranks():
    loss = losses.neighbor_alignment(torch.stack([AGREE, SWAPPED]), ALL, 0.5)
    assert_allclose(loss, (log(1 + 2 / e**2) + log(2 + e**2)) / 2, rtol=1e-5)


def test_koleo():
    codes = torch.tensor([[[5.0, 0], [0, 1], [-3, 4]]])
    loss = losses.koleo(codes, torch.ones(1, 3, dtype=torch.bool))
    assert_allclose(loss[0], -np.log(np.sqrt([2, 0.4, 0.4])), rtol=1e-5)


def test_triplet():
    anchor, square, opposite = torch.tensor([[1.0, 0], [0, 1], [-1, 0]])
    assert losses.rank_triplet(anchor, square, opposite) == 0
    assert losses.rank_triplet(anchor, opposite, square) == pytest.approx(2 - sqrt(2))


def test_the_schedule_matches_the_reference_recipe():
    preset = RCPMOD.from_reference()
    weights = [
        preset.spreading_weight * losses.spreading_schedule(epoch / preset.epoch_num)
        for epoch in (0, 100, 200)
    ]
    assert_allclose(weights, [0, 0.02, 0.02 + 0.18 * 100 / 400], atol=1e-3)


def test_relation_transfer_skips_neighbours_that_lack_the_view():
    codes = torch.tensor([[0.0, 0.1, 1, 2, 9], [0, 0, 10, 20, 90]])[..., None]
    has = torch.tensor([[True] * 5, [False, False, True, True, True]])
    filled = transfer_relations(codes, has, codes, has, 2, torch.arange(5))
    assert filled[1, :, 0].tolist() == [15, 15, 10, 20, 90]


def test_the_bank_is_first_in_first_out():
    bank = MemoryBank(2)
    agreement = torch.linspace(1, 0, 40)[None]
    assert bank.rows() is None
    for start in (0, 100, 200):
        bank.add(torch.arange(40) + start, agreement)
    assert bank.rows().tolist() == [[139, 138, 239, 238]]


def test_class_outliers_keep_a_higher_contrastive_loss(planted):
    params = {"score_parts": ["contrastive"], "score_fusion": "sum", "n_folds": 1, "trim": 0}
    loss = RCPMOD(random_state=0, **params).fit(planted.views).decision_scores_ / 2
    swapped = loss[planted.kind == "class"]
    inliers = loss[planted.kind == "inlier"]
    assert swapped.min() > np.quantile(inliers, 0.9)
    assert swapped.mean() > log(2 * 200) - 0.5  # the supplement's bound, with a small epsilon


@pytest.mark.parametrize(
    "name",
    [
        "contrastive_weight",
        "alignment_weight",
        "spreading_weight",
        "reconstruction_weight",
        "bank_size",
        "relation_transfer",
    ],
)
def test_each_piece_can_be_switched_off(views, name):
    X = remove_views(views, 0.3, random_state=0)
    detector = RCPMOD(epoch_num=4, random_state=0)
    without = clone(detector).set_params(**{name: 0}).fit(X)
    assert np.isfinite(without.decision_scores_).all()
    assert without.history_["loss"][-1] != detector.fit(X).history_["loss"][-1]
