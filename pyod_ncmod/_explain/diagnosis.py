"""Work out why rows score as they do: the kind, the view at fault, and the evidence."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from sklearn.utils import gen_batches

from .._data.reading import Layout, Source
from .._data.views import Array, Views, by_pattern, dense
from .._evidence.registry import BATCH_ROWS, Parts
from .._preprocessing.scaling import scale
from .._scoring.calibration import known_mean, term_names
from .._scoring.model import Scorer, take
from .explanation import KINDS, Explanation
from .view_neighbors import Company, quarrel_norm

_EVIDENCE = dict.fromkeys(("novelty", "rarity", "residual", "mismatch", "alignment"), 1.0)

# A multinomial logistic rule, fitted once on outliers planted in image, text and feature data.
# Columns: the largest mismatch, then the largest and smallest rarity, residual and bad company,
# each through asinh, and a constant. Rows follow KINDS.
_KIND_RULE = np.array(
    [
        [-1.04, 1.26, 1.61, -1.05, -1.45, -0.04, 0.41, 1.32],
        [0.72, -1.34, -0.87, 1.15, 0.55, -0.54, -0.24, -0.51],
        [0.31, 0.08, -0.75, -0.10, 0.90, 0.58, -0.17, -0.81],
    ]
)


def explain(
    scorer: Scorer, source: Source, threshold: float, n_neighbors: int, n_columns: int
) -> Explanation:
    model, layout = scorer.model, source.layout
    pieces, terms, norm = [], [], quarrel_norm(scorer)
    for _, chunk in source.chunks():
        terms.append(scorer.contributions(chunk))
        for rows in gen_batches(len(chunk), BATCH_ROWS):
            views = chunk[rows]
            scaled, _ = scale(model.scalers, views)
            own, _ = scorer.evidence.recogniser.find(scaled)
            company = Company(scorer, scaled, own)
            signs = _deviations(scorer, views) | {
                "doubted": company.doubted(),
                "quarrel": known_mean(norm(company.quarrels())),
            }
            shown = np.append(model.reference_rows, -1)[company.neighbors(n_neighbors)]
            pieces.append(
                _verdicts(signs, views.present)
                | {"view_neighbors": shown[:, :-1], "consensus_neighbors": shown[:, -1]}
                | _departures(scorer, scaled, own, layout, min(n_columns, max(layout.widths)))
            )
    contributions = np.concatenate(terms)
    score = contributions.sum(axis=1)
    fields: dict[str, Any] = {name: np.concatenate([p[name] for p in pieces]) for name in pieces[0]}
    return Explanation(
        view_names=layout.names,
        row=np.arange(len(source)),
        score=score,
        label=(score > threshold).astype(int),
        threshold=threshold,
        parts=dict(zip(term_names(model.weights, model.fusion), contributions.T, strict=True)),
        **fields,
    )


def _deviations(scorer: Scorer, views: Views) -> Parts:
    parts = scorer.measure(views, list(_EVIDENCE))
    for pattern, rows in by_pattern(views.present):
        deviations = scorer.calibration(pattern, _EVIDENCE).deviations(take(parts, rows))
        for name, values in deviations.items():
            parts[name][rows] = values
    return parts


def _verdicts(deviations: Parts, present: Array) -> dict[str, Array]:
    def mean_of(*names: str) -> Array:
        return known_mean(np.stack([deviations[name] for name in names], axis=-1))

    def extremes(values: Array) -> list[Array]:
        values = np.where(present, np.nan_to_num(values), np.nan)
        return [np.nanmax(values, axis=1), np.nanmin(values, axis=1)]

    count, odd = present.sum(axis=1), mean_of("novelty", "rarity")
    disagreement = extremes(deviations["mismatch"])[0]
    signs = [deviations["rarity"], deviations["residual"], 4 * deviations["doubted"]]
    features = np.arcsinh([disagreement, *(end for sign in signs for end in extremes(sign))])
    votes = _KIND_RULE[:, :-1] @ features + _KIND_RULE[:, -1:]
    kind = np.array(KINDS)[np.where(count > 1, votes.argmax(axis=0), 0)]

    # Two views contradict each other equally; only a third can take sides.
    outvoted = 0.8 * deviations["quarrel"] + 0.2 * mean_of("mismatch", "alignment")
    view_scores = np.where(count[:, None] > 2, np.maximum(odd / 2, outvoted), odd)
    view_scores = np.where(present, view_scores, np.nan)
    is_tie = (count == 2) & (kind == "class")
    return {
        "kind": kind,
        "oddness": extremes(odd)[0],
        "disagreement": np.where(count > 1, disagreement, np.nan),
        "view_scores": view_scores,
        "suspect_view": np.where(is_tie, -1, np.nanargmax(view_scores, axis=1)),
    }


def _departures(
    scorer: Scorer, scaled: Views, own: Array, layout: Layout, count: int
) -> dict[str, Array]:
    shape = *scaled.present.shape, count
    columns, departures = np.full(shape, None), np.full(shape, np.nan)
    if count:
        panels = zip(scorer.panels, scorer.evidence.local_indices(own), strict=True)
        mixtures = [panel.mixtures(scaled, local) for panel, local in panels]
        for view, has in enumerate(scaled.present.T):
            mixture = torch.cat([each[view] for each in mixtures], 1).cpu().numpy() / len(mixtures)
            gaps = (
                dense(scaled.blocks[view])[has] - mixture[has] @ scorer.model.reference.blocks[view]
            )
            largest = np.argsort(-np.abs(gaps), axis=1, kind="stable")[:, :count]
            names = np.array(layout.labels[view] or range(gaps.shape[1]), object)
            columns[has, view, : largest.shape[1]] = names[largest]
            departures[has, view, : largest.shape[1]] = np.take_along_axis(gaps, largest, axis=1)
    return {"columns": columns, "departures": departures}
