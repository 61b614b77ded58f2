"""The detectors behind a check, what they are given, and their scores.

One learns from all rows, and finds a row that does not fit. It would learn a much repeated record
by heart, so for a join others learn without a share of the records each, and score those.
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
from pyod_ncmod.audit._read.keys import Match
from pyod_ncmod.audit._words import show

_MIN_RECORDS = 40  # fewer are more like categories, which only their own rows can describe
_N_FOLDS = 4
_MAX_FOLD_ROWS = 8192
# The fewer the records, the sooner their repeats are learnt by heart.
_RECORDS_PER_REPEAT = 30
_REPEATS = 3, 8  # the bounds on the rows of one record that the folds learn from
_NO_CONTAMINATION = 1e-9  # a check selects rows by their false discovery rate instead


class DetectorInput(NamedTuple):
    """The rows of a check, as the detectors of one join see them."""

    table: Table
    written: pd.DataFrame  # with the columns that the detectors do not see
    second: list[str]  # the columns of the label, the joined record or the right side
    encoded: list[str]  # the columns that an encoder reads
    has_cells: Array  # (n_rows,): the rows to score, which are neither blank nor duplicates
    records: Array  # (n_rows,): the position of each row's joined record, or -1
    keys: Array  # (n_rows,): of that record, as text; None where there is none

    def take(self, rows: Array) -> Table | dict[str, Table]:
        """Return some rows as a detector's ``X``."""
        table = self.table.take(rows)
        if not (self.second or self.encoded):
            return table
        return {view: table.select(names) for view, names in self.view_columns.items()}

    @property
    def view_columns(self) -> dict[str, list[str]]:
        """The columns of each view. Each side is one, and so are its encoded columns."""
        views: dict[str, list[str]] = {"first": [], "first text": []}
        views |= {"second": [], "second text": []}
        for name in self.table.columns:
            side = "second" if name in self.second else "first"
            views[f"{side} text" if name in self.encoded else side].append(name)
        return {view: names for view, names in views.items() if names}


@stored("judge", "detector", training_rows="reference_texts")
@dataclass(frozen=True)
class FittedDetector:
    """A detector, with its reference rows as text, to show beside a finding."""

    detector: NCMOD
    reference_texts: dict[int, list[str]]  # by position among its training rows

    @classmethod
    def fit(cls, data: DetectorInput, rows: Array, params: dict[str, Any]) -> FittedDetector:
        detector = NCMOD(_NO_CONTAMINATION, random_state=0, **params).fit(data.take(rows))
        kept = detector.reference_rows_
        texts = data.written.iloc[rows[kept]].astype(object).map(show).to_numpy().tolist()
        return cls(detector.set_params(verbose=0), dict(zip(kept.tolist(), texts, strict=True)))

    def score(self, data: DetectorInput, rows: Array, verbose: int) -> Array:
        if not len(rows):
            return np.empty(0)
        detector = copy.copy(self.detector).set_params(verbose=verbose)
        return detector.decision_function(data.take(rows))

    def validated(self) -> FittedDetector:
        """Return it, once sure that it can show each row that its detector may name."""
        if set(self.reference_texts) != set(self.detector.reference_rows_.tolist()):
            raise ValueError("The rows to show are not the reference rows.")
        return self

    def on(self, device: str) -> FittedDetector:
        """Return a copy that scores on ``device``."""
        return replace(self, detector=copy.copy(self.detector).set_params(device=device))

    def with_encoder(self, encoder: str) -> FittedDetector:
        """Return a copy that finds its encoder, if it has one, under another name."""
        detector = copy.copy(self.detector)
        encoders = dict.fromkeys(detector.encoders or (), encoder) or None
        return replace(self, detector=detector.set_params(encoders=encoders))


class ScoredRows(NamedTuple):
    """The scores that one detector gave some rows."""

    fitted: FittedDetector
    members: Array  # the positions of the rows
    scores: Array
    decisions: Decider


class Scores(NamedTuple):
    """What all detectors of one join said."""

    of_rows: list[ScoredRows]
    of_records: list[ScoredRows]
    of_cells: list[ScoredRows]  # in a join, whose other detectors seek only mismatches

    @classmethod
    def of_blocks(cls, blocks: Mapping[int, Scores]) -> Scores:
        """Join the scores of blocks of rows, each given under its first position."""
        result = cls([], [], [])
        for start, scores in blocks.items():
            for whole, own in zip(result, scores, strict=True):
                whole += [scored._replace(members=scored.members + start) for scored in own]
        return result


class ScoredJoin(NamedTuple):
    """What the detectors of one join saw and said. A check without a join has one too."""

    data: DetectorInput
    scores: Scores
    match: Match | None
    columns: list[str]  # of the joined table, or of the right side


