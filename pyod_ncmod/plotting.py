"""Pictures of scores and explanations. Each function takes and returns axes, and shows nothing."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from ._base.parameters import check_count
from ._math.arrays import Array, dense
from ._scores.explaining.explanation import KINDS, Explanation
from ._views.reading.containers import column_of
from ._views.reading.frames import as_input
from ._views.reading.images import as_seen, open_in_batches

__all__ = [
    "plot_alarms",
    "plot_kinds",
    "plot_neighbors",
    "plot_scores",
    "plot_training",
    "plot_view_scores",
]

# From Okabe and Ito's palette, which colour-blind readers can tell apart; shapes differ too.
_BLUE = "#0072B2"
_ORANGE = "#E69F00"
_PURPLE = "#CC79A7"
_GREY = "#AAAAAA"
_STYLES = dict(zip(KINDS, [(_BLUE, "^"), (_ORANGE, "D"), (_PURPLE, "s")], strict=True))
_LINEAR_UP_TO = 30  # robust deviations; on a linear axis, a wilder row would flatten the rest
# What fits into one small panel, or under one column of the heat map.
_WRITTEN_COLUMNS = 9
_LINE_LENGTH = 28
_LABELLED_COLUMNS = 6
_MARKED_COLUMNS = 29
_UPRIGHT_NAME_LENGTH = 9
_VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}  # for users' names


def plot_scores(detector: Any, X: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw the distribution of scores, with the threshold.

    Parameters
    ----------
    detector : fitted PyOD detector
    X : views or matrix, default=None
        Rows to score. ``None`` shows the training rows.
    ax : Axes, default=None
    """
    check_is_fitted(detector, "decision_scores_")
    scores = detector.decision_scores_ if X is None else detector.decision_function(X)
    # With a PyThresh object, PyOD's own threshold_ is on another scale than its scores.
    threshold = detector.threshold_
    if not np.array_equal(detector.decision_scores_ > threshold, detector.labels_):
        threshold = detector.decision_scores_[detector.labels_ == 0].max(initial=-np.inf)
    flagged = scores > threshold
    ax = _axes(ax)
    labels = [f"inliers ({np.sum(~flagged)})", f"outliers ({np.sum(flagged)})"]
    groups = [scores[~flagged], scores[flagged]]
    ax.hist(groups, bins=50, stacked=True, color=[_GREY, _BLUE], label=labels)
    ax.axvline(threshold, color="black", linestyle="--", label="threshold")
    ax.set(xlabel="Outlier score", ylabel="Rows")
    ax.legend(frameon=False)
    return ax


def plot_kinds(explanation: Explanation, *, ax: Axes | None = None) -> Axes:
    """Map oddness within views against disagreement between them, with outliers by kind.

    Rows that have a single view lie at a disagreement of 0.

    Parameters
    ----------
    explanation : Explanation
    ax : Axes, default=None
    """
    ax = _axes(ax)
    flagged = explanation.label == 1
    x = explanation.oddness
    y = np.nan_to_num(explanation.disagreement)
    ax.scatter(x[~flagged], y[~flagged], s=8, color=_GREY, linewidths=0, label="inlier")
    for kind, (color, marker) in _STYLES.items():
        rows = flagged & (explanation.kind == kind)
        ax.scatter(x[rows], y[rows], 40, color=color, marker=marker, ec="white", lw=0.4, label=kind)
    for values, set_scale in ((x, ax.set_xscale), (y, ax.set_yscale)):
        if values.max(initial=0) > _LINEAR_UP_TO:
            set_scale("symlog", linthresh=5)
    ax.set_xlabel("Oddness within a view (robust deviations)")
    ax.set_ylabel("Disagreement between views (robust deviations)")
    ax.legend(frameon=False, ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1), columnspacing=1)
    return ax


def plot_view_scores(explanation: Explanation, *, n_rows: int = 15, ax: Axes | None = None) -> Axes:
    """Draw a heat map of how much each view is at fault in the top outliers.

    Parameters
    ----------
    explanation : Explanation
    n_rows : int, default=15
    ax : Axes, default=None
    """
    top = explanation.top(n_rows)
    names = explanation.view_names
    ax = _axes(ax, (4 + 0.8 * len(names), 1.5 + 0.28 * len(top)))
    limit = max(np.nanquantile(top.view_scores, 0.95), 3)
    image = ax.imshow(top.view_scores, cmap="Blues", vmin=0, vmax=limit, aspect="auto")
    for (row, view), value in np.ndenumerate(top.view_scores):
        text = _score_text(value)
        color = "white" if value > 0.6 * limit else "black"
        ax.text(view, row, text, ha="center", va="center", color=color, fontsize="small")
    are_long = max(map(len, names)) > _UPRIGHT_NAME_LENGTH
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if are_long else {}
    ax.set_xticks(range(len(names)), names, **slant, **_VERBATIM)
    kinds = np.where(top.label == 1, top.kind, "inlier")
    ax.set_yticks(range(len(top)), [f"row {r}: {k}" for r, k in zip(top.row, kinds, strict=True)])
    ax.figure.colorbar(image, ax=ax, label="View score (robust deviations)", extend="both")
    return ax


