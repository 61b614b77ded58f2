"""True and false."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from typing_extensions import Self

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array

from .cells import Sample, is_number, plain
from .column import STRAY, Column, Spelling

_VALUES = dict.fromkeys(["false", "no", "n", "f", "0"], 0.0)
_VALUES |= dict.fromkeys(["true", "yes", "y", "t", "1"], 1.0)


@stored("boolean column", "blanks words")
@dataclass(frozen=True, kw_only=True)
class Boolean(Column):
    """A column of truth values, read as 0 and 1."""

    type = "boolean"
    noun = "true or false"
    is_numeric = True

    words: tuple[str, str] = ("False", "True")  # as the column spells them

    @classmethod
    def infer(cls, sample: Sample, spelling: Spelling, *, is_declared: bool) -> Self | None:
        """Return the column if its cells say true and false, or if the type is declared.

        Unless the type is declared, yes and no are categories, and 0 and 1 are numbers.
        """
        if not (is_declared or all(plain(value) in ("false", "true") for value in sample.values)):
            return None
        commonest: dict[float | None, str] = {}
        for text, _ in sample.texts.most_common():
            commonest.setdefault(_VALUES.get(text.lower()), text)
        return cls(words=(commonest.get(0, "False"), commonest.get(1, "True")))

    def restore(self, values: Array) -> list[Any]:
        return [None if np.isnan(value) else bool(value > 0.5) for value in values]

    def _parse_text(self, text: str) -> float:
        return _VALUES.get(text.lower().removesuffix(".0"), STRAY)

    def _parse_value(self, value: Any) -> float:
        return float(value) if isinstance(value, bool | np.bool_) or is_number(value) else STRAY

    def _write(self, value: float) -> str:
        false, true = self.words
        return true if value > 0.5 else false
