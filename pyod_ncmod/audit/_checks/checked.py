"""A table that has been checked, and the findings that follow from the evidence against it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pyod_ncmod._math.arrays import Array
from pyod_ncmod.audit._read.keys import Match
from pyod_ncmod.audit._read.parsed import Parsed

from .blame import blame
from .blocks import merged
from .cell_list import list_cells
from .cells.check import Evidence
from .detectors import ScoredJoin
from .duplicates import Duplicates
from .findings import Finding, Found, SuspectCell, one_per_record, positions_of
from .identities import contents, identities, spelled
from .rules.rulebook import Rulebook
from .suspects import SuspectRow, likelier_partners, suspect_rows

_LEAST_DOUBT = 0.001  # keeps the score of a certain fault finite


@dataclass(frozen=True)
class Checked:
    """A table with all evidence against it, from which findings are selected at any rate."""

    task: str
    parsed: Parsed  # joined, and without their keys
    joins: list[ScoredJoin]
    evidence: list[Evidence]  # from the checks of cells
    duplicates: Duplicates
    label: str | None
    rulebook: Rulebook
    blocks: dict[int, Checked] = field(default_factory=dict)  # of a long table, by their first row

    @property
    def rows(self) -> pd.DataFrame:
        """The cells as they were written."""
        return self.parsed.written

    @property
    def types(self) -> dict[str, str]:
        return {name: column.type for name, column in self.parsed.columns.items()}

    @property
    def matches(self) -> list[Match]:
        return [join.match for join in self.joins if join.match]

    @cached_property
    def joined_columns(self) -> list[str]:
        return [name for join in self.joins for name in join.columns]

    @cached_property
    def id_column(self) -> str | None:
        """The column that names the rows, unless a join's key does."""
        ids = [name for name, kind in self.types.items() if kind == "id"]
        return ids[0] if ids and not self.matches else None

    def find(self, fdr: float) -> Found:
        """Select the findings and the suspect cells at this false discovery rate."""
        if self.blocks:
            results = [block.find_in_block(start, fdr) for start, block in self.blocks.items()]
            return merged(results, self.rulebook)
        suspects, joins = self._suspect_rows(fdr)
        blamed = {row: found for row, each in suspects.items() if (found := self._blame(each))}
        culprits = [cell for finding in blamed.values() for cell in finding.culprits]
        by_grade = self.rulebook.keeps_grades_apart
        cells = list_cells(self.parsed, self.evidence, culprits, fdr, by_grade=by_grade)
        by_row = defaultdict(list)
        for cell in cells:
            by_row[cell.position].append(cell)
        of_rows = [
            self._finding(row, suspects.get(row), joins.get(row, 0), blamed.get(row), by_row[row])
            for row in dict.fromkeys([*blamed, *by_row])
        ]
        findings = list(map(self._counted, one_per_record(sorted(of_rows, key=self.rulebook.rank))))
        if self.task == "pairs":
            findings = self._with_partners(findings)
        return Found(self._with_identities(findings), self._with_copies(cells))

    def find_in_block(self, start: int, fdr: float) -> Found:
        """Do as ``find`` for a block whose first row is at ``start`` in the whole table."""
        findings, cells = self.find(fdr)
        for index, cell in enumerate(cells):
            join = self._owners.get(cell.name) if self.matches else None
            record = None if join is None else self.joins[join].data.records[cell.position]
            cells[index] = replace(cell, position=cell.position + start, record=record)
        return Found([replace(each, position=each.position + start) for each in findings], cells)

    def _suspect_rows(self, fdr: float) -> tuple[dict[int, SuspectRow], dict[int, int]]:
        """Return, for each suspect row, the strongest case against it and whose join that is."""
        names = [self.label] if self.label else list(self.parsed.values)
        is_wrong = np.isinf(self.parsed.values[names].to_numpy()).any(axis=1)
        suspects: dict[int, SuspectRow] = {}
        joins = {}
        for number, join in enumerate(self.joins):
            for suspect in suspect_rows(join, fdr, is_wrong):
                rival = suspects.get(suspect.position)
                if not rival or suspect.strength > rival.strength:
                    suspects[suspect.position] = suspect
                    joins[suspect.position] = number
        return suspects, joins

    def _blame(self, suspect: SuspectRow) -> Finding | None:
        """Return the detectors' finding on a row, unless it has no cell to show.

        There is none either if its cells say too little, or a rule explains one that it blames.
        """
        cells = [cell for cell in suspect.cells(self.parsed) if self.label in (None, cell.name)]
        if not cells or self._lacks_support(suspect, cells):
            return None
        finding = blame(suspect, cells, self.task, self.joined_columns)
        vouched = [
            self._vouched[cell.name] for cell in finding.culprits if cell.name in self._vouched
        ]
        return None if any(marks[suspect.position] for marks in vouched) else finding

    def _lacks_support(self, suspect: SuspectRow, cells: list[SuspectCell]) -> bool:
        """Whether a row is merely of a rare kind, since its cells are each about as expected."""
        scores = np.array([np.inf if cell.is_stray else cell.score for cell in cells])
        if self.task not in ("cells", "join") or np.isneginf(scores).any():  # some are not judged
            return False
        # In a mismatch the cells of one side vouch for each other, so only a mere text is doubted.
        if suspect.is_mismatch and cells[0].column.type != "text":
            return False
        return bool(scores.clip(min=0).sum() < self.rulebook.least_support)

    def _finding(
        self,
        row: int,
        suspect: SuspectRow | None,
        join: int,
        blamed: Finding | None,
        cells: list[SuspectCell],
    ) -> Finding:
        """Join what the detectors of ``join`` say of a row with its suspect ``cells``."""
        by_checks = [cell for cell in cells if cell.reason]
        # A mismatch shares its line with its record's other rows, which would hide a misspelling.
        is_misspelt = any(cell.kind == "misspelling" for cell in by_checks)
        is_mismatch = bool(suspect and suspect.is_mismatch and not is_misspelt)
        if blamed and (is_mismatch or not _says_more(by_checks, blamed)):
            leading = blamed
        else:
            leading = Finding(row, "cell", by_checks[:1])
        marked = [leading.cell, *cells, *(blamed.culprits if blamed else ())]

        owner = self._owners.get(leading.column)
        is_in_record = bool(self.matches) and owner is not None
        blames_record = is_in_record
        if suspect and owner in (None, join):
            blames_record = suspect.has_suspect_record
        if owner is not None:
            join = owner
        is_shared = bool(self.matches) and (blames_record or is_mismatch or is_in_record)
        return replace(
            leading,
            row_cells=cells,
            marked=list(dict.fromkeys(cell.name for cell in marked if cell)),
            score=self._score(suspect, by_checks),
            count=self._n_copies[row],
            key=self._keys[join][row],
            similar=suspect.similar if suspect else [],
            join=join,
            record=self.joins[join].data.records[row] if is_shared else None,
            blames_record=blames_record,
            is_of_record=is_in_record,
        )

    def _score(self, suspect: SuspectRow | None, by_checks: list[SuspectCell]) -> float:
        """Return the higher of a detector's score and that of the checks of cells.

        Both are minus the log of the share of rows that are as odd.
        """
        doubts = [1 + _LEAST_DOUBT - cell.probability for cell in by_checks]
        score = float(np.log(len(self.rows) / min(doubts))) if doubts else 0.0
        return max(score, suspect.score) if suspect else score

    def _counted(self, finding: Finding) -> Finding:
        """Return a finding that stands for all rows of its record, if it blames that."""
        if finding.record is None:
            return finding
        n_sharing = self._n_sharing[finding.join][finding.position]
        count = n_sharing if finding.blames_record else finding.count
        return replace(finding, count=count, is_of_record=bool(finding.is_of_record or count > 1))

    def _with_partners(self, findings: list[Finding]) -> list[Finding]:
        (pairs,) = self.joins
        partners = likelier_partners(pairs, positions_of(findings))
        return [
            replace(finding, partner=self.rows.index[partner]) if partner >= 0 else finding
            for finding, partner in zip(findings, partners, strict=True)
        ]

    def _with_identities(self, findings: list[Finding]) -> list[Finding]:
        texts = contents(self.parsed, positions_of(findings))
        names = identities(findings, texts, spelled, self.joins, self.id_column)
        return [replace(each, identity=name) for each, name in zip(findings, names, strict=True)]

    def _with_copies(self, cells: list[SuspectCell]) -> list[SuspectCell]:
        """Repeat each suspect cell for the duplicates of its row, whose ids are their own."""
        first = self.duplicates.first
        rows_of = defaultdict(list)
        for row in np.flatnonzero(np.isin(first, positions_of(cells))).tolist():
            rows_of[first[row]].append(row)
        return [
            cell if row == cell.position else replace(cell, position=row)
            for cell in cells
            for row in rows_of[cell.position]
            if row == cell.position or cell.name in self.parsed.values
        ]

    @cached_property
    def _vouched(self) -> dict[str, Array]:
        return self.rulebook.vouched(self.parsed)

    @cached_property
    def _owners(self) -> dict[str | None, int]:
        """The number of the join that each joined column belongs to."""
        return {name: number for number, join in enumerate(self.joins) for name in join.columns}

    @cached_property
    def _keys(self) -> list[Array]:
        """What names each row, for each join."""
        if self.id_column:
            return [self.rows[self.id_column].to_numpy(object)]
        return [matched.keys for matched in self.matches] or [np.full(len(self.rows), None)]

    @cached_property
    def _n_sharing(self) -> list[Array]:
        """How many rows have each row's record, for each join."""
        numbers = [matched.records + 1 for matched in self.matches]
        return [np.bincount(records)[records] for records in numbers]

    @cached_property
    def _n_copies(self) -> Array:
        return np.bincount(self.duplicates.first, minlength=len(self.rows))


def _says_more(by_checks: list[SuspectCell], blamed: Finding) -> bool:
    """Whether the checks of cells have a repair, or blame another cell than the detector does."""
    if not by_checks:
        return False
    return by_checks[0].repair is not None or by_checks[0].name != blamed.column
