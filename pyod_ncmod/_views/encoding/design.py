"""The design matrix: the bases of all columns side by side, complete and centred."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, dense
from pyod_ncmod._math.linalg import dot
from pyod_ncmod._views.views import Views

from .encoding import Encoder, group_spans
from .imputation import GaussianImputer, count_rounds
from .projection import Projection, fit_projections
from .stacking import edges_of

_VECTOR_COMPONENTS = 48
_EMBEDDING_COMPONENTS = 128
_RARELY_BLANK = 0.02
_OFTEN_BLANK = 0.3


@stored("design", "projections marks_blanks imputes n_rounds ridge imputer")
@dataclass(frozen=True)
class DesignState:
    """What is stored of a design matrix, beside the encoder and the reference rows."""

    projections: dict[int, Projection]  # of the views that are vectors
    marks_blanks: Array  # (n_fields,): whether being blank is an input of its own
    # (n_fields,): a column that is often imputed would seem to agree with whatever it came from
    imputes: Array
    n_rounds: int  # of the imputer's fit
    ridge: float = 3.0
    imputer: GaussianImputer | None = None  # fitted at the first blank, or when it is stored

    @classmethod
    def fit(cls, encoder: Encoder, scaled: Views, cells: Views) -> DesignState:
        fields = encoder.fields
        projections = {}
        for view, block in enumerate(scaled.blocks):
            if not cells.blocks[view].shape[1]:
                size = _EMBEDDING_COMPONENTS if view in encoder.embeddings else _VECTOR_COMPONENTS
                alone = Views([block], scaled.present[:, [view]])
                (projections[view],) = fit_projections(alone, size, 0)
        blanks = np.array([np.isnan(cells.observed(f.view)[:, f.start]).mean() for f in fields])
        imputes = blanks < _OFTEN_BLANK
        n_rounds = count_rounds(max((blanks * imputes).max(), 1 - cells.present.mean(axis=0).min()))
        # A date past the horizon is made blank, which must say nothing about its row.
        is_date = np.array([encoder.types[f.view][f.column].type == "date" for f in fields])
        return cls(projections, (blanks > _RARELY_BLANK) & ~is_date, imputes, n_rounds)


class Design:
    """Builds the design matrix of any rows, and holds that of the reference rows.

    ``columns`` and ``view_spans`` say where each field's basis, and each view's, lies.
    """

    def __init__(self, state: DesignState, encoder: Encoder, scaled: Views, cells: Views) -> None:
        self.fields = encoder.fields
        self._state = state
        self._encoder = encoder
        # Each block of columns has a view, a field or -1, and a width.
        pieces = []
        for index, (field, marks) in enumerate(zip(self.fields, state.marks_blanks, strict=True)):
            pieces.append((field.view, index, field.encoder.basis_width))
            pieces += [(field.view, -1, 1)] * int(marks)
        pieces += [(view, -1, len(p.centre)) for view, p in state.projections.items()]
        owners, indices, widths = zip(*sorted(pieces, key=lambda piece: piece[0]), strict=True)
        edges = edges_of(widths)
        self._groups = group_spans(list(owners), edges[:-1], edges[1:])
        self.view_spans = [slice(*span) for span in self._groups[: len(cells.blocks)]]
        self.starts = edges[:-1][np.array(indices) >= 0]
        stops = self.starts + encoder.stack.basis_widths + state.marks_blanks
        self.columns = [slice(*span) for span in zip(self.starts, stops, strict=True)]
        self._owner = np.repeat(owners, widths)
        raw = self._uncentred(scaled, cells)
        self.mean = np.nansum(raw, axis=0) / np.maximum((~np.isnan(raw)).sum(axis=0), 1)
        self._takes_mean = np.zeros(raw.shape[1], bool)
        for span, imputes in zip(self.columns, state.imputes, strict=True):
            self._takes_mean[span] = not imputes
        self._raw = self._with_means(raw, cells.present)
        self.reference = self._complete(self._raw)
        # What the regressions learn from. It differs from the above in the rows that are ``drawn``.
        self.drawn = np.flatnonzero(np.isnan(self._raw).any(axis=1) & (state.n_rounds > 1))
        self.training = self.reference
        if len(self.drawn):
            self.training = self._complete(self._raw, np.random.RandomState(1))

    def matrix(self, scaled: Views, cells: Views) -> Array:
        """Return the design matrix of some rows, with their blanks imputed."""
        return self._complete(self._with_means(self._uncentred(scaled, cells), cells.present))

    def complete_state(self) -> DesignState:
        return replace(self._state, imputer=self._imputer)

    def _uncentred(self, scaled: Views, cells: Views) -> Array:
        """Return the bases side by side, with NaN for a blank cell or a missing view."""
        stack = self._encoder.stack
        prepared = self._encoder.side_by_side(cells)
        raw = np.zeros((len(cells), len(self._owner)))
        stack.write_basis(prepared, raw, self.starts)
        marked = np.flatnonzero(self._state.marks_blanks)
        if len(marked):
            places = (self.starts + stack.basis_widths)[marked]
            starts = self.starts[marked]
            has = cells.present[:, self._owner[places]]
            raw[:, places] = np.where(has, np.isnan(raw[:, starts]), np.nan)
        for view, projection in self._state.projections.items():
            block = scaled.blocks[view]
            block = dense(block) if projection.basis is None else _product(block, projection.basis)
            # A huge row must not swamp the regressions.
            block = np.arcsinh((block - projection.centre) * projection.gain)
            raw[:, self.view_spans[view]] = np.where(cells.present[:, view, None], block, np.nan)
        return raw

    def _with_means(self, raw: Array, present: Array) -> Array:
        """Fill the blanks of the columns that are not imputed with their mean."""
        if self._takes_mean.any():
            raw = np.where(
                np.isnan(raw) & self._takes_mean & present[:, self._owner], self.mean, raw
            )
        return raw

    def _complete(self, raw: Array, rng: np.random.RandomState | None = None) -> Array:
        """Return the matrix centred and imputed: with conditional means, or with ``rng`` draws."""
        matrix = raw - self.mean
        rows = np.flatnonzero(np.isnan(raw).any(axis=1))
        if len(rows):
            matrix[rows] = self._imputer.fill(raw[rows], rng) - self.mean
        return matrix

    @cached_property
    def _imputer(self) -> GaussianImputer:
        state = self._state
        return state.imputer or GaussianImputer.fit(
            self._raw, self._groups, state.ridge, state.n_rounds
        )


def _product(block: Array, basis: Array) -> Array:
    return dot(block, basis) if isinstance(block, np.ndarray) else block @ basis
