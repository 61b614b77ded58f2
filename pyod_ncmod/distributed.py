"""Fit on a sample of Dask data, and score or check all of it. Needs the ``dask`` extra."""

from __future__ import annotations

import pickle
import uuid
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import dask
import dask.array as da
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from ._data.views import Array
from ._estimators.base import MultiViewDetector
from ._parameters import check_count, check_number, make_rng
from .audit._blocks import Review, blocks, even_sample, merged

if TYPE_CHECKING:
    from ._device import Device
    from .audit import Checker

__all__ = ["CheckResult", "check", "decision_function", "fit", "predict"]

_Detector = TypeVar("_Detector", bound=MultiViewDetector)


def fit(
    detector: _Detector,
    X: Any,
    *,
    n_samples: int = 50_000,
    random_state: int | np.random.RandomState | None = None,
) -> _Detector:
    """Fit a detector on rows drawn uniformly from Dask data.

    Parameters
    ----------
    detector : detector of this package
        It is fitted in place.
    X : Dask array or frame, or a list or dict of them
        Views may be chunked differently. Their rows are paired by position.
    n_samples : int, default=50000
        How many rows to bring into local memory. ``decision_scores_`` and ``threshold_``
        describe these rows.
    random_state : int, RandomState or None, default=None
        Seeds the draw. ``None`` takes the detector's ``random_state``.

    Returns
    -------
    detector
    """
    check_count(n_samples, "n_samples")
    data = _Partitioned(X)
    rng = make_rng(
        getattr(detector, "random_state", None) if random_state is None else random_state
    )
    draw = np.random.default_rng(rng.randint(2**31 - 1))
    rows = np.sort(draw.choice(data.n_rows, min(n_samples, data.n_rows), replace=False))
    (sample,) = dask.compute(data.rows(rows))
    return detector.fit(sample)


def decision_function(detector: MultiViewDetector, X: Any) -> da.Array:
    """Return the scores of Dask data as a lazy array, computed partition by partition.

    The model is one node of the graph, so each worker receives it once, and the scheduler can
    restore it if a worker dies. Frames, and arrays of unknown length, are first read once to
    count their rows.

    Parameters
    ----------
    detector : fitted detector of this package
    X : Dask array or frame, or a list or dict of them
        A view that is missing altogether may be ``None``.

    Returns
    -------
    dask.array.Array of shape (n_samples,)
    """
    check_is_fitted(detector)
    data = _Partitioned(X)
    model = _frozen(detector, "detector")
    pieces = [
        da.from_delayed(dask.delayed(_score)(model, data.rows(rows)), (len(rows),), float)
        for rows in data.partitions()
    ]
    return da.concatenate(pieces) if pieces else da.empty(0)


def predict(detector: MultiViewDetector, X: Any) -> da.Array:
    """Return lazy labels: 1 where :func:`decision_function` exceeds ``threshold_``, else 0."""
    return (decision_function(detector, X) > detector.threshold_).astype(int)


class CheckResult(NamedTuple):
    """What :func:`check` found. Rows are labelled by a named index, or else by their position.

    Attributes
    ----------
    findings, cells : pandas.DataFrame
        As :meth:`~pyod_ncmod.audit.Audit.findings` and :meth:`~pyod_ncmod.audit.Audit.cells`.
    alerts : list of str
        Beyond 250,000 rows, those of an even sample of at most that many.
    n_rows : int
    """

    findings: pd.DataFrame
    cells: pd.DataFrame
    alerts: list[str]
    n_rows: int


def check(
    checker: Checker,
    table: Any,
    joined: Any = None,
    *,
    fdr: float = 0.1,
    ignore: str | Iterable[str] = (),
    blank: str | Iterable[str] = (),
    device: Device = "cpu",
) -> CheckResult:
    """Run a stored check over a Dask frame, and find what one local run would.

    A worker holds a block of at most 250,000 rows at a time, and returns only its findings.

    Parameters
    ----------
    checker : Checker
        From :func:`pyod_ncmod.audit.load`.
    table : Dask frame
    joined : data frame or list of them, default=None
        The tables to join it to, which must fit in memory, or the right side of the pairs, as a
        Dask frame.
    fdr : float in (0, 1), default=0.1
    ignore, blank : str or list of str, default=()
        As for :meth:`pyod_ncmod.audit.Checker.check`.
    device : str or torch.device, default="cpu"
        Where each worker runs the detectors and the encoder.

    Returns
    -------
    CheckResult
    """
    from .audit._cell_list import COLUMNS as CELL_COLUMNS
    from .audit._findings import public

    check_number(fdr, "fdr", 0, 1, "neither")
    is_apart = checker.sides == []
    data = _Partitioned([table, joined if is_apart else None], keeps_index=True)
    if not data.n_rows:
        raise ValueError("The table has no rows.")
    shared = _frozen((checker, None if is_apart else dask.compute(joined)[0]), "check")
    settings = [[names] if isinstance(names, str) else list(names) for names in (ignore, blank)]
    sample = even_sample(data.n_rows)
    alerts, hidden = dask.delayed(_survey)(
        shared, data.rows(sample), sample, *settings, device
    ).compute()
    reviews = [
        dask.delayed(_review)(shared, data.rows(rows), rows, *settings, hidden, fdr, device)
        for rows in blocks(data.n_rows)
    ]
    findings, cells = merged(dask.compute(*reviews))
    return CheckResult(public(findings), cells[CELL_COLUMNS], alerts, data.n_rows)


