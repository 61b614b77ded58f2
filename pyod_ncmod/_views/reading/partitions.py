"""Cut any rows from views that are Dask data, paired as they would be in memory."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
import pandas as pd
from scipy import sparse

from pyod_ncmod._math.arrays import Array

# Dask's names for the tasks that move a frame's rows, as a merge or a sort does.
_SHUFFLE = re.compile(r"(?:disk|task|simple|p2p)shuffle|hashjoin")


class _Survey(NamedTuple):
    """One partition of a frame in brief."""

    n_rows: int
    n_bytes: int
    has_keys: bool  # its index has a name, and no label twice
    span: range | None  # from its first label to its last, if they are unnamed, rising integers

    @classmethod
    def of(cls, part: pd.DataFrame | pd.Series) -> _Survey:
        index = part.index
        is_named = any(name is not None for name in index.names)
        span = None
        if len(index) and not is_named and index.dtype.kind in "iu":
            is_rising = index.is_monotonic_increasing and index.is_unique
            span = range(index[0], index[-1] + 1) if is_rising else None
        n_bytes = int(np.sum(part.memory_usage(deep=True)))
        return cls(len(index), n_bytes, is_named and index.is_unique, span)


class View:
    """The delayed partitions of one array or frame. A frame is read once, to survey them."""

    def __init__(self, data: Any, *, is_alone: bool) -> None:
        if not hasattr(data, "to_delayed"):
            raise TypeError(
                f"Expected Dask arrays or frames, but got {type(data).__name__}. Wrap it with "
                "dask.array.from_array, or call the detector itself."
            )
        self._surveys: list[_Survey] = []
        if isinstance(data, da.Array):
            if np.isnan(data.shape).any():
                data = data.copy().compute_chunk_sizes()
            data = data.rechunk(dict.fromkeys(range(1, data.ndim), -1))
            self._parts = list(data.to_delayed(optimize_graph=is_alone).ravel())
            lengths = data.chunks[0]
        else:
            # Optimised apart, two views of one frame would each make it anew, in another order.
            self._parts = data.to_delayed(optimize_graph=is_alone)
            surveys = dask.compute(*map(dask.delayed(_Survey.of), self._parts))
            lengths = [survey.n_rows for survey in surveys]
            self._surveys = [survey for survey in surveys if survey.n_rows]
        self.edges = np.cumsum([0, *lengths])
        names = {str(key[0] if isinstance(key, tuple) else key) for key in self._parts[0].dask}
        self.shuffles = frozenset(filter(_SHUFFLE.search, names))
        self._is_numbered = all(survey.span == range(survey.n_rows) for survey in self._surveys)

    @property
    def n_bytes(self) -> int:
        return sum(survey.n_bytes for survey in self._surveys)

    @property
    def has_keys(self) -> bool:
        """Whether its index is named, and has no label twice in a partition."""
        return bool(self._surveys) and all(survey.has_keys for survey in self._surveys)

    @property
    def has_labels(self) -> bool:
        """Whether its index tells rows apart. That of ``read_csv`` starts again in each file."""
        spans = [survey.span for survey in self._surveys if survey.span]
        if len(spans) < len(self._surveys):
            return True
        spans.sort(key=lambda span: span.start)
        return all(before.stop <= after.start for before, after in pairwise(spans))

    @property
    def keeps_its_order(self) -> bool:
        """Whether its rows come in one order. A shuffle on disk leaves them as its tasks ended."""
        return not any("diskshuffle" in name for name in self.shuffles)

    def cut(self, rows: Array | range) -> Any:
        """Return these rows, which must be rising, as one delayed object."""
        edges = self.edges
        pieces = []
        first = np.searchsorted(edges, rows[0], "right") - 1
        for index in range(first, np.searchsorted(edges, rows[-1], "right")):
            span = range(edges[index], edges[index + 1])
            inside = rows[bisect_left(rows, span.start) : bisect_left(rows, span.stop)]
            if len(inside):
                piece = dask.delayed(_take)(self._parts[index], inside, span, self._is_numbered)
                pieces.append(piece)
        return dask.delayed(_stack)(pieces)


class Partitioned:
    """The partitions of each view, from which any rows can be cut in the form of ``X``."""

    def __init__(self, X: Any) -> None:
        self._is_matrix = not isinstance(X, Mapping | list | tuple)
        self._keys = list(X) if isinstance(X, Mapping) else None
        items = [X] if self._is_matrix else list(X.values() if isinstance(X, Mapping) else X)
        is_alone = sum(item is not None for item in items) == 1
        self._slots = [None if item is None else View(item, is_alone=is_alone) for item in items]
        self.views = [view for view in self._slots if view is not None]
        lengths = [int(view.edges[-1]) for view in self.views]
        if len(set(lengths)) != 1:
            raise ValueError(
                f"The views have {lengths} rows. Give at least one view, and every view one row "
                "per sample."
            )
        self.n_rows = lengths[0]
        # Keys are compared where the rows are read, as those of frames in memory are.
        are_shuffled_apart = len({view.shuffles for view in self.views}) > 1
        if are_shuffled_apart and not all(view.has_keys for view in self.views):
            raise ValueError(
                "The views were merged, sorted or shuffled apart, so their rows may lie in "
                "different orders. Give columns of one Dask frame, as frames and not as arrays, or "
                "give every view the same named index, without repeats."
            )

    def partitions(self) -> list[range]:
        """Return the rows of each partition of the first view that has any."""
        return [range(start, stop) for start, stop in pairwise(np.unique(self.views[0].edges))]

    def rows(self, rows: Array | range) -> Any:
        """Return these rows, delayed, in the form of ``X``."""
        cuts = [None if view is None else view.cut(rows) for view in self._slots]
        if self._is_matrix:
            return cuts[0]
        return cuts if self._keys is None else dict(zip(self._keys, cuts, strict=True))


def _take(part: Any, rows: Array | range, span: range, is_numbered: bool) -> Any:
    """Return the ``rows`` of a partition that covers ``span``.

    An index that only numbers the rows of each partition gives way to one for the whole.
    """
    if part.shape[0] != len(span):
        raise ValueError(
            f"A partition had {len(span):,} rows, and now has {part.shape[0]:,}. The data must be "
            "the same each time that it is computed: call .persist() on it first."
        )
    positions = np.asarray(rows) - span.start
    if isinstance(part, pd.DataFrame | pd.Series):
        return (part.set_axis(span) if is_numbered else part).iloc[positions]
    return part.tocsr()[positions] if sparse.issparse(part) else part[positions]


def _stack(pieces: list[Any]) -> Any:
    if isinstance(pieces[0], pd.DataFrame | pd.Series):
        return pd.concat(pieces)
    if any(map(np.ma.isMaskedArray, pieces)):
        return np.ma.concatenate(pieces)
    return sparse.vstack(pieces) if sparse.issparse(pieces[0]) else np.concatenate(pieces)
