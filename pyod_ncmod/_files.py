"""Write files safely: in one step, and with text that no spreadsheet will run."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_AMOUNT = re.compile(r"[-+][$€£¥]?[0-9][0-9., ]*[$€£¥%]?")  # a signed number is no formula


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft of the same name, which takes the place of the file, or of a link's target."""
    path = Path(path).expanduser()
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".draft-") as folder:
        yield (draft := Path(folder) / path.name)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def as_csv_text(value: Any) -> Any:
    """Put a quote before text that a spreadsheet would run, or that begins with one."""
    is_risky = isinstance(value, str) and value.lstrip(" \n").startswith(tuple("=+-@\t\r'"))
    return f"'{value}" if is_risky and not _AMOUNT.fullmatch(value) else value
