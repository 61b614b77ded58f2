"""Plant the three kinds of multi-view outlier."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from pyod_ncmod._base.parameters import check_number, make_rng
from pyod_ncmod._math.arrays import Array, dense
from pyod_ncmod._views.reading.reader import read, read_numbers
from pyod_ncmod._views.reading.source import Source
from pyod_ncmod._views.views import with_holes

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
    rng = make_rng(random_state)
    source = read_numbers(views, None)
    clean = source.take()
    original = [dense(block) for block in with_holes(clean)]
    n_rows, n_views = clean.present.shape
    shares = {"class": class_, "class-attribute": class_attribute, "attribute": attribute}
    counts = _counts(shares, n_rows, n_views)
    classes = np.arange(n_rows) if y is None else np.asarray(y)
    if classes.shape != (n_rows,):
        raise ValueError(f"y has shape {classes.shape}. Give one label to each of {n_rows} rows.")

    result = [block.copy() for block in original]
    kind = np.full(n_rows, "inlier", "U15")
    swapped = np.zeros((n_rows, n_views), bool)
    free = rng.permutation(np.flatnonzero(clean.present.all(axis=1))).tolist()
    for name in ("class", "class-attribute"):
        for n_left in range(counts[name], 0, -2):
            takers, givers = _take_pair(free, classes, is_mutual=n_left > 1)
            for view in rng.choice(n_views, n_views // 2, replace=False):
                result[view][takers] = original[view][givers]
                swapped[takers, view] = True
            kind[takers] = name
    inliers = np.flatnonzero(kind == "inlier")
    kind[rng.choice(inliers, counts["attribute"], replace=False)] = "attribute"

    replaced = np.isin(kind, ["attribute", "class-attribute"])[:, None] & ~swapped & clean.present
    rows = np.flatnonzero(replaced.any(axis=1))
    if foreign is None:
        values = [rng.uniform(np.nanmin(b, 0), np.nanmax(b, 0), b[rows].shape) for b in original]
    else:
        values = _draw_rows(read(foreign, source.layout, "plant_outliers"), len(rows), rng)
    for block, new, mask in zip(result, values, replaced.T, strict=True):
        block[mask] = new[mask[rows]]
    return Planted(result, kind, swapped | replaced)


def _counts(shares: dict[str, float], n_rows: int, n_views: int) -> dict[str, int]:
    """Return the number of outliers of each kind, if the data has room for them."""
    for name, share in shares.items():
        check_number(share, f"The share of {name} outliers", 0, 1, "both")
    counts = {name: round(share * n_rows) for name, share in shares.items()}
    if sum(counts.values()) > n_rows:
        raise ValueError(f"{counts} are more outliers than the {n_rows} rows. Lower the shares.")
    if n_views < 2 and (counts["class"] or counts["class-attribute"]):
        raise ValueError("Views can disagree only if there are two or more. Split the columns.")
    return counts


def _take_pair(free: list[int], classes: Array, is_mutual: bool) -> tuple[list[int], list[int]]:
    """Return the rows that take views, and those that give them. The takers leave ``free``.

    The pair is the last free row, and the nearest one before it that is of another class.
    """
    for position in reversed(range(len(free) - 1)):
        partner = free[position]
        if classes[partner] != classes[free[-1]]:
            row = free.pop()
            if not is_mutual:
                return [row], [partner]
            del free[position]
            return [row, partner], [partner, row]
    raise ValueError(
        "Too few complete rows of different classes are left to swap views. Lower class_ and "
        "class_attribute, or give data with more classes."
    )


def _draw_rows(foreign: Source, count: int, rng: np.random.RandomState) -> list[Array]:
    """Return the views of some foreign rows, which repeat only if there are too few."""
    if not foreign.present.all():
        raise ValueError("foreign has missing views. Keep only its complete rows.")
    drawn = foreign.take(rng.choice(len(foreign), count, replace=count > len(foreign)))
    return [dense(block) for block in drawn.blocks]
