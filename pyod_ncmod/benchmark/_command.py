"""The command line."""

from __future__ import annotations

import argparse
import ast
import importlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyod.models
from pyod.models.base import BaseDetector

from pyod_ncmod import baselines
from pyod_ncmod.audit._cli.flags import add_format_flags, given_format
from pyod_ncmod.audit._read.files import read_table
from pyod_ncmod.audit._read.grid import Format
from pyod_ncmod.audit._read.parsed import parse_first

from ._protocols import MIXES, PROTOCOLS, Case, make_cases, make_table_cases
from ._report import summarize
from ._runner import run

_HELP = """Compare outlier detectors on multi-view data with planted outliers.
With no arguments, compare NCMOD, RCPMOD, LOF, KNN and IForest on scikit-learn's digits."""
_TABLE_FORMAT = Format(prefix="--table-")
_NOT_FOR_TABLES = ("protocol", "data", "folder", "mixes", "views", "missing_rate")
_INTERRUPTED = 130  # the status that a shell gives after Ctrl-C


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status, which is 1 if every fit failed."""
    parser = _parser()
    options = parser.parse_args(arguments)
    try:
        _check_table_flags(options, parser)
        detectors = {spec: build(spec) for spec in options.detectors}
        results = run(
            detectors,
            _protocol_cases(options) if options.table is None else _table_cases(options),
            output=options.output,
            verbose=not options.quiet,
            new_share=options.new_share,
        )
    except (ValueError, TypeError, OSError) as error:
        parser.error(str(error))
    except KeyboardInterrupt:
        print(
            f"Interrupted. Run the same command to resume from {options.output}.", file=sys.stderr
        )
        return _INTERRUPTED
    print(summarize(results))
    return int((results["error"] != "").all())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m pyod_ncmod.benchmark", description=_HELP)
    parser.add_argument(
        "detectors",
        nargs="*",
        default=["NCMOD", "RCPMOD", "LOF", "KNN", "IForest"],
        help="such as LOF, SRLSP, 'NCMOD(alpha=2)', 'NCMOD.from_paper()' or package.module:Class",
    )
    parser.add_argument("--protocol", choices=PROTOCOLS, default="natural")
    parser.add_argument("--data", nargs="+", help="names of data sets; NAME:0,2 picks views")
    parser.add_argument("--folder", help="read NAME.npz from this folder")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    parser.add_argument(
        "--mixes",
        nargs="+",
        type=int,
        choices=MIXES,
        default=[1, 4, 5],
        help="outlier shares, from the NCMOD paper's Table 2",
    )
    parser.add_argument("--views", type=int, help="cut the columns into this many views")
    parser.add_argument(
        "--missing-rate", type=float, default=0.0, help="share of rows that lose a view"
    )
    parser.add_argument(
        "--new-share", type=float, default=0.0, help="share of rows to score as new, after the fit"
    )
    parser.add_argument(
        "--output",
        default="benchmark.csv",
        help="CSV file to write, and to resume from (default: %(default)s)",
    )
    parser.add_argument("--quiet", action="store_true", help="show no progress")
    own = parser.add_argument_group("your own table", "Plant wrong cells in it, and find them.")
    own.add_argument("--table", metavar="FILE", help="a .csv, .tsv, .xlsx or .parquet file")
    own.add_argument(
        "--joined",
        nargs="+",
        metavar="COLUMN",
        help="also plant wrong joins, between these columns and the others",
    )
    own.add_argument("--label", metavar="COLUMN", help="also plant wrong labels in this column")
    add_format_flags(own, _TABLE_FORMAT.prefix)
    return parser


def _check_table_flags(options: argparse.Namespace, parser: argparse.ArgumentParser) -> None:
    """Refuse flags that need ``--table`` without it, and flags for a protocol with it."""
    if options.table is None and (options.joined or options.label):
        raise ValueError("--joined and --label name columns of --table.")
    is_set = (getattr(options, name) != parser.get_default(name) for name in _NOT_FOR_TABLES)
    if options.table and any(is_set):
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in _NOT_FOR_TABLES)
        raise ValueError(f"--table goes with none of {flags}.")


def _protocol_cases(options: argparse.Namespace) -> Iterator[Case]:
    return make_cases(
        options.protocol,
        options.data,
        folder=options.folder,
        seeds=options.seeds,
        mixes=options.mixes,
        n_views=options.views,
        missing_rate=options.missing_rate,
    )


def _table_cases(options: argparse.Namespace) -> Iterator[Case]:
    """Read the user's table, say how it was read, and return cases of faults planted in it."""
    path = Path(options.table).expanduser()
    written = read_table(path, given_format(options, _TABLE_FORMAT))
    parsed = parse_first(written, {}, [])
    for line in (*written.alerts, *written.notes, *parsed.notes()):
        print(line, file=sys.stderr)
    table = written.cells.reset_index(drop=True).assign(**parsed.inputs)
    views = None
    if options.joined:
        rest = [name for name in table if name not in options.joined]
        views = {"rest": rest, "joined": options.joined}
    return make_table_cases(
        table, name=path.name, views=views, label=options.label, seeds=options.seeds
    )


def build(spec: str) -> BaseDetector:
    """Make a detector from ``[module:]Class[.preset][(name=literal, ...)]``."""
    path, bracket, arguments = spec.partition("(")
    module, _, name = path.rpartition(":")
    name, _, preset = name.partition(".")
    try:
        params = _keyword_arguments(bracket + arguments) if bracket else {}
        home = importlib.import_module(module) if module else _home(name)
        cls = getattr(home, name)
        if not issubclass(cls, BaseDetector):
            raise TypeError("it is not a PyOD detector")
        make = getattr(cls, preset) if preset else cls
        return make(**params)
    except (AttributeError, ImportError, SyntaxError, TypeError, ValueError) as error:
        raise ValueError(f"Cannot make a detector from {spec!r}: {error}") from error


def _keyword_arguments(text: str) -> dict[str, Any]:
    """Read ``(name=literal, ...)`` without running it."""
    call = ast.parse(f"f{text}", mode="eval").body
    if not isinstance(call, ast.Call) or call.args:
        raise ValueError("arguments must be written as name=value")
    return {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}


def _home(name: str) -> Any:
    """Return the module, of ours or of PyOD, that has the detector of this name."""
    for package in (importlib.import_module("pyod_ncmod"), baselines):
        if name in package.__all__:
            return package
    # A module's name does not always follow from its class's, and importing all of them is slow.
    for folder in pyod.models.__path__:
        for path in sorted(Path(folder).glob("*.py"), key=lambda path: len(path.name)):
            if f"\nclass {name}(" in path.read_text("utf-8"):
                return importlib.import_module(f"pyod.models.{path.stem}")
    raise ValueError("no such name here or in pyod.models; write it as package.module:Class")
