"""The command's flags, and all that can be refused without reading a file."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pyod_ncmod import __version__
from pyod_ncmod._base.files import check_outputs
from pyod_ncmod.audit._kinds import KINDS, accepted_kinds
from pyod_ncmod.audit._names import OUTPUTS, log_path, output_kind, require_same_kind, require_table

from .flags import add_format_flags

_TYPES = "number, boolean, date, time, duration, category, text, id, constant, ignored"
_FDR = 0.1
_CONTAMINATION = 0.01
_MIN_SEVERITY = 3.0  # about one healthy log in twenty reaches it, if it is as long as the first


class _Once(argparse.Action):
    """A flag that takes one value. argparse would keep the last of several in silence."""

    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        if getattr(options, self.dest) not in (None, value):
            raise ValueError(f"{flag} is given twice, but takes one value.")
        setattr(options, self.dest, value)


class _Key(argparse.Action):
    """The flag ``--on``, whose values are kept with the number of ``--join`` flags before them."""

    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        options.on = [*options.on, (len(options.join), value)]


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    """Return the checked flags. ``keys`` and ``of_joins`` have each join's key and format flags."""
    options = _parser().parse_args(arguments)
    if options.command == "watch":
        return _checked_watch(options)
    # ``_Once`` would take a default in the parser for a value that was given.
    options.fdr = _FDR if options.fdr is None else options.fdr
    options.device = options.device or "cpu"
    options.accept = accepted_kinds(options.accept)
    _check_task(options)
    options.keys = [_pairs(names, "--on") for names in _keys(options.on, len(options.join))]
    options.type = _pairs(options.type, "--type")
    options.of_joins = _flags_of_joins(options)
    _check_files(options)
    return options


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ncmod", description="Find wrong records and faults.")
    commands = parser.add_subparsers(dest="command", required=True)
    check = commands.add_parser(
        "check",
        help="check a table, its labels, a join or pairs",
        description="Check a table, its labels, a join or pairs. The exit status is 0, or 1 if the "
        "file fails --fail-above, or 2 for bad input.",
    )
    for each in parser, check:
        each.add_argument("--version", action="version", version=f"ncmod {__version__}")

    def once(flag: str, metavar: str, text: str, kind: Any = str) -> None:
        check.add_argument(flag, action=_Once, type=kind, metavar=metavar, help=text)

    def many(flag: str, metavar: str, text: str, kind: Any = str, action: Any = "append") -> None:
        text += "; repeatable"
        check.add_argument(flag, action=action, default=[], type=kind, metavar=metavar, help=text)

    check.add_argument("file", type=_path, help="a .csv, .tsv, .xlsx or .parquet file")
    many("--join", "FILE", "a table with one record for each key", _path)
    many("--on", "KEY", "a key column, or NAME=NAME_IN_JOIN, for all joins or each", action=_Key)
    once("--label", "COLUMN", "check only this column, as a label")
    many("--left", "COLUMN", "check pairs: a column of their left side, or a pattern like 'a_*'")
    many("--right", "COLUMN", "the same for their right side")
    many("--type", "COLUMN=TYPE", f"one of {_TYPES}")
    many("--ignore", "COLUMN", "leave a column out")
    many("--blank", "MARK", "what stands for a blank")
    once("--encoder", "MODEL", "read texts through this sentence-transformers model or folder")
    once("--device", "DEVICE", "where the networks run: cpu, cuda or mps (default: cpu)")
    once("--fdr", "SHARE", f"raise it for more findings (default: {_FDR})", float)
    many("--output", "FILE", f"write {', '.join(OUTPUTS)}", _path)
    once("--corrected", "FILE", "write a copy with typos and reviewed cells mended", _path)
    many("--accept", "KIND", f"also mend all suspect cells of a kind: {', '.join(KINDS)}")
    once("--save", "FILE", "store the model, which contains data", _path)
    once("--model", "FILE", "use a stored model", _path)
    many("--reviewed", "FILE", "obey the verdicts and corrections of this sheet", _path)
    once(
        "--fail-above",
        "SHARE",
        "exit with 1 if more rows are suspect, or the file is broken",
        float,
    )
    once("--min-rows", "N", "with --model, fewer rows are a broken file (default: learnt)", int)
    reading = check.add_argument_group(
        "reading",
        "Joined files share these but --skip-rows and --sheet. To set their own, write "
        "--join-sep and so on, once for all or once for each.",
    )
    add_format_flags(reading, "--", action=_Once)
    add_format_flags(reading, "--join-", action="append", is_hidden=True)
    _add_watch(commands)
    return parser


def _add_watch(commands: Any) -> None:
    watch = commands.add_parser(
        "watch",
        help="learn from a healthy log, and report the alarms in a later one",
        description="Learn from a healthy log of readings, and report the alarms in a later one. "
        "The exit status is 0, or 1 if there is an alarm, or 2 for bad input.",
    )
    once = partial(watch.add_argument, action=_Once)
    many = partial(watch.add_argument, action="append", default=[])
    watch.add_argument("healthy", type=_path, help="a .csv, .tsv, .xlsx or .parquet file")
    watch.add_argument("later", nargs="?", default="-", help="another, or - for standard input")
    once("--time", metavar="COLUMN", help="the time stamps (default: the column of dates)")
    many("--view", metavar="NAME=COLUMN", help="put a column, or a pattern like 'a_*', in a view")
    many("--type", metavar="COLUMN=TYPE", help=f"one of {_TYPES}")
    many("--ignore", metavar="COLUMN", help="leave a column out")
    many("--blank", metavar="MARK", help="what stands for a blank")
    once("--window", metavar="N", type=int, help="the rows to average over (default: 6)")
    once(
        "--contamination",
        metavar="SHARE",
        type=float,
        help=f"the share of healthy rows that may be flagged (default: {_CONTAMINATION})",
    )
    once(
        "--min-severity",
        metavar="TIMES",
        type=float,
        help=f"report an event so many times the worst healthy one (default: {_MIN_SEVERITY:g})",
    )
    watch.add_argument("--json", action="store_true", help="print JSON; a line each for a stream")
    add_format_flags(watch.add_argument_group("reading"), "--", action=_Once)


