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

# Agreement is measured on pairs of rows with one key, drawn from a sample of the rows.
_SAMPLE_ROWS = 50_000
_PAIRS = 1000
_MIN_PAIRS = 10
_MIN_AGREEMENT = 0.4  # beyond chance, between two rows with one key
_MAX_KEYS = 6  # for one column

_EM_STEPS = 12
_FIRST_ERROR_RATE = 0.02
_FIRST_MIXED_SHARE = 0.1
_MAX_ERROR_RATE = 0.3
# Pseudo-counts of the two estimates: so many wrong cells of so many, and likewise mixed groups.
_PRIOR_WRONG = 0.2
_PRIOR_CELLS = 20
_PRIOR_MIXED = 0.2
_PRIOR_GROUPS = 4
_UNIQUE_DISCOUNT = 4  # divides the odds against a value that no other group holds
_RIVAL_SUPPORT = 0.15  # the pseudo-count of rows that speak for another value than the majority's


class Votes(NamedTuple):
    """What the groups of one key say about one column. Each array has an entry for each row."""

    majority: Array  # of the row's group
    support: Array  # how many other rows of the group hold that
    against: Array  # the probability that the row's value is not its group's true one
    chance: Array  # that a wrong value would be the majority's all the same
    confidence: Array  # the probability that the majority is right, if the row is wrong


def agreements(keys: Array, targets: Array) -> Array:
    """Return how often two rows with one key agree beyond chance, of shape (n_keys, n_targets).

    Both arrays hold codes, and have the shape (n_rows, n_columns).
    """
    agreement = np.zeros((keys.shape[1], targets.shape[1]))
    tallies = [np.bincount(target + 1) for target in targets.T]
    shares = np.concatenate(tallies) / len(targets)
    starts = 1 + np.cumsum([0, *map(len, tallies[:-1])])  # of each target's shares, past its blank
    order = np.random.RandomState(0).permutation(len(keys))[:_SAMPLE_ROWS]
    for index, key in enumerate(keys.T):
        rows = order[np.argsort(key[order], kind="stable")]
        places = np.flatnonzero((key[rows[1:]] == key[rows[:-1]]) & (key[rows[1:]] >= 0))
        places = places[:: 1 + len(places) // _PAIRS]
        if len(places) >= _MIN_PAIRS:
            first = targets[rows[places]]
            second = targets[rows[places + 1]]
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
    """Return what each row's group, the rows with its ``key``, says of its ``target``.

    ``key`` is -1 where a row has no say. In ``target``, -1 is a value like any other.
    """
    has_key = key >= 0
    n_values = int(target.max()) + 2
    # An entry is one value within one group. Values are shifted by one, so that a blank is 0.
    entries, entry_of_row, sizes = np.unique(
        key[has_key].astype(np.int64) * n_values + target[has_key] + 1,
        return_inverse=True,
        return_counts=True,
    )
    values = entries % n_values
    _, group = np.unique(entries // n_values, return_inverse=True)
    shares = np.bincount(target + 1) / len(target)
    is_true, against = _fit_groups(group, sizes, shares[values], float(shares @ shares))
    # A value that no other group holds cannot have come from another row.
    is_unique = (np.bincount(values)[values] == 1) & (values > 0)
    against = np.where(is_unique, against / (against + _UNIQUE_DISCOUNT * (1 - against)), against)
    best = argmax_by_group(is_true, group)[group]
    against[2 * sizes[best] < np.bincount(group, sizes)[group]] = 0  # it has no majority
    # A value that recurs as an exception, and is no group's own, is rare by nature.
    against[~is_unique & ~np.isin(values, [0, *values[best]]) & (values[best] > 0)] = 0
    support = sizes[best] - (best == np.arange(len(entries)))
    of_entries = (
        values[best] - 1,
        support,
        against,
        shares[values[best]],
        support / (support + _RIVAL_SUPPORT),
    )
    votes = Votes(target.copy(), np.zeros(len(key), int), *np.zeros((3, len(key))))
    for of_rows, own in zip(votes, of_entries, strict=True):
        of_rows[has_key] = own[entry_of_row]
    return votes


def argmax_by_group(values: Array, group: Array) -> Array:
    """Return the index of each group's first highest value. Groups are numbered without gaps."""
    sizes = np.bincount(group)
    return np.lexsort((-values, group))[np.cumsum(sizes) - sizes]


def _fit_groups(
    group: Array, sizes: Array, shares: Array, same_by_chance: float
) -> tuple[Array, Array]:
    """Return the probabilities that each entry is a pure group's true value, and that it is wrong.

    An entry has its ``group``, its number of rows in ``sizes``, and its value's share of the whole
    column in ``shares``. ``same_by_chance`` is how often two rows of that column agree.
    """
    totals = np.bincount(group, sizes)
    is_informative = totals > 1
    log_shares = np.log(shares)
    # A mixed group follows the Chinese restaurant process.
    log_if_mixed = np.bincount(group, gammaln(sizes + shares) - gammaln(shares))
    log_if_mixed = log_if_mixed - gammaln(totals + 1)
    others_as_errors = np.bincount(group, sizes * log_shares)[group] - sizes * log_shares
    rate = _FIRST_ERROR_RATE
    mixed_share = _FIRST_MIXED_SHARE
    for _ in range(_EM_STEPS):
        kept = sizes * np.log(1 - rate + rate * shares)
        log_if_true = log_shares + kept + (totals[group] - sizes) * np.log(rate) + others_as_errors
        highest = np.full(len(totals), -np.inf)
        np.maximum.at(highest, group, log_if_true)
        weights = np.exp(log_if_true - highest[group])
        sums = np.bincount(group, weights)
        is_true = weights / sums[group]
        log_if_pure = highest + np.log(sums)
        is_pure = expit(log_if_pure - log_if_mixed - logit(mixed_share))

        counted = is_pure * is_informative
        n_wrong = counted[group] @ ((1 - is_true) * sizes)
        n_cells = counted @ totals * (1 - same_by_chance)  # in which an error would show
        rate = min((n_wrong + _PRIOR_WRONG) / (n_cells + _PRIOR_CELLS), _MAX_ERROR_RATE)
        n_mixed = is_informative.sum() - counted.sum()
        mixed_share = (n_mixed + _PRIOR_MIXED) / (is_informative.sum() + _PRIOR_GROUPS)
    return is_true, is_pure[group] * (1 - is_true) * (1 - mixed_share)
