"""The command-line flags that say how a file is written."""

from __future__ import annotations

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyod_ncmod.audit._read.grid import Format

_FLAGS = {
    "sep": "the character between cells (default: detected)",
    "decimal": "the decimal mark (default: detected)",
    "thousands": "the mark between thousands (default: any usual one)",
    "date_format": "how dates are written, such as %%d/%%m/%%Y (default: detected)",
    "encoding": "such as cp1252 (default: utf-8)",
    "skip_rows": "how many rows lie above the header (default: detected)",
    "sheet": "the name of a workbook's sheet (default: the first that is visible)",
}


def add_format_flags(
    parser: Any, prefix: str, *, action: Any = None, is_hidden: bool = False
) -> None:
    """Add the flags of a ``Format`` to a parser, each beginning with ``prefix``."""
    for name, text in _FLAGS.items():
        parser.add_argument(
            prefix + name.replace("_", "-"),
            action=action,
            type=int if name == "skip_rows" else str,
            help=argparse.SUPPRESS if is_hidden else text,
            metavar="N" if name == "skip_rows" else "TEXT",
        )


def given_format(options: argparse.Namespace, defaults: Format) -> Format:
    """Return ``defaults``, overridden by the flags that were given with its prefix."""
    prefix = defaults.prefix.removeprefix("--").replace("-", "_")
    values = {name: getattr(options, prefix + name) for name in _FLAGS}
    form = replace(defaults, **{name: value for name, value in values.items() if value is not None})
    if (form.skip_rows or 0) < 0:
        raise ValueError(f"{form.prefix}skip-rows cannot be negative.")
    if form.decimal is not None and (len(form.decimal) != 1 or form.decimal == form.thousands):
        raise ValueError(
            f"{form.prefix}decimal takes one character, other than that for thousands."
        )
    return form
