"""What a family of score parts is given, and what it must provide."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

import numpy as np
import torch

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, batches, least_nonzero, spread
from pyod_ncmod._networks.folds import Folds
from pyod_ncmod._tables.words import digest
from pyod_ncmod._views.encoding.design import Design, DesignState
from pyod_ncmod._views.encoding.encoding import Encoder
from pyod_ncmod._views.encoding.scaling import Scaler
from pyod_ncmod._views.plan import Plan
from pyod_ncmod._views.training_rows import LookupRule, SignatureIndex
from pyod_ncmod._views.views import Views

Parts: TypeAlias = dict[str, Array]  # each of shape (n_rows, n_views); NaN where it does not apply
State = TypeVar("State")

# The kinds of evidence: the row is odd, its views disagree, or a cell does not fit its row.
KINDS = ODDNESS, DISAGREEMENT, CELL = "oddness", "disagreement", "cell"

BATCH_ROWS = 256  # keeps a block of distances in the processor's cache


def take(parts: Parts, rows: Array) -> Parts:
    """Return the parts of some rows."""
    return {name: values[rows] for name, values in parts.items()}


@dataclass(frozen=True)
class Rows:
    """Rows that are ready to be measured."""

    views: Views  # scaled
    extremity: Array  # (n_rows, n_views): the distance from the centre, which scaling hides
    self_index: Array  # (n_rows,): the reference row to leave out of each estimate, or -1
    draw: Array  # (n_rows,): an arbitrary number that does not depend on the batch
    is_copy: Array  # (n_rows,): whether the row equals the one that ``self_index`` names
    cells: Views  # the prepared cells of the views that are tables; the others have no columns
    departures: Array  # (n_rows, n_views): the squared distance from the constant columns
    lender: Array  # (n_rows,): for a decoy, the reference row whose view it has; else -1
    cache: dict[str, Array] = field(default_factory=dict, init=False)  # work that families share

    def __len__(self) -> int:
        return len(self.views)

    def __getitem__(self, rows: Array | slice) -> Rows:
        result = Rows(
            self.views[rows],
            self.extremity[rows],
            self.self_index[rows],
            self.draw[rows],
            self.is_copy[rows],
            self.cells[rows],
            self.departures[rows],
            self.lender[rows],
        )
        if isinstance(rows, slice):  # which copies nothing
            result.cache.update({key: values[rows] for key, values in self.cache.items()})
        return result

    def batches(self, size: int) -> list[Rows]:
        return [self] if len(self) <= size else [self[rows] for rows in batches(len(self), size)]

    def only(self, pattern: Array) -> Rows:
        """Hide the views that ``pattern`` leaves out, as ``Views.only`` does."""
        views = self.views.only(pattern)
        cells = self.cells.only(pattern)
        return replace(
            self, views=views, cells=cells, extremity=np.where(pattern, self.extremity, np.nan)
        )

    def with_view_of(self, members: Array, view: int, lenders: Array) -> Rows:
        """Return the ``members``, each with one view of the row that ``lenders`` names."""
        own = self[members]
        theirs = self[lenders]
        return replace(
            own,
            views=own.views.with_view_of(theirs.views, view),
            cells=own.cells.with_view_of(theirs.cells, view),
            lender=theirs.self_index,
        )

    def folds(self, n_folds: int) -> Array:
        """Return each row's fold: for a reference row the one that never saw it, else any."""
        return np.where(self.self_index >= 0, self.self_index, self.draw // n_folds) % n_folds


@stored("tables", "encoder cells design")
@dataclass(frozen=True)
class Encoding:
    """How a model encodes its input, and the cells of its reference rows."""

    encoder: Encoder
    cells: Views
    design: DesignState | None  # None if all views are vectors


def _rows(
    views: Views,
    extremity: Array,
    found: tuple[Array, Array, Array],
    cells: Views,
    departures: Array,
) -> Rows:
    """Return rows that are no decoys. ``found`` is the result of ``SignatureIndex.find``."""
    return Rows(views, extremity, *found, cells, departures, np.full(len(views), -1))


class Reference:
    """The training rows that a model keeps, in random order, and compares other rows with."""

    def __init__(
        self,
        views: Views,
        extremity: Array,
        lookup: LookupRule,
        device: torch.device,
        encoding: Encoding,
    ) -> None:
        every = np.arange(len(views))
        departures = np.zeros(views.present.shape)
        self.views = views
        self.rows = _rows(views, extremity, (every, every, every >= 0), encoding.cells, departures)
        self.trusted = np.ones(len(views), bool)  # false for suspected outliers
        self.device = device
        self.lookup = lookup
        self.encoding = encoding
        self.encoder = encoding.encoder
        self.fields = encoding.encoder.fields
        self.embeddings = encoding.encoder.embeddings
        self.slips = np.zeros((len(views), len(self.fields)), bool)  # known only during the fit

    def __len__(self) -> int:
        return len(self.views)

    def trusting(self, trusted: Array) -> Reference:
        """Return it with other trusted rows."""
        result = copy.copy(self)
        result.trusted = trusted
        return result

    def look_up(self, scaled: Views, extremity: Array, cells: Views, departures: Array) -> Rows:
        """Return scaled rows ready to be measured, with any reference rows recognised."""
        found = self._index.find(self._identify(scaled, cells))
        return _rows(scaled, extremity, found, cells, departures)

    def cell_values(self, rows: Rows) -> Array:
        """Return ``EncoderStack.cells`` of all fields, with NaN where a view is missing."""
        if "cell values" not in rows.cache:
            encoder = self.encoder
            rows.cache["cell values"] = encoder.stack.cells(encoder.side_by_side(rows.cells))
        return rows.cache["cell values"]

    def design_matrix(self, rows: Rows) -> Array:
        """Return the rows' design matrix, which is kept with them."""
        if rows is self.rows:
            rows.cache["design"] = self.design.reference
        elif "design" not in rows.cache:
            rows.cache["design"] = self.design.matrix(rows.views, rows.cells)
        return rows.cache["design"]

    @cached_property
    def training_rows(self) -> Rows:
        """The reference rows, with blanks in their design matrix drawn at random."""
        rows = replace(self.rows)
        rows.cache["design"] = self.design.training
        return rows

    def remember(self, key: str, values: Array, measure: Callable[[Rows], Array]) -> None:
        """Keep for ``rows`` what was measured on ``training_rows``, where the two are equal."""
        self.rows.cache[key] = values = values.copy()
        drawn = self.design.drawn
        if len(drawn):
            rows = self.rows[drawn]
            rows.cache["design"] = self.design.reference[drawn]
            values[drawn] = measure(rows)

    @cached_property
    def design(self) -> Design:
        assert self.encoding.design
        return Design(self.encoding.design, self.encoding.encoder, self.views, self.rows.cells)

    @cached_property
    def first_copies(self) -> Array:
        """For each reference row, the index of the first one that equals it."""
        return self._index.find(self._identify(self.views, self.rows.cells))[0]

    @cached_property
    def spreads(self) -> list[float]:
        """The root of each view's total variance."""
        return [spread(self.views.observed(view)) for view in range(len(self.views.blocks))]

    @cached_property
    def smallest_steps(self) -> list[Array]:
        """By view and column, the smallest departure from the median, which scaling put at 0."""
        return [least_nonzero(self.views.observed(view)) for view in range(len(self.views.blocks))]

    @cached_property
    def _index(self) -> SignatureIndex:
        cells = self.rows.cells
        widths = [block.shape[1] or view in cells.words for view, block in enumerate(cells.blocks)]
        spreads = [width**0.5 or size for width, size in zip(widths, self.spreads, strict=True)]
        return SignatureIndex(self._identify(self.views, self.rows.cells), spreads, self.lookup)

    def _identify(self, scaled: Views, cells: Views) -> Views:
        """Return the columns by which rows are recognised.

        Tables are known by their cells, since features merge rare words and fill blanks.

        So are encoded texts, since an embedding varies a little with its batch.
        """
        marks: list[list[Array]] = [[] for _ in scaled.blocks]
        if self.fields:
            encoder = self.encoder
            of_fields = encoder.stack.identify(encoder.side_by_side(cells))
            for view in set(encoder.owners.tolist()):
                marks[view].append(of_fields[:, encoder.owners == view])
        for view in set(self.embeddings) & set(cells.words):
            marks[view].append(np.array([digest(t or "") for t in cells.words[view].flat]) / 2**30)
        blocks = [
            np.column_stack(columns) * has[:, None] if columns else block
            for columns, block, has in zip(marks, scaled.blocks, scaled.present.T, strict=True)
        ]
        return Views(blocks, scaled.present)


@dataclass(frozen=True)
class FitContext:
    """What the detector hands to every family that is fitted."""

    plan: Plan
    scalers: list[Scaler]
    folds: Folds | None = None  # None if no part needs the networks
    n_neighbors: int = 8
    temperature: float = 1.0
    relation_transfer: bool = False
    seed: int = 0
    verbose: bool = False
    uses_all_rows: bool = False  # the user chose how many reference rows there are
    n_compared: int | None = None  # among very many rows, each is compared with only so many


class Family(ABC, Generic[State]):
    """Score parts that share their state and their work.

    ``fit`` returns the state, which is stored: ``None`` or a ``stored`` dataclass with every number
    that the parts depend on. An instance only caches what follows from that and the reference.
    """

    name: ClassVar[str]  # the key of the state in a stored model
    parts: ClassVar[dict[str, tuple[str, str]]]  # each one's kind of evidence, and why it runs
    is_recalled: ClassVar[bool] = True  # reference rows keep the values that they had at fit
    needs_trust: ClassVar[bool] = False  # it compares a row with the trusted rows alone
    needs: ClassVar[tuple[type[Family[Any]], ...]] = ()  # families that ``measure`` consults

    def __init__(self, state: State, reference: Reference, *needed: Any) -> None:
        self.state = state
        self.reference = reference
        self.needed = needed

    @classmethod
    def obstacle(cls, plan: Plan) -> str | None:
        """Say why the data cannot have the parts, if it cannot."""
        return None

    @classmethod
    @abstractmethod
    def fit(cls, reference: Reference, context: FitContext) -> State: ...

    @abstractmethod
    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        """Return the named parts, higher for outliers. No row may be part of its own evidence."""
