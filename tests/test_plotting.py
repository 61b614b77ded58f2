import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyod_ncmod import NCMOD, plotting

NAME = r"$\cost_$"  # not valid as mathematics


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def data(views):
    text = pd.DataFrame(views[1], columns=[NAME, "b", "c", "d"], copy=True)
    text[:3] = np.nan
    return {"image": views[0], NAME: text}


@pytest.fixture(scope="module")
def detector(data):
    return NCMOD(epoch_num=4, random_state=0).fit(data)


def render(ax):
    ax.figure.savefig(io.BytesIO())


def test_scores(detector):
    given = plt.subplots()[1]
    ax = plotting.plot_scores(detector, ax=given)
    assert ax is given
    assert sum(bar.get_height() for bar in ax.patches) == 200
    assert ax.lines[0].get_xdata()[0] == detector.threshold_


def test_kinds_shows_every_row(detector, data):
    ax = plotting.plot_kinds(detector.explain(data))
    points = np.vstack([np.ma.filled(dots.get_offsets(), np.nan) for dots in ax.collections])
    assert np.isfinite(points).all(axis=1).sum() == 200
    render(ax)


def test_view_scores_keep_names_as_text(detector, data):
    explanation = detector.explain(data)
    ax = plotting.plot_view_scores(explanation, n_rows=4)
    assert_allclose(ax.images[0].get_array(), explanation.top(4).view_scores)
    assert ax.get_xticklabels()[1].get_text() == NAME
    render(ax)


def test_neighbours(detector, data, views):
    axes = plotting.plot_neighbors(detector, data, 9, shapes=[(2, 3), None], n_neighbors=2)
    first = detector.explain(data).view_neighbors[9, 1, 0]
    assert axes.shape == (2, 3)
    assert axes[0, 0].images[0].get_array().shape == (2, 3)
    assert_array_equal(axes[1, 1].lines[0].get_ydata(), views[1][first])
    render(axes[0, 0])
    assert plotting.plot_neighbors(detector, data, 0)[1, 0].texts[0].get_text() == "missing"


def test_neighbours_of_new_rows_need_the_training_data(detector, data, fresh):
    with pytest.raises(ValueError, match="X_train"):
        plotting.plot_neighbors(detector, fresh, 0)
    with pytest.raises(ValueError, match="widths"):
        plotting.plot_neighbors(detector, data, 0, shapes=[(2, 2), None])
    assert plotting.plot_neighbors(detector, fresh, 0, X_train=data).shape == (2, 6)


def test_training(detector):
    assert_array_equal(
        plotting.plot_training(detector).lines[0].get_ydata(), detector.history_["loss"]
    )
