"""The plan of a fit: what each view is, which score parts run, and why."""

from __future__ import annotations

from dataclasses import dataclass, field

from pyod_ncmod._base.records import stored

TASKS = ("auto", "rows", "cells", "labels", "join", "pairs")


@stored("plan", "task label views n_cells n_constants unused alike shared weights reasons")
@dataclass(frozen=True, repr=False)
class Plan:
    """What a fit does. It is settled before any cell is encoded. Print it to read it.

    Attributes
    ----------
    task : str
        As it was stated, or "labels" where a label was named.
    label : tuple or None
        The position of the label's view, and of its column there unless it is the whole view.
    views : list of tuple
        Each view's name and kind: "table", "embedding", "sparse" for many columns that are
        mostly zero, or "vector" for any other view of more than 1,024 numbers.
    n_cells : list of int
        How many cells a row has in each view. Only a table has any.
    n_constants : int
        How many columns of numbers have one value throughout.
    unused : dict
        The columns that are no evidence, such as ids, each with the reason.
    alike, shared : list of tuple
        The pairs of views that spell the same thing, and those that share a space.
    weights : dict
        The score parts that run. Decoys then weigh those of disagreement on the data.
    reasons : dict
        For each part that was considered, why it runs or why not.
    """

    task: str
    label: tuple[int, int | None] | None
    views: list[tuple[str, str]]
    n_cells: list[int]
    n_constants: int = 0
    unused: dict[str, str] = field(default_factory=dict)
    alike: list[tuple[int, int]] = field(default_factory=list)
    shared: list[tuple[int, int]] = field(default_factory=list)
    weights: dict[str, float] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)

    def judges(self, view: int, column: int) -> bool:
        """Whether a column's cells are judged. Where a label is checked, no other cell is."""
        return self.label in (None, (view, None), (view, column))

    def __repr__(self) -> str:
        lines = [f"Task: {self.task}", "Views:"]
        for (name, kind), n_cells in zip(self.views, self.n_cells, strict=True):
            lines.append(f"  {name}: {kind}" + (f" of {n_cells} column(s)" if n_cells else ""))
        left_out = {name: why for name, why in self.reasons.items() if name not in self.weights}
        for title, reasons in {
            "Columns that are no evidence": self.unused,
            "Score parts": {name: self.reasons[name] for name in self.weights},
            "Parts that do not run": left_out,
        }.items():
            if reasons:
                lines += [f"{title}:", *(f"  {name}: {why}" for name, why in reasons.items())]
        return "\n".join(lines)
