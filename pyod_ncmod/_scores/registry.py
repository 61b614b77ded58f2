"""The families of score parts, and the one path by which any of them is measured."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

import numpy as np

from pyod_ncmod._base.parameters import check_choice
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._views.plan import Plan

from .cells.cell_faults import Cells
from .cells.classification import Classification
from .cells.extremity import Extremity
from .disagreement.codes import Codes
from .disagreement.correlation import Correlation
from .disagreement.matching import Matching
from .disagreement.neighbors import Neighbors
from .disagreement.similarity import Similarity
from .disagreement.subsamples import Subsamples
from .family import DISAGREEMENT, Family, FitContext
from .oddness.constants import Constants
from .oddness.distances import Distances
from .oddness.residuals import Residuals
from .reference import Reference
from .rows import Parts, Rows, take

FAMILIES: list[type[Family[Any]]] = [
    Distances,
    Residuals,
    Codes,
    Correlation,
    Neighbors,
    Matching,
    Similarity,
    Classification,
    Cells,
    Constants,
    Extremity,
    Subsamples,
]

# Parts that only models of earlier releases have, and what now looks for the same faults.
_REPLACEMENTS = {
    "isolation": "global_distance",
    "pairing": "correlation",
    "sparsity": "local_distance",
}

_Family = TypeVar("_Family", bound=Family[Any])


def part_families() -> dict[str, type[Family[Any]]]:
    """Map the name of every part to its family."""
    return {part: family for family in FAMILIES for part in family.parts}


def check_part(name: Any) -> None:
    """Raise a ``ValueError`` unless a fit can have a part of this name."""
    if isinstance(name, str) and name in _REPLACEMENTS:
        raise ValueError(
            f"The score part {name!r} is retired. Put {_REPLACEMENTS[name]!r} in its place in "
            "score_parts, or pass score_parts=None for the default score."
        )
    check_choice(name, "each of score_parts", tuple(part_families()))


def kind_of(part: str) -> str:
    return part_families()[part].parts[part][0]


def compares_views(part: str) -> bool:
    """Whether a part is evidence of disagreement."""
    return kind_of(part) == DISAGREEMENT


def needs_networks(part: str) -> bool:
    return part_families()[part] is Codes


def needs_trust(part: str) -> bool:
    return part_families()[part].needs_trust


def obstacle(part: str, plan: Plan) -> str | None:
    """Say why a part can find nothing in the data, if it cannot."""
    if compares_views(part) and len(plan.views) == 1:
        return "there is only one view"
    return part_families()[part].obstacle(plan)


class Measurer:
    """Measures parts against reference rows. A family is built when it is first asked for.

    ``states`` holds each fitted family's state, and ``parts`` what is known of the reference rows.
    """

    def __init__(self, reference: Reference, states: Mapping[str, Any], parts: Parts) -> None:
        self.reference = reference
        self.states = dict(states)
        self.parts = dict(parts)
        self._built: dict[str, Any] = {}
        self._families = self._part_families()
        # Reference rows by the views that they keep, which several calibrations share.
        self.hidden: dict[str, Parts] = {}

    def trusting(self, trusted: Array) -> Measurer:
        """Return it with other trusted rows, and without all that depended on the former."""

        def kept(parts: Parts) -> Parts:
            return {n: v for n, v in parts.items() if not needs_trust(n)}

        stale = {family.name for family in self._families.values() if family.needs_trust}
        states = {name: state for name, state in self.states.items() if name not in stale}
        result = Measurer(self.reference.trusting(trusted), states, kept(self.parts))
        result._built = {name: built for name, built in self._built.items() if name not in stale}
        result.hidden = {key: kept(parts) for key, parts in self.hidden.items()}
        return result

    def fit(self, names: Collection[str], context: FitContext) -> None:
        """Fit the families of the named parts, unless they are fitted already."""
        for wanted in self._by_family(names):
            for family in (*wanted.needs, wanted):
                if family.name not in self.states:
                    self.states[family.name] = family.fit(self.reference, context)

    def family(self, family: type[_Family]) -> _Family:
        """Return the family, built from its state."""
        if family.name not in self._built:
            needed = map(self.family, family.needs)
            self._built[family.name] = family(self.states[family.name], self.reference, *needed)
        return self._built[family.name]

    def measure(self, rows: Rows, names: Collection[str]) -> Parts:
        """Measure the rows as they are, even if ``self_index`` names a row that differs."""
        parts: Parts = {}
        for family, wanted in self._by_family(names).items():
            parts |= self.family(family).measure(rows, wanted)
        return parts

    def measure_first(self, n_rows: int, names: Collection[str]) -> Parts:
        """Measure the first reference rows, which are a random sample."""
        rows = self.reference.rows
        if len(rows) <= n_rows:
            return self.recall_or_measure(rows, names)
        return self.measure(rows[:n_rows], names)

    def recall_or_measure(self, rows: Rows, names: Collection[str]) -> Parts:
        """Give reference rows the values that they had at ``fit``, and measure the others."""
        recalled = [name for name in names if self._families[name].is_recalled]
        lacking = [name for name in recalled if name not in self.parts]
        if lacking:
            self.parts.update(self.measure(self.reference.rows, lacking))
        parts = take({name: self.parts[name] for name in recalled}, rows.self_index)
        has_same_views = self.reference.views.present[rows.self_index] == rows.views.present
        new = np.flatnonzero(~rows.is_copy | ~has_same_views.all(axis=1))
        if len(new):
            some = rows if len(new) == len(rows) else rows[new]
            for name, values in self.measure(some, recalled).items():
                parts[name][new] = values
        return parts | self.measure(rows, [name for name in names if name not in recalled])

    def _part_families(self) -> dict[str, type[Family[Any]]]:
        return part_families()

    def _by_family(self, names: Collection[str]) -> dict[type[Family[Any]], list[str]]:
        result: dict[type[Family[Any]], list[str]] = {}
        for name in names:
            result.setdefault(self._families[name], []).append(name)
        return result