def plot_neighbors(
    detector: Any,
    X: Any,
    row: int,
    *,
    X_train: Any = None,
    shapes: Sequence[tuple[int, ...] | None] | None = None,
    n_neighbors: int = 5,
    axes: Array | None = None,
) -> Array:
    """Draw one row beside its nearest training rows in each view.

    Parameters
    ----------
    detector : fitted NCMOD or RCPMOD
    X : views or matrix
    row : int
        A position in ``X``.
    X_train : views or matrix, default=None
        The training data, in which the neighbours are looked up. ``None`` means ``X``.
    shapes : list, default=None
        Per view, the shape in which to draw it as an image, or ``None`` to draw its values.
    n_neighbors : int, default=5
    axes : array of Axes of shape (n_views, n_neighbors + 1), default=None

    Returns
    -------
    array of Axes
    """
    check_is_fitted(detector)
    layout = detector._layout
    source = detector._read(X)
    training = source if X_train is None else detector._read(X_train)
    shapes = shapes or [None] * len(layout.widths)
    if len(shapes) != len(layout.widths) or not all(map(_holds, shapes, layout.widths)):
        raise ValueError(f"shapes={shapes} does not fit views of widths {layout.widths}.")
    check_count(row, "row", 0)
    if row >= len(source):
        raise ValueError(f"row={row} is out of range: X has {len(source)} rows.")
    if not detector._was_fitted_on(training):
        raise ValueError("The neighbours are training rows: pass the training data as X_train.")

    subject = source.take(np.array([row]))
    if layout.embeddings:  # vectors cannot be turned back into texts and images
        explanation = detector.explain(X, n_neighbors=n_neighbors, diagnose=False)[row]
    else:
        explanation = detector.explain(as_input(subject, layout), n_neighbors=n_neighbors)
    (found,) = explanation.view_neighbors
    if axes is None:
        size = 1.7 * (n_neighbors + 1), 1.5 * len(shapes) + 0.3
        grid = len(shapes), n_neighbors + 1
        _, axes = plt.subplots(*grid, figsize=size, squeeze=False, layout="constrained")
    axes = np.reshape(axes, (len(shapes), n_neighbors + 1))
    for view, (line, shape) in enumerate(zip(axes, shapes, strict=True)):
        line[0].set_ylabel(layout.names[view], **_VERBATIM)
        neighbors = found[view][found[view] >= 0]
        for ax in line[1 + len(neighbors) :]:
            ax.set_axis_off()
        if not subject.present[0, view]:
            line[0].text(0.5, 0.5, "missing", ha="center", va="center")
            line[0].set(xticks=[], yticks=[])
            continue
        line[0].set_title(f"row {row}", fontsize="small", fontweight="bold")
        for ax, neighbor in zip(line[1:], neighbors, strict=False):
            ax.set_title(f"training row {neighbor}", fontsize="small", fontweight="normal")
        embedding = layout.embeddings.get(view)
        if embedding and embedding.is_image:
            cells = [column_of(source.given[view], 0).iloc[row]]
            _draw_images(line, [*cells, *column_of(training.given[view], 0).iloc[neighbors]])
        elif embedding and embedding.is_text:
            texts = [source.words_of_embedding(view)[row]]
            texts += training.words_of_embedding(view)[neighbors].tolist()
            wrapper = textwrap.TextWrapper(_LINE_LENGTH, max_lines=_WRITTEN_COLUMNS)
            _write_rows(line, list(map(wrapper.fill, texts)))
        elif layout.types and not all(column.is_numeric for column in layout.types[view]):
            names = layout.column_names(view)[:_WRITTEN_COLUMNS]
            texts = _as_texts(source.given[view], names, [row])
            texts += _as_texts(training.given[view], names, neighbors)
            _write_rows(line, texts)
        else:
            others = dense(training.take(neighbors).blocks[view])
            values = np.vstack([dense(subject.blocks[view]), others])
            _draw_rows(line, values, shape, layout.labels[view])
    return axes


