"""What a check has learnt, and how it is put to a table."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from pyod_ncmod._base.access import OF_MODELS, gates_of, guarded_by
from pyod_ncmod._base.files import FilePath
from pyod_ncmod._base.parameters import check_count
from pyod_ncmod._base.records import stored
from pyod_ncmod._math.device import Device, asked_for
from pyod_ncmod._storage import saving
from pyod_ncmod._tables.column import Column
from pyod_ncmod._tables.unused import Ignored

from ._audit import Audit
from ._checks.blocks import blocks, even_sample
from ._checks.cell_checks import CellResult, check_cells
from ._checks.cells.check import Coded
from ._checks.duplicates import Duplicates, find_duplicates
from ._checks.findings import Checked, Judged
from ._checks.joined_rows import by_joined_row, for_judges, joined_rows
from ._checks.judges import Judge, Judges, Scores
from ._gate.alerts import Alert
from ._gate.changes import Profile
from ._gate.conforming import Conformed, conform, few_rows
from ._gate.tallies import Tally, as_usual, tally, weigh
from ._made_up import made_up_table
from ._read.grid import Format
from ._read.inputs import Inputs, Names, some_rows
from ._read.parsed import Parsed
from ._withheld import judge_without, memory_without, profiles_without
from ._words import examples


@stored("join", "on profiles judges")
@dataclass(frozen=True)
class Join:
    """What is known of one joined table. Each has judges of its own, who see no other."""

    on: dict[str, str]
    profiles: dict[str, Profile]
    judges: Judges | None


@stored(
    "checker",
    "on label sides encoder profiles joined_profiles further_joins forms memories tallies judges",
)
@dataclass(frozen=True, repr=False, eq=False)
class Checker:
    """What a check has learnt. :func:`load` returns one."""

    on: dict[str, str]
    label: str | None
    sides: list[str] | None  # for pairs: the right side's columns, or none if it is a table apart
    encoder: str | None  # the name or folder of the model that reads the texts
    profiles: dict[str, Profile]
    joined_profiles: dict[str, Profile]
    further_joins: list[Join]  # after the one of ``on``
    forms: list[Format | None]  # how the first files were read; None for a frame
    memories: list[dict[str, Coded]]  # the first tables' mended cells, to judge later ones by
    tallies: dict[str, list[int]]  # the first table's faulty keys and repeated rows
    judges: Judges | None  # None only until they are fitted

    def check(
        self,
        table: Any,
        joined: Any = None,
        *,
        ignore: Names = (),
        blank: Names = (),
        min_rows: int | None = None,
        device: Device = "cpu",
        verbose: int = 0,
    ) -> Audit:
        """Check another table of the same form, without learning from it.

        Its cells are read as those of the first table were, unless they are plainly spelled in
        another way.

        Parameters
        ----------
        table : data frame
        joined : data frame or list of them, default=None
            The tables to join it to, or the right side of the pairs, as at the first check.
        ignore, blank : str or list of str, default=()
            More columns to leave out, and more marks for a blank, than at the first check.
        min_rows : int, default=None
            Fewer rows are an alert that fails the gate. By default, the first table's size decides.
        device : str or torch.device, default="cpu"
            As for :func:`check_table`. The device of the first check does not count.
        verbose : int, default=0
            1 shows progress.

        Returns
        -------
        Audit
            Its alerts say what changed as a whole.
        """
        if min_rows is not None:
            check_count(min_rows, "min_rows", 0)
        device = asked_for(device)
        given = self._inputs(table, joined, blank)
        ignored = given.named(ignore, list(self._types))
        checker = self._on(device)._hiding(ignored)
        changes, in_blocks = self._conform(given, ignored), {}
        n_rows = len(given.tables[0].cells)
        spans = self._blocks(n_rows)
        if len(spans) > 1:
            hidden = self._hidden(*self._cut(table, joined, even_sample(n_rows)), ignored, blank)
            for rows in tqdm(spans, "Checking", unit="block", leave=False, disable=not verbose):
                cut = self._cut(table, joined, rows)
                in_blocks[rows.start] = checker._block(*cut, ignored, blank, hidden)
        parsed = [change.table for change in changes]
        alerts = self._alerts_of_columns(given, changes, min_rows)
        unchecked = [name for change in changes for name in change.unchecked]
        notes = [note for change in changes for note in change.notes]
        audit = checker._audit(given, parsed, alerts, unchecked, notes, verbose, in_blocks, device)
        audit._gates = OF_MODELS.get(self, [])
        audit._save = partial(self._save_without, ignored)
        audit.ignored.update(dict.fromkeys(ignored, Ignored().reason))
        return audit

    def save(self, path: FilePath) -> None:
        """Store it for :func:`load`. The file contains cells of the columns that it checks."""
        self._save_without([], path)

    def _save_without(self, ignored: Collection[str], path: FilePath) -> None:
        types = self._types
        if learnt := [name for name in ignored if name in types and types[name].is_used]:
            raise ValueError(
                f"{path} was not saved: the model has learnt from {examples(learnt)}, and cannot "
                "forget those cells. To save one without them, check a table without the model, "
                "and ignore them there."
            )
        with guarded_by(OF_MODELS.get(self, ())):
            saving.save_check(self._without(ignored), path)

    def _without(self, ignored: Collection[str]) -> Checker:
        """Return it with no cell of an id or of an ignored column, from which it must not have
        learnt.
        """
        checker = self._hiding(ignored)
        types = {name: column.type for name, column in self._types.items()}
        return replace(
            checker,
            profiles=profiles_without(self.profiles, ignored),
            joined_profiles=profiles_without(self.joined_profiles, ignored),
            further_joins=[
                replace(join, profiles=profiles_without(join.profiles, ignored))
                for join in checker.further_joins
            ],
            memories=[memory_without(memory, types, ignored) for memory in self.memories],
        )

    def _hiding(self, ignored: Collection[str]) -> Checker:
        """Return it with only the checked columns in the rows that it shows beside a finding."""
        is_shown = [column.is_used and name not in ignored for name, column in self._types.items()]
        return self._with_judges(partial(judge_without, is_shown=is_shown))

    def _shown_encoders(self) -> set[str]:
        return {self.encoder} if self.encoder else set()

    def _rehearse(self) -> None:
        """Check a made-up table, and raise any ``Exception`` if that fails."""
        if not all(join.judges for join in self._joins):
            raise ValueError("A join has no judges.")
        checker = self._with_judges(Judge.validated)._without([])
        keys = [name for join in self._joins for name in join.on]
        table = made_up_table(self.profiles, keys)
        joined = [made_up_table(j.profiles, j.on.values()) for j in self._joins if j.profiles]
        if self.sides:
            table = table.join(joined.pop())
        checker.check(table, joined).summary()

    def _on(self, device: str) -> Checker:
        return self._with_judges(lambda judge: judge.on(device))

    def _with_judges(self, change: Callable[[Judge], Judge]) -> Checker:
        first, *further = (
            replace(join, judges=join.judges and join.judges.changed(change))
            for join in self._joins
        )
        return replace(self, judges=first.judges, further_joins=further)

    @property
    def _joins(self) -> list[Join]:
        """A check without a join has one here too, which holds its judges and has no key."""
        return [Join(self.on, self.joined_profiles, self.judges), *self.further_joins]

    @property
    def _profiles(self) -> list[dict[str, Profile]]:
        return [self.profiles, *(join.profiles for join in self._joins)]

    @property
    def _headers(self) -> list[list[str]]:
        """The names by which each file's header is found."""
        keys = [name for join in self._joins for name in join.on]
        own = [*self.profiles, *keys, *(self.sides or [])]
        return [own, *([*join.profiles, *join.on.values()] for join in self._joins)]

    @property
    def _types(self) -> dict[str, Column]:
        return {name: p.column for profiles in self._profiles for name, p in profiles.items()}

    @property
    def _task(self) -> str:
        if self.on or self.sides is not None:
            return "join" if self.on else "pairs"
        return "cells" if self.label is None else "labels"

    @property
    def _encoded(self) -> list[str]:
        """The columns of text. Each side of a pair is read as one text."""
        return [
            name
            for name, column in self._types.items()
            if self.encoder and column.is_used and name != self.label
            if column.type == "text" or self._task == "pairs"
        ]

    def _inputs(self, table: Any, joined: Any, blank: Names) -> Inputs:
        others = joined if isinstance(joined, list | tuple) else [joined] * (joined is not None)
        keys = [join.on for join in self._joins if join.on]
        needs = [f"a table to join on {examples(on)}" for on in keys]
        needs += ["a right side"] * (self.sides == [])
        if len(others) != len(needs):
            raise ValueError(f"This model takes {', then '.join(needs) or 'no table to join'}.")
        if self.sides is not None:
            return Inputs.of_pairs(table, self.sides or others[0], list(self.profiles), blank)
        return Inputs.of(table, list(zip(others, keys, strict=True)), blank, self._profiles)

    def _conform(
        self, given: Inputs, ignored: list[str], hidden: list[str] | None = None
    ) -> list[Conformed]:
        ignored = [*ignored, *(n for n, column in self._types.items() if column.type == "ignored")]
        pairs = zip(given.tables, self._profiles, strict=False)
        return [conform(*pair, ignored, hidden) for pair in pairs]

    def _alerts_of_columns(
        self, given: Inputs, changes: list[Conformed], min_rows: int | None
    ) -> list[Alert]:
        alerts = few_rows(given.tables[0].name, changes[0].table, self.profiles, min_rows)
        return alerts + [alert for change in changes for alert in change.alerts]

    def _alerts_of_rows(self, given: Inputs, tallies: list[Tally]) -> list[Alert]:
        alerts = [Alert("reading", t.name, detail=text) for t in given.tables for text in t.alerts]
        return [*alerts, *weigh(tallies, self.tallies if self.judges else None)]

    def _only_alerts(self, table: Any, joined: Any, ignore: Names, blank: Names) -> list[str]:
        """Return the alerts of :meth:`check`, without judging a row."""
        given = self._inputs(table, joined, blank)
        changes = self._conform(given, given.named(ignore, list(self._types)))
        own = changes[0].table
        tallies = tally(given, own, self._duplicates(given, own))
        alerts = self._alerts_of_columns(given, changes, None)
        return list(map(str, alerts + self._alerts_of_rows(given, tallies)))

    def _duplicates(self, given: Inputs, table: Parsed) -> Duplicates:
        found = find_duplicates(table.written, table.columns, given.key_codes)
        # A check that release 0.2 saved judges each copy of a row.
        return found if self.forms else found._replace(first=np.arange(len(found.first)))

    def _blocks(self, n_rows: int) -> list[range]:
        """A check that release 0.2 saved takes a table whole."""
        return blocks(n_rows) if self.forms else [range(n_rows)]

    def _cut(self, table: Any, joined: Any, rows: range) -> tuple[Any, Any]:
        """The right side of pairs is cut with the left, and a joined table stays whole."""
        if self.sides == []:
            joined = some_rows(joined[0] if isinstance(joined, list | tuple) else joined, rows)
        return some_rows(table, rows), joined

    def _hidden(self, sample: Any, joined: Any, ignore: Names, blank: Names) -> list[str]:
        """Return the columns that no block of a long table is checked in."""
        given = self._inputs(sample, joined, blank)
        changes = self._conform(given, given.named(ignore, list(self._types)))
        return [name for change in changes for name in change.table.hidden]

    def _block(
        self, table: Any, joined: Any, ignore: Names, blank: Names, hidden: list[str] | None
    ) -> Checked:
        given = self._inputs(table, joined, blank)
        changes = self._conform(given, given.named(ignore, list(self._types)), hidden)
        return self._checked(given, [change.table for change in changes], 0, {})[1]

    def _audit(
        self,
        given: Inputs,
        parsed: list[Parsed],
        alerts: list[Alert],
        unchecked: list[str],
        notes: list[str],
        verbose: int,
        in_blocks: dict[int, Checked],
        device: str,
    ) -> Audit:
        checker, checked = self._checked(given, parsed, verbose, in_blocks, device)
        of_files = [note for table in given.tables for note in table.notes]
        notes = [*of_files, *(note for table in parsed for note in table.notes()), *notes]
        if self.encoder:
            notes.append(f"{', '.join(self._encoded)}: read through the encoder {self.encoder}.")
        tallies = tally(given, parsed[0], checked.duplicates)
        alerts += self._alerts_of_rows(given, tallies)
        if not self.judges:
            checker = replace(checker, tallies=as_usual(tallies))
        return Audit(checked, given.tables[0], alerts, unchecked, notes, checker.save)

    def _checked(
        self,
        given: Inputs,
        parsed: list[Parsed],
        verbose: int,
        in_blocks: dict[int, Checked],
        device: str = "cpu",
    ) -> tuple[Checker, Checked]:
        """Check the cells, and then the rows. Without judges, learn from them and return that.

        What was checked ``in_blocks`` is not checked again. New judges learn on ``device``.
        """
        duplicates = self._duplicates(given, parsed[0])
        # A check that release 0.2 saved gives the findings that it gave, and no others.
        is_former = not self.forms
        checks_cells = self._task != "pairs" and not (in_blocks or is_former)
        results = [
            self._cells(*each, duplicates, checks_cells, verbose) for each in enumerate(parsed)
        ]
        rows = joined_rows([result.mended for result in results], given.matches)
        joins, judged, is_training = [], [], self.judges is None
        for number, (join, matched) in enumerate(zip_longest(self._joins, given.matches)):
            second = [self.label] if self.label else list(join.profiles)
            table = for_judges(rows, self.profiles, second, matched, duplicates, self._encoded)
            judges = join.judges or Judges.fit(table, self._task, self.encoder, device, verbose)
            if known := {start: block.judged[number].scores for start, block in in_blocks.items()}:
                scores = Scores.of_blocks(known)
            else:
                scores = judges.score(table, verbose, is_training=is_training)
            joins.append(replace(join, judges=judges))
            judged.append(Judged(table, scores, matched, list(join.profiles)))
        evidence = by_joined_row([result.lines for result in results], judged, duplicates)
        checked = Checked(
            self._task, rows, judged, evidence, duplicates, self.label, is_former, in_blocks
        )
        if not is_training:
            return self, checked
        memories = [result.memory for result in results]
        learnt = replace(self, memories=memories, judges=joins[0].judges, further_joins=joins[1:])
        return learnt, checked

    def _cells(
        self, side: int, table: Parsed, duplicates: Duplicates, is_wanted: bool, verbose: int
    ) -> CellResult:
        names = [
            name
            for name, column in table.columns.items()
            if self.label in (None, name) and column.type != "ignored" and name not in table.hidden
        ]
        rows = np.arange(len(table.written)) if side else np.unique(duplicates.first)
        memory = self.memories[side] if self.memories else {}
        return check_cells(table, names if is_wanted else [], rows, self._types, memory, verbose)


def load(path: FilePath) -> Checker:
    """Open what :meth:`Audit.save` stored."""
    checker = saving.load_check(path)._on("cpu")._without([])
    OF_MODELS[checker] = gates_of([path])
    return checker
