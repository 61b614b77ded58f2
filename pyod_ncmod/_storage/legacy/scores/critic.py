"""A critic: codes whose inner product is the log ratio of views belonging together, to chance."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import gelu

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.device import precise


@stored("critic", "layers")
@dataclass(frozen=True)
class Critic:
    """A network with one hidden layer per view, which was trained once for each fold.

    Fold ``f`` never saw the rows ``f``, ``f + n_folds``, ...
    """

    # By view: the first weights, their bias, and the second weights. Each has an axis of folds.
    layers: list[list[Array]]

    def encode(
        self, fold: int, blocks: list[Array], present: Array, device: torch.device
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return, for one fold, each view's codes, the other views' codes, and where both exist."""
        layers = [[precise(values[fold], device) for values in view] for view in self.layers]
        has = torch.as_tensor(present.T, device=device)
        return _both_sides(layers, [precise(block, device) for block in blocks], has)


def _both_sides(
    layers: list[list[Tensor]], blocks: list[Tensor], has: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Return each view's codes, the summed codes of the other views, and whether both exist.

    The codes have the shape (n_views, ..., n_rows, code_size), and the masks lack the last axis.
    """
    pairs = zip(blocks, layers, strict=True)
    codes = torch.stack([gelu(x @ first + bias) @ second for x, (first, bias, second) in pairs])
    codes = codes * has[..., None]
    return codes, codes.sum(0) - codes, has & (has.sum(0) > 1)
