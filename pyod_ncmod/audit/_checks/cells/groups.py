"""Whether one column determines another, and how sure each group of rows is of its value.

A group is pure, and its dissenters are wrong, or else it is mixed by nature. The share of mixed
groups and the rate of errors are fitted together.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln, logit

from pyod_ncmod._math.arrays import Array

_PAIRS = 1000
_MIN_PAIRS = 10
_MIN_AGREEMENT = 0.4  # beyond chance, between two rows with one key
_MAX_KEYS = 6  # for one column
_MAX_RATE = 0.3


class Votes(NamedTuple):
    """What the groups of one key say about one column. Each array has an entry for each row."""

    majority: Array  # of the row's group
    support: Array  # how many other rows of the group hold that
    against: Array  # the probability that the row's value is not its group's true one
    chance: Array  # that a wrong value would be the majority's all the same

    @property
    def sureness(self) -> Array:
        """The probability that the majority is right, given that the row is wrong."""
        return self.support / (self.support + 0.15)


def agreements(keys: Array, targets: Array) -> Array:
    """Return how often two rows with one key agree beyond chance, of shape (n_keys, n_targets).

    Both arrays hold codes, and have the shape (n_rows, n_columns).
    """
    agreement = np.zeros((keys.shape[1], targets.shape[1]))
    tallies = [np.bincount(target + 1) for target in targets.T]
    shares = np.concatenate(tallies) / len(targets)
    starts = 1 + np.cumsum([0, *map(len, tallies[:-1])])  # of each target's shares, past its blank
    order = np.random.RandomState(0).permutation(len(keys))[:50_000]
    for index, key in enumerate(keys.T):
        rows = order[np.argsort(key[order], kind="stable")]
        places = np.flatnonzero((key[rows[1:]] == key[rows[:-1]]) & (key[rows[1:]] >= 0))
        places = places[:: 1 + len(places) // _PAIRS]
        if len(places) >= _MIN_PAIRS:
            first, second = targets[rows[places]], targets[rows[places + 1]]
            chance = shares[first + starts].mean(axis=0)
            room = (1 - chance) * len(places)
            gain = (first == second).sum(axis=0) - chance * len(places)
            agreement[index] = np.where(room >= _MIN_PAIRS / 2, gain / (room + 2), 0)
    return agreement


def likely_keys(agreement: Array) -> Iterator[tuple[int, int]]:
    """Yield the positions of a key and of a target that it may determine."""
    for target, values in enumerate(agreement.T):
        best = np.argsort(-values, kind="stable")[: _MAX_KEYS + 1]
        yield from ((int(key), target) for key in best if values[key] > _MIN_AGREEMENT)


def vote(key: Array, target: Array) -> Votes:
    """``key`` is -1 where a row has no say. In ``target``, -1 is a value like any other."""
    width, has = int(target.max()) + 2, key >= 0
    shares = np.bincount(target + 1) / len(target)
    cells, place, sizes = np.unique(
        key[has].astype(np.int64) * width + target[has] + 1, return_inverse=True, return_counts=True
    )
    values, group = cells % width, np.unique(cells // width, return_inverse=True)[1]
    totals, logs = np.bincount(group, sizes), np.log(shares[values])
    # A mixed group follows the Chinese restaurant process.
    mixed = np.bincount(group, gammaln(sizes + shares[values]) - gammaln(shares[values])) - gammaln(
        totals + 1
    )
    as_errors = np.bincount(group, sizes * logs)[group] - sizes * logs
    is_informative, rate, mixed_share = totals > 1, 0.02, 0.1
    for _ in range(12):
        kept = sizes * np.log(1 - rate + rate * shares[values])
        each = logs + kept + (totals[group] - sizes) * np.log(rate) + as_errors
        highest = np.full(len(totals), -np.inf)
        np.maximum.at(highest, group, each)
        weights = np.exp(each - highest[group])
        pure = highest + np.log(np.bincount(group, weights))
        is_pure = expit(pure - mixed - logit(mixed_share))
        is_true = weights / np.bincount(group, weights)[group]
        counted = is_pure * is_informative
        n_wrong = counted[group] @ ((1 - is_true) * sizes)
        rate = min((n_wrong + 0.2) / (counted @ totals * (1 - shares @ shares) + 20), _MAX_RATE)
        mixed_share = (is_informative.sum() - counted.sum() + 0.2) / (is_informative.sum() + 4)
    best = np.lexsort((-is_true, group))[np.cumsum(np.bincount(group)) - np.bincount(group)][group]
    support = sizes[best] - (best == np.arange(len(cells)))
    against = is_pure[group] * (1 - is_true) * (1 - mixed_share)
    # A value that no other group holds cannot have come from another row.
    is_unique = (np.bincount(values)[values] == 1) & (values > 0)
    against = np.where(is_unique, against / (against + 4 * (1 - against)), against)
    result = Votes(target.copy(), np.zeros(len(key), int), np.zeros(len(key)), np.ones(len(key)))
    for each_row, each_cell in zip(
        result, (values[best] - 1, support, against, shares[values[best]]), strict=True
    ):
        each_row[has] = each_cell[place]
    return result
