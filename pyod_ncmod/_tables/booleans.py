"""True and false."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from typing_extensions import Self

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array

from .cells import Sample, is_number, plain
from .column import STRAY, Column, Spelling

_PAIRS = [("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"), ("0", "1")]
_VALUES = {word: float(value) for pair in _PAIRS for value, word in enumerate(pair)}


@stored("boolean column", "blanks words")
@dataclass(frozen=True, kw_only=True)
class Boolean(Column):
    type = "boolean"
    noun = "true or false"
    is_numeric = True

    words: tuple[str, str] = ("False", "True")

    @classmethod
    def infer(cls, sample: Sample, spelling: Spelling, *, is_declared: bool) -> Self | None:
        """Unless the type is declared, yes and no are categories, and 0 and 1 are numbers."""
        if not (is_declared or all(plain(value) in _PAIRS[0] for value in sample.values)):
            return None
        seen = {_VALUES.get(text.lower()): text for text, _ in sample.texts.most_common()[::-1]}
        return cls(words=(seen.get(0, "False"), seen.get(1, "True")))

    def restore(self, values: Array) -> list[Any]:
        return [None if np.isnan(value) else bool(value > 0.5) for value in values]

    def convert(self, cells: pd.Series, values: Array) -> pd.Series:
        return pd.Series(values, cells.index)

    def _parse_text(self, text: str) -> float:
        return _VALUES.get(text.lower().removesuffix(".0"), STRAY)

    def _parse_value(self, value: Any) -> float:
        return float(value) if isinstance(value, bool | np.bool_) or is_number(value) else STRAY

    def _write(self, value: float) -> str:
        return self.words[value > 0.5]
