"""Fit the score of a model whose networks are trained."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
from tqdm.auto import tqdm

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.robust import known_mean
from pyod_ncmod._scores.family import FitContext
from pyod_ncmod._scores.oddness.distances import DistancesState
from pyod_ncmod._scores.reference import Reference
from pyod_ncmod._scores.registry import Measurer, compares_views, needs_trust
from pyod_ncmod._scores.selecting.decisions import InlierCurve

from .fusion import Calibration, Fusion
from .inliers import find_inliers
from .model import Model, Scorer, calibrator
from .patterns import PatternRule
from .weighing import equal_fusion, weigh_disagreement

_TRUSTED_SHARE = 0.85
_FAR = 0.2  # in log distance; of several like groups one must lie farthest, and is no fault
_SCREENING_ROUNDS = 2  # a cluster of faults vouches for itself, until some of it is set aside


def fit_model(
    reference: Reference,
    reference_rows: Array,
    context: FitContext,
    method: str,
    other_parts: Collection[str],
) -> Scorer:
    """Weigh disagreement against decoys, choose the trusted rows, and set the scale of the score.

    ``other_parts`` are no part of the score, but can be measured later.
    """
    plan = context.plan
    measurer = Measurer(reference, {}, {})
    apart = {name: weight for name, weight in plan.weights.items() if compares_views(name)}
    others = {name: weight for name, weight in plan.weights.items() if name not in apart}
    trustless = {name: weight for name, weight in apart.items() if not needs_trust(name)}
    measurer.fit(trustless, context)
    disagreement = weigh_disagreement(measurer, plan, trustless)
    measurer = _screened(measurer, context, disagreement)
    names = [*plan.weights, *other_parts]
    for name in tqdm(names, "Evidence", unit="part", leave=False, disable=not context.verbose):
        measurer.fit([name], context)
    fusion = equal_fusion(method, plan.weights)
    is_inlier = np.ones(len(reference), bool)
    curve = InlierCurve()
    if method == "calibrated":
        if trustless != apart:
            disagreement = weigh_disagreement(measurer, plan, apart)
        fusion = _beside(disagreement, others)
        is_inlier, curve = find_inliers(measurer, plan, fusion)
    model = Model(
        scalers=context.scalers,
        reference=reference.views,
        reference_rows=reference_rows,
        extremity=reference.rows.extremity,
        trusted=measurer.reference.trusted,
        is_inlier=is_inlier,
        lookup=reference.lookup,
        families=dict(measurer.states),
        parts=dict(measurer.parts),
        encoding=reference.encoding,
        plan=plan,
        fusion=fusion,
        patterns=PatternRule(),
        curve=curve,
    )
    return Scorer(model, measurer)


def _beside(disagreement: Fusion, weights: Mapping[str, float]) -> Fusion:
    """Add parts of the other kinds to a fusion of disagreement."""
    joined = equal_fusion(disagreement.method, {**disagreement.weights, **weights})
    slopes = np.append(disagreement.slopes, np.zeros(len(weights)))
    return replace(joined, slopes=slopes, intercept=disagreement.intercept)


def _screened(measurer: Measurer, context: FitContext, disagreement: Fusion) -> Measurer:
    """Distrust the rows that a first score finds worst, so that faults cannot vouch for others."""
    fusion = _beside(disagreement, {"global_distance": 1.0})
    context = replace(context, n_compared=DistancesState.n_global_rows)
    reference = measurer.reference
    for _ in range(_SCREENING_ROUNDS):
        measurer.fit(["global_distance"], context)
        calibrations = calibrator(measurer, fusion, PatternRule(), np.ones(len(reference), bool))
        scores = calibrations.apply(Calibration.contributions, reference.rows).sum(axis=1)
        distances = known_mean(measurer.parts["global_distance"])
        is_suspect = distances > np.median(distances) + _FAR
        is_suspect |= calibrations.apply(Calibration.evidence, reference.rows)[:, 1] > 0
        is_suspect &= scores > np.quantile(scores, _TRUSTED_SHARE)
        measurer = measurer.trusting(~is_suspect[reference.first_copies])  # duplicates share it
    return measurer
