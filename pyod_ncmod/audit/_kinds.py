"""The kinds of suspect cells. They are known before any library is imported."""

from __future__ import annotations

from collections.abc import Iterable

# Each with the words that follow a count of such cells.
KINDS = {
    "misspelling": "misspelled",
    "variant": "in another case or spacing",
    "characters": "with broken characters",
    "shape": "malformed",
    "unit": "in another unit",
    "placeholder": "without a value",
    "relation": "against an exact relation",
    "dependency": "against another column",
    "blank": "wrongly blank",
    "sequence": "out of sequence",
    "unexpected": "unexpected",
}


def accepted_kinds(accept: str | Iterable[str] | None) -> list[str]:
    """Return one kind, or several, as a list. Raise a ``ValueError`` for any other name."""
    is_one = isinstance(accept, str) or not isinstance(accept, Iterable | None)
    kinds = [str(accept)] if is_one else list(accept or ())
    for kind in kinds:
        if kind not in KINDS:
            raise ValueError(f'Cannot accept "{kind}". The kinds are {", ".join(KINDS)}.')
    return kinds
