"""The detectors behind a check.

One learns from all rows, and finds a row that does not fit. It would learn a much repeated record
by heart, so for a join others learn without a share of the records each, and judge those.
"""

from __future__ import annotations

import copy
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._data.views import Array
from .._estimators.ncmod import NCMOD
from .._scoring.decisions import Decisions
from .._storage import stored
from ._parsed import Parsed
from ._words import show

_MIN_RECORDS = 40  # fewer are more like categories, which only their own rows can describe
_N_FOLDS = 4


@stored("judge", "detector training_rows")
@dataclass(frozen=True)
class Judge:
    detector: NCMOD
    training_rows: dict[int, list[str]]  # as text, to show beside a finding


class Scored(NamedTuple):
    judge: Judge
    members: Array  # the positions of the rows that it scored
    scores: Array


class Scores(NamedTuple):
    """The scores of one table, and the decisions that go with them."""

    of_rows: list[Scored]
    row_decisions: Decisions
    of_records: list[Scored]
    record_decisions: Decisions | None


class Table(NamedTuple):
    rows: Parsed  # joined, and without their keys
    views: Callable[[pd.DataFrame], Any]  # puts rows in the form that the detectors take
    has_cells: Array  # (n_rows,)
    keys: Array  # (n_rows,): of the row's record, as text; None where it has no record

    def take(self, rows: Array) -> Any:
        return self.views(self.rows.inputs.iloc[rows])


@stored("judges", "main by_fold held_out_scores known_keys")
@dataclass(frozen=True)
class Judges:
    main: Judge
    by_fold: list[Judge] = field(default_factory=list)
    held_out_scores: Array = field(default_factory=lambda: np.empty(0))
    known_keys: list[str] = field(default_factory=list)

    @classmethod
    def fit(cls, table: Table, **params: Any) -> Judges:
        """``params`` are those of NCMOD."""
        main = _fit_judge(table, np.flatnonzero(table.has_cells), params)
        joined = np.flatnonzero(table.has_cells & pd.notna(table.keys))
        keys = pd.Series(table.keys[joined], joined).sample(frac=1, random_state=0)
        n_records = keys.nunique()
        if not _MIN_RECORDS <= n_records < len(keys):
            return cls(main)
        # The fewer the records, the sooner their repeats are learnt by heart.
        keys = keys.groupby(keys).head(int(np.clip(n_records // 30, 3, 8)))[:8192]
        rows, folds = keys.index.to_numpy(), _folds(keys.to_numpy())
        by_fold = [_fit_judge(table, rows[folds != fold], params) for fold in range(_N_FOLDS)]
        held_out = [scored.scores for scored in _score_folds(by_fold, table, rows, 0)]
        return cls(main, by_fold, np.concatenate(held_out), list(pd.unique(table.keys[joined])))

    def score(self, table: Table, verbose: int, *, is_training: bool) -> Scores:
        detector, members = self.main.detector, np.flatnonzero(table.has_cells)
        if not self.by_fold:
            joined, decisions = members[:0], None
        else:
            keys = pd.Series(table.keys[members])
            # To the main detector a new record is strange merely for being new.
            is_new = (keys.notna() & ~keys.isin(self.known_keys)).to_numpy()
            is_repeated = (keys.notna() & keys.duplicated(keep=False)).to_numpy()
            members, joined = members[~is_new], members[is_new | is_repeated]
            first = self.by_fold[0].detector
            decisions = first._scorer.decisions(self.held_out_scores, first._decision_rule)
        of_rows = (
            [Scored(self.main, members, detector.decision_scores_)]
            if is_training
            else _score(self.main, table, members, verbose)
        )
        of_records = _score_folds(self.by_fold, table, joined, verbose)
        return Scores(of_rows, detector._decide(), of_records, decisions)


def _fit_judge(table: Table, rows: Array, params: dict[str, Any]) -> Judge:
    detector = NCMOD(random_state=0, **params).fit(table.take(rows))
    kept = detector._model.reference_rows
    cells = table.rows.written.iloc[rows[kept]].astype(object).map(show).to_numpy().tolist()
    return Judge(detector.set_params(verbose=0), dict(zip(kept.tolist(), cells, strict=True)))


def _score(judge: Judge, table: Table, rows: Array, verbose: int) -> list[Scored]:
    if not len(rows):
        return []
    detector = copy.copy(judge.detector).set_params(verbose=verbose)
    return [Scored(judge, rows, detector.decision_function(table.take(rows)))]


def _score_folds(judges: list[Judge], table: Table, rows: Array, verbose: int) -> list[Scored]:
    folds = _folds(table.keys[rows])
    pairs = enumerate(judges)
    return [s for fold, judge in pairs for s in _score(judge, table, rows[folds == fold], verbose)]


def _folds(keys: Array) -> Array:
    """A key stays in its fold from file to file."""
    codes, distinct = pd.factorize(keys)
    return (
        np.array([zlib.crc32(key.encode(errors="replace")) for key in distinct], int)[codes]
        % _N_FOLDS
    )
