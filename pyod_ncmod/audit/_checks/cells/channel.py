"""A noisy channel: a rare string is a typo of a common one nearby, or else a value of its own.

How near right values lie to each other is learnt from those that recur, so that short codes, which
are an edit apart by nature, raise no suspicion. The common string is called the typo's source.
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

from .groups import argmax_by_group

_MAX_SOURCES = 4000
_TWO_EDITS_FROM = 12  # characters
_BLOCK_CELLS = 2**23  # distances that are held at a time
_MIN_LEAD = 2.0  # a source is so many times as common as its typo
_CLEAR_LEAD = 4  # a string that lies near one so many times as common is not known to be right
_EM_STEPS = 8
_USUAL_RATE = 0.003  # of typos, before a column shows its own
_USUAL_RATE_CELLS = 100  # the pseudo-count of that rate
_PRIOR_RIGHT_VALUES = 0.3  # the pseudo-count of right values of each frequency
_TINY = 1e-300  # guards divisions and logarithms

# The share of right values, by length, that another one lies an edit from, and its pseudo-count.
_NEARNESS = np.array([1, 0.9, 0.5, 0.2, 0.08, 0.03, 0.015, 0.01, 0.006])
_NEARNESS_VALUES = 5

# The chance that a typo is copied to n rows falls as a power of n. A short string that recurs is
# far more likely a code of its own.
_COPY_POWER = -1.5
_SHORT_COPY_POWER = -4.0
_SHORT_BELOW = 4  # characters

# How readily a finger makes each edit, beside how readily a language does. Another ending is often
# a plural or a variant.
_TRANSPOSITION = 3.0
_INSERTION_OR_DELETION = 1.0
_INSERTION_OR_DELETION_AT_END = 0.2
_SUBSTITUTION = 0.15
_SUBSTITUTION_AT_END = 0.03
_TWO_EDITS = 0.02


class Typo(NamedTuple):
    """A string that may be a typo of another. Both are indices of strings."""

    value: int
    source: int  # the likeliest one
    probability: float
    confidence: float  # of that source among all that are near


def find_typos(strings: Sequence[str], counts: Array, pairs: Array) -> list[Typo]:
    """Return the strings that lie near a commoner one, each with its probability to be a typo.

    ``counts`` says how often each string occurs, and ``pairs`` are some or all of ``near_pairs``.
    """
    nearness = _nearness(strings, counts, pairs)
    pairs = pairs[counts[pairs[:, 1]] >= _MIN_LEAD * counts[pairs[:, 0]]]
    sources = pairs[:, 1]
    values, group = np.unique(pairs[:, 0], return_inverse=True)
    weights = np.array([_edit_weight(strings[a], strings[b]) for a, b in pairs.tolist()])
    pull = weights * counts[sources]  # of each pair: how many typos its source makes, over the rate
    pulls = np.bincount(group, pull, len(values))
    lengths = np.array([len(strings[value]) for value in values.tolist()], int)
    probability = _probabilities(counts, values, lengths, pulls, nearness[values])
    best = argmax_by_group(pull, group)
    confidence = pull[best] / np.maximum(pulls, _TINY)
    fields = values, sources[best], probability, confidence
    return list(map(Typo, *(field.tolist() for field in fields)))


def _probabilities(
    counts: Array, values: Array, lengths: Array, pulls: Array, nearness: Array
) -> Array:
    """Return the probability that each of ``values`` is a typo, fitted with the rate of typos.

    ``counts`` has an entry for every string, and the other arrays have one for each of ``values``.
    """
    octaves = np.log2(counts).astype(int)  # strings of one octave are about as rare
    n_strings = np.bincount(octaves)
    n_sources = max(np.count_nonzero(counts > 1), 1, len(counts) / 4)
    n_source_cells = counts[counts > 1].sum()
    probability = np.full(len(values), 0.5)
    rate = _USUAL_RATE
    for _ in range(_EM_STEPS):
        # The right values that are about as rare, of which a share lies near a source by chance.
        n_right = n_strings - np.bincount(octaves[values], probability, len(n_strings))
        by_chance = (n_right[octaves[values]] + _PRIOR_RIGHT_VALUES) * nearness / n_sources
        as_typo = rate * pulls * _chance_of_repeats(counts[values], lengths, rate * pulls)
        probability = 1 - by_chance / (by_chance + as_typo + _TINY)
        n_typos = probability @ counts[values] + _USUAL_RATE_CELLS * _USUAL_RATE
        rate = n_typos / (n_source_cells + _USUAL_RATE_CELLS)
    return probability


def _chance_of_repeats(counts: Array, lengths: Array, n_typos: Array) -> Array:
    """Return how much less likely one typo is to stand in so many rows than in one.

    It may recur by chance among the ``n_typos`` of its source, or else by being copied.
    """
    expected = n_typos / (4 * lengths) + _TINY
    by_chance = np.exp(np.minimum((counts - 1) * np.log(expected) - gammaln(counts + 1), 0))
    by_copying = counts ** np.where(lengths < _SHORT_BELOW, _SHORT_COPY_POWER, _COPY_POWER)
    return np.maximum(by_chance, by_copying)


def near_pairs(strings: Sequence[str], counts: Array) -> Array:
    """Pair each string with those that recur and lie an edit from it, or two if they are long.

    The result holds indices, and has the shape (n_pairs, 2).
    """
    n_sources = min(_MAX_SOURCES, np.count_nonzero(counts > 1))
    sources = np.argsort(-counts, kind="stable")[:n_sources]
    source_lengths = np.array([len(strings[index]) for index in sources.tolist()])
    by_length = defaultdict(list)
    for index, string in enumerate(strings):
        by_length[len(string)].append(index)
    found = [np.zeros((0, 2), int)]
    for length, members in by_length.items():
        candidates = sources[np.abs(source_lengths - length) <= 2]
        max_edits = 2 if length >= _TWO_EDITS_FROM else 1
        if len(candidates):
            found += _within(strings, np.array(members), candidates, max_edits)
    pairs = np.vstack(found)
    return pairs[pairs[:, 0] != pairs[:, 1]]


def _within(
    strings: Sequence[str], members: Array, sources: Array, max_edits: int
) -> Iterator[Array]:
    """Yield, in batches, the pairs of a member and a source that lie so few edits apart."""
    theirs = [strings[index] for index in sources.tolist()]
    for batch in batches(len(members), _BLOCK_CELLS // len(sources)):
        ours = [strings[index] for index in members[batch].tolist()]
        distances = process.cdist(
            ours, theirs, scorer=OSA.distance, score_cutoff=max_edits, dtype=np.uint8
        )
        rows, columns = np.nonzero(distances <= max_edits)
        yield np.column_stack([members[batch][rows], sources[columns]])


def _edit_weight(typo: str, source: str) -> float:
    """Return the weight of the kind of edit that turns a source into its typo."""
    if OSA.distance(typo, source) > 1:
        return _TWO_EDITS
    is_at_end = typo[:-1] == source or source[:-1] == typo or typo[:-1] == source[:-1]
    if len(typo) != len(source):
        return _INSERTION_OR_DELETION_AT_END if is_at_end else _INSERTION_OR_DELETION
    if sorted(typo) == sorted(source):
        return _TRANSPOSITION
    return _SUBSTITUTION_AT_END if is_at_end else _SUBSTITUTION


def _nearness(strings: Sequence[str], counts: Array, pairs: Array) -> Array:
    """Return, for each string, the share of right ones of its length that lie near another."""
    lengths = np.minimum([len(string) for string in strings], len(_NEARNESS) - 1)
    values, sources = pairs.T
    is_right = counts > 1
    is_right[values[counts[sources] >= _CLEAR_LEAD * counts[values]]] = False
    is_near = np.zeros(len(counts), bool)
    is_near[values[is_right[values] & is_right[sources]]] = True
    n_right = np.bincount(lengths, is_right, len(_NEARNESS))
    n_near = np.bincount(lengths, is_near, len(_NEARNESS))
    shares = (n_near + _NEARNESS_VALUES * _NEARNESS) / (n_right + _NEARNESS_VALUES)
    return shares.clip(min=_NEARNESS / 3)[lengths]
