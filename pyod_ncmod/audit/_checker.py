"""What a check has learnt, and how it is put to a table."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest
from typing import Any, ClassVar

import numpy as np
from tqdm.auto import tqdm

from pyod_ncmod._base.access import OF_MODELS, gates_of, guarded_by
from pyod_ncmod._base.files import FilePath
from pyod_ncmod._base.parameters import check_count
from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array
from pyod_ncmod._math.device import Device, asked_for
from pyod_ncmod._storage import saving
from pyod_ncmod._tables.column import Column
from pyod_ncmod._tables.unused import Ignored

from ._audit import Audit
from ._checks.blocks import blocks, even_sample
from ._checks.cell_checks import check_cells
from ._checks.cells.check import Coded
from ._checks.checked import Checked
from ._checks.detectors import Detectors, FittedDetector, ScoredJoin, Scores
from ._checks.duplicates import Duplicates, find_duplicates
from ._checks.joined_rows import by_joined_row, detector_input, joined_rows
from ._checks.rules.rulebook import Rulebook
from ._gate.alerts import Alert
from ._gate.conforming import Conformed, conform, few_rows
from ._gate.decision import count_wrong
from ._gate.old_rows import old_rows, row_digests
from ._gate.profiles import Profile
from ._gate.tallies import Tally, as_usual, tally, weigh
from ._made_up import made_up_table
from ._read.grid import Format
from ._read.inputs import Inputs, Names, some_rows
from ._read.parsed import Parsed
from ._withheld import detector_without, memory_without, profiles_without
from ._words import examples

_USUAL_FDR = 0.1  # at which the first table's wrong rows are counted


@stored("join", "on profiles", judges="detectors")
@dataclass(frozen=True)
class Join:
    """What is known of one joined table. Each has detectors of its own, who see no other."""

    on: dict[str, str]
    profiles: dict[str, Profile]
    detectors: Detectors | None


@stored(
    "checker",
    "on label sides encoder profiles joined_profiles further_joins forms memories tallies digests "
    "wrong_share rulebook",
    judges="detectors",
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
    memories: list[dict[str, Coded]]  # the first tables' mended cells, to compare later ones with
    tallies: dict[str, list[int]]  # the first table's faulty keys and repeated rows
    rulebook: Rulebook
    detectors: Detectors | None  # None only until they are fitted
    digests: Array = field(default_factory=lambda: np.empty(0))  # of the first table's rows
    wrong_share: float = 0.0  # of those rows

    _checked_class: ClassVar[type[Checked]] = Checked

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
        conformed = self._conform(given, ignored)
        in_blocks = checker._in_blocks(given, table, joined, ignored, blank, verbose)
        parsed = [each.table for each in conformed]
        checked = checker._checked(given, parsed, verbose, in_blocks)[1]
        alerts = self._alerts_of_columns(given, conformed, min_rows)
        alerts += self._alerts_of_rows(given, tally(given, parsed[0], checked.duplicates))
        audit = Audit(
            checked,
            given.tables[0],
            alerts,
            unchecked=[name for each in conformed for name in each.unchecked],
            notes=self._notes(given, parsed, [note for each in conformed for note in each.notes]),
            save=partial(self._save_without, ignored),
            usual_share=self.wrong_share,
        )
        audit._gates = OF_MODELS.get(self, [])
        audit.ignored.update(dict.fromkeys(ignored, Ignored().reason))
        return audit

    def with_encoder(self, encoder: FilePath) -> Checker:
        """Return this check with the new name or folder of its encoder, which has moved."""
        if not self.encoder:
            raise ValueError("This check was made without an encoder, and cannot take one.")
        name = os.fspath(encoder)
        moved = replace(self._with_detectors(lambda each: each.with_encoder(name)), encoder=name)
        OF_MODELS[moved] = OF_MODELS.get(self, [])
        return moved

    def save(self, path: FilePath) -> None:
        """Store it for :func:`load`. The file contains cells of the columns that it checks."""
        self._save_without([], path)

    def _save_without(self, ignored: Collection[str], path: FilePath) -> None:
        types = self._types
        learnt = [name for name in ignored if name in types and types[name].is_used]
        if learnt:
            raise ValueError(
                f"{path} was not saved: the model has learnt from {examples(learnt)}, and cannot "
                "forget those cells. To save one without them, check a table without the model, "
                "and ignore them there."
            )
        with guarded_by(OF_MODELS.get(self, ())):
            saving.save_check(self._without(ignored), path)

    def _without(self, ignored: Collection[str]) -> Checker:
        """Return it with no cell of an id or of an ignored column."""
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
        return self._with_detectors(partial(detector_without, is_shown=is_shown))

    def _shown_encoders(self) -> set[str]:
        """The pretrained models that a file of this check may name."""
        return {self.encoder} if self.encoder else set()

    def _rehearse(self) -> None:
        """Check a made-up table, and raise any ``Exception`` if that fails."""
        if not all(join.detectors for join in self._joins):
            raise ValueError("A join has no detectors.")
        checker = self._with_detectors(FittedDetector.validated)._without([])
        keys = [name for join in self._joins for name in join.on]
        table = made_up_table(self.profiles, keys)
        joined = [made_up_table(j.profiles, j.on.values()) for j in self._joins if j.profiles]
        if self.sides:
            table = table.join(joined.pop())
        checker.check(table, joined).summary()

    def _on(self, device: str) -> Checker:
        return self._with_detectors(lambda fitted: fitted.on(device))

    def _with_detectors(self, change: Callable[[FittedDetector], FittedDetector]) -> Checker:
        first, *further = (
            replace(join, detectors=join.detectors and join.detectors.changed(change))
            for join in self._joins
        )
        return replace(self, detectors=first.detectors, further_joins=further)

    @property
    def _joins(self) -> list[Join]:
        """All joins. A check without any has one too, which holds its detectors and has no key."""
        return [Join(self.on, self.joined_profiles, self.detectors), *self.further_joins]

    @property
    def _profiles(self) -> list[dict[str, Profile]]:
        """Those of the table, and then of each joined one."""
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
    def _has_right_table(self) -> bool:
        """Whether it checks pairs whose right side is a table apart."""
        return self.sides == []

    @property
    def _task(self) -> str:
        if self.on or self.sides is not None:
            return "join" if self.on else "pairs"
        return "cells" if self.label is None else "labels"

    @property
    def _encoded(self) -> list[str]:
        """The columns that the encoder reads: texts, or else both sides of pairs as a whole."""
        return [
            name
            for name, column in self._types.items()
            if self.encoder and column.is_used and name != self.label
            if column.type == "text" or self._task == "pairs"
        ]

    def _inputs(self, table: Any, joined: Any, blank: Names) -> Inputs:
        """Return the arguments of a later check, with their keys matched."""
        if joined is None:
            joined = []
        others = joined if isinstance(joined, list | tuple) else [joined]
        keys = [join.on for join in self._joins if join.on]
        needs = [f"a table to join on {examples(on)}" for on in keys]
        if self._has_right_table:
            needs.append("a right side")
        if len(others) != len(needs):
            raise ValueError(f"This model takes {', then '.join(needs) or 'no table to join'}.")
        if self.sides is not None:
            return Inputs.of_pairs(table, self.sides or others[0], list(self.profiles), blank)
        return Inputs.of(table, list(zip(others, keys, strict=True)), blank, self._profiles)

    def _conform(
        self, given: Inputs, ignore: Names, hidden: list[str] | None = None
    ) -> list[Conformed]:
        """Read each of the later tables as its first one was read."""
        ignored = given.named(ignore, list(self._types))
        ignored += [name for name, column in self._types.items() if column.type == "ignored"]
        pairs = zip(given.tables, self._profiles, strict=False)
        return [conform(table, profiles, ignored, hidden) for table, profiles in pairs]

    def _alerts_of_columns(
        self, given: Inputs, conformed: list[Conformed], min_rows: int | None
    ) -> list[Alert]:
        title = given.tables[0].name
        table = conformed[0].table
        n_first = max(profile.n_rows for profile in self.profiles.values())
        alerts = few_rows(title, table, self.profiles, min_rows)
        alerts += old_rows(title, table, self.digests, n_first)
        return alerts + [alert for each in conformed for alert in each.alerts]

    def _alerts_of_rows(self, given: Inputs, tallies: list[Tally]) -> list[Alert]:
        alerts = [Alert("reading", t.name, detail=text) for t in given.tables for text in t.alerts]
        return [*alerts, *weigh(tallies, self.tallies if self.detectors else None)]

    def _only_alerts(self, table: Any, joined: Any, ignore: Names, blank: Names) -> list[str]:
        """Return the alerts of :meth:`check`, without scoring a row."""
        given = self._inputs(table, joined, blank)
        conformed = self._conform(given, ignore)
        own = conformed[0].table
        alerts = self._alerts_of_columns(given, conformed, None)
        alerts += self._alerts_of_rows(given, tally(given, own, self._duplicates(given, own)))
        return list(map(str, alerts))

    def _notes(self, given: Inputs, parsed: list[Parsed], of_changes: list[str]) -> list[str]:
        """Return what was decided in reading the files and their columns."""
        notes = [note for table in given.tables for note in table.notes]
        notes += [note for table in parsed for note in table.notes()]
        notes += of_changes
        if self.encoder:
            notes.append(f"{', '.join(self._encoded)}: read through the encoder {self.encoder}.")
        return notes

    def _duplicates(self, given: Inputs, table: Parsed) -> Duplicates:
        return find_duplicates(table.written, table.columns, given.key_codes)

    def _blocks(self, n_rows: int) -> list[range]:
        return blocks(n_rows)

    def _why_whole(self, n_rows: int, *, with_alerts: bool) -> tuple[str, str] | None:
        """Return why one process must hold a table of several blocks whole, and a way out."""
        if with_alerts and len(self._blocks(n_rows)) > 1:
            return "The alerts compare all rows", "Pass alerts=False to get only the findings"
        return None

    def _in_blocks(
        self, given: Inputs, table: Any, joined: Any, ignore: Names, blank: Names, verbose: int
    ) -> dict[int, Checked]:
        """Check a long table block by block. A table of one block gives nothing."""
        n_rows = len(given.tables[0].cells)
        spans = self._blocks(n_rows)
        if len(spans) == 1:
            return {}
        hidden = self._hidden(*self._cut(table, joined, even_sample(n_rows)), ignore, blank)
        return {
            rows.start: self._block(*self._cut(table, joined, rows), ignore, blank, hidden)
            for rows in tqdm(spans, "Checking", unit="block", leave=False, disable=not verbose)
        }

    def _cut(self, table: Any, joined: Any, rows: range) -> tuple[Any, Any]:
        """Return some rows of a table, and of its right side. A joined table stays whole."""
        if self._has_right_table:
            joined = some_rows(joined[0] if isinstance(joined, list | tuple) else joined, rows)
        return some_rows(table, rows), joined

    def _hidden(self, sample: Any, joined: Any, ignore: Names, blank: Names) -> list[str]:
        """Return the columns that no block of a long table is checked in."""
        conformed = self._conform(self._inputs(sample, joined, blank), ignore)
        return [name for each in conformed for name in each.table.hidden]

    def _block(
        self, table: Any, joined: Any, ignore: Names, blank: Names, hidden: list[str] | None
    ) -> Checked:
        """Check the rows of one block."""
        given = self._inputs(table, joined, blank)
        parsed = [each.table for each in self._conform(given, ignore, hidden)]
        return self._checked(given, parsed, verbose=0, in_blocks={})[1]

    def _first_audit(self, given: Inputs, parsed: list[Parsed], device: str, verbose: int) -> Audit:
        """Learn from the first table, and check it."""
        learnt, checked = self._checked(given, parsed, verbose, {}, device)
        tallies = tally(given, parsed[0], checked.duplicates)
        learnt = replace(learnt, tallies=as_usual(tallies), digests=row_digests(parsed[0]))
        alerts = self._alerts_of_rows(given, tallies)
        notes = self._notes(given, parsed, [])

        def save(path: FilePath) -> None:
            n_wrong = count_wrong(checked, checked.find(_USUAL_FDR).findings)
            replace(learnt, wrong_share=n_wrong / len(checked.rows)).save(path)

        return Audit(checked, given.tables[0], alerts, [], notes, save)

    def _checked(
        self,
        given: Inputs,
        parsed: list[Parsed],
        verbose: int,
        in_blocks: dict[int, Checked],
        device: str = "cpu",
    ) -> tuple[Checker, Checked]:
        """Check the cells, and then the rows. Return what has been learnt, and what was seen.

        Only a checker without detectors learns, and does so on ``device``. What was checked
        ``in_blocks`` is not checked again.
        """
        is_training = self.detectors is None
        duplicates = self._duplicates(given, parsed[0])
        results = []
        for side, table in enumerate(parsed):
            names = [] if in_blocks else self._columns_to_check(table)
            checked_rows = np.arange(len(table.written)) if side else np.unique(duplicates.first)
            memory = self.memories[side] if self.memories else {}
            stages = self.rulebook.stages
            results.append(
                check_cells(table, names, checked_rows, self._types, memory, stages, verbose)
            )
        rows = joined_rows([result.mended for result in results], given.matches)
        rulebook = self.rulebook
        if is_training and self._task in ("cells", "join"):
            rulebook = Rulebook.fit(rows, np.unique(duplicates.first))
        rows = rulebook.as_magnitudes(rows)

        joins = []
        scored = []
        for number, (join, matched) in enumerate(zip_longest(self._joins, given.matches)):
            second = [self.label] if self.label else list(join.profiles)
            data = detector_input(rows, self.profiles, second, matched, duplicates, self._encoded)
            detectors = join.detectors
            if detectors is None:
                detectors = Detectors.fit(data, self._task, self.encoder, device, verbose)
            if in_blocks:
                known = {start: block.joins[number].scores for start, block in in_blocks.items()}
                scores = Scores.of_blocks(known)
            else:
                scores = detectors.score(data, verbose, is_training=is_training)
            joins.append(replace(join, detectors=detectors))
            scored.append(ScoredJoin(data, scores, matched, list(join.profiles)))

        of_tables = [result.evidence for result in results]
        of_rules = [] if self.label else rulebook.check(rows)
        evidence = by_joined_row(of_tables, of_rules, scored, duplicates)
        checked = self._checked_class(
            self._task, rows, scored, evidence, duplicates, self.label, rulebook, in_blocks
        )
        if not is_training:
            return self, checked
        learnt = replace(
            self,
            memories=[result.memory for result in results],
            rulebook=rulebook,
            detectors=joins[0].detectors,
            further_joins=joins[1:],
        )
        return learnt, checked

    def _columns_to_check(self, table: Parsed) -> list[str]:
        """Return the columns that the checks of cells look at."""
        if self._task == "pairs":
            return []
        return [
            name
            for name, column in table.columns.items()
            if self.label in (None, name) and column.type != "ignored" and name not in table.hidden
        ]


def load(path: FilePath) -> Checker:
    """Open what :meth:`Audit.save` stored."""
    checker = saving.load_check(path)._on("cpu")._without([])
    OF_MODELS[checker] = gates_of([path])
    return checker
