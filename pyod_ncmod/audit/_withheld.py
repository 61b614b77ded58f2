"""What a stored check keeps of the columns that it does not check: none of their cells."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from pyod_ncmod._tables.unused import Ignored

from ._checks.cells.check import Coded
from ._checks.cells.shapes import TO_SHAPE
from ._checks.detectors import FittedDetector
from ._gate.profiles import Profile

_REASON = "left out at the first check"


def profiles_without(profiles: dict[str, Profile], ignored: Collection[str]) -> dict[str, Profile]:
    """Return the profiles without any cell of a column that is left out.

    A constant's profile has its value, and the reason why a column was unreadable quotes it.
    """
    result = dict(profiles)
    for name, known in profiles.items():
        if known.column.type == "constant" and name in ignored:
            result[name] = Profile(Ignored(), known.n_rows)
        elif isinstance(known.column, Ignored) and known.column.reason != Ignored.reason:
            result[name] = replace(known, column=replace(known.column, reason=_REASON))
    return result


def memory_without(
    memory: Mapping[str, Coded], types: Mapping[str, str], ignored: Collection[str]
) -> dict[str, Coded]:
    """Return the remembered cells without ids and ignored columns.

    Ids leave their shapes, and a constant its one value, by which later cells are checked.
    """
    result = {name: cells for name, cells in memory.items() if name not in ignored}
    for name, cells in result.items():
        if types[name] == "id":
            result[name] = _shapes_of(cells)
        elif types[name] == "constant":
            result[name] = Coded(np.where(cells.codes == 0, 0, -1), cells.texts[:1])
    return result


def _shapes_of(ids: Coded) -> Coded:
    """Return a column with "A9999" for "J0017". An id whose shape would show a letter is blank."""
    found = [text.translate(TO_SHAPE) for text in ids.texts]
    kept = [None if re.search(r"[^\W_aA9]", shape) else shape for shape in found]
    codes, texts = pd.factorize(np.array(kept, object))
    return Coded(np.append(codes, -1)[ids.codes].astype(np.int32), texts.tolist())


def detector_without(fitted: FittedDetector, is_shown: list[bool]) -> FittedDetector:
    """Return a detector whose rows to show are blank in each column that is not marked."""
    rows = {
        position: [cell if shown else "" for cell, shown in zip(row, is_shown, strict=True)]
        for position, row in fitted.reference_texts.items()
    }
    return replace(fitted, reference_texts=rows)
