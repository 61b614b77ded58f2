"""Encode texts and images with sentence-transformers, which is imported only for a named model."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import numpy as np

from pyod_ncmod._math.arrays import Array

from . import images, pieces

_REMEMBERED_ITEMS = 200_000
_NO_LIMIT = 2**30  # tokenizers say that they have none by a number beyond this
_FIRST_SAFE_RELEASE = 6  # earlier ones import the modules that a local folder names
_INSTALL = f'pip install "sentence-transformers>={_FIRST_SAFE_RELEASE}"'


class Pretrained:
    """A sentence-transformers model.

    It remembers what it has encoded, since ``explain`` usually asks for the rows of ``fit``.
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
                "sentence-transformers model. If a fitted detector's encoder has moved, say where "
                f"with set_params(encoders=...). ({str(error).splitlines()[0]})"
            ) from error
        self._known: dict[str | bytes, Array] = {}
        self.takes_texts = self._model.supports("text")
        self.takes_images = self._model.supports("image")
        limit = self._model.max_seq_length if self.takes_texts else None
        self.max_tokens: int | None = limit if limit and limit < _NO_LIMIT else None

    def encode(self, items: list[Any]) -> Array:
        """Return the vectors of texts, as far as ``max_tokens`` goes, or of PIL images."""
        items = [item if isinstance(item, str) else images.as_seen(item) for item in items]
        keys = [item if isinstance(item, str) else images.digest(item) for item in items]
        known = self._known
        if len(known) > _REMEMBERED_ITEMS:
            known = self._known = {}
        new = {key: item for key, item in zip(keys, items, strict=True) if key not in known}
        if new:
            inputs = list(map(self._as_input, new.values()))
            vectors = self._model.encode(inputs, show_progress_bar=False)
            known.update(zip(new, np.asarray(vectors), strict=True))
        return np.array([known[key] for key in keys])

    def encode_whole(self, texts: list[str]) -> Array:
        """Return the vectors of texts of any length. A long one gets the mean of its pieces."""
        by_text = [pieces.cut(text, self._fits) for text in texts]
        vectors = self.encode([piece for own in by_text for piece in own])
        ends = np.cumsum([len(own) for own in by_text])
        pairs = zip(np.split(vectors, ends[:-1]), by_text, strict=True)
        return np.array([_mean(own, list(map(len, parts))) for own, parts in pairs])

    def _fits(self, text: str) -> bool:
        """Whether the model reads all of a text, after the prompt that it puts before each."""
        model = self._model
        prompt = model.prompts.get(model.default_prompt_name or "") or ""
        return len(model.tokenizer.encode(prompt + text, verbose=False)) <= (self.max_tokens or 0)

    def _as_input(self, item: Any) -> Any:
        """Mark a text as one. A model of several media would fetch it, were it like an address."""
        is_ambiguous = isinstance(item, str) and len(self._model.modalities) > 1
        return {"text": item} if is_ambiguous else item


def _mean(vectors: Array, weights: list[int]) -> Array:
    """Return the weighted mean of vectors, stretched to their mean length."""
    if len(vectors) == 1:
        return vectors[0]
    mean = np.average(vectors, axis=0, weights=weights)
    length = np.average(np.linalg.norm(vectors, axis=1), weights=weights)
    return (mean * length / (np.linalg.norm(mean) or 1)).astype(vectors.dtype)


def open_model(name: str, device: str | None) -> Pretrained:
    """Return a named model. It is opened once, and again if its folder's files have changed."""
    files = Path(name).rglob("*") if Path(name).is_dir() else []
    return _open(name, device, max((file.stat().st_mtime_ns for file in files), default=0))


@functools.lru_cache(maxsize=2)
def _open(name: str, device: str | None, last_change: int) -> Pretrained:
    return Pretrained(name, device)
