"""The language of a table, which tells a real word from a typo."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import chain, islice

import numpy as np

from pyod_ncmod._math.arrays import Array

SCRIPTS = {"LATIN": "Latn", "CYRILLIC": "Cyrl", "GREEK": "Grek"}  # alphabets with spaced words
# Beside a digit, as in a hash, a run of letters is no word.
WORD = re.compile(r"(?<![^\W_])[^\W\d_]+(?![^\W_])")
COMMON = 1e-6  # the frequency from which a word is real, and no typo that the lists have picked up
_SAMPLE_TEXTS = 200  # of each column


def word_frequencies(columns: Iterable[Iterable[str]]) -> dict[str, float]:
    """Return the list of the language that has the most of these columns' words as common ones."""
    import wordfreq

    texts = (text for column in columns for text in islice(column, _SAMPLE_TEXTS))
    hashes = [*{hash(word) for text in texts for word in words_of(text)}]
    lists = _common_words()
    code = max(["en", *lists], key=lambda code: np.isin(hashes, lists[code]).sum())
    return wordfreq.get_frequency_dict(code)


def words_of(text: str) -> list[str]:
    return [word.casefold() for word in WORD.findall(text)]


def own_words(text: str, other: str) -> list[str]:
    """Return the words of a text that another lacks."""
    return list(Counter(words_of(text)) - Counter(words_of(other)))


def hashed_lists(script: str, size: str) -> dict[str, Array]:
    """Return, for each language of one script, the hashes of the words in its list of that size.

    The words themselves would fill a gigabyte, and wordfreq's own look-up would keep them all.
    """
    import wordfreq
    from wordfreq.language_info import get_language_info

    return {
        code: np.fromiter(map(hash, chain.from_iterable(wordfreq.read_cBpack(file))), np.int64)
        for code, file in sorted(wordfreq.available_languages(size).items())
        if get_language_info(code)["script"] == script
    }


@cache
def _common_words() -> dict[str, Array]:
    lists = (hashed_lists(script, "small") for script in SCRIPTS.values())
    return {code: words for each in lists for code, words in each.items()}
