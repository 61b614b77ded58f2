"""Do what the command's flags ask. Files are read before the detectors are imported."""

from __future__ import annotations

import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyod_ncmod import audit as checks
from pyod_ncmod._base.access import gates_of, guarded_by
from pyod_ncmod._base.files import KeptFileWarning
from pyod_ncmod.audit._names import log_path
from pyod_ncmod.audit._read.files import Written, matching_columns, read_table
from pyod_ncmod.audit._read.grid import Format
from pyod_ncmod.audit._review.returned import read_replaced, read_reviewed
from pyod_ncmod.audit._terminal import complain, printable, say
from pyod_ncmod.audit._words import count, examples

from .flags import given_format

if TYPE_CHECKING:
    from pyod_ncmod.audit import Audit, Checker


def run(options: Namespace) -> int:
    """Run a check, and return the exit status: 1 if the gate fails, and 2 if a write does."""
    read_reviewed(options.reviewed)  # what is wrong with a sheet is said before the work
    for path in options.output:
        read_replaced(path)
    inputs = [options.file, *options.join, *options.reviewed, *filter(None, [options.model])]
    gates = gates_of(inputs)
    audit = _audit(options)
    review = {"fdr": options.fdr, "reviewed": options.reviewed}
    say(audit.summary(**review))
    with guarded_by(gates):
        is_written = _write(audit, options, review)
    has_failed = False
    if options.fail_above is not None:
        decision = audit._report(**review, fail_above=options.fail_above).decision
        say(printable(str(decision)))
        has_failed = bool(decision.failures)
    return int(has_failed) if is_written else 2


def _write(audit: Audit, options: Namespace, review: dict[str, Any]) -> bool:
    """Write the files that are asked for, and return whether all were. One failure stops none."""

    def output(path: Path) -> str:
        audit.write(path, **review, accept=options.accept, fail_above=options.fail_above)
        return f"Wrote {path}"

    def correct(path: Path) -> str:
        n_changes, refusals = audit._write_corrected(path, **review, accept=options.accept)
        for refusal in refusals:
            say(printable(f"Alert: {refusal}"))
        changes = count(n_changes, "change")
        return f"Wrote {path} with {changes}, listed in {log_path(path)}"

    def save(path: Path) -> str:
        audit.save(path)
        return f"Saved the model as {path}"

    # The copy comes first, since a sheet may replace the reviewed one.
    steps = [(correct, options.corrected), *((output, path) for path in options.output)]
    is_written = True
    for step, path in [*steps, (save, options.save)]:
        try:
            if path:
                with _saying_what_is_kept():
                    say(step(path))
        except (OSError, ValueError) as error:
            complain(error)
            is_written = False
    return is_written


@contextmanager
def _saying_what_is_kept() -> Iterator[None]:
    """Print the warnings about kept files as plain lines, whatever the filters say."""
    show_others = warnings.showwarning

    def show(message: Any, category: type[Warning], *rest: Any, **named: Any) -> None:
        if category is KeptFileWarning:
            say(str(message))
        else:
            show_others(message, category, *rest, **named)

    with warnings.catch_warnings():
        warnings.simplefilter("always", KeptFileWarning)
        warnings.showwarning = show
        yield


def _audit(options: Namespace) -> Audit:
    """Read the files, and run the check that the flags ask for."""
    checker = checks.load(options.model) if options.model else None
    if checker and options.encoder:
        checker = checker.with_encoder(options.encoder)
    table, *joined = _read(options, checker)
    settings = {
        "ignore": options.ignore,
        "blank": options.blank,
        "device": options.device,
        "verbose": int(sys.stderr.isatty()),
    }
    if checker:
        return checker.check(table, joined, min_rows=options.min_rows, **settings)
    settings |= {"column_types": options.type, "encoder": options.encoder}
    if joined:
        return checks.check_join(table, joined, options.keys, **settings)
    if options.left or options.right:
        left, right = _sides(table, options.left, options.right)
        settings["ignore"] += [name for name in table.cells if name not in left + right]
        return checks.check_pairs(table, right, **settings)
    if options.label:
        return checks.check_labels(table, options.label, **settings)
    return checks.check_table(table, **settings)


def _read(options: Namespace, checker: Checker | None) -> list[Written]:
    """Read the table and the joined ones, in the forms that a stored check remembers."""
    paths = [options.file, *options.join]
    form = given_format(options, Format())
    sheet = None if options.file.suffix.lower() == ".xlsx" else form.sheet
    shared = replace(form, skip_rows=None, sheet=sheet, prefix="--join-")
    forms = [form, *(given_format(flags, shared) for flags in options.of_joins)]
    firsts = checker.forms if checker else []
    known = checker._headers if checker else []
    return [
        read_table(path, form, first, names or ())
        for path, form, first, names in zip_longest(paths, forms, firsts, known)
        if path
    ]


def _sides(table: Written, *given: list[str]) -> tuple[list[str], list[str]]:
    """Return the columns of each side. One that is not given takes all the rest."""
    left, right = (matching_columns(table, patterns) for patterns in given)
    if set(left) & set(right):
        raise ValueError(f"--left and --right both name {examples(set(left) & set(right))}.")
    rest = [name for name in table.cells if name not in left + right]
    return left or rest, right or rest
