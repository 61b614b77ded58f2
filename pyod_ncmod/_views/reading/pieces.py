"""Cut a text into pieces that an encoder reads whole."""

from __future__ import annotations

import re
from collections.abc import Callable

# From the best place for a cut to the worst: after a line, a sentence, a word.
_BREAKS = [re.compile(pattern) for pattern in (r"\n+", r"[.!?]\s+|[。！？]", r"\s+")]  # noqa: RUF001


def cut(text: str, fits: Callable[[str], bool]) -> list[str]:
    """Return the pieces of a text, in order. It is halved until each of them ``fits``."""
    if len(text) < 2 or fits(text):
        return [text]
    middle = _best_break(text)
    return cut(text[:middle], fits) + cut(text[middle:], fits)


def _best_break(text: str) -> int:
    """Return the position of the best cut in the middle half of a text."""
    middle = len(text) // 2
    reach = len(text) // 4
    for pattern in _BREAKS:
        ends = [match.end() for match in pattern.finditer(text, middle - reach, middle + reach)]
        if ends:
            return min(ends, key=lambda end: abs(end - middle))
    return middle
