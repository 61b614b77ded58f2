"""Compress each view to the few columns that its network reads."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.utils.extmath import randomized_svd
from torch import Tensor
from torch.nn.functional import pad

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, Matrix, dense, spread, squared_lengths
from pyod_ncmod._math.device import precise, product
from pyod_ncmod._views.views import Views

_SPREAD = 2.0  # gives the first layer inputs of a useful size


@stored("projection", "basis centre gain")
@dataclass(frozen=True)
class Projection:
    """Map a row to ``(row @ basis - centre) * gain``. Narrow views need no basis."""

    basis: Array | None
    centre: Array
    gain: float

    def apply(self, block: Matrix, device: torch.device) -> tuple[Tensor, Tensor]:
        """Return the compressed rows, and the squared length that compression lost."""
        if self.basis is None:
            kept = precise(dense(block), device)
            lost = kept.new_zeros(len(kept))
        else:
            kept = product(block, self.basis, device)
            lost = (precise(squared_lengths(block), device) - kept.square().sum(1)).relu()
        return (kept - precise(self.centre, device)) * self.gain, lost * self.gain**2


def fit_projections(views: Views, n_components: int | None, seed: int) -> list[Projection]:
    """Return each view's truncated SVD. With ``n_components=None``, views stay as they are."""
    projections = []
    for view, block in enumerate(views.blocks):
        if n_components is None:
            projections.append(Projection(None, np.zeros(block.shape[1]), 1.0))
            continue
        rows = views.observed(view) if views.present[:, view].any() else block
        basis = None
        if rows.shape[1] > n_components:
            _, values, directions = randomized_svd(rows, n_components, n_iter=1, random_state=seed)
            # Directions beyond the rank are rounding noise.
            basis = np.zeros((rows.shape[1], n_components))  # few rows give fewer directions
            basis[:, : len(values)] = directions.T * (values > 1e-4 * values[0])
        centre = np.asarray(rows.mean(axis=0, dtype=np.float64))
        centre = centre if basis is None else np.einsum("i,ij", centre, basis)
        projections.append(Projection(basis, centre, _SPREAD / spread(rows)))
    return projections


def project(
    projections: list[Projection], views: Views, device: torch.device
) -> tuple[Tensor, Tensor, Tensor]:
    """Return network input (views x rows x width, zero-padded), lost lengths, and presence."""
    width = max(len(projection.centre) for projection in projections)
    pairs = [p.apply(block, device) for p, block in zip(projections, views.blocks, strict=True)]
    inputs = torch.stack([pad(kept, (0, width - kept.shape[1])) for kept, _ in pairs])
    has = torch.as_tensor(views.present.T, device=device)
    return inputs * has[..., None], torch.stack([lost for _, lost in pairs]), has