def _checked_watch(options: argparse.Namespace) -> argparse.Namespace:
    """Fill in the defaults. ``later`` is ``None`` for standard input, and ``view`` a dict."""
    options.later = None if options.later == "-" else _path(options.later)
    if options.contamination is None:
        options.contamination = _CONTAMINATION
    if options.min_severity is None:
        options.min_severity = _MIN_SEVERITY
    if not options.min_severity >= 0:
        raise ValueError(f"--min-severity must be 0 or more, but is {options.min_severity:g}.")
    options.type = _pairs(options.type, "--type")
    views: dict[str, list[str]] = {}
    for text in options.view:
        name, _, pattern = text.partition("=")
        views.setdefault(name, []).append(pattern or name)
    options.view = views
    tables = list(filter(None, [options.healthy, options.later]))
    _require_readable(tables, tables)
    return options


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _check_task(options: argparse.Namespace) -> None:
    """Refuse flags that contradict each other, or whose values are out of range."""
    is_pairs = options.left or options.right
    if options.model and (options.on or options.label or options.type or is_pairs):
        raise ValueError(
            "A model knows its task and types. Leave out --on, --label, --left, --right and --type."
        )
    if not options.model and bool(options.join) != bool(options.on):
        raise ValueError("--join and --on go together.")
    if sum(map(bool, [options.join, options.label, is_pairs])) > 1:
        raise ValueError("Give only one of --join, --label, and --left with --right.")
    if options.min_rows is not None and (options.min_rows < 0 or not options.model):
        raise ValueError("--min-rows takes a number from 0 up, and goes with --model.")
    if options.accept and not (options.corrected or options.output):
        raise ValueError("--accept goes with --corrected, or with a sheet that shows its effect.")
    if not 0 < options.fdr < 1:
        raise ValueError(f"--fdr must be above 0 and below 1, but is {options.fdr:g}.")
    if not 0 <= (options.fail_above or 0) <= 1:
        raise ValueError(f"--fail-above must be from 0 to 1, but is {options.fail_above:g}.")


def _check_files(options: argparse.Namespace) -> None:
    """Refuse inputs that cannot be read and outputs that cannot be written, before any work."""
    tables = [options.file, *options.join, *options.reviewed]
    inputs = [*tables, options.model] if options.model else tables
    outputs = [options.save]
    if options.corrected:
        require_same_kind(options.file, options.corrected)
        outputs += [options.corrected, log_path(options.corrected)]
    # A sheet may replace a reviewed one, since it carries all its verdicts.
    check_outputs([*options.output, *outputs], [options.file, *options.join, options.model])
    check_outputs(outputs, options.reviewed)
    for path in options.output:
        output_kind(path)
    _require_readable(inputs, tables)


def _require_readable(inputs: list[Path], tables: list[Path]) -> None:
    for path in inputs:
        try:
            path.open("rb").close()
        except OSError as error:
            raise ValueError(f"Cannot read {path}: {error.strerror}.") from error
    for path in tables:
        require_table(path)


def _keys(given: list[tuple[int, str]], n_joins: int) -> list[list[str]]:
    """Return the columns of each join's key, from the values of ``_Key``."""
    names = [name for _, name in given]
    if not names:
        return []
    if n_joins < 2:
        return [names]
    by_join = [[name for after, name in given if after == n + 1] for n in range(n_joins)]
    are_all_after_a_join = all(after > 0 for after, _ in given)
    if all(by_join) and are_all_after_a_join:
        return by_join
    advice = " For a key of several columns, put its --on flags right after each --join."
    return [[name] for name in _for_each(names, n_joins, "--on", advice)]


def _for_each(values: list[Any], n_joins: int, flag: str, advice: str = "") -> list[Any]:
    """Return a value for each join, from a flag that was given once or once for each."""
    if not n_joins:
        raise ValueError(f"{flag} needs --join.")
    if len(values) not in (1, n_joins):
        raise ValueError(
            f"{flag} is given {len(values)} times. Give it once, or once for each --join.{advice}"
        )
    return values * n_joins if len(values) == 1 else values


def _flags_of_joins(options: argparse.Namespace) -> list[argparse.Namespace]:
    """Return, for each join, its own values of ``--join-sep`` and the like."""
    each = [argparse.Namespace() for _ in options.join]
    for name, values in vars(options).items():
        if name.startswith("join_"):
            flag = "--" + name.replace("_", "-")
            values = _for_each(values, len(each), flag) if values else [None] * len(each)
            for flags, value in zip(each, values, strict=True):
                setattr(flags, name, value)
    return each


def _pairs(texts: list[str], flag: str) -> dict[str, str]:
    """Return the values of a flag that takes NAME=VALUE. A bare name is its own value."""
    pairs: dict[str, str] = {}
    for text in texts:
        name, _, value = text.rpartition("=")
        name = name or value
        earlier = pairs.setdefault(name, value)
        if earlier != value:
            raise ValueError(f'{flag} gives "{name}" both "{earlier}" and "{value}".')
    return pairs