def _survey(
    shared: Any, sides: list[Any], rows: range, ignore: list[str], blank: list[str], device: Device
) -> tuple[list[str], list[str]]:
    """Return the alerts of a sample, and the columns that it shows cannot be checked."""
    checker, tables = shared[0], _tables(shared[1], sides, rows)
    least = None if rows.step == 1 else 0
    alerts = checker.check(
        *tables, ignore=ignore, blank=blank, min_rows=least, device=device
    ).alerts
    return alerts, checker._hidden(*tables, ignore, blank)


def _review(
    shared: Any,
    sides: list[Any],
    rows: range,
    ignore: list[str],
    blank: list[str],
    hidden: list[str],
    fdr: float,
    device: Device,
) -> Review:
    from ._device import asked_for

    checker = shared[0]._on(asked_for(device))
    tables = _tables(shared[1], sides, rows)
    return checker._block(*tables, ignore, blank, hidden).review_from(rows.start, fdr)


def _tables(joined: Any, sides: list[Any], rows: range) -> tuple[Any, Any]:
    """Return the two arguments of a check. An index without a name may restart in each file."""
    table, right = sides
    index = table.index if any(table.index.names) else pd.RangeIndex.from_range(rows)
    return table.set_axis(index), joined if right is None else right.set_axis(index)


def _frozen(model: Any, name: str) -> Any:
    """Return a copy as one node of the graph. A refit must not change results that are lazy."""
    key = f"{name}-{uuid.uuid4().hex}"
    return dask.delayed(pickle.loads)(pickle.dumps(model), dask_key_name=key)


class _Partitioned:
    """The partitions of each view, from which any rows can be cut in the form of ``X``."""

    def __init__(self, X: Any, *, keeps_index: bool = False) -> None:
        self._keeps_index = keeps_index
        self._is_matrix = not isinstance(X, Mapping | list | tuple)
        self._keys = list(X) if isinstance(X, Mapping) else None
        items = [X] if self._is_matrix else list(X.values() if isinstance(X, Mapping) else X)
        self._views = [None if item is None else _partition(item) for item in items]
        edges = [view[1] for view in self._views if view is not None]
        lengths = [int(view[-1]) for view in edges]
        if len(set(lengths)) != 1:
            raise ValueError(
                f"The views have {lengths} rows. Give at least one view, and every view one row "
                "per sample."
            )
        self.n_rows, self._edges = lengths[0], np.unique(edges[0])

    def partitions(self) -> list[range]:
        return [range(start, stop) for start, stop in pairwise(self._edges)]

    def rows(self, rows: Array | range) -> Any:
        cuts = [
            None if view is None else _cut(*view, rows, self._keeps_index) for view in self._views
        ]
        if self._is_matrix:
            return cuts[0]
        return cuts if self._keys is None else dict(zip(self._keys, cuts, strict=True))


def _partition(data: Any) -> tuple[list[Any], Array]:
    """Return a view's delayed partitions, and the row numbers at their edges."""
    if not hasattr(data, "to_delayed"):
        raise TypeError(
            f"Expected Dask arrays or frames, but got {type(data).__name__}. Wrap it with "
            "dask.array.from_array, or call the detector itself."
        )
    if isinstance(data, da.Array):
        if np.isnan(data.shape).any():
            data = data.copy().compute_chunk_sizes()
        data = data.rechunk(dict.fromkeys(range(1, data.ndim), -1))
        parts, lengths = list(data.to_delayed().ravel()), data.chunks[0]
    else:
        parts = data.to_delayed()
        lengths = dask.compute(*[dask.delayed(len)(part) for part in parts])
    return parts, np.cumsum([0, *lengths])


def _cut(parts: list[Any], edges: Array, rows: Array | range, keeps_index: bool) -> Any:
    pieces = []
    first = np.searchsorted(edges, rows[0], "right") - 1
    for index in range(first, np.searchsorted(edges, rows[-1], "right")):
        start, stop = edges[index : index + 2]
        inside = rows[bisect_left(rows, start) : bisect_left(rows, stop)]
        if len(inside):
            pieces.append(dask.delayed(_take)(parts[index], inside, start))
    return dask.delayed(_stack)(pieces, keeps_index)


def _take(part: Any, rows: Array | range, start: int) -> Any:
    positions = np.asarray(rows) - start
    if isinstance(part, pd.DataFrame | pd.Series):
        return part.iloc[positions]
    return part.tocsr()[positions] if sparse.issparse(part) else part[positions]


def _stack(pieces: list[Any], keeps_index: bool) -> Any:
    if isinstance(pieces[0], pd.DataFrame | pd.Series):
        # Rows pair by position, and read_csv numbers each partition from 0.
        return pd.concat(pieces, ignore_index=not keeps_index)
    if any(map(np.ma.isMaskedArray, pieces)):
        return np.ma.concatenate(pieces)
    return sparse.vstack(pieces) if sparse.issparse(pieces[0]) else np.concatenate(pieces)


def _score(detector: MultiViewDetector, X: Any) -> Array:
    return detector.decision_function(X)
