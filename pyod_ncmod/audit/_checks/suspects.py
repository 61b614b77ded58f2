"""From scores to the rows that are worth reviewing, each with the cells that speak against it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod.audit._read.parsed import Parsed

from .detectors import DetectorInput, FittedDetector, ScoredJoin, ScoredRows
from .findings import SuspectCell

_N_SIMILAR = 3
_ROWS_PER_RECORD = 4  # more would count one record as many discoveries, and so lower the bar

_Selection = list[tuple[FittedDetector, Array]]  # detectors, each with the rows that it chose


class SuspectRow(NamedTuple):
    """A detector's evidence against a row."""

    position: int
    score: float
    probability: float  # that it has the fault which the detector seeks
    estimates: list[dict[str, Any]]  # lines of ``Explanation.cells``, worst first
    rivals: list[str]  # other columns whose repair would do as well as that of the first cell
    is_mismatch: bool  # its sides do not belong together
    has_suspect_record: bool  # half of the rows that share its record do not fit it
    similar: list[list[str]]  # training rows

    @property
    def strength(self) -> tuple[bool, float]:
        """What decides between two joins' cases against the row."""
        return self.has_suspect_record, self.score

    def cells(self, table: Parsed) -> list[SuspectCell]:
        """Return its cells, worst first, with dates and angles as the table has them."""
        cells = []
        for line in self.estimates:
            name = line["column"]
            estimates = {key: line[key] for key in ("expected", "low", "high")}
            if name in table.shifts:
                shift = table.shifts[name][self.position]
                if table.columns[name].type == "date":
                    shift = pd.Timedelta(seconds=shift)
                estimates = {key: value + shift for key, value in estimates.items()}
            written = table.written[name].iat[self.position]
            value = table.values[name].iat[self.position]
            column = table.columns[name]
            cells.append(
                SuspectCell(
                    self.position, name, column, written, value, score=line["score"], **estimates
                )
            )
        return cells


def suspect_rows(join: ScoredJoin, fdr: float, is_wrong: Array) -> list[SuspectRow]:
    """Return the rows that a join's detectors select, and those that ``is_wrong`` marks.

    A row that several detectors select is explained by the first.
    """
    data = join.data
    scores = join.scores
    records = data.records + 1  # 0 for none
    by_record = _select(scores.of_records, fdr, _is_early_in_record(records))
    has_wrong_record = _has_suspect_record(records, by_record)
    by_row = _select(scores.of_rows, fdr, ~has_wrong_record)
    has_suspect_record = has_wrong_record | _has_suspect_record(records, by_row)
    has_row_score = np.zeros(len(records), bool)
    for scored in scores.of_rows:
        has_row_score[scored.members] = True
    goes_by_record = has_wrong_record | ~has_row_score

    everything = [*scores.of_cells, *scores.of_rows, *scores.of_records]
    chosen = [(fitted, rows[~has_wrong_record[rows]]) for fitted, rows in by_row]
    chosen += [(fitted, rows[goes_by_record[rows]]) for fitted, rows in by_record]
    chosen += _select(scores.of_cells, fdr, ~has_suspect_record)
    chosen += [(scored.fitted, scored.members[is_wrong[scored.members]]) for scored in everything]

    probabilities = {id(each.fitted): _probabilities(each, len(records)) for each in everything}
    is_left = np.ones(len(records), bool)
    found: list[SuspectRow] = []
    for fitted, rows in chosen:
        rows = rows[is_left[rows]]
        if len(rows):
            found += _explained(fitted, data, rows, has_suspect_record, probabilities[id(fitted)])
            is_left[rows] = False
    return found


def likelier_partners(pairs: ScoredJoin, rows: Array) -> Array:
    """Return, for each of ``rows``, the row whose right side suits its left better, or -1."""
    if not len(rows):
        return rows
    found = np.full(len(pairs.data.table), -1)
    for fitted, members, *_ in pairs.scores.of_rows:
        asked = np.flatnonzero(np.isin(members, rows))
        partners = fitted.detector.find_partners(pairs.data.take(members), asked)
        found[members[asked]] = np.where(partners >= 0, members[partners], -1)
    return found[rows]


def _probabilities(scored: ScoredRows, n_rows: int) -> Array:
    """Return each row's probability of a fault, or 0 if it was not scored."""
    result = np.zeros(n_rows)
    result[scored.members] = scored.decisions.probabilities(scored.scores)
    return result


def _select(parts: list[ScoredRows], fdr: float, is_counted: Array) -> _Selection:
    """Return each detector with its rows above one threshold, which the counted rows set."""
    if not parts:
        return []
    scores = np.concatenate([part.scores[is_counted[part.members]] for part in parts])
    threshold = scores[parts[0].decisions.select(scores, fdr)].min(initial=np.inf)
    return [(part.fitted, part.members[part.scores >= threshold]) for part in parts]


def _is_early_in_record(records: Array) -> Array:
    """Mark the first few rows of each record."""
    return pd.Series(records).groupby(records).cumcount().to_numpy() < _ROWS_PER_RECORD


def _has_suspect_record(records: Array, selected: _Selection) -> Array:
    """Mark the rows of each record that several rows share, and half of them do not fit."""
    sizes = np.bincount(records)
    chosen = [row for _, rows in selected for row in rows]
    n_chosen = np.bincount(records[chosen], minlength=len(sizes))
    is_suspect = (n_chosen > 1) & (2 * n_chosen >= sizes)
    return is_suspect[records] & (records > 0)


def _explained(
    fitted: FittedDetector,
    data: DetectorInput,
    rows: Array,
    has_suspect_record: Array,
    probabilities: Array,
) -> Iterator[SuspectRow]:
    """Yield the evidence against ``rows``. The last two arguments cover the whole table."""
    explanation = fitted.detector.explain(data.take(rows), n_neighbors=_N_SIMILAR, diagnose=False)
    estimates: list[list[dict[str, Any]]] = [[] for _ in rows]
    if explanation.judged_columns:
        for line in explanation.cells(len(explanation.judged_columns)).to_dict("records"):
            estimates[line["row"]].append(line)
    # An encoded text has no estimate, but a finding can still show it.
    has_text = data.table.values[data.encoded].iloc[rows].notna().to_numpy()
    unjudged = {"expected": None, "low": None, "high": None, "score": -np.inf}
    for index, column in zip(*np.nonzero(has_text), strict=True):
        estimates[index].append({"column": data.encoded[column], **unjudged})
    rivals = explanation.rivals()
    has_sides = (data.records[rows] >= 0) | (fitted.detector.task_ == "pairs")
    is_mismatch = has_sides & (explanation.parts["disagreement"] > explanation.score / 2)
    for index, position in enumerate(rows.tolist()):
        similar = explanation.consensus_neighbors[index]
        yield SuspectRow(
            position=position,
            score=float(explanation.score[index]),
            probability=float(probabilities[position]),
            estimates=estimates[index],
            rivals=rivals[index],
            is_mismatch=bool(is_mismatch[index]),
            has_suspect_record=bool(has_suspect_record[position]),
            similar=[fitted.reference_texts[row] for row in similar[similar >= 0]],
        )
