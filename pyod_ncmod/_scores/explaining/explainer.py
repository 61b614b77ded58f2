"""Gather the evidence behind scores into an ``Explanation``."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from pyod_ncmod._math.arrays import Array, batches, dense
from pyod_ncmod._math.robust import Standardizer, known_mean
from pyod_ncmod._scores.combining.model import BaseScorer
from pyod_ncmod._scores.combining.patterns import Calibrator
from pyod_ncmod._scores.disagreement.codes import Codes
from pyod_ncmod._scores.disagreement.matching import Matching
from pyod_ncmod._scores.disagreement.similarity import Similarity
from pyod_ncmod._scores.disagreement.subsamples import Subsamples
from pyod_ncmod._scores.registry import needs_networks
from pyod_ncmod._scores.rows import BATCH_ROWS, Parts, Rows
from pyod_ncmod._views.reading.layout import Layout
from pyod_ncmod._views.reading.source import Source

from .diagnosis import PARTS, DiagnosisRule
from .expected_cells import CellEstimates, JudgedColumn, given_column
from .explanation import Explanation
from .partners import Partners
from .repairs import judge_cells
from .view_neighbors import ViewNeighbors


class Explainer:
    """Explains a scorer's scores. It only caches what follows from the model and the rule.

    Without ``parts`` it is much faster, but only its cells and neighbours mean anything.
    """

    def __init__(
        self, scorer: BaseScorer, rule: DiagnosisRule, parts: Collection[str] = PARTS
    ) -> None:
        self._scorer = scorer
        self._rule = rule
        has_codes = Codes.name in scorer.model.families
        self._names = [name for name in parts if has_codes or not needs_networks(name)]
        self._calibrator = Calibrator(
            scorer.measurer,
            self._names,
            scorer.calibrator.rule,
            lambda _, parts: scorer.robust_scale.fit(self._stack(parts)),
        )

    def explain(
        self, source: Source, threshold: float, n_neighbors: int, n_columns: int
    ) -> Explanation:
        """Return the explanation of all rows of ``source``."""
        scorer = self._scorer
        layout = source.layout
        pieces = []
        terms = []
        cells = []
        judge = scorer.cells()
        for span, views in source.chunks():
            chunk = scorer.prepare(views)
            terms.append(scorer.contributions(chunk))
            ratios = scorer.log_ratios(chunk)
            shares = self._disagreement_shares(terms[-1])
            if judge:
                cells.append(judge_cells(judge, chunk))
            for batch in batches(len(chunk), BATCH_ROWS):
                rows = chunk[batch]
                statistics, nearest = self.statistics(rows, n_neighbors)
                statistics |= {name: values[batch] for name, values in ratios.items()}
                shown = self._positions(nearest, rows, span.start + np.arange(len(chunk))[batch])
                pieces.append(
                    self._diagnose(statistics, rows, shares[batch])
                    | {"view_neighbors": shown[:, :-1], "consensus_neighbors": shown[:, -1]}
                    | self._departures(rows, layout, min(n_columns, max(layout.widths)))
                )
        contributions = np.concatenate(terms)
        score = contributions.sum(axis=1)
        fields: dict[str, Any] = {k: np.concatenate([p[k] for p in pieces]) for k in pieces[0]}
        if layout.embeddings:
            by_view = map(source.words_of_embedding, range(len(layout.names)))
            fields["_texts"] = np.column_stack(list(by_view))
        return Explanation(
            view_names=layout.names,
            row=np.arange(len(source)),
            score=score,
            label=(score > threshold).astype(int),
            threshold=threshold,
            parts=dict(zip(scorer.term_names, contributions.T, strict=True)),
            index=source.index,
            _cells=self._cell_estimates(source, cells) if cells else None,
            _partners=self.partners(source),
            **fields,
        )

    def _diagnose(
        self, statistics: dict[str, Array], rows: Rows, shares: Array
    ) -> dict[str, Array]:
        """Return the fields of ``Explanation`` that name the kind and the view at fault."""
        present = rows.views.present
        label = self._scorer.model.plan.label
        diagnosis = self._rule.diagnose(statistics, present, shares)
        if label is not None:  # of two views that disagree, it is the one that was doubted
            is_tie = (diagnosis["suspect_view"] < 0) & present[:, label[0]]
            diagnosis["suspect_view"][is_tie] = label[0]
        if self._scorer.measurer.reference.embeddings and "pairing" in statistics:
            diagnosis["_log_ratios"] = statistics["pairing"]
        return diagnosis

    def partners(self, source: Source) -> Partners | None:
        """Return the search for better partners, if two views can be compared directly."""
        states = self._scorer.model.families
        names = [name for name in (Matching.name, Similarity.name) if name in states]
        if not names:
            return None
        name = max(names, key=self._scorer.weight_of)
        first, second = states[name].pairs[0].tolist()
        return Partners(source, (first, second), by_spelling=name == Matching.name)

    def _positions(self, nearest: Array, rows: Rows, own: Array) -> Array:
        """Turn reference indices into training positions. ``own`` has the rows' own positions."""
        positions = np.append(self._scorer.model.reference_rows, -1)
        copies = np.append(self._scorer.measurer.reference.first_copies, -2)
        shown = positions[nearest]
        left_out = rows.self_index[:, None, None]
        # Of equal rows the first was left out, so a later one would find itself, and not its twin.
        is_itself = (shown == own[:, None, None]) & (copies[nearest] == left_out)
        return np.where(is_itself, positions[left_out], shown)

    def _disagreement_shares(self, terms: Array) -> Array:
        """Return the share of each score that is disagreement, or NaN if the terms do not tell."""
        if not self._scorer.is_calibrated:
            return np.full(len(terms), np.nan)
        return terms[:, 1] / np.maximum(terms.sum(axis=1), 1e-300)

    def _stack(self, parts: Parts) -> Array:
        return np.stack([parts[name] for name in self._names], axis=1)

    def _cell_estimates(
        self, source: Source, chunks: list[tuple[Array, Array, Array]]
    ) -> CellEstimates:
        keys = source.layout.column_keys()
        types = source.layout.types or []
        columns = [
            JudgedColumn(
                keys[field.view][field.column],
                types[field.view][field.column],
                field.encoder,
                given_column(source, field.view, field.column),
            )
            for field in self._scorer.measurer.reference.fields
        ]
        return CellEstimates(columns, *map(np.concatenate, zip(*chunks, strict=True)))

    def statistics(self, rows: Rows, n_neighbors: int) -> tuple[dict[str, Array], Array]:
        """Return what ``DiagnosisRule`` reads, and ``ViewNeighbors.nearest``."""
        measurer = self._scorer.measurer
        k = self._rule.n_neighbors
        statistics = dict.fromkeys(PARTS, np.full(rows.views.present.shape, np.nan))
        parts = self._names
        if parts:
            deviations = self._calibrator.apply(lambda scale, p: scale(self._stack(p)), rows)
            statistics |= zip(parts, deviations.swapaxes(0, 1), strict=True)
        neighbors = ViewNeighbors(measurer, rows)
        nearest = neighbors.nearest(max(k, n_neighbors))
        is_untrusted = np.append(~measurer.reference.trusted, False)
        statistics["untrusted"] = is_untrusted[nearest[:, :-1, :k]].mean(axis=2)
        statistics["rank disagreement"] = np.zeros(rows.views.present.shape)
        if parts and len(rows.views.blocks) > 2:
            statistics["rank disagreement"] = known_mean(
                self._ranks(neighbors.rank_disagreement(k))
            )
        return statistics, nearest[..., :n_neighbors]

    @cached_property
    def _ranks(self) -> Standardizer:
        """The usual rank disagreement of each pair of views. One spread keeps pairs comparable."""
        measurer = self._scorer.measurer
        sample = measurer.reference.rows[: self._rule.n_calibration_rows]
        ranks = ViewNeighbors(measurer, sample).rank_disagreement(self._rule.n_neighbors)
        scale = self._scorer.robust_scale
        centre, spreads = scale.fit(ranks)
        spread = known_mean(np.where(np.isnan(ranks).all(axis=0), np.nan, spreads).ravel())
        return Standardizer(centre, np.maximum(spread, scale.floor))

    def _departures(self, rows: Rows, layout: Layout, count: int) -> dict[str, Array]:
        """Name the ``count`` columns of each view that lie furthest from their prediction."""
        shape = (*rows.views.present.shape, count)
        measurer = self._scorer.measurer
        columns = np.full(shape, None)
        departures = np.full(shape, np.nan)
        for view, smoother in enumerate(
            measurer.family(Subsamples).smoothers(rows) if count else []
        ):
            if view in layout.embeddings:
                continue  # its coordinates mean nothing apart
            has = rows.views.present[:, view]
            expected = smoother.cpu().numpy()[has] @ measurer.reference.views.blocks[view]
            gaps = dense(rows.views.blocks[view])[has] - expected
            gaps = self._by_column(gaps, view, layout.widths[view])
            largest = np.argsort(-np.abs(gaps), axis=1, kind="stable")[:, :count]
            names = np.array(layout.labels[view] or range(gaps.shape[1]), object)
            columns[has, view, : largest.shape[1]] = names[largest]
            departures[has, view, : largest.shape[1]] = np.take_along_axis(gaps, largest, axis=1)
        return {"columns": columns, "departures": departures}

    def _by_column(self, gaps: Array, view: int, width: int) -> Array:
        """Give each of the user's columns the largest gap among its features."""
        owners = self._scorer.model.encoding.encoder.feature_columns(view, width)
        if np.array_equal(owners, np.arange(width)):
            return gaps
        highest, lowest = np.zeros((2, width, len(gaps)))
        np.maximum.at(highest, owners, gaps.T)
        np.minimum.at(lowest, owners, gaps.T)
        return np.where(highest >= -lowest, highest, lowest).T
