"""Find the groups of related columns in one table."""

from __future__ import annotations

import hashlib

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.linalg import dot
from pyod_ncmod._tables.column import Column

_MAX_GROUPS = 8
_MAX_LEVELS = 12


def group_columns(values: Array, types: list[Column]) -> list[Array]:
    """Return the positions of each group's columns, in an order that follows their content.

    ``values`` has the shape (n_rows, n_columns), as ``Column.parse`` gives them. Columns that are
    related to no other form a group of their own, and those that are not used join the last one.
    """
    used = [index for index, column in enumerate(types) if column.is_used]
    ranks = {index: _ranks(values[:, index], types[index]) for index in used}
    order = np.array(sorted(used, key=lambda i: (_digest(ranks[i]), values[:, i].tobytes())))
    strengths = _associations(
        [_summary(ranks[index], types[index]) for index in order], len(values)
    )
    is_related = strengths.any(axis=1)
    labels = np.full(len(order), _MAX_GROUPS)
    if is_related.any():
        labels[is_related] = _communities(strengths[np.ix_(is_related, is_related)])
    groups = [order[labels == label] for label in np.unique(labels)]
    groups[-1] = np.append(groups[-1], np.setdiff1d(np.arange(len(types)), used)).astype(int)
    return groups


def _ranks(values: Array, column: Column) -> Array:
    """Return shares between 0 and 1, or for words their rank by frequency; NaN for a blank."""
    cells = pd.Series(values).replace(np.inf, np.nan)
    if not column.holds_words:
        return cells.rank(pct=True).to_numpy()
    codes = pd.factorize(cells)[0]
    by_frequency = np.argsort(np.argsort(-np.bincount(codes + 1)[1:], kind="stable"))
    return np.append(by_frequency, np.nan)[codes]


def _digest(ranks: Array) -> bytes:
    return hashlib.sha256(np.nan_to_num(ranks, nan=-1).data).digest()


def _summary(ranks: Array, column: Column) -> Array:
    """Return a few orthonormal functions of a column, of shape (n_rows, n_functions)."""
    if column.holds_words:
        functions = (ranks[:, None] == np.arange(_MAX_LEVELS)).astype(float)
    else:
        functions = np.column_stack([ranks, ranks**2])
    is_known = ~np.isnan(ranks)
    centred = np.where(
        is_known[:, None], functions - functions[is_known].sum(0) / max(is_known.sum(), 1), 0
    )
    directions, lengths, _ = np.linalg.svd(centred, full_matrices=False)
    return directions[:, lengths > 1e-6]


def _associations(summaries: list[Array], n_rows: int) -> Array:
    """Return the variance that each pair of columns shares, less what chance would give."""
    sizes = np.array([summary.shape[1] for summary in summaries])
    joined = np.hstack(summaries)
    owners = np.repeat(np.eye(len(sizes)), sizes, axis=0)
    shared = dot(owners.T, dot(dot(joined.T, joined) ** 2, owners))
    degrees = np.outer(sizes, sizes)
    surprise = 2 * np.log(len(sizes)) + 3
    by_chance = (degrees + 2 * np.sqrt(degrees * surprise) + surprise) / n_rows
    return np.clip(shared - by_chance, 0, 1) * (1 - np.eye(len(sizes)))


def _communities(strengths: Array) -> Array:
    """Cut the average-linkage tree where the modularity is highest."""
    tree = linkage(squareform(1 - np.sqrt(strengths), checks=False), "average")
    shares = strengths / strengths.sum()
    excess = shares - np.outer(shares.sum(axis=1), shares.sum(axis=1))
    counts = range(1, min(_MAX_GROUPS, len(strengths)) + 1)
    cuts = [cut_tree(tree, count)[:, 0] for count in counts]
    return max(cuts, key=lambda labels: excess[labels[:, None] == labels].sum().round(9))
