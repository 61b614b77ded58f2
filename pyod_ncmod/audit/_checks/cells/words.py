"""Misspelled words within cells: seen once, and an edit from a word of the column or of the row."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from .channel import find_slips, near_pairs
from .check import CellTable, Coded, Evidence, Suspicion, by_row, by_value

_WORD = re.compile(r"[^\W\d_]+")
_JUNCTION = re.compile(r"(?i)(?<=[a-z])\d|(?<=\d)[a-z]")
_MIN_LENGTH = 3
_LANGUAGE = 6  # rare words lie so much more often near a common one than other common ones do
_MAX_VALUES = 50_000  # whose words are counted; the commonest come first
_SENTENCE = 12  # words
_MIN_SHARED = 0.5  # of the rows, in which another column must repeat a column's words
_REACH = 25  # columns of words to each side that may do so; all pairs would take quadratic time


def check(table: CellTable) -> Iterator[Evidence]:
    columns = {name: cells for name, cells in table.words() if _holds_names(cells)}
    split = {name: [_WORD.findall(t.casefold()) for t in c.texts] for name, c in columns.items()}
    # A word counts once for each value that holds it, so that a repeated slip stays rare.
    counts = {
        name: Counter(w for words in lists for w in set(words)) for name, lists in split.items()
    }
    everywhere = Counter(chain.from_iterable(each.elements() for each in counts.values()))
    names = list(columns)
    for index, (name, cells) in enumerate(columns.items()):
        if len(counts[name]) > 1:
            yield from _against_the_column(name, cells, split[name], counts[name], everywhere)
            neighbours = names[max(index - _REACH, 0) : index + _REACH + 1]
            near = {other: split[other] for other in neighbours}
            yield from _against_the_row(name, table, near, everywhere)


def _holds_names(cells: Coded) -> bool:
    """Whether a rare word in this column is more likely a slip than a word of its own.

    Where letters and digits take turns, as in a hash, a run of letters is no word. Sentences draw
    on a whole language, in which "ad" is no slip for "and".
    """
    some = cells.texts[:200]
    if sum(len(_JUNCTION.findall(text)) for text in some) >= 2 * len(some):
        return False
    return bool(np.median([len(text.split()) for text in some]) < _SENTENCE)


def _against_the_column(
    name: str, cells: Coded, split: list[list[str]], counts: Counter[str], everywhere: Counter[str]
) -> Iterator[Evidence]:
    """Pairs of words count as words too, so that a lost space is one more edit."""
    pairs = Counter(" ".join(pair) for words in split[:_MAX_VALUES] for pair in pairwise(words))
    vocabulary = {w: everywhere[w] for w in counts} | {p: n for p, n in pairs.items() if n > 1}
    strings, totals = list(vocabulary), np.array(list(vocabulary.values()))
    slips = find_slips(strings, totals, near_pairs(strings, totals))
    repairs = {
        strings[value]: (probability, strings[source], sureness)
        for value, source, probability, sureness in zip(*(e.tolist() for e in slips), strict=True)
        if " " not in strings[value] and len(strings[source]) >= _MIN_LENGTH and probability > 0.1
    }
    found = {}
    for value, (words, n_rows) in enumerate(zip(split, cells.counts.tolist(), strict=True)):
        if word := max(repairs.keys() & words, key=repairs.__getitem__, default=None):
            probability, source, sureness = repairs[word]
            # A slip is seldom made twice.
            probability /= probability + (1 - probability) * _LANGUAGE * n_rows**2
            found[value] = _suspicion(cells.texts[value], word, source, probability, sureness)
    yield from by_value("misspelling", name, cells, found)


def _against_the_row(
    name: str, table: CellTable, split: dict[str, list[list[str]]], everywhere: Counter[str]
) -> Iterator[Evidence]:
    """Where another column repeats this one's words, the rarer of two near spellings is wrong."""
    cells = table.cells[name]

    def words_of(column: str, row: int) -> list[str]:
        code = table.cells[column].codes[row]
        return split[column][code] if code >= 0 else []

    filled = np.flatnonzero(cells.codes >= 0)
    rare = filled[cells.counts[cells.codes[filled]] <= 2].tolist()
    if not rare:
        return
    some = filled[:: 1 + len(filled) // 100].tolist()
    shared = {
        other: np.mean([not {*words_of(name, r)}.isdisjoint(words_of(other, r)) for r in some])
        - np.mean(
            [not {*words_of(name, a)}.isdisjoint(words_of(other, b)) for a, b in pairwise(some)]
            or [True]
        )
        for other in split.keys() - {name}
    }
    others = sorted(other for other, share in shared.items() if share > _MIN_SHARED / 2)
    rows, found = [], []
    for row in rare if others else []:
        own, theirs = words_of(name, row), [w for other in others for w in words_of(other, row)]
        lacking = [w for w in theirs if w not in own and len(w) >= _MIN_LENGTH]
        for word in (w for w in own if w not in theirs and len(w) >= _MIN_LENGTH and lacking):
            near = process.extractOne(word, lacking, scorer=OSA.distance, score_cutoff=1)
            if near and everywhere[near[0]] > everywhere[word]:
                rows.append(row)
                found.append(_suspicion(cells.texts[cells.codes[row]], word, near[0], 0.95, 0.95))
                break
    if rows:
        yield by_row("misspelling", name, np.array(rows), np.array(found, object))


def _suspicion(text: str, word: str, source: str, probability: float, sureness: float) -> Suspicion:
    found = next((m for m in _WORD.finditer(text) if m[0].casefold() == word), None)
    if found is None:
        return Suspicion(probability, None, 0, f'in which "{word}" seems to be "{source}"')
    capitals = sum(map(str.isupper, found[0]))
    is_shouted = capitals > 1 and 2 * capitals > len(found[0])
    source = (
        source.upper() if is_shouted else source.title() if capitals or text.istitle() else source
    )
    repaired = text[: found.start()] + source + text[found.end() :]
    # The slip may have moved a letter across a space, which this repair would not undo.
    return Suspicion(
        probability, repaired, 0.9 * sureness, f'in which "{found[0]}" seems to be "{source}"'
    )
