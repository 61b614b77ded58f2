"""What the rival methods share: scaling, limits, and refusing new rows where they must."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from pyod_ncmod._base.parameters import check_choice, check_count, check_positive
from pyod_ncmod._detectors.base import MultiViewDetector
from pyod_ncmod._math.arrays import Array, dense, spread
from pyod_ncmod._views.encoding.scaling import fit_scalers, scale
from pyod_ncmod._views.reading.reader import read_numbers
from pyod_ncmod._views.reading.source import Source
from pyod_ncmod._views.training_rows import table_digest
from pyod_ncmod._views.views import Views

_MAX_CELLS = 2 * 10**8  # 1.6 GB as dense float64


class Baseline(MultiViewDetector):
    """The base of the rival methods, each of which implements ``_solve``.

    They see dense views, each with total variance 1 unless ``preprocessing`` is off.
    """

    _accepts_missing_views = False
    _max_rows: ClassVar[int | None] = None
    _counts: ClassVar[tuple[str, ...]] = ()  # parameters that must be positive integers
    _amounts: ClassVar[tuple[str, ...]] = ()  # parameters that must be positive numbers

    preprocessing: bool

    @abstractmethod
    def _solve(self, views: list[Array]) -> Array:
        """Return the scores of the training rows."""

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice(self.preprocessing, "preprocessing", (True, False))
        for name in self._counts:
            check_count(getattr(self, name), name)
        for name in self._amounts:
            check_positive(getattr(self, name), name)

    def _read_training(self, X: Any) -> Source:
        return read_numbers(X, self.views)

    def _fit(self, source: Source) -> Array:
        name = type(self).__name__
        widths = source.layout.widths
        limit = min(self._max_rows or _MAX_CELLS, _MAX_CELLS // sum(widths))
        if len(source) > limit:
            raise ValueError(
                f"{name} takes at most {limit:,} rows of this width, but X has {len(source):,}. "
                "Fit it on a sample, or use NCMOD."
            )
        if len(widths) < 2:
            raise ValueError(f"{name} compares views, but X has only one. Split its columns.")
        views = source.take()
        scalers = fit_scalers(views, self.preprocessing)
        blocks = scale(scalers, views)[0].blocks
        spreads = [spread(block) if self.preprocessing else 1.0 for block in blocks]
        self._model = {"scalers": scalers, "spreads": spreads, "digest": table_digest(views)}
        return self._solve(self._scaled(views))

    def _scaled(self, views: Views) -> list[Array]:
        """Return dense views, scaled as the training rows were."""
        blocks = scale(self._model["scalers"], views)[0].blocks
        pairs = zip(blocks, self._model["spreads"], strict=True)
        return [dense(block).astype(np.float64) / size for block, size in pairs]


class Transductive(Baseline):
    """A method that is defined only on the rows that it was fitted on."""

    def decision_function(self, X: Any) -> Array:
        """Return ``decision_scores_`` if ``X`` is the training data, and refuse other rows."""
        source = self._read(X)
        if len(source) != len(self.decision_scores_):
            raise self._refusal()
        return self._score(source.take())

    def _score(self, views: Views) -> Array:
        if table_digest(views) != self._model["digest"]:
            raise self._refusal()
        return self.decision_scores_.copy()

    def _answers(self, X: Any) -> list[Any]:
        return [len(self._read(X)), len(self._model["digest"])]

    def _refusal(self) -> ValueError:
        """Return the error for rows other than the training rows."""
        return ValueError(
            f"{type(self).__name__} is defined only on its training rows, in their order, and "
            "cannot score new rows. Fit it on all rows together and read decision_scores_."
        )