def plot_training(detector: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the training loss by epoch. It may step when the neighbour graph is renewed.

    Parameters
    ----------
    detector : fitted NCMOD or RCPMOD
    ax : Axes, default=None
    """
    check_is_fitted(detector, "history_")
    losses = detector.history_["loss"]
    ax = _axes(ax)
    ax.plot(range(1, len(losses) + 1), losses, color=_BLUE, marker=".")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Epoch", ylabel="Training loss")
    return ax


def plot_alarms(monitor: Any, X: Any, *, n_columns: int = 4, axes: Array | None = None) -> Array:
    """Draw the score in time with its alarms, and the blamed sensors beneath.

    Parameters
    ----------
    monitor : fitted Monitor
    X : views or matrix
    n_columns : int, default=4
        The most sensors to draw. Those of the severest alarms come first.
    axes : array of Axes, default=None
        One for the score, and one for each sensor.

    Returns
    -------
    array of Axes
    """
    check_count(n_columns, "n_columns", 0)
    alarms, scores, sensors = monitor._course(X)
    severest = alarms.sort_values("severity", ascending=False, kind="stable")
    blamed = dict.fromkeys(name for names in severest["columns"] for name in names)
    curves = [(name, sensors[name]) for name in blamed if name in sensors][:n_columns]
    if axes is None:
        size = (8, 2.4 + 1.2 * len(curves))
        heights = [2] + [1] * len(curves)
        figure = plt.figure(figsize=size, layout="constrained")
        axes = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[
            :, 0
        ]
    axes[0].axhline(monitor.threshold_, color="black", linestyle="--", linewidth=0.8)
    for ax, (name, values) in zip(axes, [("Score", scores), *curves], strict=False):
        is_score = values is scores
        ax.plot(values.index, values, color=_BLUE if is_score else "dimgrey", linewidth=0.8)
        ax.set_ylabel(str(name), **_VERBATIM)
        for alarm in alarms.itertuples():
            if is_score or name in alarm.columns:
                ax.axvspan(alarm.start, alarm.end, color=_ORANGE, alpha=0.35)
    return axes


def _axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.4)) -> Axes:
    """Return ``ax``, or else the axes of a new figure."""
    return plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def _score_text(score: float) -> str:
    if np.isnan(score):
        return "missing"
    return f"{score:.1f}" if score < 1e3 else f"{score:.0e}"


def _holds(shape: tuple[int, ...] | None, width: int) -> bool:
    """Whether a view of this width can be drawn in a shape."""
    return shape is None or bool(np.prod(shape) == width)


def _as_texts(view: Any, names: list[Any], rows: Any) -> list[str]:
    """Return a text for each row, with a line for each of the view's first columns."""
    columns = [column_of(view, index).iloc[rows] for index in range(len(names))]
    texts = []
    for cells in zip(*columns, strict=True):
        lines = [f"{name}: {cell}" for name, cell in zip(names, cells, strict=True)]
        texts.append("\n".join(line[:_LINE_LENGTH] for line in lines))
    return texts


def _write_rows(axes: Array, texts: list[str]) -> None:
    for ax, text in zip(axes, texts, strict=False):
        ax.text(0.03, 0.97, text, va="top", fontsize="xx-small", clip_on=True, **_VERBATIM)
        ax.set(xticks=[], yticks=[])


def _draw_images(axes: Array, cells: list[Any]) -> None:
    for batch in open_in_batches(cells):
        for position, image in batch.images.items():
            axes[position].imshow(np.asarray(as_seen(image)))
            axes[position].set(xticks=[], yticks=[])


def _draw_rows(axes: Array, rows: Array, shape: Any, labels: list[str] | None) -> None:
    """Draw each row as an image or a line, all on one scale. The first row is the subject."""
    known = np.ma.masked_invalid(rows)
    low = known.min()
    size = np.ptp(known.compressed()) or 1
    for index, (ax, values) in enumerate(zip(axes, rows, strict=False)):
        if shape is not None:
            ax.imshow(((values - low) / size).reshape(shape), cmap="gray_r", vmin=0, vmax=1)
            ax.set(xticks=[], yticks=[])
            continue
        is_subject = index == 0
        marker = "." if len(values) <= _MARKED_COLUMNS else ""
        ax.plot(values, color=_BLUE if is_subject else "black", marker=marker)
        ax.set_ylim(low - 0.1 * size, low + 1.1 * size)
        ax.tick_params(labelsize="x-small", labelleft=is_subject)
        if labels and len(labels) <= _LABELLED_COLUMNS:
            ax.set_xticks(range(len(labels)), labels, rotation=45, ha="right", **_VERBATIM)
        else:
            ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
