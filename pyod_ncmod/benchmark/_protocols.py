"""The protocols: which rows, views and outliers make up each case."""

from __future__ import annotations

import math
import os
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pyod_ncmod._base.parameters import check_choice, check_count, check_number
from pyod_ncmod._math.arrays import Array, Matrix, dense
from pyod_ncmod.datasets import (
    PlantedTable,
    load_views,
    make_multiview,
    plant_outliers,
    plant_wrong_cells,
    plant_wrong_joins,
    plant_wrong_labels,
    remove_views,
    split_views,
)

# Shares of attribute, class and class-attribute outliers: Table 2 of the NCMOD paper.
MIXES = {
    1: (0.02, 0.05, 0.08),
    2: (0.02, 0.08, 0.05),
    3: (0.05, 0.02, 0.08),
    4: (0.05, 0.08, 0.02),
    5: (0.08, 0.02, 0.05),
    6: (0.08, 0.05, 0.02),
}

_PAPER_ROWS = 1000
_NATURAL_ROWS = 2000
_SYNTHETIC_ROWS = 1000
_SYNTHETIC_WIDTH = 20  # of each view

_Rng: TypeAlias = np.random.RandomState
_Inliers: TypeAlias = tuple[list[Matrix], Any, list[Matrix] | None]  # views, classes, foreign


class Case(NamedTuple):
    """One data set with known outliers. Make your own to benchmark on your data."""

    data: str
    """The name under which results are averaged."""
    setting: str
    """What tells this case from others of the same data and seed."""
    seed: int
    """Also seeds the detectors that have no seed of their own."""
    views: Any
    """A list of arrays, with NaN rows where a view is missing; a dict of frames; or one frame."""
    kind: Array
    """Per row: "inlier", "attribute", "class" or "class-attribute"."""


def make_cases(
    protocol: str = "natural",
    data: Sequence[str] | None = None,
    *,
    folder: str | os.PathLike[str] | None = None,
    seeds: Sequence[int] = (0, 1, 2),
    mixes: Sequence[int] = (1, 4, 5),
    n_views: int | None = None,
    missing_rate: float = 0.0,
) -> Iterator[Case]:
    """Generate the cases of a protocol, one at a time.

    Parameters
    ----------
    protocol : {"natural", "paper", "partial", "unclustered"}, default="natural"
        "paper" is NCMOD's: 1,000 rows of two or three classes, with foreign values from the
        other classes. "natural" takes up to 2,000 rows of half of the classes. "partial" is
        RCPMOD's: all rows, with uniform noise as foreign values, which "natural" also uses when
        there are fewer than four classes. "unclustered" is 1,000 synthetic rows without clusters,
        with the same noise.
    data : list of str, default=None
        Names for :func:`~pyod_ncmod.datasets.load_views`; ``None`` is the digits. A suffix such
        as "landuse21:1,2" picks views.
    folder : path, default=None
        Where the .npz files are.
    seeds : list of int, default=(0, 1, 2)
    mixes : list of int, default=(1, 4, 5)
        Lines of the NCMOD paper's Table 2. Each plants 15% outliers, with these shares of
        attribute, class and class-attribute ones: 1 is 2/5/8%, 2 is 2/8/5%, 3 is 5/2/8%, 4 is
        5/8/2%, 5 is 8/2/5% and 6 is 8/5/2%.
    n_views : int, default=None
        Cut the columns into this many views. ``None`` keeps the data's views, or makes two.
    missing_rate : float, default=0.0
        The share of rows that lose a view. Outliers with swapped views stay complete.

    Yields
    ------
    Case
    """
    check_choice(protocol, "protocol", PROTOCOLS)
    check_number(missing_rate, "missing_rate", 0, 0.8, "both")
    for mix in mixes:
        check_choice(mix, "each of mixes", MIXES)
    if n_views is not None:
        check_count(n_views, "n_views", 2)
    if protocol == "unclustered" and data:
        raise ValueError("The unclustered protocol makes its own data. Name none.")
    default = "synthetic" if protocol == "unclustered" else "digits"
    for name in data or [default]:
        views, y = _load(name, folder, n_views)
        label = f"{name} {len(views)}v"
        if missing_rate:
            label += f" {100 * missing_rate:g}% missing"
        for seed in seeds:
            for mix in mixes:
                rng = np.random.RandomState([seed, mix, len(views), zlib.crc32(name.encode())])
                inliers, classes, foreign = PROTOCOLS[protocol](views, y, rng)
                if missing_rate:
                    inliers = remove_views(inliers, missing_rate, random_state=rng)
                attribute, class_, class_attribute = MIXES[mix]
                planted = plant_outliers(
                    inliers,
                    classes,
                    attribute=attribute,
                    class_=class_,
                    class_attribute=class_attribute,
                    foreign=foreign,
                    random_state=rng,
                )
                yield Case(label, f"{protocol} {mix}", seed, planted.views, planted.kind)


