"""One list of suspect cells, from the checks of cells and from the detectors."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pyod_ncmod._math.mixture import most_probable
from pyod_ncmod._tables.column import Column
from pyod_ncmod.audit._read.parsed import Parsed

from .findings import SuspectCell, positions_of

_MODEL_TRUST = 0.95  # real tables have exceptions that no decoy shows
_FAIRLY_SURE = 0.75
_LIKELY = 0.9  # the least probability of a cell that is likely wrong
_CONFLICTS = "dependency", "blank", "relation"  # the kinds that set a cell against its row
_PLACE = ["rows", "column"]


def list_cells(
    table: Parsed, evidence: pd.DataFrame, by_model: list[SuspectCell], fdr: float
) -> list[SuspectCell]:
    """Return the cells that are likely enough to be wrong, likeliest first.

    ``evidence`` has the fields of ``Evidence``, and ``by_model`` the detectors' culprits.
    """
    evidence = evidence.reset_index(drop=True)
    probabilities = _likeliest(evidence, by_model, fdr)
    cells = dict(enumerate(by_model, len(evidence)))
    cells.update(_from_evidence(table, evidence[evidence.index.isin(probabilities.index)]))
    listed = []
    for number, probability in probabilities.items():
        cell = cells[number]
        is_shown = bool(cell.reason and cell.reason.is_proof and probability >= _LIKELY)
        listed.append(
            replace(cell, probability=probability, likely_wrong=cell.likely_wrong or is_shown)
        )
    return listed


def _likeliest(evidence: pd.DataFrame, by_model: list[SuspectCell], fdr: float) -> pd.Series:
    """Return the probabilities of the selected cells, highest first.

    The index numbers the lines of ``evidence``, and then the cells of ``by_model``.
    """
    checked = evidence[[*_PLACE, "probability"]].astype({"rows": int, "probability": float})
    modelled = pd.DataFrame(
        {
            "rows": positions_of(by_model),
            "column": np.array([cell.name for cell in by_model], object),
            "probability": _MODEL_TRUST * np.array([cell.probability for cell in by_model], float),
        },
        index=len(evidence) + np.arange(len(by_model)),
    )
    # The model also suspects the cells that a wrong one misleads it about, so it yields to a check
    # that is fairly sure of another cell of the row.
    is_misleading = evidence["kind"].isin(_CONFLICTS) & (checked["probability"] > _FAIRLY_SURE)
    is_misled = modelled["rows"].isin(checked["rows"][is_misleading])
    is_checked = modelled.set_index(_PLACE).index.isin(checked.set_index(_PLACE).index)
    modelled = modelled[is_checked | ~is_misled]

    # Where both suspect a cell, the check speaks for it unless it is far from sure.
    is_weak = checked["probability"] < _FAIRLY_SURE / 2
    lines = pd.concat([checked[~is_weak], modelled, checked[is_weak]])
    doubts = (1 - lines["probability"]).groupby([lines[name] for name in _PLACE])
    probabilities = (1 - doubts.transform("prod"))[~lines.duplicated(_PLACE)]
    selected = probabilities[most_probable(probabilities.to_numpy(float), fdr)]
    return selected.sort_values(ascending=False, kind="stable")


def _from_evidence(table: Parsed, evidence: pd.DataFrame) -> Iterator[tuple[int, SuspectCell]]:
    """Yield the cell of each line, under the line's number."""
    for name, lines in evidence.groupby("column"):
        column = table.columns[name]
        rows = lines["rows"].to_numpy(int)
        written = table.written[name].iloc[rows].astype(object).tolist()
        values = np.zeros(len(rows))
        if name in table.values:
            values = table.values[name].to_numpy()[rows]
        repairs = lines["expected"].astype(object).where(lines["expected"].notna(), None)
        expected = _as_values(column, repairs)
        for index, (line, repair) in enumerate(zip(lines.itertuples(), repairs, strict=True)):
            cell = SuspectCell(
                position=int(line.rows),
                name=name,
                column=column,
                written=written[index],
                value=values[index],
                expected=expected[index],
                kind=line.kind,
                probability=line.probability,
                reason=line.reason,
                repair=repair,
                confidence=float(line.confidence),
            )
            yield line.Index, cell


def _as_values(column: Column, repairs: pd.Series) -> list[object]:
    """Return repairs as values of their column's type, as a detector's estimates are."""
    if column.is_spelled:
        return repairs.tolist()
    values = column.parse(repairs)
    is_known = np.isfinite(values)
    restored = column.restore(np.where(is_known, values, np.nan))
    return [value if known else None for value, known in zip(restored, is_known, strict=True)]
