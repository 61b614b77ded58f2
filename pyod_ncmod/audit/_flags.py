"""The command-line flags that say how a file is written."""

from __future__ import annotations

import argparse
from dataclasses import replace
from typing import Any

from ._reading import Format

_FLAGS = {
    "sep": "the character between cells (default: a comma, or a tab in .tsv)",
    "decimal": "the decimal mark (default: a dot)",
    "thousands": "the mark between thousands",
    "date_format": "how dates are written, such as %%d/%%m/%%Y",
    "encoding": "such as cp1252 (default: utf-8)",
    "skip_rows": "how many rows lie above the header",
    "sheet": "the name of a workbook's sheet (default: the first)",
}
_CURES = {
    "convert it, as pandas.read_csv does with decimal= and thousands=": "name the marks with "
    "{0}decimal and {0}thousands, or remove the units",
    "convert it with pandas.to_datetime and a format": "say which with {0}date-format",
    "convert it with pandas.to_datetime": "say how they are written with {0}date-format",
}


def add_format_flags(parser: Any, prefix: str, *, is_hidden: bool = False) -> None:
    for name, text in _FLAGS.items():
        parser.add_argument(
            prefix + name.replace("_", "-"),
            type=int if name == "skip_rows" else str,
            help=argparse.SUPPRESS if is_hidden else text,
            metavar="N" if name == "skip_rows" else "TEXT",
        )


def given_format(options: argparse.Namespace, defaults: Format) -> Format:
    """Override ``defaults`` with the flags that were given with its prefix."""
    prefix = defaults.prefix.removeprefix("--").replace("-", "_")
    values = {name: getattr(options, prefix + name) for name in _FLAGS}
    return replace(defaults, **{name: value for name, value in values.items() if value is not None})


def with_flags_as_cures(message: str, prefix: str = "--") -> str:
    """The library's messages name cures in Python."""
    for cure, flags in _CURES.items():
        message = message.replace(cure, flags.format(prefix))
    return message
