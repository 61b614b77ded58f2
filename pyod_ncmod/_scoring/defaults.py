"""The default weights of the score parts. ``examples/benchmarks/constants.py`` refits them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple


class DefaultParts(NamedTuple):
    """One set for each kind of data. Parts that the data cannot have are left out at ``fit``."""

    vectors: Mapping[str, float]  # no view has columns that are told apart
    views: Mapping[str, float]  # who names views suspects how they were put together
    table: Mapping[str, float]  # who names none suspects rows and cells


_VIEWS = {"sparsity": 1.0, "extremity": 0.01, "cell": 0.25, "pairing": 2.0, "matching": 2.5}
_TABLE = {"sparsity": 1.0, "extremity": 0.02, "cell": 0.5, "pairing": 0.12, "matching": 0.12}

NCMOD_PARTS = DefaultParts(
    vectors={
        "alignment": 0.9,
        "residual": 0.7,
        "mismatch": 2.6,
        "reconstruction": 0.1,
        "novelty": 0.2,
        "remoteness": 1.5,
        "isolation": 0.3,
        "extremity": 0.7,
        "neighborhood": 2.0,
    },
    views=_VIEWS | {"alignment": 1.0},
    table=_TABLE | {"alignment": 0.02},
)
RCPMOD_PARTS = DefaultParts(
    vectors={"contrastive": 3.0, "reconstruction": 0.8, "extremity": 0.4, "neighborhood": 2.0},
    views=_VIEWS | {"contrastive": 0.6},
    table=_TABLE | {"contrastive": 0.02},
)
