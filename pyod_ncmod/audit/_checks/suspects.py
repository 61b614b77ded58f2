"""From scores to the rows that are worth reviewing, each with the cells that speak against it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.mixture import most_probable

from .judges import CheckedTable, Judge, Scored, Scores

_N_SIMILAR = 3
_MODEL_TRUST = 0.95  # real tables have exceptions that no decoy shows
_FAIRLY_SURE = 0.75
_NO_VERDICT = {"expected": None, "low": None, "high": None, "score": -np.inf}
_ROWS_PER_RECORD = 4  # more would count one record as many discoveries, and so lower the bar


class Suspect(NamedTuple):
    position: int
    score: float
    probability: float  # that it has the fault which its judge seeks
    cells: list[dict[str, Any]]  # lines of ``Explanation.cells``, worst first
    rivals: list[str]  # other columns whose repair would do as well as that of the first cell
    is_mismatch: bool  # its sides do not belong together
    has_suspect_record: bool  # half of the rows that share its record do not fit it
    similar: list[list[str]]  # training rows


def suspects(table: CheckedTable, scores: Scores, fdr: float, facts: Array) -> list[Suspect]:
    """The rows that ``facts`` marks are known to be wrong, whatever their scores."""
    records = table.records + 1
    by_record = _select(scores.of_records, fdr, _first_rows(records))
    is_held = _suspect_records(records, by_record)
    by_row = _select(scores.of_rows, fdr, ~is_held)
    is_suspect = is_held | _suspect_records(records, by_row)
    is_judged = np.zeros(len(records), bool)
    for scored in scores.of_rows:
        is_judged[scored.members] = True
    chosen = [(judge, rows[~is_held[rows]]) for judge, rows in by_row]
    chosen += [(judge, rows[(is_held | ~is_judged)[rows]]) for judge, rows in by_record]
    chosen += _select(scores.of_cells, fdr, ~is_suspect)
    everything = (*scores.of_cells, *scores.of_rows, *scores.of_records)
    chosen += [(scored.judge, scored.members[facts[scored.members]]) for scored in everything]
    probabilities = {
        id(scored.judge): _probabilities(scored, len(records)) for scored in everything
    }
    is_left, found = np.ones(len(records), bool), list[Suspect]()
    for judge, rows in chosen:
        if len(rows := rows[is_left[rows]]):
            found += _describe(judge, table, rows, is_suspect, probabilities[id(judge)])
            is_left[rows] = False
    return found


def likelier_partners(table: CheckedTable, scores: Scores, rows: Array) -> Array:
    """Return, for each of ``rows``, the row whose right side suits its left better, or -1."""
    found = np.full(len(table.inputs.values), -1)
    for judge, members, *_ in scores.of_rows if len(rows) else []:
        asked = np.flatnonzero(np.isin(members, rows))
        partners = judge.detector.find_partners(table.take(members), asked)
        found[members[asked]] = np.append(members, -1)[partners]
    return found[rows]


def likeliest_cells(by_checks: pd.DataFrame, by_model: pd.DataFrame, fdr: float) -> pd.DataFrame:
    """Join two lists of cells, each with a ``position``, ``column``, ``kind`` and ``probability``.

    The model also suspects the cells that a wrong one misleads it about, so it yields to a check
    that is fairly sure of another cell of the row.
    """
    place = ["position", "column"]
    by_model = by_model.astype({"position": int, "probability": float})
    by_model["probability"] *= _MODEL_TRUST
    is_conflict = by_checks["kind"].isin(["dependency", "blank"])
    is_misleading = is_conflict & (by_checks["probability"] > _FAIRLY_SURE)
    is_known = by_model.set_index(place).index.isin(by_checks.set_index(place).index)
    by_model = by_model[is_known | ~by_model["position"].isin(by_checks["position"][is_misleading])]
    lines = pd.concat([by_checks.astype(object), by_model.astype(object)], ignore_index=True)
    doubt = (1 - lines["probability"].astype(float)).groupby([lines[name] for name in place])
    is_first = (lines["probability"] >= _FAIRLY_SURE / 2) | (lines.index >= len(by_checks))
    lines = lines.assign(probability=1 - doubt.transform("prod"), is_first=is_first)
    lines = lines.sort_values("is_first", ascending=False, kind="stable").drop_duplicates(place)
    lines = lines[most_probable(lines["probability"].to_numpy(float), fdr)]
    return lines.sort_values("probability", ascending=False, kind="stable").reset_index(drop=True)


def _probabilities(scored: Scored, n_rows: int) -> Array:
    result = np.zeros(n_rows)
    result[scored.members] = scored.decisions.probabilities(scored.scores)
    return result


def _select(parts: list[Scored], fdr: float, counts: Array) -> list[tuple[Judge, Array]]:
    """Return each judge with its rows above one bar, which the rows marked in ``counts`` set."""
    if not parts:
        return []
    scores = np.concatenate([part.scores[counts[part.members]] for part in parts])
    bar = scores[parts[0].decisions.select(scores, fdr)].min(initial=np.inf)
    return [(part.judge, part.members[part.scores >= bar]) for part in parts]


def _first_rows(records: Array) -> Array:
    order = np.argsort(records, kind="stable")
    places = np.arange(len(records)) - np.searchsorted(records[order], records[order])
    return (places < _ROWS_PER_RECORD)[np.argsort(order)]


def _suspect_records(records: Array, selected: list[tuple[Judge, Array]]) -> Array:
    """Mark the rows of each record that several rows share, and half of them do not fit."""
    sizes, chosen = np.bincount(records), [row for _, rows in selected for row in rows]
    n_chosen = np.bincount(records[chosen], minlength=len(sizes))
    return ((n_chosen > 1) & (2 * n_chosen >= sizes))[records] & (records > 0)


def _describe(
    judge: Judge, table: CheckedTable, rows: Array, is_suspect: Array, probabilities: Array
) -> Iterator[Suspect]:
    explanation = judge.detector.explain(table.take(rows), n_neighbors=_N_SIMILAR, diagnose=False)
    rivals = explanation.rivals()
    lines = [list[dict[str, Any]]() for _ in rows]
    if explanation.judged_columns:
        for line in explanation.cells(len(explanation.judged_columns)).to_dict("records"):
            lines[line["row"]].append(line)
    # An encoded text has no verdict of its own, but a finding can still show it.
    texts = table.inputs.values[table.encoded].iloc[rows].notna()
    for index, column in zip(*np.nonzero(texts.to_numpy()), strict=True):
        lines[index].append({"column": table.encoded[column], **_NO_VERDICT})
    is_apart = explanation.parts["disagreement"] > explanation.score / 2
    is_apart &= (table.records[rows] >= 0) | (judge.detector.task_ == "pairs")
    for index, position in enumerate(rows.tolist()):
        similar = explanation.consensus_neighbors[index]
        yield Suspect(
            position=position,
            score=float(explanation.score[index]),
            probability=float(probabilities[position]),
            cells=lines[index],
            rivals=rivals[index],
            is_mismatch=bool(is_apart[index]),
            has_suspect_record=bool(is_suspect[position]),
            similar=[judge.training_rows[row] for row in similar[similar >= 0]],
        )
