"""Make multi-view data with known outliers. Every function is seeded and spares its input."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pyod_ncmod._base.parameters import check_count, check_number, make_rng
from pyod_ncmod._math.arrays import Array, Matrix, dense
from pyod_ncmod._views.reading.reader import read, read_numbers
from pyod_ncmod._views.reading.specs import ViewsSpec
from pyod_ncmod._views.views import with_holes

from ._faults import PlantedTable, plant_wrong_cells, plant_wrong_joins, plant_wrong_labels
from ._public import load_views
from ._shop import make_shop

__all__ = [
    "Planted",
    "PlantedTable",
    "load_views",
    "make_multiview",
    "make_shop",
    "plant_outliers",
    "plant_wrong_cells",
    "plant_wrong_joins",
    "plant_wrong_labels",
    "remove_views",
    "split_views",
]

_RandomState = int | np.random.RandomState | None


class Planted(NamedTuple):
    """Data with known outliers, as :func:`plant_outliers` returns it."""

    views: list[Array]
    """One dense array per view."""
    kind: Array
    """Per row: "inlier", "attribute", "class" or "class-attribute"."""
    touched: Array
    """Rows x views: true where the values were swapped or replaced."""

    @property
    def is_outlier(self) -> Array:
        """Per row: whether an outlier of any kind was planted."""
        return self.kind != "inlier"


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


def plant_outliers(
    views: Any,
    y: Any = None,
    *,
    attribute: float = 0.05,
    class_: float = 0.05,
    class_attribute: float = 0.05,
    foreign: Any = None,
    random_state: _RandomState = None,
) -> Planted:
    """Plant the three kinds of outlier, as the NCMOD and RCPMOD papers do.

    An attribute outlier takes foreign values in every view. A class outlier takes half of its
    views (rounded down) from a row of another class, which takes its views in return. A
    class-attribute outlier does the same, and takes foreign values in its other views.

    Parameters
    ----------
    views : list or dict of views
        Missing views stay missing; only complete rows are swapped.
    y : array of shape (n_samples,), default=None
        Class labels. With ``None``, any two rows may be swapped.
    attribute, class_, class_attribute : float, default=0.05
        Each kind gets exactly ``round(share * n_samples)`` rows. If that is odd, the last row
        copies from a partner that stays as it is.
    foreign : list or dict of views, default=None
        Rows that supply foreign values, such as held-out classes (NCMOD's protocol). ``None``
        draws uniform noise over each column's range (as in RCPMOD's).
    random_state : int, RandomState or None, default=None

    Returns
    -------
    Planted

    Examples
    --------
    >>> views, y = make_multiview(200, random_state=0)
    >>> data = plant_outliers(views, y, random_state=0)
    >>> int(data.is_outlier.sum())
    30
    """
    rng, source = make_rng(random_state), read_numbers(views, None)
    clean = source.take()
    original = [dense(block) for block in with_holes(clean)]
    n_rows, n_views = clean.present.shape
    shares = {"class": class_, "class-attribute": class_attribute, "attribute": attribute}
    for name, share in shares.items():
        check_number(share, f"The share of {name} outliers", 0, 1, "both")
    counts = {name: round(share * n_rows) for name, share in shares.items()}
    if sum(counts.values()) > n_rows:
        raise ValueError(f"{counts} are more outliers than the {n_rows} rows. Lower the shares.")
    if n_views < 2 and counts["class"] + counts["class-attribute"]:
        raise ValueError("Views can disagree only if there are two or more. Split the columns.")
    classes = np.arange(n_rows) if y is None else np.asarray(y)
    if classes.shape != (n_rows,):
        raise ValueError(f"y has shape {classes.shape}. Give one label to each of {n_rows} rows.")

    result = [block.copy() for block in original]
    kind = np.full(n_rows, "inlier", "U15")
    swapped = np.zeros((n_rows, n_views), bool)
    free = rng.permutation(np.flatnonzero(clean.present.all(axis=1))).tolist()
    for name in ("class", "class-attribute"):
        for left in range(counts[name], 0, -2):
            pair = _take_pair(free, classes, keep_second=left == 1)
            takers, givers = (pair, pair[::-1]) if left > 1 else (pair[:1], pair[1:])
            for view in rng.choice(n_views, n_views // 2, replace=False):
                result[view][takers], swapped[takers, view] = original[view][givers], True
            kind[takers] = name
    kind[rng.choice(np.flatnonzero(kind == "inlier"), counts["attribute"], False)] = "attribute"

    replaced = np.isin(kind, ["attribute", "class-attribute"])[:, None] & ~swapped & clean.present
    rows = np.flatnonzero(replaced.any(axis=1))
    if foreign is None:
        values = [rng.uniform(np.nanmin(b, 0), np.nanmax(b, 0), b[rows].shape) for b in original]
    else:
        pool = read(foreign, source.layout, "plant_outliers")
        if not pool.present.all():
            raise ValueError("foreign has missing views. Keep only its complete rows.")
        drawn = pool.take(rng.choice(len(pool), len(rows), replace=len(rows) > len(pool)))
        values = [dense(block) for block in drawn.blocks]
    for block, new, mask in zip(result, values, replaced.T, strict=True):
        block[mask] = new[mask[rows]]
    return Planted(result, kind, swapped | replaced)


def _take_pair(free: list[int], classes: Array, keep_second: bool) -> list[int]:
    """Remove the last free row from the list, and the next one that is of another class."""
    for position in range(len(free) - 2, -1, -1):
        if classes[free[position]] != classes[free[-1]]:
            return [free.pop(), free[position] if keep_second else free.pop(position)]
    raise ValueError(
        "Too few complete rows of different classes are left to swap views. Lower class_ and "
        "class_attribute, or give data with more classes."
    )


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
    rng, data = make_rng(random_state), read_numbers(views, None).take()
    n_rows, n_views = data.present.shape
    count, complete = round(rate * n_rows), np.flatnonzero(data.present.all(axis=1))
    if count > len(complete) * (n_views > 1):
        raise ValueError(
            f"{count} rows cannot each lose a view: {len(complete)} rows are complete, with "
            f"{n_views} view(s). Lower rate, or give two views or more."
        )
    data.present[rng.choice(complete, count, False), rng.randint(n_views, size=count)] = False
    return with_holes(data)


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
    factors, y = rng.standard_normal((n_samples, n_factors)), None
    if n_clusters is not None:
        check_count(n_clusters, "n_clusters")
        y = rng.permutation(n_samples) % n_clusters
        factors = rng.standard_normal((n_clusters, n_factors))[y] + 0.25 * factors
    mixings = [rng.standard_normal((n_factors, width)) / n_factors**0.5 for width in widths]
    signals = [np.tanh(factors @ mixing) for mixing in mixings]
    return [signal + noise * rng.standard_normal(signal.shape) for signal in signals], y
