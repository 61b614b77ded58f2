"""Recognise reference rows, so that none is ever judged by an estimate that contains it."""

from __future__ import annotations

import numpy as np
import torch
from scipy.spatial import KDTree

from .._device import product
from .views import Array, Views, by_pattern

_SIGNATURE_SIZE = 4
_TOLERANCE = 2e-5  # in units of a view's spread: wider than float32 rounding of the input


class Recogniser:
    """Finds rows by a short random projection of the views that they have."""

    def __init__(self, reference: Views, spreads: list[float]) -> None:
        # RandomState's stream never changes, so stored models keep their signatures.
        draw = np.random.RandomState(0).standard_normal
        self._directions = [
            draw((block.shape[1], _SIGNATURE_SIZE)) / spread
            for block, spread in zip(reference.blocks, spreads, strict=True)
        ]
        self._present, self._signatures = reference.present, self._sign(reference)
        self._trees: dict[bytes, tuple[KDTree, Array]] = {}

    def find(self, views: Views) -> tuple[Array, Array]:
        """Return each row's reference index, or -1, and an arbitrary but repeatable number.

        Of several equal reference rows the first is named, and the others remain neighbours.
        """
        signatures = self._sign(views).sum(axis=0)
        own, lots = np.full(len(views), -1), np.zeros(len(views), int)
        for pattern, rows in by_pattern(views.present):
            tree, indices = self._tree(pattern)
            if len(indices):
                distances, closest = tree.query(signatures[rows])
                lots[rows] = indices[closest]
                own[rows] = np.where(distances < _TOLERANCE, lots[rows], -1)
        return own, lots

    def _sign(self, views: Views) -> Array:
        pairs = zip(views.blocks, self._directions, strict=True)
        return np.stack([product(*pair, torch.device("cpu")).numpy() for pair in pairs])

    def _tree(self, pattern: Array) -> tuple[KDTree, Array]:
        key = pattern.tobytes()
        if key not in self._trees:
            rows = np.flatnonzero(self._present[:, pattern].all(axis=1))
            signatures = self._signatures[pattern][:, rows].sum(axis=0).round(8)
            distinct, first = np.unique(signatures, axis=0, return_index=True)
            self._trees[key] = KDTree(distinct), rows[first]
        return self._trees[key]
