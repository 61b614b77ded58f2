"""Views that are embeddings: one vector a row, whose coordinates mean nothing apart."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, Matrix, dense
from pyod_ncmod._tables.cells import NULLS, plain

from .containers import Selection, as_frame, as_matrix, is_frame
from .pretrained import open_model

Encoders: TypeAlias = Mapping[Any, Any] | None

PRECOMPUTED = "precomputed"

_BATCH = 256
_MAX_WIDTH = 8192


class EncoderOptions(NamedTuple):
    """Where encoders run, and whether they show their progress."""

    device: str | None = None
    verbose: bool = False


@dataclass(frozen=True)
class Embedded:
    """A view after its encoder. Indexing takes rows, with NaN for a blank."""

    vectors: Array  # (n_distinct + 1, width): the last one is for blanks
    codes: Array  # (n_rows,)
    words: Array  # (n_rows, 1): the texts, or None throughout if it held other things

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), self.vectors.shape[1]

    @property
    def size(self) -> int:
        return len(self.codes) * self.vectors.shape[1]

    def __getitem__(self, rows: Array | slice) -> Array:
        return self.vectors[self.codes[rows]]


@stored("embedding", "encoder width is_text probes fingerprint tolerance")
@dataclass(frozen=True)
class Embedding:
    """How one view becomes vectors."""

    encoder: Any  # the name or folder of a model, an object, or None if the view is precomputed
    width: int
    is_text: bool = False
    probes: tuple[str, ...] = ("A short text, with 2 numbers: 31.", "Noch ein Satz über Fische")
    fingerprint: Array | None = None  # the embeddings of the probes, for a model that is named
    tolerance: float = 0.02  # of their length; another device or precision moves them far less

    def __post_init__(self) -> None:
        if self.to_fetch and self.width:  # only a trial with the encoder itself would show this
            known = np.asarray(self.fingerprint, float)
            if known.shape != (len(self.probes), self.width) or not np.isfinite(known).all():
                raise ValueError("it is damaged: an encoder's fingerprint is of the wrong shape")

    @classmethod
    def fit(
        cls, encoder: Any, data: Any, title: str, options: EncoderOptions
    ) -> tuple[Embedding, Any]:
        """Return the embedding of a view, and the view encoded."""
        data = as_frame(data)
        if is_precomputed(encoder):
            matrix = as_matrix(data, title, is_view=True) if is_frame(data) else data
            return cls(None, matrix.shape[1]), matrix
        items = _Items.of(data)
        if not len(items):
            raise ValueError(f"{title} is blank in every row. Leave it out.")
        if isinstance(encoder, str | os.PathLike):
            encoder = os.fspath(encoder)
            if not isinstance(items.values, list):
                raise ValueError(
                    f"{title} holds numbers, but the encoder {encoder!r} takes texts. If they are "
                    f"embeddings already, give {PRECOMPUTED!r} as its encoder."
                )
        elif _is_unfitted(encoder):
            encoder = clone(encoder).fit(items.values)
        embedding = cls(encoder, 0, items.is_text)
        if isinstance(encoder, str):
            embedding = replace(embedding, fingerprint=embedding._probe(options))
        embedded = embedding._encode(items, title, options)
        return replace(embedding, width=embedded.shape[1]), embedded

    @property
    def to_fetch(self) -> list[str]:
        """The name or folder of the model that ``apply`` opens, if there is one."""
        return [self.encoder] if isinstance(self.encoder, str) else []

    def apply(self, data: Any, title: str, options: EncoderOptions) -> Any:
        """Encode a later view, once sure that a named model has not changed."""
        if self.encoder is None:
            return as_matrix(data, title, is_view=True) if is_frame(data) else data
        if self.to_fetch:
            now = self._probe(options)
            then = np.asarray(self.fingerprint)
            limit = self.tolerance * np.linalg.norm(then)
            if now.shape != then.shape or not np.linalg.norm(now - then) <= limit:
                raise ValueError(
                    f"The encoder {self.encoder!r} has changed since the fit, so the scores of "
                    f"{title} would mean nothing. Put the earlier model back, or fit again."
                )
        return self._encode(_Items.of(data, is_text=self.is_text), title, options)

    def _probe(self, options: EncoderOptions) -> Array:
        """Return what the named model makes of the probes."""
        return open_model(self.encoder, options.device).encode(list(self.probes))

    def _encode(self, items: _Items, title: str, options: EncoderOptions) -> Embedded:
        model: Any = self.encoder
        model = open_model(model, options.device) if isinstance(model, str) else model
        encode = getattr(model, "encode", None) or model.transform
        pieces = []
        with tqdm(
            None, f"Encoding {title}", len(items), leave=False, disable=not options.verbose
        ) as bar:
            for start in range(0, len(items), _BATCH):
                batch = items.batch(slice(start, start + _BATCH))
                pieces.append(_as_vectors(encode(batch), min(_BATCH, len(items) - start), title))
                bar.update(len(pieces[-1]))
        width = pieces[0].shape[1] if pieces else self.width
        if self.width not in (0, width):
            raise ValueError(f"The encoder of {title} gives {width} numbers, not {self.width}.")
        vectors = np.vstack([*pieces, np.full((1, width), np.nan, np.float32)])
        words = np.array([*items.values, None] if self.is_text else [None] * len(vectors), object)
        return Embedded(vectors, items.codes, words[items.codes, None])


@dataclass(frozen=True)
class _Items:
    """What an encoder is given: distinct texts or other objects in a list, or else a matrix."""

    values: Any
    codes: Array  # (n_rows,): -1 for a blank
    is_text: bool = False

    @classmethod
    def of(cls, data: Any, *, is_text: bool | None = None) -> _Items:
        data = data[:] if isinstance(data, Selection) else data
        if is_text is None:
            cells = data.to_numpy(object).flat if is_frame(data) else []
            is_text = any(isinstance(cell, str) for cell in cells)
        if is_text:
            rows = pd.DataFrame(data if is_frame(data) else dense(data)).to_numpy(object)
            codes, texts = pd.factorize(np.array([_text(row) for row in rows], object))
            order = np.argsort([-len(text) for text in texts], kind="stable")  # for less padding
            return cls(texts[order].tolist(), np.append(np.argsort(order), -1)[codes], True)
        if is_frame(data) and data.shape[1] == 1 and data.dtypes.iloc[0].kind == "O":
            has = data.iloc[:, 0].notna().to_numpy()
            return cls(data.iloc[has, 0].tolist(), np.where(has, np.cumsum(has) - 1, -1))
        has = np.ones(data.shape[0], bool)
        if not sparse.issparse(data):
            has = ~np.asarray(pd.isna(data)).all(axis=1)
        return cls(data[has], np.where(has, np.cumsum(has) - 1, -1))

    def __len__(self) -> int:
        return len(self.values) if isinstance(self.values, list) else self.values.shape[0]

    def batch(self, rows: slice) -> Any:
        """Return some items. Images that came as one array go on as one."""
        batch = self.values.iloc[rows] if is_frame(self.values) else self.values[rows]
        if isinstance(batch, list) and all(isinstance(item, np.ndarray) for item in batch):
            return np.stack(batch) if len({item.shape for item in batch}) == 1 else batch
        return batch


def _text(cells: Array) -> str | None:
    """Join a row's cells that are not blank."""
    known = [cell for cell in cells if not (pd.api.types.is_scalar(cell) and pd.isna(cell))]
    spelled = [c if isinstance(c, str) else plain(c) for c in known if plain(c) not in NULLS]
    return " ".join(spelled) or None


