"""The printed equations and the authors' recipe, against values worked out on paper."""

from math import exp

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.base import clone

from pyod_ncmod import NCMOD
from pyod_ncmod._math.neighbors import consensus_graph
from pyod_ncmod._networks import losses
from pyod_ncmod._networks.ncmod_objective import AffinityObjective, RatioObjective
from pyod_ncmod._networks.networks import Autoencoders, initial_layers, mirror
from pyod_ncmod._networks.training import TrainingState
from pyod_ncmod.datasets import make_multiview

# Four rows in two one-column views. Their summed squared distances are
#   01: 1 + 0    02: 4 + 9    03: 16 + 4    12: 1 + 9    13: 9 + 4    23: 4 + 1
CODES = torch.tensor([[0.0, 1, 2, 4], [0, 0, 3, 2]])[..., None]
ALL = torch.ones(2, 4, dtype=torch.bool)


def objective(cls):
    """Return an objective on networks whose code is their input x, and reconstruction x / 2."""
    one = torch.ones(1, 2, 1, 1)
    networks = Autoencoders([one, one / 2], [0 * one] * 2, one[0], "identity", "identity")
    state = TrainingState(networks, CODES[None], ALL[None], 0.0, torch.Generator().manual_seed(0))
    return cls(state, 1, alpha=2.0, reconstruction_weight=1.0, bandwidth=1.0, temperature=1.0)


def test_equation_8_links_the_rows_nearest_in_all_views():
    distances, neighbors = consensus_graph(CODES, ALL, 2)
    assert neighbors.tolist() == [[1, 2], [0, 2], [3, 1], [2, 1]]
    assert_allclose(distances, [[1, 13], [1, 10], [5, 10], [5, 13]])


def test_equation_4():
    assert_allclose(losses.affinity(torch.tensor([0.0, 8]), 2), [1, exp(-1)], rtol=1e-6)


def test_equation_5_after_pretraining_as_in_algorithm_1():
    paper = objective(AffinityObjective)
    rows = torch.arange(4)
    reconstruction = np.array([0, 1, 13, 20]) / 4
    paper.update_graphs(0)
    assert_allclose(paper.loss(rows, 0)[0], reconstruction)
    paper.update_graphs(1)
    pull = np.array([exp(-0.5), exp(-0.5), 5 * exp(-2.5), 5 * exp(-2.5)])
    assert_allclose(paper.loss(rows, 0)[0], reconstruction + 2 * pull, rtol=1e-6)


def test_the_authors_pull_uses_the_other_views_neighbours():
    authors = objective(RatioObjective)
    authors.update_graphs(1)
    # View 1 pairs rows 0-1 and 2-3. In view 0, row 2's own neighbour is 1 away and row 3 is 2.
    assert authors.neighbors[0, 0, :, 0].tolist() == [1, 0, 3, 2]
    assert_allclose(authors.weights[0, 0, :, 0], [1, 1, 1 / 4, 1])
    assert authors.weights[0, 1, 0, 0] == 2  # rows 0 and 1 coincide in view 1


@pytest.mark.parametrize(
    ("preset", "params", "expected"),
    [
        (NCMOD.from_paper, {}, [14, 11.25, 18.25, 23]),  # Equations 6 and 7
        (NCMOD.from_paper, {"alpha": 0, "score_parts": ["reconstruction"]}, [0, 0.25, 3.25, 5]),
        (
            NCMOD.from_paper,
            {"reconstruction_weight": 0, "score_parts": ["consensus"]},
            [14, 11, 15, 18],
        ),
        (NCMOD.from_reference, {}, np.sqrt([[1, 13], [1, 10], [5, 10], [5, 13]]).sum(axis=1)),
    ],
)
def test_scores(preset, params, expected):
    X = list(CODES.numpy())
    plain = {"hidden_neuron_list": [1], "output_activation_name": "identity", "epoch_num": 2}
    detector = preset(n_neighbors=2, preprocessing=False, random_state=0, **plain, **params).fit(X)
    state = detector.__getstate__()
    one = np.ones((1, 2, 1, 1))
    model = state["fitted"]["_model"]  # as a model file has it
    model["families"]["codes"]["folds"] |= {"weights": [one, one / 2], "biases": [0 * one] * 2}
    model["parts"] = {}
    detector.__setstate__(state)
    assert_allclose(detector.decision_function(X), expected)


@pytest.mark.parametrize("preset", [NCMOD.from_paper, NCMOD.from_reference])
def test_presets_are_ordinary_parameters(preset, views):
    detector = preset(epoch_num=3, random_state=0)
    copy = clone(detector)
    assert copy.get_params() == NCMOD(**detector.get_params()).get_params()
    assert_allclose(copy.fit(views).decision_scores_, detector.fit(views).decision_scores_)


def test_cross_view_contrast():
    codes = torch.tensor([[[2.0, 0], [0, 3], [1, 1]]])
    loss = losses.cross_view_contrast(codes, codes, torch.tensor([[True, True, False]]), 0.5)
    assert_allclose(loss[0], [np.log(1 + exp(-2))] * 2 + [0], rtol=1e-5)


def test_alpha_and_n_neighbors_matter(views):
    base = NCMOD(epoch_num=3, random_state=0)
    scores = clone(base).fit(views).decision_scores_
    for params in ({"alpha": 0}, {"n_neighbors": 3}):
        assert not np.allclose(clone(base).set_params(**params).fit(views).decision_scores_, scores)
    assert NCMOD(epoch_num=1).fit([view[:5] for view in views]).n_neighbors_ == 4


@pytest.mark.parametrize("hidden", [[4], [8, 4], [8, 6, 4]])
def test_relu_networks_start_as_linear_maps(hidden):
    weights, biases = initial_layers([3], hidden, 1, torch.Generator().manual_seed(0))
    mirror(weights, biases)
    networks = Autoencoders(weights, biases, torch.ones(3), "relu", "identity")
    rows = torch.tensor([[1.0, -2, 0.5], [-3, 1, 2], [-2, -1, 2.5]])
    first, second, of_sum = networks.decode(networks.encode(rows))[0, 0]
    assert of_sum.abs().min() > 0
    assert_allclose(first + second, of_sum, atol=1e-5)


@pytest.mark.parametrize(("n_rows", "epochs"), [(150, 24), (600, 6), (1500, 4)])
def test_the_default_length_of_training(n_rows, epochs):
    views, _ = make_multiview(n_rows, random_state=0)
    assert len(NCMOD(score_parts=["alignment"]).fit(views).history_["loss"]) == epochs
