"""A noisy channel: a rare string is a typo of a common one nearby, or else right in itself.

How near right strings lie to each other is learnt from those that recur, so that short codes, which
are an edit apart by nature, raise no suspicion.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA
from scipy.special import gammaln

from pyod_ncmod._math.arrays import Array, batches

from .groups import argmax_by_group

_MAX_SOURCES = 4000
_BLOCK_ROWS = 2000  # strings whose distances to the sources are held at a time
_SAMPLE = 1000  # strings that show how many right ones are real words
_MIN_LEAD = 2  # a source is so many times as common as its typo
_EM_STEPS = 8
_USUAL_RATE = 0.003  # of typos, before a column shows its own
_PRIOR_CELLS = 100  # the pseudo-count of that rate
_PRIOR_RIGHT = 0.3  # the pseudo-count of right strings of each frequency
_PRIOR_STRINGS = 5  # the pseudo-count of the nearness
_COPY_POWER = -1.5  # the chance that a typo is copied to n rows falls as this power of n
_LONG = 8  # characters, from which right strings lie no nearer to each other

# How readily a finger makes each edit, beside how readily a language does.
_TRANSPOSITION = 3.0
_SUBSTITUTION = 0.15
_AT_END = 0.2  # another ending is often a plural or a variant


class Typo(NamedTuple):
    """A string that may be a typo of another, its source. Both are indices of strings."""

    value: int
    source: int  # the likeliest one
    probability: float
    confidence: float  # of that source among all that are near


def near_pairs(strings: Sequence[str], counts: Array) -> Array:
    """Pair each string with those that recur and lie an edit from it, in the shape (n_pairs, 2)."""
    lengths = np.array([len(string) for string in strings], int)
    sources = np.argsort(-counts, kind="stable")[: min(_MAX_SOURCES, np.count_nonzero(counts > 1))]
    found = [np.zeros((0, 2), int)]
    by_length = np.argsort(lengths, kind="stable")
    for batch in batches(len(strings), _BLOCK_ROWS):
        own = by_length[batch]
        near = sources[np.isin(lengths[sources], np.add.outer(np.unique(lengths[own]), [-1, 0, 1]))]
        sides = ([strings[index] for index in side.tolist()] for side in (own, near))
        distances = process.cdist(*sides, scorer=OSA.distance, score_cutoff=1, dtype=np.uint8)
        rows, columns = np.nonzero(distances == 1)
        found.append(np.column_stack([own[rows], near[columns]]))
    return np.vstack(found)


def find_typos(
    strings: Sequence[str], counts: Array, pairs: Array, is_real: Callable[[str], bool]
) -> list[Typo]:
    """Return the first strings of some ``pairs``, each with its probability to be a typo.

    ``counts`` says how often each string occurs. The rate of typos is fitted along. Few typos are
    real words, so the real words among the suspects are controls: as among names, they show how
    many right strings crowd around the common ones, and only the excess of others counts.
    """
    lengths = np.array([len(string) for string in strings], int)
    nearness = _nearness(lengths, counts, pairs)
    pairs = pairs[counts[pairs[:, 1]] >= _MIN_LEAD * counts[pairs[:, 0]]]
    if not len(pairs):
        return []
    values, group = np.unique(pairs[:, 0], return_inverse=True)
    # How many typos of this kind a pair's source makes, over their rate.
    pull = counts[pairs[:, 1]] * [_edit_weight(strings[a], strings[b]) for a, b in pairs.tolist()]
    pulls = np.bincount(group, pull, len(values))
    octaves = np.log2(counts).astype(int)  # strings of one octave are about as rare
    n_strings = np.bincount(octaves)
    n_sources = np.count_nonzero(counts > 1)
    are_real = np.array([is_real(strings[value]) for value in values.tolist()], int)
    right = np.setdiff1d(np.arange(len(strings)), values)[:: 1 + len(strings) // _SAMPLE]
    n_right_real = sum(is_real(strings[index]) for index in right.tolist())
    per_real = (len(right) - n_right_real) / (n_right_real + 1)
    nearness = nearness[values] * np.where(are_real, 1, 1 - n_right_real / (len(right) + 1))
    probability = np.full(len(values), 0.5)
    rate = _USUAL_RATE
    for _ in range(_EM_STEPS):
        n_right = n_strings - np.bincount(octaves[values], probability, len(n_strings))
        as_right = (n_right[octaves[values]] + _PRIOR_RIGHT) * nearness / n_sources
        as_typo = rate * pulls * _chance_of_repeats(counts[values], lengths[values], rate * pulls)
        probability = as_typo / (as_typo + as_right)
        n_others, n_real = np.bincount(are_real, probability * counts[values], 2)
        n_excess = max(n_others - n_real * per_real, 0)
        n_typos = n_excess + min(n_real, n_excess + 1) + _PRIOR_CELLS * _USUAL_RATE
        rate = n_typos / (counts[counts > 1].sum() + _PRIOR_CELLS)
    best = argmax_by_group(pull, group)
    fields = values, pairs[best, 1], probability, pull[best] / pulls
    return list(map(Typo, *(field.tolist() for field in fields)))


def _chance_of_repeats(counts: Array, lengths: Array, n_typos: Array) -> Array:
    """Return how much less likely one typo is to stand in so many rows than in one.

    It recurs by chance among the ``n_typos`` of its source, which has about four for each
    character, or else by being copied.
    """
    by_chance = (counts - 1) * np.log(n_typos / (4 * lengths)) - gammaln(counts + 1)
    return np.maximum(np.exp(by_chance.clip(max=0)), counts**_COPY_POWER)


def _edit_weight(typo: str, source: str) -> float:
    """Return the weight of the kind of edit that turns a source into its typo."""
    if sorted(typo) == sorted(source):
        return _TRANSPOSITION
    weight = _SUBSTITUTION if len(typo) == len(source) else 1
    is_at_end = typo[:-1] in (source, source[:-1]) or source[:-1] == typo
    return weight * _AT_END if is_at_end else weight


def _nearness(lengths: Array, counts: Array, pairs: Array) -> Array:
    """Return, for each string, the share of the right ones of its length that lie near another.

    Until they show their own, each further character halves it.
    """
    lengths = lengths.clip(max=_LONG)
    usual = 0.5 ** np.arange(-1, _LONG)
    values, sources = pairs.T
    is_right = counts > 1
    is_right[values[counts[sources] >= 2 * _MIN_LEAD * counts[values]]] = False
    is_near = np.zeros(len(counts), bool)
    is_near[values[is_right[values] & is_right[sources]]] = True
    n_right = np.bincount(lengths, is_right, len(usual))
    n_near = np.bincount(lengths, is_near, len(usual))
    shares = (n_near + _PRIOR_STRINGS * usual) / (n_right + _PRIOR_STRINGS)
    return shares[lengths]
