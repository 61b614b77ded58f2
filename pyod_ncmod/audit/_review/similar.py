"""Choose the training rows to show beside a finding: only such as bear out its reason."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from pyod_ncmod._math.arrays import Array
from pyod_ncmod.audit._checks.checked import Checked
from pyod_ncmod.audit._checks.findings import Finding, SuspectCell

_N_SHOWN = 3
_CLOSE = 0.05  # of the expected number, and of the suspect one's distance from it


class SimilarRows:
    """The reference rows of a check's first detector, as text and as values."""

    def __init__(self, checked: Checked) -> None:
        scores = checked.joins[0].scores
        scored = scores.of_rows or scores.of_records
        rows = list(scored[0].fitted.reference_texts.values()) if scored else []
        self._parsed = checked.parsed
        self._texts = pd.DataFrame(rows, columns=list(checked.rows), dtype=object)
        columns = checked.parsed.columns
        self._values = pd.DataFrame(
            {name: columns[name].parse(self._texts[name]) for name in checked.parsed.values}
        )

    def beside(self, finding: Finding) -> list[list[str]]:
        """Return the rows that support the blamed cell's reason, and are nearest in the others."""
        cell = finding.cell
        if cell is None or cell.column.type == "text" or cell.name not in self._values:
            return list(finding.similar)
        own = self._parsed.values.iloc[finding.position]
        candidates = self._values[self._supports(cell, own)].drop(columns=cell.name)
        gaps = np.abs(candidates.to_numpy() - own[candidates.columns].to_numpy())
        are_words = np.array([self._parsed.columns[name].holds_words for name in candidates], bool)
        gaps = np.where(are_words, gaps != 0, np.nan_to_num(gaps, nan=np.inf))
        nearest = np.argsort(rankdata(gaps, axis=0).sum(axis=1), kind="stable")[:_N_SHOWN]
        return self._texts.loc[candidates.index[nearest]].to_numpy().tolist()

    def _supports(self, cell: SuspectCell, own: pd.Series) -> Array:
        """Mark the rows that have what the reason says that rows like this one have."""
        values = self._values[cell.name].to_numpy()
        expected, low, high = cell.estimates
        is_support = (values == expected) | ((low <= values) & (values <= high))
        if cell.column.type == "number":  # a narrow range may hold no row
            is_support |= np.abs(values - expected) <= _CLOSE * min(
                abs(expected), abs(cell.value - expected)
            )
        for name in cell.reason.columns if cell.reason else ():
            is_support &= self._values[name].to_numpy() == own[name]
        return is_support & np.isfinite(values) & (values != cell.value)
