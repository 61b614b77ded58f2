"""Input that is made up from a layout, on which a model from a file is tried."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyod_ncmod._math.arrays import Array
from pyod_ncmod._views.views import Views

from .containers import as_frame
from .frames import as_input
from .layout import Layout

N_ROWS = 32  # enough to reach every fold of a model


@dataclass(frozen=True)
class _StandIn:
    """What takes the place of an encoder, so that nothing is fetched."""

    width: int

    def encode(self, items: Any) -> Array:
        return np.random.default_rng(0).normal(size=(len(items), self.width))


def without_encoders(layout: Layout) -> Layout:
    """Return a layout whose embeddings are random vectors."""
    embeddings = {
        view: replace(
            embedding, encoder=_StandIn(embedding.width), is_image=False, fingerprint=None
        )
        for view, embedding in layout.embeddings.items()
        if embedding.encoder is not None
    }
    return replace(layout, embeddings=layout.embeddings | embeddings)


def made_up_rows(layout: Layout, *, has_gaps: bool) -> Any:
    """Return rows as a user gives them. ``has_gaps`` adds a blank cell and a missing view."""
    rng = np.random.default_rng(0)
    blocks = [rng.integers(1, 9, (N_ROWS, width)).astype(float) for width in layout.widths]
    present = np.ones((N_ROWS, len(blocks)), bool)
    words = {}
    for view, columns in enumerate(layout.types or []):
        used = [index for index, column in enumerate(columns) if column.is_used]
        if has_gaps and len(used) > 1:
            blocks[view][0, used[0]] = np.nan
        holds_words = [column.holds_words for column in columns]
        if any(holds_words):
            values = blocks[view][:, holds_words]
            words[view] = np.where(np.isnan(values), np.array(None), np.char.mod("word %s", values))
    if has_gaps and len(blocks) > 1 and not layout.automatic:
        present[1, 0] = False
    X = as_input(Views(blocks, present, words).only(present), layout)
    # As frames, so that the columns are tried too.
    if isinstance(X, dict):
        return {key: as_frame(view) for key, view in X.items()}
    return [as_frame(view) for view in X] if isinstance(X, list) else as_frame(X)
