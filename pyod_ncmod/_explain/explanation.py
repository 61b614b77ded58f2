"""The result of ``explain``."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.views import Array
from .._parameters import check_count

if TYPE_CHECKING:
    import pandas as pd

KINDS = ("attribute", "class", "class-attribute")

_SHOWN = 10
_MEANINGS = {
    "attribute": "odd in itself, with no sign that its views disagree",
    "class": "each view is normal, but they disagree",
    "class-attribute": "a view is odd, and the views disagree",
}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Explanation:
    """Why each row scored as it did. Print it, or index it like an array to select rows.

    Attributes
    ----------
    view_names : list of str
    row : ndarray of shape (n_samples,)
        Each row's position in the data that was explained.
    score, label : ndarray of shape (n_samples,)
        The same as ``decision_function`` and ``predict``.
    threshold : float
        The detector's ``threshold_``.
    parts : dict of ndarray of shape (n_samples,)
        The named terms that add up to ``score``.
    kind : ndarray of shape (n_samples,)
        "attribute", "class" or "class-attribute": the likeliest, were the row an outlier.
    oddness, disagreement : ndarray of shape (n_samples,)
        How unusual the oddest view is in itself, and how much the views disagree, in robust
        standard deviations. ``disagreement`` is NaN for a single view.
    view_scores : ndarray of shape (n_samples, n_views)
        How much each view is at fault, in robust standard deviations; NaN where it is missing.
    suspect_view : ndarray of shape (n_samples,)
        The view most at fault, or -1 for two views that are each normal but disagree.
    view_neighbors : ndarray of shape (n_samples, n_views, n_neighbors)
        Positions in the training data of the nearest rows in each view, without the row itself;
        -1 where there is none.
    consensus_neighbors : ndarray of shape (n_samples, n_neighbors)
        The same, in all views together.
    columns : ndarray of shape (n_samples, n_views, n_columns)
        The columns that depart most from what the other views predict: their names, or else
        their positions in the view; ``None`` where there is none.
    departures : ndarray of shape (n_samples, n_views, n_columns)
        By how much, in scaled units; positive where a value is higher than expected.
    """

    __module__ = "pyod_ncmod"

    view_names: list[str]
    row: Array
    score: Array
    label: Array
    threshold: float
    parts: dict[str, Array]
    kind: Array
    oddness: Array
    disagreement: Array
    view_scores: Array
    suspect_view: Array
    view_neighbors: Array
    consensus_neighbors: Array
    columns: Array
    departures: Array

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, rows: Any) -> Explanation:
        rows = np.atleast_1d(np.arange(len(self))[rows])
        arrays: dict[str, Any] = {
            name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        parts = {name: values[rows] for name, values in self.parts.items()}
        return dataclasses.replace(self, parts=parts, **arrays)

    def top(self, n: int = 10) -> Explanation:
        """Select the ``n`` rows with the highest scores, highest first."""
        check_count(n, "n")
        return self[np.argsort(-self.score, kind="stable")[:n]]

    def to_frame(self) -> pd.DataFrame:
        """Return a pandas frame with a line per row, indexed by ``row``."""
        import pandas as pd

        plain = ("score", "label", "kind", "oddness", "disagreement", "suspect_view")
        data: dict[str, Any] = {name: getattr(self, name) for name in plain}
        data["suspect_name"] = np.array([*self.view_names, None])[self.suspect_view]
        data.update({f"part[{name}]": values for name, values in self.parts.items()})
        data["consensus_neighbors"] = [_found(rows) for rows in self.consensus_neighbors]
        for view, name in enumerate(self.view_names):
            data[f"view_score[{name}]"] = self.view_scores[:, view]
            data[f"neighbors[{name}]"] = [_found(rows) for rows in self.view_neighbors[:, view]]
            if self.columns.shape[2]:
                lists = self.columns[:, view].tolist()
                data[f"columns[{name}]"] = [[c for c in row if c is not None] for row in lists]
        return pd.DataFrame(data, index=pd.Index(self.row, name="row"))

    def __repr__(self) -> str:
        if len(self) <= _SHOWN:
            return "\n".join(map(self._describe, range(len(self)))) or "No rows."
        heading = f"{self.label.sum()} of {len(self)} rows are outliers. The highest scores:"
        return f"{heading}\n{self.top(_SHOWN)}"

    def _describe(self, index: int) -> str:
        kind, suspect = self.kind[index], self.suspect_view[index]
        terms = " + ".join(f"{name} {values[index]:.2f}" for name, values in self.parts.items())
        verdict = f"{kind} outlier" if self.label[index] else "inlier"
        lines = [f"Row {self.row[index]}: {verdict}, score {self.score[index]:.2f} ({terms})"]
        if self.label[index]:
            blame = f"most at fault: {self.view_names[suspect]}"
            lines.append(f"{_MEANINGS[kind]}; {blame if suspect >= 0 else 'neither can be blamed'}")
        elif suspect < 0:
            lines.append("neither view can be blamed")
        for view, name in enumerate(self.view_names):
            score = self.view_scores[index, view]
            if np.isnan(score):
                lines.append(f"{name}: missing")
                continue
            line = f"{name}: {score:+.1f}, like rows {_found(self.view_neighbors[index, view])}"
            pairs = zip(self.columns[index, view], self.departures[index, view], strict=True)
            departures = [
                f"{column if isinstance(column, str) else f'column {column}'} ({size:+.2f})"
                for column, size in pairs
                if column is not None
            ]
            lines.append(line + (f"; unexpected: {', '.join(departures)}" if departures else ""))
        lines.append(f"all views together: like rows {_found(self.consensus_neighbors[index])}")
        return "\n    ".join(lines)


def _found(neighbors: Array) -> list[int]:
    return neighbors[neighbors >= 0].tolist()
