"""A noisy channel: a rare string is a slip of a common one nearby, or else a value of its own.

How near right values lie to each other is learnt from those that recur, so that short codes, which
are an edit apart by nature, raise no suspicion.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA
from scipy.special import gammaln

from pyod_ncmod._math.arrays import Array, batches

_MAX_SOURCES = 4000
_TWO_EDITS_FROM = 12  # characters
_MIN_LEAD = 2.0  # a source is so many times as common as its slip
_USUAL_RATE = 0.003  # of slips, before a column shows its own
# The share of right values, by length, that another one lies an edit from.
_NEARNESS = np.array([1, 0.9, 0.5, 0.2, 0.08, 0.03, 0.015, 0.01, 0.006])
_BLOCK_CELLS = 2**23


class Slips(NamedTuple):
    values: Array  # indices of strings
    sources: Array  # the likeliest one for each
    probability: Array
    sureness: Array  # of that source among all that are near


def find_slips(strings: Sequence[str], counts: Array, pairs: Array) -> Slips:
    """``pairs`` are some or all of ``near_pairs``."""
    nearness = _nearness(strings, counts, pairs)
    keeps = counts[pairs[:, 1]] >= _MIN_LEAD * counts[pairs[:, 0]]
    slips, sources = pairs[keeps].T
    weights = np.array([_ease(strings[a], strings[b]) for a, b in pairs[keeps].tolist()])
    values, group = np.unique(slips, return_inverse=True)
    pull = weights * counts[sources]
    pulls = np.bincount(group, pull, len(values))
    sizes = np.log2(counts).astype(int)
    n_sources = max(np.count_nonzero(counts > 1), 1)
    lengths = np.array([len(strings[value]) for value in values.tolist()], int)
    probability, rate = np.full(len(values), 0.5), _USUAL_RATE
    for _ in range(8):
        # The right values that are about as rare, of which a share lies near a source by chance.
        n_right = np.bincount(sizes) - np.bincount(sizes[values], probability, sizes.max() + 1)
        by_chance = (
            (n_right[sizes[values]] + 0.3) * nearness[values] / max(n_sources, len(counts) / 4)
        )
        again = _again(counts[values], lengths, rate * pulls)
        probability = 1 - by_chance / (by_chance + rate * pulls * again + 1e-300)
        rate = (probability @ counts[values] + 100 * _USUAL_RATE) / (counts[counts > 1].sum() + 100)
    best = np.lexsort((-pull, group))[np.cumsum(np.bincount(group)) - np.bincount(group)]
    return Slips(values, sources[best], probability, pull[best] / np.maximum(pulls, 1e-300))


def _again(counts: Array, lengths: Array, n_slips: Array) -> Array:
    """How much less likely one slip is to stand in so many rows than in one.

    It may recur by chance among the ``n_slips`` of its source, or else by being copied. A short
    string that recurs is far more likely a code of its own.
    """
    expected = n_slips / (4 * lengths) + 1e-300
    by_chance = np.exp(np.minimum((counts - 1) * np.log(expected) - gammaln(counts + 1), 0))
    return np.maximum(by_chance, counts ** np.where(lengths < 4, -4.0, -1.5))


def near_pairs(strings: Sequence[str], counts: Array) -> Array:
    """Pair each string with those that recur and lie an edit from it, or two if they are long."""
    sources = np.argsort(-counts, kind="stable")[: min(_MAX_SOURCES, np.count_nonzero(counts > 1))]
    by_length = defaultdict(list)
    for index, string in enumerate(strings):
        by_length[len(string)].append(index)
    lengths = np.array([len(strings[index]) for index in sources.tolist()])
    found = [
        pairs
        for length, members in by_length.items()
        for pairs in _near(
            strings, np.array(members), sources[np.abs(lengths - length) <= 2], length
        )
    ]
    pairs = np.vstack([np.zeros((0, 2), int), *found])
    return pairs[pairs[:, 0] != pairs[:, 1]]


def _near(strings: Sequence[str], members: Array, sources: Array, length: int) -> Iterator[Array]:
    limit, theirs = 1 + (length >= _TWO_EDITS_FROM), [strings[index] for index in sources.tolist()]
    for batch in batches(len(members), _BLOCK_CELLS // len(sources)) if theirs else []:
        ours = [strings[index] for index in members[batch].tolist()]
        distances = process.cdist(
            ours, theirs, scorer=OSA.distance, score_cutoff=limit, dtype=np.uint8
        )
        rows, columns = np.nonzero(distances <= limit)
        yield np.column_stack([members[batch][rows], sources[columns]])


def _ease(slip: str, source: str) -> float:
    """How readily a finger makes this change, beside how readily a language does."""
    if OSA.distance(slip, source) > 1:
        return 0.02
    is_at_end = slip[:-1] == source or source[:-1] == slip or slip[:-1] == source[:-1]
    if len(slip) == len(source):
        return 3.0 if sorted(slip) == sorted(source) else 0.03 if is_at_end else 0.15
    return 0.2 if is_at_end else 1.0  # an ending is often a plural or a variant


def _nearness(strings: Sequence[str], counts: Array, pairs: Array) -> Array:
    """For each string, the share of right ones of its length that lie near another."""
    lengths = np.minimum([len(string) for string in strings], len(_NEARNESS) - 1)
    is_known = counts > 1
    is_known[pairs[counts[pairs[:, 1]] >= 4 * counts[pairs[:, 0]], 0]] = False
    is_near = np.zeros(len(counts), bool)
    is_near[pairs[is_known[pairs].all(axis=1), 0]] = True
    seen, near = (np.bincount(lengths, marks, len(_NEARNESS)) for marks in (is_known, is_near))
    return ((near + 5 * _NEARNESS) / (seen + 5)).clip(_NEARNESS / 3)[lengths]
