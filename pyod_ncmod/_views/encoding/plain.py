"""An encoder for detectors that have no plan, and take only complete numbers."""

from __future__ import annotations

from pyod_ncmod._tables.column import Column
from pyod_ncmod._views.views import Views

from .encoding import Encoder, is_table
from .horizons import Horizon


def fit_plain_encoder(
    sample: Views, types: list[list[Column]], horizon: Horizon | None = None
) -> Encoder:
    """Return an encoder that takes each view for a table or a vector, and none for an embedding."""
    kinds = [
        "table" if is_table(sample.observed(view), columns) else "vector"
        for view, columns in enumerate(types)
    ]
    return Encoder.fit(sample, types, kinds, horizon)
