"""The result of a check."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from functools import partial
from itertools import compress
from pathlib import Path
from pkgutil import resolve_name
from typing import TypeAlias

import numpy as np
import pandas as pd

from pyod_ncmod._base.access import Gate, gates_of, guarded_by
from pyod_ncmod._base.files import FilePath, check_outputs, replacing
from pyod_ncmod._base.parameters import check_number
from pyod_ncmod._tables.unused import why_unused

from ._checks.checked import Checked
from ._checks.findings import Found
from ._gate.alerts import Alert
from ._gate.decision import Decision, count_wrong
from ._kinds import accepted_kinds
from ._names import output_kind
from ._read.files import Written
from ._read.keys import faulty_keys
from ._review.copies import apply_to_frame
from ._review.corrections import LOG, Corrections
from ._review.learning import learnt
from ._review.places import Place
from ._review.report import Report
from ._review.returned import (
    Reviewed,
    Sheet,
    read_replaced,
    read_reviewed,
    reviewed_paths,
    with_replaced,
)
from ._review.summary import summary
from ._review.verdicts import Verdicts
from ._words import in_rows

# They are imported when they are used, since openpyxl and Matplotlib take long to load.
_WRITERS = {
    ".xlsx": "_review.sheet_workbook:write_xlsx",
    ".csv": "_review.sheet:write_csv",
    ".html": "_review.page:write_html",
    ".json": "_review.result:write_json",
}

Kinds: TypeAlias = str | Iterable[str] | None


class Audit:
    """The result of a check. Print it for a summary.

    Attributes
    ----------
    alerts : list of str
        What concerns the table as a whole: faulty keys, and what changed since the first check.
    keys : pandas.DataFrame
        A line per faulty key, with its ``problem``, the ``key`` and its ``count`` of rows. With
        several joins, ``join`` says which it is, counting from 1.
    duplicates : pandas.DataFrame
        A line per row that repeats an earlier one, on the table's index. It has the ``problem``,
        the ``column`` if only an id repeats, and the label of the ``first`` such row.
    column_types : dict
        How each column was read.
    notes : list of str
        What was decided in reading: the separator, the header, marks, units and blanks.
    ignored : dict
        The columns that are no evidence, such as ids and constants, each with the reason.
    unchecked : list of str
        The columns that had changed too much to be checked.
    """

    def __init__(
        self,
        checked: Checked,
        table: Written,
        alerts: list[Alert],
        unchecked: list[str],
        notes: list[str],
        save: Callable[[FilePath], None],
        usual_share: float = 0.0,
    ) -> None:
        columns = checked.parsed.columns
        self.alerts = list(map(str, alerts))
        self.keys = faulty_keys(checked.matches)
        self.duplicates = checked.duplicates.lines
        self.column_types = checked.types
        self.notes = notes + _note_on_blank_rows(checked)
        self.ignored = {name: why_unused(c) for name, c in columns.items() if not c.is_used}
        self.unchecked = unchecked
        self._alerts = alerts
        self._checked = checked
        self._table = table
        self._save = save
        self._usual_share = usual_share  # of wrong rows, in the table that the model learnt from
        self._gates: list[Gate] = []  # of the model that was loaded
        self._found: dict[float, Found] = {}  # by false discovery rate

    def findings(self, fdr: float = 0.1, *, reviewed: Reviewed = None) -> pd.DataFrame:
        """Return what is worth reviewing, the likely wrong first. A clean table seldom has any.

        Parameters
        ----------
        fdr : float in (0, 1), default=0.1
            The false discovery rate at which the models select; raise it for a longer list. Right
            but rare rows come on top of it, so it is not the share of false alarms in a real file.
        reviewed : path or list of paths, default=None
            Sheets from :meth:`write`. Findings whose verdict there is "fine" are left out, and so
            are values that are "always fine". Where sheets disagree, the later one decides.
            Findings :ref:`like the reviewed ones <learning>` sink or rise.

        Returns
        -------
        pandas.DataFrame
            It has the data's index, and these columns:

            ``key``
                The join's key, or the row's id if the table has one.
            ``column``, ``value``, ``expected``, ``low``, ``high``
                The suspect cell, as in :meth:`pyod_ncmod.Explanation.cells`; ``None`` if no one
                cell is to blame.
            ``reason``
                The same in words.
            ``count``, ``score``
                How many rows the finding stands for, and the highest of their scores.
            ``likely_wrong``
                Whether something :ref:`shows a mistake <grades>`. If not, the row is only unusual.
            ``partner``
                Only for pairs: the row whose right side fits better, or ``None``.
        """
        return self._report(fdr, reviewed).findings_frame()

    def cells(self, fdr: float = 0.1, *, reviewed: Reviewed = None) -> pd.DataFrame:
        """Return the suspect cells, likeliest first. A row may have any number of them.

        The arguments are those of :meth:`findings`.

        Returns
        -------
        pandas.DataFrame
            It has the data's index, and these columns:

            ``column``, ``value``, ``expected``
                The cell as it was written, and what it should have been, or ``None``.
            ``kind``
                One of :ref:`the kinds <kinds>`, such as "misspelling" or "relation". It is
                "unexpected" for a cell that only the detector's model suspects.
            ``probability``, ``reason``
                How likely the cell is to be wrong, and why.
            ``likely_wrong``
                As in :meth:`findings`.
        """
        return self._report(fdr, reviewed).cells_frame()

    def changes(
        self, *, fdr: float = 0.1, reviewed: Reviewed = None, accept: Kinds = ()
    ) -> pd.DataFrame:
        """Return the log of what :meth:`corrected` changes, with the same arguments.

        Returns
        -------
        pandas.DataFrame
            A line per cell on the data's index, with its ``column``, its content ``before`` and
            ``after``, the ``source`` of the change, and the ``reason`` for it.
        """
        return self._changes(fdr, reviewed, accept)[LOG]

    def corrected(
        self, *, fdr: float = 0.1, reviewed: Reviewed = None, accept: Kinds = ()
    ) -> pd.DataFrame:
        """Return a copy of the table with its typos mended, and the repairs that were asked for.

        A :ref:`typo <corrected>` is a misspelling that is no real word or name. Nothing else
        changes unasked. :meth:`changes` is the log.

        Parameters
        ----------
        fdr : float in (0, 1), default=0.1
            The rate with which the sheet was written.
        reviewed : path or list of paths, default=None
            Sheets from :meth:`write`. What they accept or have typed in is applied too, and what
            they mark as fine or unsure stays. A line that cannot be applied gives a warning.
        accept : str or list of str, default=()
            Kinds of :meth:`cells`. Each suspect cell of these kinds gets its expected value.

        Returns
        -------
        pandas.DataFrame
            A column keeps its dtype, unless that cannot hold a value that was asked for.
        """
        assert self._table.whole is not None
        changes = self._changes(fdr, reviewed, accept)
        return apply_to_frame(self._table.whole, changes, self._checked.parsed.columns)

    def summary(self, fdr: float = 0.1, *, reviewed: Reviewed = None) -> str:
        """Return the alerts, how the columns were read, and the first findings, as text."""
        return summary(self._report(fdr, reviewed))

    def failures(
        self, *, fail_above: float | None = None, fdr: float = 0.1, reviewed: Reviewed = None
    ) -> list[str]:
        """Return why the table fails :doc:`the gate </gate>`, or an empty list if it passes.

        Parameters
        ----------
        fail_above : float in [0, 1], default=None
            The share of the rows that may be likely wrong, beyond what a stored check found usual.
            Without it, only a broken delivery fails.
        fdr, reviewed
            As for :meth:`findings`.

        Returns
        -------
        list of str
        """
        return self._report(fdr, reviewed, fail_above).decision.failures

    def write(
        self,
        path: FilePath,
        *,
        fdr: float = 0.1,
        reviewed: Reviewed = None,
        accept: Kinds = (),
        fail_above: float | None = None,
    ) -> None:
        """Write a sheet (.xlsx, .csv), a page (.html) or the result (.json), by the path's ending.

        A sheet carries the verdicts and notes of the ``reviewed`` ones, and of one that it
        replaces. It shows what :meth:`corrected` changes with the same ``accept``. The other
        arguments are those of :meth:`failures`.

        An older file that someone has edited is :ref:`kept <kept>` under another name, with a
        warning. If writing fails, it stays as it was.
        """
        write = resolve_name(f"{__package__}.{_WRITERS[output_kind(path)]}")
        check_outputs([path], [])
        paths = reviewed_paths(reviewed)
        report = self._report(fdr, paths, fail_above, read_replaced(path), accept)
        with guarded_by(self._gates + gates_of(paths)), replacing(path, role="report") as draft:
            write(report, draft)

    def save(self, path: FilePath) -> None:
        """Store the model for :func:`load`. The file contains rows of the data."""
        self._save(path)

    def __repr__(self) -> str:
        return self.summary()

    def _changes(self, fdr: float, reviewed: Reviewed, accept: Kinds) -> pd.DataFrame:
        corrections = self._report(fdr, reviewed, accept=accept).corrections()
        for refusal in corrections.refusals:
            warnings.warn(refusal, UserWarning, stacklevel=3)
        return corrections.log

    def _write_corrected(
        self, path: Path, fdr: float, reviewed: Reviewed, accept: Kinds
    ) -> tuple[int, list[str]]:
        """Write a copy of the checked file. Return the number of changes, and the refusals."""
        from ._review.corrected_file import write_corrected

        corrections = self._report(fdr, reviewed, accept=accept).corrections()
        changes = corrections.log
        write_corrected(self._table, changes, self._checked.parsed.columns, path)
        return len(changes), corrections.refusals

    def _find(self, fdr: float) -> Found:
        check_number(fdr, "fdr", 0, 1, "neither")
        if fdr not in self._found:
            self._found[fdr] = self._checked.find(fdr)
        return self._found[fdr]

    def _report(
        self,
        fdr: float,
        reviewed: Reviewed,
        fail_above: float | None = None,
        replaced: Sheet | None = None,
        accept: Kinds = (),
    ) -> Report:
        """Return what is found, without what the ``reviewed`` sheets call fine.

        The verdicts of a sheet that is ``replaced`` are carried over, but not obeyed.
        """
        check_number(fail_above or 0, "fail_above", 0, 1, "both")
        checked = self._checked
        found = self._find(fdr)
        sheets = read_reviewed(reviewed)
        obeyed = Verdicts.of(checked, found.findings, sheets)
        every = with_replaced(sheets, replaced)
        carried = obeyed if every is sheets else Verdicts.of(checked, found.findings, every)

        is_fine = obeyed.fine_findings(checked, found.findings)
        fine = list(compress(found.findings, is_fine))
        fine_lines = zip(compress(carried.of_findings, is_fine), fine, strict=True)
        settled = [(line, Place(finding.position)) for line, finding in fine_lines if line]
        fine_rows = {finding.position for finding in fine}
        moved = learnt(checked.parsed, found.findings, obeyed)
        order = sorted(np.flatnonzero(~is_fine), key=lambda n: checked.rulebook.rank(moved[n]))
        findings = [moved[number] for number in order]
        regraded = {(c.position, c.name): c for f in findings if f.lean for c in f.row_cells}
        cells = [
            regraded.get((cell.position, cell.name), cell)
            for cell in found.cells
            if checked.duplicates.first[cell.position] not in fine_rows and not obeyed.allow(cell)
        ]
        alerts = [alert for alert in self._alerts if not obeyed.settle(alert)]
        n_wrong = count_wrong(checked, findings)
        return Report(
            checked=checked,
            title=self._table.name,
            findings=findings,
            cells=cells,
            alerts=alerts,
            decision=Decision(n_wrong, len(checked.rows), self._usual_share, alerts, fail_above),
            notes=self.notes,
            ignored=self.ignored,
            keys=self.keys,
            fdr=fdr,
            n_fine=len(fine),
            lines=[carried.of_findings[number] for number in order],
            other_lines=[*settled, *zip(carried.others, carried.places, strict=True)],
            corrections=partial(
                Corrections, checked, self._table, found, carried, accepted_kinds(accept)
            ),
            replaced=replaced.path if replaced else None,
        )


def _note_on_blank_rows(checked: Checked) -> list[str]:
    has_cells = np.any([join.data.has_cells for join in checked.joins], axis=0)
    blank = checked.rows.index[~has_cells[checked.duplicates.first]]
    return [f"There is no cell to check in {in_rows(blank)}."] if len(blank) else []
