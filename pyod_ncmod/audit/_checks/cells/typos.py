"""Tell a typo from a real word, a name or a code that only lies near a commoner one."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice

import numpy as np

from pyod_ncmod._math.arrays import Array

_SCRIPTS = {"LATIN": "Latn", "CYRILLIC": "Cyrl", "GREEK": "Grek"}  # alphabets with spaced words
_MIN_LETTERS = 4  # a shorter word is as likely an abbreviation, a code or a Roman number
_PUNCTUATION = ',;:!?()"'  # which may stand beside a word; a full stop marks an abbreviation
_SAMPLE_TEXTS = 200  # of each column, which show the table's language
_COMMON = 3.0  # the Zipf frequency of a word that occurs once in a million

WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True)
class Language:
    """The language of a table, which tells a real word from a typo."""

    code: str

    @classmethod
    def of(cls, columns: Iterable[Iterable[str]]) -> Language:
        """Return the language that has the most of these columns' words among its common ones."""
        texts = (text for column in columns for text in islice(column, _SAMPLE_TEXTS))
        hashes = [*{hash(word) for text in texts for word in WORD.findall(text.casefold())}]
        lists = {
            code: words for script in _SCRIPTS.values() for code, words in _lists(script, "small")
        }
        return cls(max(["en", *lists], key=lambda code: np.isin(hashes, lists[code]).sum()))

    def is_common(self, word: str) -> bool:
        return self._frequency(word) >= _COMMON

    def shows_a_typo(self, text: str, repair: str) -> bool:
        """Whether a repair turns what is no common word into words that are commoner."""
        rarest_typo = min(map(self._frequency, own_words(text, repair)), default=_COMMON)
        rarest_word = min(map(self._frequency, own_words(repair, text)), default=_COMMON)
        return rarest_typo < min(rarest_word, _COMMON)

    def _frequency(self, word: str) -> float:
        import wordfreq

        return float(wordfreq.zipf_frequency(word, self.code))


def own_words(text: str, other: str) -> list[str]:
    """Return the words of a text that another lacks."""
    return list(Counter(WORD.findall(text.casefold())) - Counter(WORD.findall(other.casefold())))


def is_typo(text: str, repair: str) -> bool:
    """Return whether a repair only turns letters that are no word in any language into a word.

    That the lists lack a string means something only where they know its repair. They know neither
    of two product codes, nor of two words of a language that they do not cover.
    """
    ours = Counter(_tokens(text))
    theirs = Counter(_tokens(repair))
    typos = list(ours - theirs)
    words = list(theirs - ours)
    if not typos or not words or not all(token.isalpha() for token in typos + words):
        return False
    if len("".join(words)) < _MIN_LETTERS:
        return False
    # Another last letter makes an inflection or a variant, as in Kowalska or ModelS.
    if any(typo[:-1] in (word, word[:-1]) for typo in typos for word in words):
        return False
    # So does an affix, which the lists may lack: uninvoiced, XSmall. Words run together are a typo.
    if typos != ["".join(words)] and any(word in typo for typo in typos for word in words):
        return False
    return all(map(_is_word, words)) and not any(map(_is_word, typos))


def _tokens(text: str) -> list[str]:
    """Split at spaces and hyphens only, so that an address or a path stays one token."""
    text = unicodedata.normalize("NFC", text.casefold())
    for mark in _PUNCTUATION + "-":
        text = text.replace(mark, f" {mark} ")
    return text.split()


def _is_word(token: str) -> bool:
    """Whether any language of the token's script lists it."""
    script = _SCRIPTS.get(unicodedata.name(token[0], "").partition(" ")[0])
    if script is None:
        return False
    known = _hashes(script)
    place = np.searchsorted(known, hash(token))
    return bool(place < len(known) and known[place] == hash(token))


@cache
def _hashes(script: str) -> Array:
    """Return the sorted hashes of all words and names in the languages of one script."""
    return np.sort(np.concatenate([words for _, words in _lists.__wrapped__(script, "best")]))


@cache
def _lists(script: str, size: str) -> list[tuple[str, Array]]:
    """Return each language of one script, with the hashes of the words in its list of that size.

    The words themselves would fill a gigabyte, and wordfreq's own look-up would keep them all.
    """
    import wordfreq
    from wordfreq.language_info import get_language_info

    return [
        (code, np.fromiter(map(hash, chain.from_iterable(wordfreq.read_cBpack(file))), np.int64))
        for code, file in sorted(wordfreq.available_languages(size).items())
        if get_language_info(code)["script"] == script
    ]
