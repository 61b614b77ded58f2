"""Fit on a sample of Dask data, and score or check all of it. Needs the ``dask`` extra."""

from __future__ import annotations

import pickle
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import dask
import dask.array as da
import numpy as np
import pandas as pd
import psutil
from sklearn.utils.validation import check_is_fitted

from ._base.parameters import check_count, check_number, make_rng
from ._detectors.base import MultiViewDetector
from ._math.arrays import Array
from ._views.reading.containers import shared_index
from ._views.reading.partitions import Partitioned
from .audit._checks.blocks import even_sample, merged
from .audit._checks.findings import Found, positions_of
from .audit._review.frames import cells_frame, findings_frame

if TYPE_CHECKING:
    from ._math.device import Device
    from .audit import Checker

__all__ = ["CheckResult", "check", "decision_function", "fit", "predict"]

_Detector = TypeVar("_Detector", bound=MultiViewDetector)

_WORKING_COPIES = 8  # the memory that a table's alerts take, in multiples of the table's own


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
        Views may be chunked differently. Their rows are paired by position, and frames must have
        the same index, as in memory.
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
    data = Partitioned(X)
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
    data = Partitioned(X)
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
    """What :func:`check` found.

    Rows are labelled by the index, or by their position if that starts again in each partition.

    Attributes
    ----------
    findings, cells : pandas.DataFrame
        As :meth:`~pyod_ncmod.audit.Audit.findings` and :meth:`~pyod_ncmod.audit.Audit.cells`.
    alerts : list of str or None
        Those of the whole table, or ``None`` if they were not asked for.
    n_rows : int
    """

    findings: pd.DataFrame
    cells: pd.DataFrame
    alerts: list[str] | None
    n_rows: int


def check(
    checker: Checker,
    table: Any,
    joined: Any = None,
    *,
    fdr: float = 0.1,
    ignore: str | Iterable[str] = (),
    blank: str | Iterable[str] = (),
    alerts: bool = True,
    device: Device = "cpu",
) -> CheckResult:
    """Run a stored check over a Dask frame, and find what one local run would.

    The findings are sought in blocks of at most 250,000 rows, each on any worker.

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
    alerts : bool, default=True
        The alerts compare all rows, so one worker takes the whole table for them. If it has no
        room for that, the check is refused. With ``False``, the table may be of any length.
    device : str or torch.device, default="cpu"
        Where each worker runs the detectors and the encoder.

    Returns
    -------
    CheckResult
    """
    check_number(fdr, "fdr", 0, 1, "neither")
    is_apart = checker._has_right_table
    data = Partitioned([table, joined if is_apart else None])
    if not data.n_rows:
        raise ValueError("The table has no rows.")
    has_labels = data.views[0].has_labels
    if not (has_labels or data.views[0].keeps_its_order):
        raise ValueError(
            "The table's rows come in another order each time that it is computed, so their "
            "positions would not name them. Give it a named index, or call .persist() on it."
        )
    spans = checker._blocks(data.n_rows)
    why_whole = checker._why_whole(data.n_rows, with_alerts=alerts)
    if why_whole:
        _require_room(sum(view.n_bytes for view in data.views), *why_whole)
    run = _Run(
        checker,
        None if is_apart else dask.compute(joined)[0],
        has_labels,
        _listed(ignore),
        _listed(blank),
    )
    shared = _frozen(run, "check")

    def on(rows: range, method: Callable[..., Any], *arguments: Any) -> Any:
        return dask.delayed(method)(shared, data.rows(rows), rows, *arguments)

    hidden = on(even_sample(data.n_rows), _Run.hidden).compute() if len(spans) > 1 else None
    of_table = on(range(data.n_rows), _Run.alerts) if alerts else None
    of_blocks = [on(rows, _Run.find, hidden, fdr, device) for rows in spans]
    said, *results = dask.compute(of_table, *of_blocks)
    findings, cells = merged([result for result, _ in results], checker.rulebook)
    positions = pd.concat([positions for _, positions in results])  # rising

    def labels(items: Any) -> pd.Index:
        return positions.index[positions.searchsorted(positions_of(items))]

    return CheckResult(
        findings_frame(findings, labels(findings), checker._task),
        cells_frame(cells, labels(cells)),
        said,
        data.n_rows,
    )


@dataclass(frozen=True)
class _Run:
    """What the tasks of one check share. Each method takes some rows of the table's sides."""

    checker: Checker
    joined: Any
    has_labels: bool
    ignore: list[str]
    blank: list[str]

    def hidden(self, sides: list[Any], rows: range) -> list[str]:
        """Return the columns that no block is checked in."""
        return self.checker._hidden(*self._tables(sides, rows), self.ignore, self.blank)

    def alerts(self, sides: list[Any], rows: range) -> list[str]:
        return self.checker._only_alerts(*self._tables(sides, rows), self.ignore, self.blank)

    def find(
        self, sides: list[Any], rows: range, hidden: list[str] | None, fdr: float, device: Device
    ) -> tuple[Found, pd.Series]:
        """Return what a block has, and the positions of the rows concerned under their labels."""
        from ._math.device import asked_for

        checker = self.checker._on(asked_for(device))
        block = checker._block(*self._tables(sides, rows), self.ignore, self.blank, hidden)
        result = block.find_in_block(rows.start, fdr)
        positions = np.union1d(positions_of(result.findings), positions_of(result.cells))
        return result, pd.Series(positions, block.rows.index[positions - rows.start])

    def _tables(self, sides: list[Any], rows: range) -> tuple[Any, Any]:
        """Return the two arguments of a check."""
        table, right = sides
        index = shared_index({"the left side": table, "the right side": right})
        if not self.has_labels:
            index = pd.RangeIndex.from_range(rows)
        return table.set_axis(index), self.joined if right is None else right.set_axis(index)


def _require_room(n_bytes: int, cause: str, cure: str) -> None:
    """Refuse a table that one worker would have to hold whole, and cannot."""
    needed = _WORKING_COPIES * n_bytes
    limit = dask.delayed(_memory_limit)().compute()
    if needed <= limit:
        return
    raise ValueError(
        f"{cause}, which needs about {needed / 2**30:,.1f} GB on one worker, and a worker has "
        f"{limit / 2**30:,.1f} GB. {cure}, or check the table in parts."
    )


def _memory_limit() -> int:
    """Return the bytes that this worker, or else this machine, has."""
    from dask.distributed import get_worker

    try:
        limit = get_worker().memory_manager.memory_limit
    except ValueError:  # there is no cluster
        limit = None
    return limit or psutil.virtual_memory().total


def _listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _frozen(model: Any, name: str) -> Any:
    """Return a copy as one node of the graph. A refit must not change results that are lazy."""
    key = f"{name}-{uuid.uuid4().hex}"
    return dask.delayed(pickle.loads)(pickle.dumps(model), dask_key_name=key)


def _score(detector: MultiViewDetector, X: Any) -> Array:
    return detector.decision_function(X)
