"""Write a file in one step, so that a failure leaves the old one."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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