def make_table_cases(
    table: Any,
    *,
    name: str = "table",
    views: Mapping[Any, Sequence[Any]] | None = None,
    label: Any = None,
    seeds: Sequence[int] = (0, 1, 2),
) -> Iterator[Case]:
    """Generate cases of wrong cells, joins and labels in a table that you take to be clean.

    The faults are those of :func:`~pyod_ncmod.datasets.plant_wrong_cells` and its two siblings, at
    their default shares. A case's ``setting`` is "cells", "joins" or "labels".

    Parameters
    ----------
    table : data frame
    name : str, default="table"
    views : dict from view name to a list of column names, default=None
        Adds cases of wrong joins.
    label : column name, default=None
        Adds cases of wrong labels.
    seeds : list of int, default=(0, 1, 2)

    Yields
    ------
    Case
    """
    planters: dict[str, Callable[..., PlantedTable]] = {}
    if views is not None:
        planters["joins"] = partial(plant_wrong_joins, views=views)
    if label is not None:
        planters["labels"] = partial(plant_wrong_labels, label=label)
    planters["cells"] = plant_wrong_cells
    for fault, plant in planters.items():
        for seed in seeds:
            planted = plant(table, random_state=seed)
            if not planted.is_outlier.any():
                raise ValueError(f"{name} has too few rows to plant {fault} in. Give 50 or more.")
            kind = np.where(planted.is_outlier, "class", "inlier")
            yield Case(f"{name}, wrong {fault}", fault, seed, planted.X, kind)


def _load(name: str, folder: Any, n_views: int | None) -> tuple[list[Matrix], Array]:
    """Return the views and classes of a data set, picked and cut as the user asked."""
    if name == "synthetic":
        # Only the widths count: the protocol makes the rows.
        return [np.empty((0, _SYNTHETIC_WIDTH))] * (n_views or 2), np.empty(0)
    name, _, chosen = name.partition(":")
    views, y = load_views(name, folder)
    if chosen:
        indices = chosen.split(",")
        for index in indices:
            check_choice(index, f"each view of {name}", list(map(str, range(len(views)))))
        views = [views[int(index)] for index in indices]
    n_views = n_views or max(len(views), 2)
    if n_views != len(views):
        joined = views[0] if len(views) == 1 else np.hstack([dense(view) for view in views])
        views = split_views(joined, n_views)
    return views, y


def _paper(views: list[Matrix], y: Array, rng: _Rng) -> _Inliers:
    """Draw equally many rows from each of two or three classes, and hold out the other classes."""
    sizes = np.bincount(y)
    if len(sizes) < 3:
        raise ValueError("The paper protocol needs three classes or more. Use 'natural'.")
    n_classes = min(rng.randint(2, 4), len(sizes) - 1)
    # Where classes are large, only the largest need to have enough rows.
    has_large_classes = sizes.max() >= _PAPER_ROWS // 2
    available = np.sort(sizes)[-n_classes] if has_large_classes else sizes.min()
    per_class = min(math.ceil(_PAPER_ROWS / n_classes), available)
    classes = rng.choice(np.flatnonzero(sizes >= per_class), n_classes, replace=False)
    rows = [rng.choice(np.flatnonzero(y == label), per_class, replace=False) for label in classes]
    return _held_out(views, y, rng.permutation(np.concatenate(rows))[:_PAPER_ROWS])


def _natural(views: list[Matrix], y: Array, rng: _Rng) -> _Inliers:
    """Draw rows from half of the classes, and hold out the other classes."""
    n_classes = y.max() + 1
    if n_classes < 4:
        return _partial(views, y, rng)
    classes = rng.permutation(n_classes)[: (n_classes + 1) // 2]
    rows = rng.permutation(np.flatnonzero(np.isin(y, classes)))
    return _held_out(views, y, rows[:_NATURAL_ROWS])


def _held_out(views: list[Matrix], y: Array, rows: Array) -> _Inliers:
    """Return some rows as the inliers, and all rows of the other classes as foreign values."""
    others = np.flatnonzero(~np.isin(y, y[rows]))
    return [view[rows] for view in views], y[rows], [view[others] for view in views]


def _partial(views: list[Matrix], y: Array, rng: _Rng) -> _Inliers:
    """Shuffle all rows, and hold out nothing."""
    rows = rng.permutation(len(y))
    return [view[rows] for view in views], y[rows], None


def _unclustered(views: list[Matrix], y: Array, rng: _Rng) -> _Inliers:
    """Make rows without clusters, in views of the given widths."""
    widths = [view.shape[1] for view in views]
    return *make_multiview(_SYNTHETIC_ROWS, widths, n_clusters=None, random_state=rng), None


PROTOCOLS: dict[str, Callable[[list[Matrix], Array, _Rng], _Inliers]] = {
    "natural": _natural,
    "paper": _paper,
    "partial": _partial,
    "unclustered": _unclustered,
}
