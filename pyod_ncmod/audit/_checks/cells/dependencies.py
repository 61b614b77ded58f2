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

from .check import CellTable, Evidence, Reason
from .groups import Votes, agreements, likely_keys, vote

_KEY_PRIOR = 0.05  # of being the wrong cell, beside its target, before the table shows its own
_CONFLICT = 0.3  # the probability against a target, above which its row breaks the dependency
_MIN_PROBABILITY = 0.05  # of a cell that is passed on
# So many columns, of so few values, are tried as keys in pairs.
_MAX_PAIRED = 14
_MAX_LEVELS = 60
_PAIR_GAIN = 0.25  # in agreement, that a pair must have over each of its columns
_CONFLICT_WEIGHT = 3  # what a sure conflict adds to the log likelihood of each cell in it
_MIN_CHANCE = 0.02  # bounds how much one dependency that holds can vouch for a cell
_EM_STEPS = 5
_PRIOR_FAULTS = 2  # the pseudo-count of wrong cells in each column
_MAX_NAMED = 3  # columns in a reason
_MAX_KEY_CONFIDENCE = 0.9
_RIVAL_SUPPORT = 0.3  # the pseudo-count of rows that speak for another key than the commonest


class _Dependency(NamedTuple):
    """The positions of one or two columns, and of one that they determine."""

    keys: tuple[int, ...]
    target: int
    votes: Votes


def check(table: CellTable) -> Iterator[Evidence]:
    """Yield the cells that are to blame for a broken dependency."""
    by_levels = sorted(pairable(table), key=lambda name: (len(table.cells[name].texts), name))
    yield from broken(table, by_levels[:_MAX_PAIRED])


def pairable(table: CellTable) -> list[str]:
    """Return the columns that may be a key together with another."""
    words = (name for name in table.cells if table.columns[name].holds_words)
    return [name for name in words if len(table.cells[name].texts) <= _MAX_LEVELS]


def broken(table: CellTable, paired: list[str]) -> Iterator[Evidence]:
    """Do as ``check``, with keys of one column, and of any two of the ``paired`` ones."""
    names = [name for name in table.cells if table.columns[name].is_used]
    if len(names) < 2:
        return
    codes = np.column_stack([table.cells[name].codes for name in names])
    found = _discover(table, names, codes, paired)
    rows = np.flatnonzero(np.any([d.votes.against > _CONFLICT for d in found], axis=0))
    if not len(rows):
        return
    for column, probability in enumerate(_blame(found, codes, rows).T):
        is_kept = (probability > _MIN_PROBABILITY) & (codes[rows, column] >= 0)
        own = rows[is_kept]
        if len(own):
            repairs = _repairs(table, names, found, codes, column, own)
            yield Evidence("dependency", names[column], own, probability[is_kept], *repairs)


def _discover(
    table: CellTable, names: list[str], codes: Array, paired: list[str]
) -> list[_Dependency]:
    """Return the dependencies that hold in most rows."""
    pairs = list(combinations(sorted(map(names.index, paired)), 2))
    together = [(codes[:, a] + 1) * (_MAX_LEVELS + 1) + codes[:, b] + 1 for a, b in pairs]
    keys = np.column_stack([table.keys(names), *together])
    members: list[tuple[int, ...]] = [*((column,) for column in range(len(names))), *pairs]
    agreement = agreements(keys, codes)
    for index, pair in enumerate(pairs, len(names)):
        gains = agreement[index] > agreement[list(pair)].max(axis=0) + _PAIR_GAIN
        agreement[index, ~gains] = 0
    return [
        _Dependency(members[key], target, vote(keys[:, key], codes[:, target]))
        for key, target in likely_keys(agreement)
        if target not in members[key]
    ]


