"""One list of suspect cells, from the checks of cells and from the detectors."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._tables.column import STRAY
from pyod_ncmod.audit._read.parsed import Parsed
from pyod_ncmod.audit._words import quoted, show

from .reasons import Verdict
from .suspects import likeliest_cells

COLUMNS = ["column", "value", "expected", "kind", "probability", "reason"]
_FIELDS = [*COLUMNS, "position", "repair", "sureness"]


def list_cells(
    table: Parsed, lines: pd.DataFrame, verdicts: Iterable[Verdict], fdr: float
) -> pd.DataFrame:
    """Return ``COLUMNS``, likeliest first, with each cell's ``position``, its ``repair`` as text,
    and the ``sureness`` of that. ``lines`` are those of the checks of cells.
    """
    by_model = [
        (
            cell.name,
            cell.written,
            cell.expected,
            "unexpected",
            probability,
            cell.reason,
            position,
            None,
            0.0,
        )
        for position, probability, cells in (
            (v.position, v.cell_probability, v.culprits) for v in verdicts
        )
        for cell in cells
    ]
    checked = lines.rename(columns={"rows": "position", "expected": "repair"})
    found = likeliest_cells(checked, pd.DataFrame(by_model, columns=_FIELDS, dtype=object), fdr)
    is_bare = found["kind"] != "unexpected"
    for name, own in found[is_bare].groupby("column"):
        values = table.written[name].iloc[own["position"].to_numpy(int)].astype(object).tolist()
        is_text = table.columns[name].is_spelled | (own["probability"] == 1)
        shown = [
            "blank" if kind == "blank" else quoted(value) if as_text else show(value)
            for value, kind, as_text in zip(values, own["kind"], is_text, strict=True)
        ]
        reasons = [f"{name} is {a}, {b}" for a, b in zip(shown, own["reason"], strict=True)]
        for field, cells in {
            "value": values,
            "reason": reasons,
            "expected": _expected(table, name, own["repair"]),
        }.items():
            found.loc[own.index, field] = pd.Series(cells, own.index, object)
    return found[_FIELDS].astype({"probability": float, "position": int, "sureness": float})


def _expected(table: Parsed, name: str, repairs: pd.Series) -> list[object]:
    """A repair is a value of its column's type, as a detector's estimate is."""
    column, texts = table.columns[name], repairs.astype(object).where(repairs.notna(), None)
    if column.is_spelled:
        return texts.tolist()
    values: Array = column.parse(texts)
    is_known = np.isfinite(values)
    restored = column.restore(np.where(values == STRAY, np.nan, values))
    return [value if known else None for value, known in zip(restored, is_known, strict=True)]
