"""Encode and scale the rows that a model will keep."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import torch

from pyod_ncmod._scores.cells.gross_errors import masked_gross_errors
from pyod_ncmod._scores.reference import Encoding, Reference
from pyod_ncmod._views.encoding.design import DesignState
from pyod_ncmod._views.encoding.encoding import Encoder
from pyod_ncmod._views.encoding.horizons import Horizon
from pyod_ncmod._views.encoding.scaling import Preprocessing, Scaler, fit_scalers, scale
from pyod_ncmod._views.plan import Plan
from pyod_ncmod._views.reading.layout import Layout
from pyod_ncmod._views.training_rows import LookupRule
from pyod_ncmod._views.views import Views


def fit_reference(
    sample: Views,
    layout: Layout,
    plan: Plan,
    preprocessing: Preprocessing,
    device: torch.device,
    horizon: Horizon | None = None,
    *,
    may_shift: bool,
) -> tuple[list[Scaler], Reference]:
    """Learn the encoder and the scalers from a sample, and return it as the reference rows."""
    types = layout.types or []
    kinds = [kind for _, kind in plan.views]
    encoder = Encoder.fit(sample, types, kinds, horizon)
    scalers, reference = _encode(sample, encoder, preprocessing, device, may_shift)
    if plan.task != "cells":
        return scalers, reference
    is_gross = masked_gross_errors(reference)
    if not is_gross.any():
        return scalers, reference
    # So many gross errors have stretched their column's knots, which are now set without them.
    blocks = [block.copy() for block in sample.blocks]
    for field, rows in zip(reference.fields, is_gross.T, strict=True):
        blocks[field.view][rows, field.column] = np.nan
    encoder = Encoder.fit(replace(sample, blocks=blocks), types, kinds, horizon)
    scalers, reference = _encode(sample, encoder, preprocessing, device, may_shift)
    reference.is_gross = is_gross
    return scalers, reference


def _encode(
    sample: Views,
    encoder: Encoder,
    preprocessing: Preprocessing,
    device: torch.device,
    may_shift: bool,
) -> tuple[list[Scaler], Reference]:
    """Return the scalers and the reference rows that follow from one encoder."""
    features, cells, departures = encoder.encode(sample)
    scalers = fit_scalers(features, preprocessing, may_shift, encoder.embeddings)
    scaled, extremity = scale(scalers, features, departures)
    design = DesignState.fit(encoder, scaled, cells) if encoder.fields else None
    encoding = Encoding(encoder, cells, design)
    return scalers, Reference(scaled, extremity, LookupRule(), device, encoding)