def _blame(found: list[_Dependency], codes: Array, rows: Array) -> Array:
    """Return the probability that each cell of these rows is wrong."""
    shape = len(rows), codes.shape[1]
    log_likelihoods = np.zeros(shape)
    strength = np.zeros(shape)  # of each cell's surest conflict
    is_target = np.zeros(shape, bool)
    conflicts = []
    for keys, target, votes in found:
        is_broken = votes.against[rows] > _CONFLICT
        against = np.where(is_broken, votes.against[rows], 0)
        agrees = (votes.majority[rows] == codes[rows, target]) & (votes.support[rows] > 0)
        log_chance = np.log(np.maximum(votes.chance[rows], _MIN_CHANCE))
        vouched = np.where(agrees & ~is_broken, log_chance, 0)
        for column in *keys, target:
            own_vouched = vouched if column == target else vouched / 2
            log_likelihoods[:, column] += _CONFLICT_WEIGHT * against + own_vouched
            strength[:, column] = np.maximum(strength[:, column], against)
        is_target[:, target] |= is_broken
        conflicts += [(key, target, is_broken) for key in keys]
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True))
    likelihoods[strength == 0] = 0
    likelihoods[~is_target] *= _KEY_PRIOR
    priors = np.ones(shape[1])
    for _ in range(_EM_STEPS):  # some columns are wrong more often than others
        weights = likelihoods * priors
        # A row may hold several faults, so a cell competes only with those that it conflicts with.
        rivals = np.zeros(shape)
        for key, target, is_broken in conflicts:
            for one, other in (key, target), (target, key):
                rivals[:, one] = np.maximum(rivals[:, one], weights[:, other] * is_broken)
        probabilities = strength * weights / np.maximum(weights + rivals, 1e-300)
        priors = probabilities.sum(axis=0) + _PRIOR_FAULTS
    return probabilities


def _repairs(
    table: CellTable,
    names: list[str],
    found: list[_Dependency],
    codes: Array,
    column: int,
    rows: Array,
) -> tuple[Array, Array, Array]:
    """Return the expected value, its confidence and the reason, for some cells of one column."""

    def text(row: int, column: int) -> str:
        code = codes[row, column]
        return table.cells[names[column]].texts[code] if code >= 0 else ""

    as_key = [d for d in found if column in d.keys]
    expected, confidence = _likeliest_keys(codes, column, [d.target for d in as_key], rows)
    reasons = []
    for row in rows:
        against = [names[d.target] for d in as_key if d.votes.against[row] > _CONFLICT]
        reasons.append(Reason("key", columns=tuple(against[:_MAX_NAMED])))
    # Where a cell is also the target of broken dependencies, the surest of those speaks for it.
    as_target = [d for d in found if d.target == column]
    texts = np.array([*table.cells[names[column]].texts, None], object)  # a blank's code is -1
    surest = np.full(len(rows), _CONFLICT)
    for keys, _, votes in as_target:
        is_surer = votes.against[rows] > surest
        surer = rows[is_surer]
        surest[is_surer] = votes.against[surer]
        expected[is_surer] = votes.majority[surer]
        confidence[is_surer] = votes.confidence[surer]
        for index, row in zip(np.flatnonzero(is_surer), surer, strict=True):
            reasons[index] = Reason(
                "group's value" if votes.majority[row] >= 0 else "group is blank",
                tuple(text(row, key) for key in keys),
                tuple(names[key] for key in keys),
                votes.support[row],
            )
    is_same = expected == codes[rows, column]
    return (
        np.where(is_same, np.array(None), texts[expected]),
        np.where(is_same, 0, confidence),
        np.array(reasons, object),
    )


def _likeliest_keys(
    codes: Array, column: int, targets: list[int], rows: Array
) -> tuple[Array, Array]:
    """Return the key that each row's targets go with in other rows, or -1, and its confidence."""
    if not targets:
        return np.full(len(rows), -1), np.zeros(len(rows))
    frame = pd.DataFrame(codes[:, targets])
    profiles = frame.groupby(list(frame), sort=False).ngroup().to_numpy()
    others = pd.DataFrame({"profile": profiles, "key": codes[:, column]}).drop(index=rows)
    best = others.value_counts().reset_index().drop_duplicates("profile").set_index("profile")
    best = best.reindex(profiles[rows])
    totals = np.bincount(others["profile"], minlength=len(codes))[profiles[rows]]
    keys = best["key"].fillna(-1).to_numpy(int, copy=True)
    support = best["count"].fillna(0).to_numpy()
    return keys, _MAX_KEY_CONFIDENCE * support / (totals + _RIVAL_SUPPORT)
