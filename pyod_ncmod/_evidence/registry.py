"""Measure the parts of the score for any rows, from networks and panels."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import torch
from sklearn.utils import gen_batches

from .._data.training_rows import Recogniser
from .._data.views import Array, Views, spread
from .._nn.folds import Folds
from .._stats.row_space import Frame
from .codes import CODE_PARTS, CodeEvidence
from .subsamples import PANEL_PARTS, PANEL_ROWS, Panel

Parts: TypeAlias = dict[str, Array]  # rows x views each; NaN where a part does not apply

PARTS = (*CODE_PARTS, *PANEL_PARTS, "extremity")
CROSS_VIEW_PARTS = ("alignment", "contrastive", "residual", "mismatch")  # need two views
BATCH_ROWS = 256  # keeps a block of distances in the processor's cache


class Evidence:
    """Everything that follows from the reference rows and the networks, built on first use."""

    def __init__(
        self,
        reference: Views,
        folds: Folds,
        settings: tuple[int, float, bool],
        device: torch.device,
    ) -> None:
        self.reference, self._k, self._device = reference, settings[0], device
        self._folds = [
            CodeEvidence(folds, fold, reference, settings, device) for fold in range(len(folds))
        ]
        edges = np.linspace(0, len(reference), math.ceil(len(reference) / PANEL_ROWS) + 1)
        self._spans = [slice(*pair) for pair in pairwise(edges.astype(int))]
        self._panels: dict[bytes, list[Panel]] = {}

    @cached_property
    def spreads(self) -> list[float]:
        return [spread(self.reference.observed(view)) for view in range(len(self.reference.blocks))]

    @cached_property
    def recogniser(self) -> Recogniser:
        return Recogniser(self.reference, self.spreads)

    @cached_property
    def _frames(self) -> list[list[Frame]]:
        views = list(zip(self.reference.blocks, self.spreads, strict=True))
        return [[Frame(b[span], s, self._device) for b, s in views] for span in self._spans]

    def panels(self, trusted: Array) -> list[Panel]:
        key = trusted.tobytes()
        if key not in self._panels:
            self._panels[key] = [
                Panel(frames, self.reference.present[span], trusted[span], self._k, self._device)
                for frames, span in zip(self._frames, self._spans, strict=True)
            ]
        return self._panels[key]

    def local_indices(self, own: Array) -> Iterator[Array]:
        """Yield ``own`` as indices into each panel."""
        for span in self._spans:
            yield np.where((span.start <= own) & (own < span.stop), own - span.start, -1)

    def from_codes(self, views: Views, own: Array, lots: Array, names: Collection[str]) -> Parts:
        """A reference row goes to the fold that never saw it, and any other to one by lot."""
        parts = {name: np.empty(views.present.shape) for name in names if name in CODE_PARTS}
        folds = np.where(own >= 0, own, lots // len(self._folds)) % len(self._folds)
        for fold in np.unique(folds) if parts else []:
            members = np.flatnonzero(folds == fold)
            for batch in gen_batches(len(members), BATCH_ROWS):
                rows = members[batch]
                for name, values in (
                    self._folds[fold].measure(views[rows], own[rows], parts).items()
                ):
                    parts[name][rows] = values.T.cpu().numpy()
        return parts

    def from_panels(
        self, panels: list[Panel], views: Views, own: Array, names: Collection[str]
    ) -> Parts:
        """Average the panels' verdicts."""
        parts = {name: np.zeros(views.present.shape) for name in names if name in PANEL_PARTS}
        for panel, local in zip(panels, self.local_indices(own), strict=True):
            for rows in gen_batches(len(views), BATCH_ROWS):
                for name, values in panel.measure(views[rows], local[rows], parts).items():
                    parts[name][rows] += values.T.cpu().numpy() / len(panels)
        return parts
