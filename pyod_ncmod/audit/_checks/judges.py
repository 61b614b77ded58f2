"""The detectors behind a check.

One learns from all rows, and finds a row that does not fit. It would learn a much repeated record
by heart, so for a join others learn without a share of the records each, and judge those.
"""

from __future__ import annotations

import copy
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyod_ncmod._base.records import stored
from pyod_ncmod._detectors.ncmod import NCMOD
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._scores.selecting.decisions import Decider
from pyod_ncmod._tables.table import Table
from pyod_ncmod._tables.words import digest

_MIN_RECORDS = 40  # fewer are more like categories, which only their own rows can describe
_N_FOLDS = 4


@stored("judge", "detector training_rows")
@dataclass(frozen=True)
class Judge:
    detector: NCMOD
    training_rows: dict[int, list[str]]  # as text, to show beside a finding

    def validated(self) -> Judge:
        """Return it, once sure that it can show each row that its detector may name."""
        if set(self.training_rows) != set(self.detector.reference_rows_.tolist()):
            raise ValueError("The rows to show are not the reference rows.")
        return self

    def on(self, device: str) -> Judge:
        return replace(self, detector=copy.copy(self.detector).set_params(device=device))


class CheckedTable(NamedTuple):
    inputs: Table
    second: list[str]  # the columns of the label, the joined record or the right side
    has_cells: Array  # (n_rows,)
    records: Array  # (n_rows,): the position of each row's joined record, or -1
    keys: Array  # (n_rows,): of that record, as text; None where there is none
    show: Callable[[Array], list[list[str]]]  # gives some rows as they were written
    encoded: list[str]  # the columns that an encoder reads

    def take(self, rows: Array) -> Any:
        """Return some rows in the form that the detectors take."""
        inputs = self.inputs.take(rows)
        if not (self.second or self.encoded):
            return inputs
        return {view: inputs.select(names) for view, names in self.view_columns.items()}

    @property
    def view_columns(self) -> dict[str, list[str]]:
        """Each side is a view, and so are its encoded columns."""
        views: dict[str, list[str]] = {"first": [], "first text": []}
        views |= {"second": [], "second text": []}
        for name in self.inputs.columns:
            side = "second" if name in self.second else "first"
            views[side + " text" * (name in self.encoded)].append(name)
        return {view: names for view, names in views.items() if names}


class Scored(NamedTuple):
    judge: Judge
    members: Array  # the positions of the rows that it scored
    scores: Array
    decisions: Decider


class Scores(NamedTuple):
    of_rows: list[Scored]
    of_records: list[Scored]
    of_cells: list[Scored]  # in a join, whose other judges seek only mismatches

    @classmethod
    def of_blocks(cls, blocks: Mapping[int, Scores]) -> Scores:
        """Join the scores of blocks of rows, each given under its first position."""
        result = cls([], [], [])
        for start, scores in blocks.items():
            for whole, own in zip(result, scores, strict=True):
                whole += [scored._replace(members=scored.members + start) for scored in own]
        return result

    @property
    def n_training_rows(self) -> int:
        return max(
            (len(s.judge.detector.labels_) for s in self.of_rows + self.of_records), default=0
        )

    @property
    def keep_the_rate(self) -> bool:
        """Whether the share of false alarms that is asked for can be vouched for."""
        return all(scored.decisions.keeps_the_rate for scored in self.of_rows or self.of_records)


