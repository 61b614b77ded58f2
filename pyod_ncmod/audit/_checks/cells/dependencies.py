"""Cells that break a dependency, such as that of the city on the zip code.

Either side of a broken dependency may be the wrong one. The cell to blame is the one that explains
most of its row's conflicts, and that the row's other dependencies do not vouch for.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array

from .check import CellTable, Evidence
from .groups import Votes, agreements, likely_keys, vote

_KEY_PRIOR = 0.05  # of being the wrong cell, beside its target, before the table shows its own
_CONFLICT = 0.3
_MAX_PAIRED, _MAX_LEVELS = 6, 60  # so many columns, of so few values, are tried as keys in pairs
_PAIR_GAIN = 0.25  # in agreement, that a pair must have over each of its columns


class _Dependency(NamedTuple):
    keys: tuple[int, ...]
    target: int
    votes: Votes


def check(table: CellTable) -> Iterator[Evidence]:
    names = [name for name in table.cells if table.columns[name].is_used]
    if len(names) < 2:
        return
    codes = np.column_stack([table.cells[name].codes for name in names])
    found = _discover(table, names, codes)
    rows = np.flatnonzero(np.any([d.votes.against > _CONFLICT for d in found], axis=0))
    if not len(rows):
        return
    for column, probability in enumerate(_blame(found, codes, rows).T):
        is_kept = (probability > 0.05) & (codes[rows, column] >= 0)
        if len(own := rows[is_kept]):
            repairs = _repairs(table, names, found, codes, column, own)
            yield Evidence("dependency", names[column], own, probability[is_kept], *repairs)


def _discover(table: CellTable, names: list[str], codes: Array) -> list[_Dependency]:
    few = [
        i
        for i, n in enumerate(names)
        if table.columns[n].holds_words and codes[:, i].max() < _MAX_LEVELS
    ]
    pairs = list(combinations(few[:_MAX_PAIRED], 2))
    together = [(codes[:, a] + 1) * (_MAX_LEVELS + 1) + codes[:, b] + 1 for a, b in pairs]
    keys = np.column_stack([table.keys(names), *together])
    members: list[tuple[int, ...]] = [*((column,) for column in range(len(names))), *pairs]
    agreement = agreements(keys, codes)
    for index, pair in enumerate(pairs, len(names)):
        agreement[index] *= agreement[index] > agreement[list(pair)].max(axis=0) + _PAIR_GAIN
    return [
        _Dependency(members[key], target, vote(keys[:, key], codes[:, target]))
        for key, target in likely_keys(agreement)
        if target not in members[key]
    ]


def _blame(found: list[_Dependency], codes: Array, rows: Array) -> Array:
    """Return the probability that each cell of these rows is wrong."""
    shape = len(rows), codes.shape[1]
    logs, strength, is_target = np.zeros(shape), np.zeros(shape), np.zeros(shape, bool)
    conflicts = []
    for keys, target, votes in found:
        against, is_broken = votes.against[rows], votes.against[rows] > _CONFLICT
        agrees = (votes.majority[rows] == codes[rows, target]) & (votes.support[rows] > 0)
        vouched = np.log(np.maximum(votes.chance[rows], 0.02)) * (agrees & ~is_broken)
        for column in *keys, target:
            logs[:, column] += 3 * against * is_broken + vouched / (1 if column == target else 2)
            strength[:, column] = np.maximum(strength[:, column], against * is_broken)
        is_target[:, target] |= is_broken
        conflicts += [(key, target, is_broken) for key in keys]
    likelihoods = np.exp(logs - logs.max(axis=1, keepdims=True)) * (strength > 0)
    likelihoods *= np.where(is_target, 1, _KEY_PRIOR)
    priors = np.ones(shape[1])
    for _ in range(5):  # some columns are wrong more often than others
        weights, rivals = likelihoods * priors, np.zeros(shape)
        # A row may hold several faults, so a cell competes only with those that it conflicts with.
        for key, target, is_broken in conflicts:
            for one, other in (key, target), (target, key):
                rivals[:, one] = np.maximum(rivals[:, one], weights[:, other] * is_broken)
        probabilities = strength * weights / np.maximum(weights + rivals, 1e-300)
        priors = probabilities.sum(axis=0) + 2
    return probabilities


def _repairs(
    table: CellTable,
    names: list[str],
    found: list[_Dependency],
    codes: Array,
    column: int,
    rows: Array,
) -> tuple[Array, Array, Array]:
    """Return the expected value, its sureness and the reason, for some cells of one column."""

    def text(row: int, column: int) -> str:
        return table.cells[names[column]].texts[code] if (code := codes[row, column]) >= 0 else ""

    as_key = [d for d in found if column in d.keys]
    expected, sureness = _likeliest_keys(codes, column, [d.target for d in as_key], rows)
    broken = [[names[d.target] for d in as_key if d.votes.against[row] > _CONFLICT] for row in rows]
    reasons = [f"which does not go with its row's {' and '.join(each[:3])}" for each in broken]
    texts, surest = np.array([*table.cells[names[column]].texts, None], object), np.zeros(len(rows))
    for keys, _, votes in (d for d in found if d.target == column):
        sure = votes.sureness
        for index in np.flatnonzero(votes.against[rows] > np.maximum(surest, _CONFLICT)).tolist():
            row, surest[index] = rows[index], votes.against[rows[index]]
            value, support = texts[votes.majority[row]], int(votes.support[row])
            expected[index], sureness[index] = votes.majority[row], sure[row]
            group = " and ".join(f'{names[key]} "{text(row, key)}"' for key in keys)
            has = "leave it blank" if value is None else f'have "{value}"'
            reasons[index] = f"but {support} of the other rows with {group} {has}"
    is_same = expected == codes[rows, column]
    return (
        np.where(is_same, np.array(None), texts[expected]),
        sureness * ~is_same,
        np.array(reasons, object),
    )


def _likeliest_keys(
    codes: Array, column: int, targets: list[int], rows: Array
) -> tuple[Array, Array]:
    """A wrong key should have been the one that the rest of its row goes with elsewhere."""
    if not targets:
        return np.full(len(rows), -1), np.zeros(len(rows))
    frame = pd.DataFrame(codes[:, targets])
    profiles = frame.groupby(list(frame), sort=False).ngroup().to_numpy()
    others = pd.DataFrame({"profile": profiles, "key": codes[:, column]}).drop(index=rows)
    best = others.value_counts().reset_index().drop_duplicates("profile").set_index("profile")
    best = best.reindex(profiles[rows])
    totals = np.bincount(others["profile"], minlength=len(codes))[profiles[rows]]
    return best["key"].fillna(-1).to_numpy(int, copy=True), 0.9 * best["count"].fillna(
        0
    ).to_numpy() / (totals + 0.3)
