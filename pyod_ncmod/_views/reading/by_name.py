"""Pick the columns of a fit out of a later frame, which may have them in any order, and others."""

from __future__ import annotations

from collections import Counter
from typing import Any

from .containers import is_frame
from .layout import Layout
from .tables import UNREAD


def pick_all(data: Any, layout: Layout) -> Any:
    """Return one frame with the columns where they lay at ``fit``. Other data stays as it is."""
    if not (is_frame(data) and all(layout.labels)) or _labels(data) == layout.feature_names:
        return data
    names: list[str | None] = [None] * layout.n_features
    needed = set()
    for view, (positions, labels) in enumerate(zip(layout.columns, layout.labels, strict=True)):
        needed |= _needed(layout, view)
        for position, name in zip(positions, labels or [], strict=True):
            names[position] = name
    return _pick(data, names, needed, "X")


def pick_view(data: Any, layout: Layout, view: int) -> Any:
    """Return one view's frame with its columns as at ``fit``. Other data stays as it is."""
    names = layout.labels[view]
    if not (is_frame(data) and names) or _labels(data) == names:
        return data
    return _pick(data, list(names), _needed(layout, view), layout.titles[view])


def _labels(frame: Any) -> list[str]:
    return [str(label) for label in frame.columns.tolist()]


def _needed(layout: Layout, view: int) -> set[str]:
    """Return the names of a view's columns, without those that are never read."""
    names = layout.labels[view] or []
    pairs = zip(names, layout.types_of(view), strict=False)
    return set(names) - {name for name, column in pairs if column.type in UNREAD}


def _pick(frame: Any, names: list[str | None], needed: set[str], title: str) -> Any:
    """Return the named columns, blank where one is absent and not needed."""
    named = [name for name in names if name is not None]
    if len(set(named)) < len(named):  # only their positions tell such columns apart
        return frame
    labels = _labels(frame)
    counts = Counter(labels)
    lost = [name for name in named if name in needed and not counts[name]]
    if lost:
        raise ValueError(
            f"{title} has {len(labels)} features, with {lost} missing or renamed since fit. Pass "
            "these columns too, with None for a blank."
        )
    repeated = [name for name in named if counts[name] > 1]
    if repeated:
        raise ValueError(f"{title} has several columns named {repeated}. Keep one of each.")
    is_single = [counts[label] == 1 for label in labels]
    return frame.set_axis(labels, axis=1).loc[:, is_single].reindex(columns=names)