@stored("judges", "main by_fold held_out_scores known_keys of_cells")
@dataclass(frozen=True)
class Judges:
    main: Judge
    by_fold: list[Judge] = field(default_factory=list)
    held_out_scores: Array = field(default_factory=lambda: np.empty(0))
    known_keys: Array = field(default_factory=lambda: np.empty(0))  # as digests
    of_cells: Judge | None = None

    @classmethod
    def fit(
        cls,
        table: CheckedTable,
        task: str,
        encoder: str | None,
        device: str,
        verbose: int,
    ) -> Judges:
        params: dict[str, Any] = {"task": task, "verbose": verbose}
        params["device"] = device
        params["label"] = "second" if task == "labels" else None
        params["views"] = None if table.second or table.encoded else 1
        params["encoders"] = {v: encoder for v in table.view_columns if v.endswith("text")} or None
        every = np.flatnonzero(table.has_cells)
        judges = cls(_fit_judge(table, every, params))
        if task != "join":
            return judges
        if len(table.encoded) < table.inputs.shape[1]:
            judges = replace(judges, of_cells=_fit_judge(table, every, params | {"task": "cells"}))
        joined = np.flatnonzero(table.has_cells & pd.notna(table.keys))
        keys = pd.Series(table.keys[joined], joined).sample(frac=1, random_state=0)
        n_records = keys.nunique()
        if not _MIN_RECORDS <= n_records < len(keys):
            return judges
        # The fewer the records, the sooner their repeats are learnt by heart.
        keys = keys.groupby(keys).head(int(np.clip(n_records // 30, 3, 8)))[:8192]
        rows, folds = keys.index.to_numpy(), _folds(keys.to_numpy())
        by_fold = [_fit_judge(table, rows[folds != fold], params) for fold in range(_N_FOLDS)]
        held_out = [_score(j, table, rows[folds == f], 0) for f, j in enumerate(by_fold)]
        known = np.unique(_digests(table.keys[joined]))
        return replace(
            judges, by_fold=by_fold, held_out_scores=np.concatenate(held_out), known_keys=known
        )

    def changed(self, change: Callable[[Judge], Judge]) -> Judges:
        """Return these judges with ``change`` applied to each."""
        return replace(
            self,
            main=change(self.main),
            by_fold=[change(judge) for judge in self.by_fold],
            of_cells=self.of_cells and change(self.of_cells),
        )

    def score(self, table: CheckedTable, verbose: int, *, is_training: bool) -> Scores:
        def by(judge: Judge | None, rows: Array) -> list[Scored]:
            if judge is None or not len(rows):
                return []
            detector = judge.detector
            scores = (
                detector.decision_scores_ if is_training else _score(judge, table, rows, verbose)
            )
            return [Scored(judge, rows, scores, detector.decisions_)]

        members = np.flatnonzero(table.has_cells)
        if not self.by_fold:
            return Scores(by(self.main, members), [], by(self.of_cells, members))
        keys = pd.Series(table.keys[members])
        # To the detectors of all rows, a new record is strange merely for being new.
        is_new = keys.notna().to_numpy() & ~np.isin(_digests(keys.to_numpy()), self.known_keys)
        joined = members[is_new | (keys.notna() & keys.duplicated(keep=False)).to_numpy()]
        folds = _folds(table.keys[joined])
        decisions = self.by_fold[0].detector.fit_decisions(self.held_out_scores)
        of_records = [
            Scored(judge, rows, _score(judge, table, rows, verbose), decisions)
            for fold, judge in enumerate(self.by_fold)
            if len(rows := joined[folds == fold])
        ]
        known = members[~is_new]
        return Scores(by(self.main, known), of_records, by(self.of_cells, known))


def _fit_judge(table: CheckedTable, rows: Array, params: dict[str, Any]) -> Judge:
    detector = NCMOD(1e-9, random_state=0, **params).fit(table.take(rows))  # it has its own bar
    kept = detector.reference_rows_
    shown = dict(zip(kept.tolist(), table.show(rows[kept]), strict=True))
    return Judge(detector.set_params(verbose=0), shown)


def _score(judge: Judge, table: CheckedTable, rows: Array, verbose: int) -> Array:
    detector = copy.copy(judge.detector).set_params(verbose=verbose)
    return detector.decision_function(table.take(rows)) if len(rows) else np.empty(0)


def _digests(keys: Array) -> Array:
    codes, distinct = pd.factorize(keys)
    return np.array([*map(digest, distinct), np.nan])[codes]


def _folds(keys: Array) -> Array:
    """A key stays in its fold from file to file."""
    codes, distinct = pd.factorize(keys)
    hashes = np.array([zlib.crc32(key.encode(errors="replace")) for key in distinct], int)
    return hashes[codes] % _N_FOLDS
