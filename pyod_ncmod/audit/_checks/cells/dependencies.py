"""Cells that break a dependency, such as that of the city on the zip code.

Either side of a broken dependency may be the wrong one. The cell to blame is the one that explains
most of its row's conflicts, and that the row's other dependencies do not vouch for.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from pyod_ncmod._math.arrays import Array

from .check import CellTable, Evidence, Reason
from .groups import Votes, agreements, likely_keys, vote

_KEY_PRIOR = 0.05  # of being the wrong cell, beside its target, before the table shows its own
_CONFLICT = 0.3  # the probability against a target, above which its row breaks the dependency
# So many columns, of so few values, are tried as keys in pairs.
_MAX_PAIRED = 14
_MAX_LEVELS = 60
_PAIR_GAIN = 0.25  # in agreement, that a pair must have over each of its columns
_CONFLICT_WEIGHT = 3  # what a sure conflict adds to the log likelihood of each cell in it
_MIN_CHANCE = 0.02  # bounds how much one dependency that holds can vouch for a cell
_EM_STEPS = 5
_PRIOR_FAULTS = 2  # the pseudo-count of wrong cells in each column
_MAX_NAMED = 3  # columns in a reason


class _Dependency(NamedTuple):
    """The positions of one or two columns, and of one that they determine."""

    keys: tuple[int, ...]
    target: int
    votes: Votes


def check(table: CellTable) -> Iterator[Evidence]:
    """Yield the cells that are to blame for a broken dependency."""
    names = [name for name in table.cells if table.columns[name].is_used]
    if len(names) < 2:
        return
    codes = np.column_stack([table.cells[name].codes for name in names])
    found = _discover(table, names, codes)
    rows = np.flatnonzero(np.any([d.votes.against > _CONFLICT for d in found], axis=0))
    if not len(rows):
        return
    probabilities = _blame(found, codes, rows) * (codes[rows] >= 0)
    texts = [[*table.cells[name].texts, ""] for name in names]  # a blank's code is -1
    for column in np.flatnonzero(probabilities.any(axis=0)).tolist():
        # A key's repair is the one that goes with its targets in other rows.
        targets = sorted({d.target for d in found if column in d.keys})
        if targets:
            _, groups = np.unique(codes[:, targets], axis=0, return_inverse=True)
            of_targets = vote(groups.ravel(), codes[:, column])
        for index in np.flatnonzero(probabilities[:, column]).tolist():
            row = rows[index]
            broken = [d for d in found if d.votes.against[row] > _CONFLICT]
            as_target = [d for d in broken if d.target == column]
            if as_target:
                keys, _, votes = max(as_target, key=lambda d: d.votes.against[row])
                confidence = votes.confidence[row]
                words = "group's value" if votes.majority[row] >= 0 else "group is blank"
                group = tuple(texts[key][codes[row, key]] for key in keys)
                reason = Reason(words, group, tuple(names[k] for k in keys), votes.support[row])
            else:
                votes = of_targets
                confidence = votes.against[row]
                against = [names[d.target] for d in broken if column in d.keys]
                reason = Reason("key", columns=tuple(against[:_MAX_NAMED]))
            is_other = votes.majority[row] != codes[row, column]
            repair = (texts[column][votes.majority[row]] or None) if is_other else None
            probability = probabilities[index, column]
            yield Evidence(
                row, names[column], "dependency", probability, reason, repair, confidence
            )


def _discover(table: CellTable, names: list[str], codes: Array) -> list[_Dependency]:
    """Return the dependencies that hold in most rows, on one column or on two of few words."""
    levels = {name: len(table.cells[name].texts) for name in sorted(names)}
    few = [
        name for name in levels if table.columns[name].holds_words and levels[name] <= _MAX_LEVELS
    ]
    paired = sorted(few, key=levels.__getitem__)[:_MAX_PAIRED]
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
