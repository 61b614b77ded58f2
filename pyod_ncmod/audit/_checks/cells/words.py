"""Misspelled words within cells: seen once, and an edit from a word of the column or of the row."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from .channel import find_typos, near_pairs
from .check import CellTable, Coded, Evidence, Reason, Suspicion, by_row, by_value
from .typos import WORD

_JUNCTION = re.compile(r"(?i)(?<=[a-z])\d|(?<=\d)[a-z]")
_MIN_LENGTH = 3
_LANGUAGE = 6  # rare words lie so much more often near a common one than other common ones do
_MAX_VALUES = 50_000  # whose words are counted; the commonest come first
_SENTENCE = 12  # words
_SAMPLE_VALUES = 200  # which show what kind of text a column holds
_MIN_PROBABILITY = 0.1  # of a typo whose cells are looked for
# Of the rows, beyond chance, in which another column must repeat a column's words.
_MIN_SHARED = 0.25
_SAMPLE_ROWS = 100  # on which that is measured
_MAX_RARE_ROWS = 2  # that hold a value which is compared with its row
_ROW_PROBABILITY = 0.95  # that a word is wrong, and its repair right, where its row has the repair
_REPAIR_CONFIDENCE = 0.9  # a typo may have moved a letter across a space, which this misses
_REACH = 25  # columns of words to each side that may do so; all pairs would take quadratic time


def check(table: CellTable) -> Iterator[Evidence]:
    """Yield the cells in which one word, which is no common one, seems to be a typo."""
    for evidence in near_words(table):
        is_real = [table.language.is_common(reason.texts[0]) for reason in evidence.reason]
        yield evidence.without(is_real)


def near_words(table: CellTable) -> Iterator[Evidence]:
    """Yield the cells with a word that lies near one that is commoner in the table."""
    columns = {name: cells for name, cells in table.words() if _holds_names(cells)}
    split = {}  # by column, the words of each value
    counts = {}
    everywhere = Counter[str]()
    for name, cells in columns.items():
        split[name] = [WORD.findall(text.casefold()) for text in cells.texts]
        # A word counts once for each value that holds it, so that a repeated typo stays rare.
        # The order of a set, and with it ties and rounding, would differ from run to run.
        counts[name] = Counter(word for words in split[name] for word in dict.fromkeys(words))
        everywhere.update(counts[name])
    names = list(columns)
    for index, (name, cells) in enumerate(columns.items()):
        if len(counts[name]) > 1:
            yield from _against_the_column(name, cells, split[name], counts[name], everywhere)
            neighbours = names[max(index - _REACH, 0) : index + _REACH + 1]
            near = {other: split[other] for other in neighbours}
            yield from _against_the_row(name, table, near, everywhere)


def _holds_names(cells: Coded) -> bool:
    """Whether a rare word in this column is more likely a typo than a word of its own.

    Where letters and digits take turns, as in a hash, a run of letters is no word. Sentences draw
    on a whole language, in which "ad" is no typo for "and".
    """
    some = cells.texts[:_SAMPLE_VALUES]
    if sum(len(_JUNCTION.findall(text)) for text in some) >= 2 * len(some):
        return False
    return bool(np.median([len(text.split()) for text in some]) < _SENTENCE)


def _against_the_column(
    name: str, cells: Coded, split: list[list[str]], counts: Counter[str], everywhere: Counter[str]
) -> Iterator[Evidence]:
    """Yield the cells with a rare word that lies near a common word of their column."""
    # Pairs of words count as words too, so that a lost space is one more edit.
    pairs = Counter(" ".join(pair) for words in split[:_MAX_VALUES] for pair in pairwise(words))
    vocabulary = {word: everywhere[word] for word in counts}
    vocabulary |= {pair: count for pair, count in pairs.items() if count > 1}
    strings = list(vocabulary)
    totals = np.array(list(vocabulary.values()))
    repairs = {}
    for typo in find_typos(strings, totals, near_pairs(strings, totals)):
        word = strings[typo.value]
        source = strings[typo.source]
        if " " not in word and len(source) >= _MIN_LENGTH and typo.probability > _MIN_PROBABILITY:
            repairs[word] = (typo.probability, source, typo.confidence)
    found = {}
    for value, (words, n_rows) in enumerate(zip(split, cells.counts.tolist(), strict=True)):
        suspects = [word for word in words if word in repairs]
        if suspects:
            word = max(suspects, key=repairs.__getitem__)
            probability, source, confidence = repairs[word]
            # A typo is seldom made twice.
            probability /= probability + (1 - probability) * _LANGUAGE * n_rows**2
            found[value] = _suspicion(cells.texts[value], word, source, probability, confidence)
    yield from by_value("misspelling", name, cells, found)


def _against_the_row(
    name: str, table: CellTable, split: dict[str, list[list[str]]], everywhere: Counter[str]
) -> Iterator[Evidence]:
    """Yield the cells with a word that another cell of their row spells in a commoner way.

    Only the columns that often repeat this one's words have a say.
    """
    cells = table.cells[name]

    def words_of(column: str, row: int) -> list[str]:
        code = table.cells[column].codes[row]
        return split[column][code] if code >= 0 else []

    def overlap(other: str, pairs: Iterable[tuple[int, int]]) -> float:
        """Return how often one row here and another in the ``other`` column share a word."""
        shared = [not set(words_of(name, a)).isdisjoint(words_of(other, b)) for a, b in pairs]
        return float(np.mean(shared)) if shared else 1.0

    filled = np.flatnonzero(cells.codes >= 0)
    rare = filled[cells.counts[cells.codes[filled]] <= _MAX_RARE_ROWS].tolist()
    if not rare:
        return
    some = filled[:: 1 + len(filled) // _SAMPLE_ROWS].tolist()
    same_rows = [(row, row) for row in some]
    others = [
        other
        for other in sorted(split.keys() - {name})
        if overlap(other, same_rows) - overlap(other, pairwise(some)) > _MIN_SHARED
    ]
    if not others:
        return
    rows = []
    found = []
    for row in rare:
        theirs = [word for other in others for word in words_of(other, row)]
        pair = _rarer_spelling(words_of(name, row), theirs, everywhere)
        if pair:
            text = cells.texts[cells.codes[row]]
            rows.append(row)
            found.append(_suspicion(text, *pair, _ROW_PROBABILITY, _ROW_PROBABILITY))
    if rows:
        yield by_row("misspelling", name, np.array(rows), np.array(found, object))


def _rarer_spelling(
    own: list[str], theirs: list[str], everywhere: Counter[str]
) -> tuple[str, str] | None:
    """Return the first own word that lies an edit from a commoner one of theirs, and that one."""
    lacking = [word for word in theirs if word not in own and len(word) >= _MIN_LENGTH]
    if not lacking:
        return None
    for word in own:
        if word not in theirs and len(word) >= _MIN_LENGTH:
            near = process.extractOne(word, lacking, scorer=OSA.distance, score_cutoff=1)
            if near and everywhere[near[0]] > everywhere[word]:
                return word, near[0]
    return None


def _suspicion(
    text: str, word: str, source: str, probability: float, confidence: float
) -> Suspicion:
    """Return the suspicion that a word of a text should be ``source``, in the word's own case."""
    found = next((m for m in WORD.finditer(text) if m[0].casefold() == word), None)
    if found is None:
        return Suspicion(probability, None, 0, Reason("near word", (word, source)))
    n_capitals = sum(map(str.isupper, found[0]))
    if n_capitals > 1 and 2 * n_capitals > len(found[0]):
        source = source.upper()
    elif n_capitals or text.istitle():
        source = source.title()
    repaired = text[: found.start()] + source + text[found.end() :]
    reason = Reason("near word", (found[0], source))
    return Suspicion(probability, repaired, _REPAIR_CONFIDENCE * confidence, reason)
