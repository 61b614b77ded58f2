"""The result of ``explain``."""

from __future__ import annotations

import dataclasses
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from pyod_ncmod._base.parameters import check_choice, check_count
from pyod_ncmod._math.arrays import Array

from .expected_cells import CellEstimates

if TYPE_CHECKING:
    from .partners import Partners

KINDS = ("attribute", "class", "class-attribute")

_SHOWN = 10
_TEXT_LENGTH = 200
_SUSPECT_CELL = 3.0  # twenty times likelier as a fault
_TERMS = {"oddness": "odd values", "disagreement": "disagreeing views"}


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
        The named terms that add up to ``score``. After ``learn``, "verdicts" is one of them.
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
    index : pandas Index or None
        The rows' labels, if the data had any.
    """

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
    index: pd.Index | None = None
    _cells: CellEstimates | None = None
    _partners: Partners | None = None
    _texts: Array | None = None  # (n_samples, n_views), if any view is an embedding
    _log_ratios: Array | None = None  # (n_samples, n_views): of each view being another row's

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, rows: Any) -> Explanation:
        rows = np.atleast_1d(np.arange(len(self))[rows])
        arrays: dict[str, Any] = {
            name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        for name in ("index", "_cells"):
            value = getattr(self, name)
            if value is not None:
                arrays[name] = value[rows]
        parts = {name: values[rows] for name, values in self.parts.items()}
        return dataclasses.replace(self, parts=parts, **arrays)

    def top(self, n: int = 10) -> Explanation:
        """Select the ``n`` rows with the highest scores, highest first."""
        check_count(n, "n")
        return self[np.argsort(-self.score, kind="stable")[:n]]

    def cells(self, n: int = 1) -> pd.DataFrame:
        """Return each row's ``n`` most suspect cells, each judged from the rest of its row.

        Returns
        -------
        pandas DataFrame
            It has the data's index, and these columns:

            ``row``, ``column``, ``value``
                The row's position, the column as in ``column_types_``, and the cell as given.
            ``expected``, ``low``, ``high``
                What the rest of the row suggests, and for numbers and dates a 90% range.
            ``score``
                The log of how much likelier the cell is as a fault. Below 0 it looks right.

            Blank cells, ids and constants have no line, and neither have the coordinates of an
            embedding. If all views are embeddings, the lines name whole views, with their texts.
        """
        check_count(n, "n")
        if self._cells is None and self._texts is not None:
            return self._suspect_embeddings(n)
        if self._cells is None:
            raise ValueError(
                "This model judges no cells, since it has read no view as a table. Its plan_ says "
                "what each view was taken for."
            )
        rows, lines = self._cells.most_suspect(n, self.row)
        return pd.DataFrame(lines).set_axis(self._labels[rows])

    @property
    def judged_columns(self) -> list[Any]:
        """The columns whose cells are judged, named as in ``column_types_``."""
        return [column.key for column in self._cells.columns] if self._cells else []

    def rivals(self) -> list[list[Any]]:
        """Name, for each row, the columns that could be wrong instead of its most suspect cell.

        A repair of any of them would make the row fit as well.
        """
        return [self._cells.rivals_of(row) if self._cells else [] for row in range(len(self))]

    def _suspect_embeddings(self, n: int) -> pd.DataFrame:
        """Return the lines of ``cells`` that name whole views."""
        assert self._texts is not None
        scores = self.view_scores if self._log_ratios is None else self._log_ratios
        views = np.argsort(-self.view_scores, axis=1, kind="stable")[:, :n]
        rows = np.repeat(np.arange(len(self)), views.shape[1])
        views = views.ravel()
        names = np.array(self.view_names, object)
        lines: dict[str, Any] = {"row": self.row[rows], "column": names[views]}
        lines |= {"value": self._texts[rows, views], **dict.fromkeys(["expected", "low", "high"])}
        table = pd.DataFrame(lines | {"score": scores[rows, views]}).set_axis(self._labels[rows])
        return table[table["score"].notna()]

    def partners(self) -> Array:
        """Name, for each row, another whose second view suits this row's first view better.

        It needs two views that spell the same thing, or embeddings that share a space. All rows
        that were explained are searched for each, so select the rows of interest first.

        Returns
        -------
        ndarray of shape (n_samples,)
            Positions in the data that was explained, or -1 where no row fits clearly better.
        """
        return self._partners.find(self.row) if self._partners else np.full(len(self), -1)

    @property
    def _labels(self) -> pd.Index:
        return pd.Index(self.row) if self.index is None else self.index

    def to_frame(self, *, index: Literal["data", "position"] | None = None) -> pd.DataFrame:
        """Return a pandas frame with a line per row.

        Parameters
        ----------
        index : {"data", "position"}, default=None
            "data" keeps the data's index, and adds the column ``row``. "position" indexes by
            ``row``. ``None`` does too, but warns if the two differ.
        """
        if index is not None:
            check_choice(index, "index", ("data", "position"))
        elif not self._labels.equals(pd.Index(self.row)):
            warnings.warn(
                "The frame is indexed by position, which differs from the data's index, so a join "
                "would mark the wrong rows. Pass index='data' or index='position'.",
                stacklevel=2,
            )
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
        if index == "data":
            return pd.DataFrame({"row": self.row, **data}, index=self._labels)
        return pd.DataFrame(data, index=pd.Index(self.row, name="row"))

    def __repr__(self) -> str:
        if len(self) <= _SHOWN:
            return "\n".join(map(self._describe, range(len(self)))) or "No rows."
        heading = f"{self.label.sum()} of {len(self)} rows are outliers. The highest scores:"
        return f"{heading}\n{self.top(_SHOWN)}"

    def _describe(self, index: int) -> str:
        """Return the text about one row."""
        kind = self.kind[index]
        suspect = self.suspect_view[index]
        terms = " + ".join(
            f"{values[index]:.2f} for {_TERMS.get(name, name)}"
            for name, values in self.parts.items()
            if name != "verdicts"
        )
        moved = self.parts["verdicts"][index] if "verdicts" in self.parts else 0
        if round(moved, 2):
            terms += f", {'raised' if moved > 0 else 'lowered'} by {abs(moved):.2f} by verdicts"
        status = f"{kind} outlier" if self.label[index] else "inlier"
        lines = [f"Row {self.row[index]}: {status}, score {self.score[index]:.2f} ({terms})"]
        if self.label[index]:
            blame = f"most at fault: {self.view_names[suspect]}"
            lines.append(self._cause(index) + (blame if suspect >= 0 else "neither can be blamed"))
            lines += self._describe_cell(index)
            partner = self[index].partners()[0]
            if partner >= 0:
                lines.append(f"likelier partner: row {partner}")
        elif suspect < 0:
            lines.append("neither view can be blamed")
        for view, name in enumerate(self.view_names):
            score = self.view_scores[index, view]
            text = None if self._texts is None else self._texts[index, view]
            if np.isnan(score):
                lines.append(f"{name}: missing" + (f"; {text!r} cannot be opened" if text else ""))
                continue
            line = f"{name}: {score:+.1f}, like rows {_found(self.view_neighbors[index, view])}"
            if text:
                line += f"; {text[:_TEXT_LENGTH]!r}" + ("..." if len(text) > _TEXT_LENGTH else "")
            pairs = zip(self.columns[index, view], self.departures[index, view], strict=True)
            departures = [
                f"{column if isinstance(column, str) else f'column {column}'} ({size:+.2f})"
                for column, size in pairs
                if column is not None
            ]
            lines.append(line + (f"; unexpected: {', '.join(departures)}" if departures else ""))
        lines.append(f"all views together: like rows {_found(self.consensus_neighbors[index])}")
        return "\n    ".join(lines)

    def _cause(self, index: int) -> str:
        """Say in words what the terms of the score say in numbers."""
        if "verdicts" in self.parts and self.parts["verdicts"][index] > self.score[index] / 2:
            return "mostly because it is like rows that were confirmed as faults; "
        if not self.parts.keys() >= _TERMS.keys():
            return ""
        odd, apart = (self.parts[name][index] for name in _TERMS)
        if odd > 2 * apart:
            return "mostly for its odd values; "
        if apart > 2 * odd:
            return "mostly because its views disagree; "
        return "its values are odd, and its views disagree; "

    def _describe_cell(self, index: int) -> list[str]:
        """Return a line about the row's most suspect cell, if it has one."""
        if self._cells is None:
            return []
        scores = self._cells.scores[index]
        is_label = np.count_nonzero(~np.isnan(scores)) == 1  # no other cell could take the blame
        if not (scores > (0 if is_label else _SUSPECT_CELL)).any():
            return []
        cell = self[index].cells().iloc[0]
        value, expected, low, high = map(_show, cell[["value", "expected", "low", "high"]])
        text = f"suspect cell: {cell['column']} is {value}"
        if not pd.isna(cell["expected"]):
            text += f", expected {expected}" + ("" if low == high else f" ({low} to {high})")
        return [text]


def _show(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
    return repr(value) if isinstance(value, str) else str(value)


def _found(neighbors: Array) -> list[int]:
    return neighbors[neighbors >= 0].tolist()
