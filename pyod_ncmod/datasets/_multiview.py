"""Make views, cut a matrix into views, and take views from rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pyod_ncmod._base.parameters import check_count, check_number, make_rng
from pyod_ncmod._math.arrays import Array, Matrix
from pyod_ncmod._views.reading.reader import read_numbers
from pyod_ncmod._views.reading.specs import ViewsSpec
from pyod_ncmod._views.views import with_holes

_RandomState = int | np.random.RandomState | None

_CLUSTER_SPREAD = 0.25  # of a cluster's rows, where that of the centres is 1


def make_multiview(
    n_samples: int = 1000,
    widths: Sequence[int] = (20, 10),
    *,
    n_clusters: int | None = 4,
    n_factors: int = 4,
    noise: float = 0.1,
    random_state: _RandomState = None,
) -> tuple[list[Array], Array | None]:
    """Make views that are noisy, non-linear images of the same hidden factors.

    Parameters
    ----------
    n_samples : int, default=1000
    widths : list of int, default=(20, 10)
        The number of columns of each view.
    n_clusters : int or None, default=4
        ``None`` draws the factors from one Gaussian, without clusters.
    n_factors : int, default=4
    noise : float, default=0.1
        The standard deviation of the noise on each cell.
    random_state : int, RandomState or None, default=None

    Returns
    -------
    views : list of arrays
    y : ndarray of shape (n_samples,), or None
        Each row's cluster.
    """
    check_count(n_samples, "n_samples")
    check_count(n_factors, "n_factors")
    check_number(noise, "noise")
    for width in widths:
        check_count(width, "each of widths")
    rng = make_rng(random_state)
    factors = rng.standard_normal((n_samples, n_factors))
    y = None
    if n_clusters is not None:
        check_count(n_clusters, "n_clusters")
        y = rng.permutation(n_samples) % n_clusters
        centres = rng.standard_normal((n_clusters, n_factors))
        factors = centres[y] + _CLUSTER_SPREAD * factors
    mixings = [rng.standard_normal((n_factors, width)) / n_factors**0.5 for width in widths]
    signals = [np.tanh(factors @ mixing) for mixing in mixings]
    return [signal + noise * rng.standard_normal(signal.shape) for signal in signals], y


def split_views(X: Any, views: ViewsSpec = 2) -> list[Matrix]:
    """Cut the columns of a matrix into views.

    Parameters
    ----------
    X : array, frame or sparse matrix
    views : int, list or dict, default=2
        As for :class:`~pyod_ncmod.NCMOD`.

    Returns
    -------
    list of arrays
    """
    return with_holes(read_numbers(X, views).take())


def remove_views(views: Any, rate: float, *, random_state: _RandomState = None) -> list[Matrix]:
    """Take one view, chosen at random, from a share of the rows.

    Parameters
    ----------
    views : list or dict of views
    rate : float in [0, 1]
        Exactly ``round(rate * n_samples)`` complete rows lose a view.
    random_state : int, RandomState or None, default=None

    Returns
    -------
    list of arrays
        With rows of NaN where a view is missing.
    """
    check_number(rate, "rate", 0, 1, "both")
    rng = make_rng(random_state)
    data = read_numbers(views, None).take()
    n_rows, n_views = data.present.shape
    count = round(rate * n_rows)
    complete = np.flatnonzero(data.present.all(axis=1))
    if count > len(complete) or (count and n_views < 2):
        raise ValueError(
            f"{count} rows cannot each lose a view: {len(complete)} rows are complete, with "
            f"{n_views} view(s). Lower rate, or give two views or more."
        )
    rows = rng.choice(complete, count, replace=False)
    data.present[rows, rng.randint(n_views, size=count)] = False
    return with_holes(data)
