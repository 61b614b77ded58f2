"""Encode texts with a sentence-transformers model, which is imported only when one is named."""

from __future__ import annotations

import functools
from pathlib import Path

import numpy as np

from pyod_ncmod._math.arrays import Array

_REMEMBERED_TEXTS = 200_000
_FIRST_SAFE_RELEASE = 6  # earlier ones import the modules that a local folder names
_INSTALL = f'pip install "sentence-transformers>={_FIRST_SAFE_RELEASE}"'


class Pretrained:
    """A sentence-transformers model.

    It remembers what it has encoded, since ``explain`` usually asks for the texts of ``fit``.
    """

    def __init__(self, name: str, device: str | None) -> None:
        try:
            import sentence_transformers as library
        except ImportError as error:
            raise ImportError(f"The encoder {name!r} needs a library: {_INSTALL}") from error
        if int(library.__version__.split(".")[0]) < _FIRST_SAFE_RELEASE:
            raise ImportError(
                f"sentence-transformers {library.__version__} would run code from the folder of "
                f"the encoder {name!r}. Upgrade it: {_INSTALL}"
            )
        try:
            self._model = library.SentenceTransformer(name, device=device, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise ValueError(
                f"The encoder {name!r} cannot be opened. Give the name or the folder of a "
                f"sentence-transformers model. ({str(error).splitlines()[0]})"
            ) from error
        self._known: dict[str, Array] = {}

    def encode(self, items: list[object]) -> Array:
        if not all(isinstance(item, str) for item in items):  # images, for a model such as CLIP
            return self._encode(items)
        texts = list(map(str, items))
        known = self._known
        if len(known) > _REMEMBERED_TEXTS:
            known = self._known = {}
        new = [text for text in texts if text not in known]
        if new:
            known.update(zip(new, self._encode(new), strict=True))
        return np.array([known[text] for text in texts])

    def _encode(self, items: list) -> Array:
        return np.asarray(self._model.encode(items, show_progress_bar=False))


def open_model(name: str, device: str | None) -> Pretrained:
    """Return a named model. It is opened once, and again if its folder's files have changed."""
    files = Path(name).rglob("*") if Path(name).is_dir() else []
    return _open(name, device, max((file.stat().st_mtime_ns for file in files), default=0))


@functools.lru_cache(maxsize=2)
def _open(name: str, device: str | None, last_change: int) -> Pretrained:
    return Pretrained(name, device)
