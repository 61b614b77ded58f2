"""Misspellings: a value an edit from a commoner one of its column, or a word of its table."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from math import prod

import numpy as np

from .channel import find_typos, near_pairs
from .check import CellTable, Evidence, Reason
from .language import COMMON, WORD, own_words, words_of

_KIND = "misspelling"
_NUMBERS = re.compile(r"[\d<>=+]+")
_NO_WORDS = re.compile(r"://|\bwww\.|\S@\S|^[A-Z]{1,4}$")  # an address or an abbreviation
_SHORT = 4  # letters; the word lists have most strings that are no longer
_SENTENCE = 12  # words; longer texts draw on a whole language, and are not checked
_CERTAIN = 0.99


def of_values(table: CellTable) -> Iterator[Evidence]:
    """Yield the cells whose whole value seems to be a typo of another in its column."""
    for name, cells in table.words():
        strings = [text.casefold() for text in cells.texts]
        pairs = near_pairs(strings, cells.counts)
        # Numbers lie an edit apart by nature, so a changed digit is no misspelling.
        is_spelled = [
            _NUMBERS.sub("", strings[a]) != _NUMBERS.sub("", strings[b]) for a, b in pairs
        ]
        for typo in find_typos(
            strings, cells.counts, pairs[np.array(is_spelled, bool)], table.is_real
        ):
            text = cells.texts[typo.value]
            repair = cells.texts[typo.source]
            is_certain = typo.probability >= _CERTAIN and _is_fragment(text, repair)
            is_proof = is_certain or _is_non_word(text, repair, table)
            reason = Reason("near value", (repair,), is_proof=is_proof)
            for row in cells.rows[typo.value]:
                yield Evidence(row, name, _KIND, typo.probability, reason, repair, typo.confidence)


def of_words(table: CellTable) -> Iterator[Evidence]:
    """Yield the cells with a word that the language lacks, an edit from one that the table has."""
    split = {
        name: [words_of(text) for text in cells.texts]
        for name, cells in table.words()
        if np.median([len(text.split()) for text in cells.texts] or 0) < _SENTENCE
    }
    # A word counts once for each value that holds it, and once more if the language lists it.
    values = (words for column in split.values() for words in column)
    vocabulary = Counter(word for words in values for word in dict.fromkeys(words))
    strings = list(vocabulary)
    counts = np.array([n + (word in table.frequencies) for word, n in vocabulary.items()], int)
    typos = {
        strings[typo.value]: typo
        for typo in find_typos(strings, counts, near_pairs(strings, counts), table.is_real)
        if _is_non_word(strings[typo.value], strings[typo.source], table)
    }
    for name, column in split.items():
        cells = table.cells[name]
        for value, words in enumerate(column):
            for typo in (typos[word] for word in words if word in typos):
                text = cells.texts[value]
                word, source, repair = _replaced(text, strings[typo.value], strings[typo.source])
                is_proof = not (_NO_WORDS.search(text) or _NO_WORDS.search(word))
                reason = Reason("near word", (word, source), is_proof=is_proof)
                # A typo is seldom copied to other rows.
                doubt = (1 - typo.probability) * cells.counts[value] ** 2
                probability = typo.probability / (typo.probability + doubt)
                for row in cells.rows[value]:
                    yield Evidence(row, name, _KIND, probability, reason, repair, typo.confidence)


def _is_non_word(text: str, repair: str, table: CellTable) -> bool:
    """Whether a repair turns a rare word, which is no listed inflection, into commoner ones."""
    typos = {word: table.frequencies.get(word, 0) for word in own_words(text, repair)}
    words = {word: table.frequencies.get(word, 0) for word in own_words(repair, text)}
    is_rare = any(
        frequency < COMMON and not (frequency and typo.startswith(tuple(words)))
        for typo, frequency in typos.items()
    )
    return is_rare and prod(typos.values()) < prod(words.values()) and not _NO_WORDS.search(text)


def _is_fragment(text: str, repair: str) -> bool:
    """Whether a text is too short for the lists to judge, and has only letters of its repair.

    With another letter it is a code or a name of its own, as DC is beside NC, and NNE beside NE.
    """
    is_short = all(len(word) <= _SHORT for word in own_words(text, repair))
    return is_short and Counter(text.casefold()) <= Counter(repair.casefold())


def _replaced(text: str, word: str, source: str) -> tuple[str, str, str]:
    """Return a word as a text has it, its source in the same case, and the text with that."""
    written = next((each for each in WORD.findall(text) if each.casefold() == word), word)
    n_capitals = sum(map(str.isupper, written))
    if n_capitals > max(len(written) / 2, 1):
        source = source.upper()
    elif n_capitals or text.istitle():
        source = source.title()
    return (
        written,
        source,
        WORD.sub(lambda match: source if match[0] == written else match[0], text),
    )
