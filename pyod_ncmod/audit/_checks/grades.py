"""Tell the suspect cells that something shows to be mistakes from those that are only unusual."""

from __future__ import annotations

import re
from collections.abc import Callable

from pyod_ncmod.audit._words import show

from .cells.typos import Language, own_words
from .findings import SuspectCell

_MAX_FRAGMENT = 4  # letters; the word lists have most strings that are so short
_CERTAIN = 0.99
_LIKELY_NON_WORD = 0.8  # the word lists add to what the column shows
_LIKELY = 0.9  # the least probability of a cell that is likely wrong
# A group has real exceptions, and a code that many cells have is a convention.
_NO_PROOF = "key", "group's value", "group is blank", "group is filled", "usual blank code"
_ADDRESS = re.compile(r"://|\bwww\.|\S@\S")
_BOUND = re.compile(r"\s*(?:[<>≤≥~]=? ?[\d.,]+|[\d.,]+\+)\s*")  # someone meant "<5" or "300+"


def is_likely_wrong(cell: SuspectCell, language: Callable[[], Language]) -> bool:
    """Whether a check of cells has shown a mistake. The table's language is found on demand."""
    if not cell.reason or cell.reason.name in _NO_PROOF:
        return False
    if cell.kind == "misspelling":
        return _is_misspelt(show(cell.written), cell.repair or "", cell.probability, language)
    return cell.probability >= _LIKELY and not _BOUND.fullmatch(show(cell.written))


def _is_misspelt(
    text: str, repair: str, probability: float, language: Callable[[], Language]
) -> bool:
    """Whether a text is a non-word beside a word, or else surely a fragment of its repair.

    A short text with one other letter, as DC beside NC, is a code or a word of its own.
    """
    is_fragment = all(len(word) <= _MAX_FRAGMENT for word in own_words(text, repair))
    is_substitution = len(text) == len(repair) and sorted(text.casefold()) != sorted(
        repair.casefold()
    )
    if is_fragment and not is_substitution and probability >= _CERTAIN:
        return True
    if _ADDRESS.search(text):  # its letters need be no words
        return False
    return probability >= _LIKELY_NON_WORD and language().shows_a_typo(text, repair)