@stored("judges", "main by_fold held_out_scores known_keys of_cells")
@dataclass(frozen=True)
class Detectors:
    """The detectors of one join, or of a check without a join, which has only the main one."""

    main: FittedDetector
    by_fold: list[FittedDetector] = field(default_factory=list)  # each without some records
    held_out_scores: Array = field(default_factory=lambda: np.empty(0))  # of those records
    known_keys: Array = field(default_factory=lambda: np.empty(0))  # as digests
    of_cells: FittedDetector | None = None

    @classmethod
    def fit(
        cls, data: DetectorInput, task: str, encoder: str | None, device: str, verbose: int
    ) -> Detectors:
        text_views = [view for view in data.view_columns if view.endswith("text")]
        params = {
            "task": task,
            "label": "second" if task == "labels" else None,
            "views": None if data.second or data.encoded else 1,
            "encoders": dict.fromkeys(text_views, encoder) or None,
            "device": device,
            "verbose": verbose,
        }
        rows = np.flatnonzero(data.has_cells)
        detectors = cls(FittedDetector.fit(data, rows, params))
        if task != "join":
            return detectors
        if len(data.encoded) < len(data.table.columns):
            of_cells = FittedDetector.fit(data, rows, params | {"task": "cells"})
            detectors = replace(detectors, of_cells=of_cells)
        return detectors._with_folds(data, params)

    def _with_folds(self, data: DetectorInput, params: dict[str, Any]) -> Detectors:
        """Add the detectors that hold out records, if there are many and rows share them."""
        joined = np.flatnonzero(data.has_cells & pd.notna(data.keys))
        keys = pd.Series(data.keys[joined], joined).sample(frac=1, random_state=0)
        n_records = keys.nunique()
        if not _MIN_RECORDS <= n_records < len(keys):
            return self
        n_repeats = int(np.clip(n_records // _RECORDS_PER_REPEAT, *_REPEATS))
        keys = keys.groupby(keys).head(n_repeats)[:_MAX_FOLD_ROWS]
        rows = keys.index.to_numpy()
        folds = _folds(keys.to_numpy())
        by_fold = []
        held_out = []
        for fold in range(_N_FOLDS):
            by_fold.append(FittedDetector.fit(data, rows[folds != fold], params))
            held_out.append(by_fold[-1].score(data, rows[folds == fold], verbose=0))
        return replace(
            self,
            by_fold=by_fold,
            held_out_scores=np.concatenate(held_out),
            known_keys=np.unique(_digests(data.keys[joined])),
        )

    def changed(self, change: Callable[[FittedDetector], FittedDetector]) -> Detectors:
        """Return these detectors with ``change`` applied to each."""
        return replace(
            self,
            main=change(self.main),
            by_fold=[change(fitted) for fitted in self.by_fold],
            of_cells=self.of_cells and change(self.of_cells),
        )

    def score(self, data: DetectorInput, verbose: int, *, is_training: bool) -> Scores:
        def by(fitted: FittedDetector | None, rows: Array) -> list[ScoredRows]:
            if fitted is None or not len(rows):
                return []
            detector = fitted.detector
            scores = detector.decision_scores_ if is_training else fitted.score(data, rows, verbose)
            return [ScoredRows(fitted, rows, scores, detector.decisions_)]

        members = np.flatnonzero(data.has_cells)
        if not self.by_fold:
            return Scores(by(self.main, members), [], by(self.of_cells, members))
        keys = pd.Series(data.keys[members])
        has_key = keys.notna().to_numpy()
        # To the detectors of all rows, a new record is strange merely for being new.
        is_new = has_key & ~np.isin(_digests(keys.to_numpy()), self.known_keys)
        is_shared = has_key & keys.duplicated(keep=False).to_numpy()
        of_records = self._score_held_out(data, members[is_new | is_shared], verbose)
        known = members[~is_new]
        return Scores(by(self.main, known), of_records, by(self.of_cells, known))

    def _score_held_out(self, data: DetectorInput, rows: Array, verbose: int) -> list[ScoredRows]:
        """Score each row with the detector that has not seen its record."""
        folds = _folds(data.keys[rows])
        decisions = self.by_fold[0].detector.fit_decisions(self.held_out_scores)
        return [
            ScoredRows(fitted, own, fitted.score(data, own, verbose), decisions)
            for fold, fitted in enumerate(self.by_fold)
            if len(own := rows[folds == fold])
        ]


def _digests(keys: Array) -> Array:
    """Return each key's digest, or NaN for a blank."""
    codes, distinct = pd.factorize(keys)
    return np.array([*map(digest, distinct), np.nan])[codes]


def _folds(keys: Array) -> Array:
    """Return each key's fold, which is the same from file to file."""
    codes, distinct = pd.factorize(keys)
    hashes = np.array([zlib.crc32(key.encode(errors="replace")) for key in distinct], int)
    return hashes[codes] % _N_FOLDS
