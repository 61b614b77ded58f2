"""What the command prints."""

from __future__ import annotations

import os
import re
import sys


def say(text: str) -> None:
    """Print a text, with escapes for what the terminal's encoding lacks.

    A reader that has had enough, such as ``head``, stops neither the files nor the exit status.
    """
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def complain(cause: object) -> None:
    """Print an error's cause to standard error."""
    print(f"ncmod: {cause}", file=sys.stderr)


def printable(line: str) -> str:
    """Return a line with spaces for its control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line)