def _is_unfitted(encoder: Any) -> bool:
    if not (isinstance(encoder, BaseEstimator) and hasattr(encoder, "fit")):
        return False
    try:
        check_is_fitted(encoder)
    except NotFittedError:
        return True
    return False


def _as_vectors(output: Any, n_items: int, title: str) -> Array:
    """Return an encoder's output as a dense matrix, once sure that it is a vector an item."""
    matrix: Matrix = as_matrix(output, f"What the encoder of {title} returned", is_view=True)
    if matrix.shape[0] != n_items or matrix.shape[1] > _MAX_WIDTH:
        raise ValueError(
            f"The encoder of {title} returned the shape {matrix.shape} for {n_items} items. It "
            f"must give each item one vector, of at most {_MAX_WIDTH:,} numbers."
        )
    vectors = dense(matrix)
    if not np.isfinite(vectors).all():
        raise ValueError(f"The encoder of {title} returned NaN or infinity.")
    return vectors


def is_precomputed(encoder: Any) -> bool:
    return isinstance(encoder, str) and encoder == PRECOMPUTED


def check_encoders(encoders: Any) -> None:
    if encoders is not None and not isinstance(encoders, Mapping):
        raise TypeError(f"encoders must be a dict from view to encoder; got {encoders!r}.")
    for view, encoder in (encoders or {}).items():
        can_encode = hasattr(encoder, "encode") or hasattr(encoder, "transform")
        if not (can_encode or isinstance(encoder, os.PathLike)):
            raise TypeError(
                f"encoders[{view!r}] must be the name or folder of a sentence-transformers model, "
                f"an object with encode or transform, or {PRECOMPUTED!r}; got {encoder!r}."
            )


def as_column(view: Any) -> Any:
    """Make a list of texts or of images, or an array of images, one column of objects."""
    if hasattr(view, "detach"):  # a tensor
        view = view.detach().cpu().numpy()
    if isinstance(view, list | tuple) or (isinstance(view, np.ndarray) and view.ndim > 2):
        return pd.Series(np.fromiter(view, object, len(view)), dtype=object).to_frame()
    return view
