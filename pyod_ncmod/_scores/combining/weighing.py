"""Weigh evidence on the data at hand, by a logistic regression of decoys against real rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.logistic import balanced_logistic
from pyod_ncmod._math.robust import soft_maximum
from pyod_ncmod._scores.family import CELL, DISAGREEMENT
from pyod_ncmod._scores.registry import Measurer, kind_of, needs_networks
from pyod_ncmod._views.plan import Plan

from . import decoys
from .fusion import Calibration, Fusion

_REAL_ROWS = 1024
# Decoys are easier than real mismatches, and favour the regression. So the networks take this much
# of its weight beside their own.
_NETWORK_SHARE = 0.3
_MOST_WRONG_CELLS = 0.011  # of the rows; rare but right cells look like decoys too
_NEGLIGIBLE = 0.05  # of the decoys' log ratios; a part that earns less is not worth its time


def weigh_disagreement(measurer: Measurer, plan: Plan, weights: Mapping[str, float]) -> Fusion:
    """Return the calibrated fusion of these parts, without those that earn next to no weight."""
    names = [name for name in weights if kind_of(name) == DISAGREEMENT]
    fusion = equal_fusion("calibrated", weights)
    faulty = decoys.measure(measurer, plan, DISAGREEMENT, names) if names else None
    if not faulty:
        return fusion
    real = measurer.measure_first(_REAL_ROWS, names)
    alone = equal_fusion("calibrated", {name: weights[name] for name in names})
    calibration = Calibration.fit(alone, real, np.ones(len(real[names[0]]), bool))
    right, wrong = (_known(calibration.pooled(parts)) for parts in (real, faulty))
    mixing = _mixing(alone)
    *learnt, intercept = balanced_logistic(right @ mixing, wrong @ mixing)
    slopes = dict(zip(names, mixing @ learnt, strict=True))
    # A slope alone says little, since a sharp part puts decoys hundreds of deviations out.
    earned = dict(zip(names, mixing @ learnt * np.abs(wrong).sum(axis=0), strict=True))
    least = _NEGLIGIBLE * sum(earned.values())
    idle = [name for name in names if earned[name] < least and not needs_networks(name)]
    kept = {name: weight for name, weight in weights.items() if name not in idle}
    return replace(
        equal_fusion("calibrated", kept),
        slopes=np.array([slopes.get(name, 0.0) for name in kept]),
        intercept=float(intercept),
    )


def weigh_cells(measurer: Measurer, plan: Plan) -> Array:
    """Return the slope and the intercept that make the cells' log ratios fit decoys."""
    faulty = decoys.measure(measurer, plan, CELL, ["cell"])
    if not faulty:
        return np.zeros(2)
    real = measurer.recall_or_measure(measurer.reference.rows, ["cell"])
    real_ratios, decoy_ratios = (_known(soft_maximum(p["cell"])[:, None]) for p in (real, faulty))
    return balanced_logistic(real_ratios, decoy_ratios, _MOST_WRONG_CELLS)


def equal_fusion(method: str, weights: Mapping[str, float]) -> Fusion:
    """Return a fusion whose disagreement has no slopes yet."""
    return Fusion(method, dict(weights), list(map(kind_of, weights)), np.zeros(len(weights)))


def _mixing(fusion: Fusion) -> Array:
    """Return how much of each part is in each input of the regression: (n_parts, n_inputs)."""
    given = fusion.weight_array
    names = list(fusion.weights)
    if np.ptp(given):  # the user's weights keep their ratios, and only their scale is learnt
        return given[:, None]
    is_network = list(map(needs_networks, names))
    is_regression = np.equal(names, "correlation")
    return np.eye(len(names)) + _NETWORK_SHARE * np.outer(is_network, is_regression)


def _known(values: Array) -> Array:
    """Leave out the rows that have no value at all, and let any other NaN count as usual."""
    return np.nan_to_num(values[~np.isnan(values).all(axis=1)])
