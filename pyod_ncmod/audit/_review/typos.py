"""Which repairs of a spelling are safe to make unasked."""

from __future__ import annotations

import unicodedata
from collections import Counter
from functools import cache

import numpy as np

from pyod_ncmod._math.arrays import Array
from pyod_ncmod.audit._checks.cells.language import SCRIPTS, hashed_lists

_MIN_LETTERS = 4  # a shorter word is as likely an abbreviation, a code or a Roman number
_PUNCTUATION = ',;:!?()"'  # which may stand beside a word; a full stop marks an abbreviation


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
    script = SCRIPTS.get(unicodedata.name(token[0], "").partition(" ")[0])
    if script is None:
        return False
    known = _hashes(script)
    place = np.searchsorted(known, hash(token))
    return bool(place < len(known) and known[place] == hash(token))


@cache
def _hashes(script: str) -> Array:
    """Return the sorted hashes of all words and names in the languages of one script."""
    return np.sort(np.concatenate(list(hashed_lists(script, "best").values())))
