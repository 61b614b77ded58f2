"""Views that are embeddings: one vector a row, whose coordinates mean nothing apart."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from pyod_ncmod._base.records import stored
from pyod_ncmod._math.arrays import Array, Matrix, dense

from . import images
from .containers import are_events, as_frame, as_matrix, is_frame
from .items import Items, holds_objects, holds_texts
from .pretrained import Pretrained, open_model

Encoders: TypeAlias = Mapping[Any, Any] | None

PRECOMPUTED = "precomputed"

_NAMED_FAILURES = 20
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
    words: Array  # (n_rows, 1): the texts or the paths of images, and None for other things

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), self.vectors.shape[1]

    @property
    def size(self) -> int:
        return len(self.codes) * self.vectors.shape[1]

    def __getitem__(self, rows: Array | slice) -> Array:
        return self.vectors[self.codes[rows]]


@stored("embedding", "encoder width is_text is_image max_tokens probes fingerprint tolerance")
@dataclass(frozen=True)
class Embedding:
    """How one view becomes vectors."""

    encoder: Any  # a model's name or folder, an object, a function, or None if it is precomputed
    width: int
    is_text: bool = False
    is_image: bool = False
    max_tokens: int | None = None  # in a piece of a long text; with None, a text goes in as one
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
        if is_named(encoder):
            encoder = os.fspath(encoder)
            items = _items_for_model(encoder, data, title, options)
        else:
            items = _items_for_object(data)
        if not len(items):
            raise ValueError(f"{title} is blank in every row. Leave it out.")
        if _is_unfitted(encoder):
            encoder = clone(encoder).fit(items.whole())
        embedding = cls(encoder, 0, items.is_text, items.is_image)
        if embedding.to_fetch:
            model = open_model(encoder, options.device)
            max_tokens = model.max_tokens if items.is_text else None
            embedding = replace(
                embedding, fingerprint=embedding._probe(model), max_tokens=max_tokens
            )
        embedded = embedding._encode(items, title, options)
        return replace(embedding, width=embedded.shape[1]), embedded

    @property
    def to_fetch(self) -> list[str]:
        """The name or folder of the model that ``apply`` opens, if there is one."""
        return [self.encoder] if isinstance(self.encoder, str) else []

    @property
    def column_type(self) -> str:
        if self.is_image:
            return "image"
        return "text" if self.is_text else "number"

    def apply(self, data: Any, title: str, options: EncoderOptions) -> Any:
        """Encode a later view, once sure that a named model has not changed."""
        if self.encoder is None:
            return as_matrix(data, title, is_view=True) if is_frame(data) else data
        if self.to_fetch and not self._is_same(open_model(self.encoder, options.device)):
            raise ValueError(
                f"The encoder {self.encoder!r} has changed since the fit, so the scores of "
                f"{title} would mean nothing. Put the earlier model back, or fit again."
            )
        if self.is_image:
            items = Items.of_images(data)
        elif self.is_text:
            items = Items.of_texts(data)
        else:
            items = Items.of_others(data)
        return self._encode(items, title, options)

    def _is_same(self, model: Pretrained) -> bool:
        """Whether a model reads as far, and gives the same vectors, as that of the fit."""
        can_read = model.takes_images if self.is_image else model.takes_texts
        if not can_read or self.max_tokens not in (None, model.max_tokens):
            return False
        now = self._probe(model)
        then = np.asarray(self.fingerprint)
        limit = self.tolerance * np.linalg.norm(then)
        return now.shape == then.shape and bool(np.linalg.norm(now - then) <= limit)

    def _probe(self, model: Pretrained) -> Array:
        """Return what a model makes of the probes, or of images that are drawn from them."""
        return model.encode([images.pattern(p) if self.is_image else p for p in self.probes])

    def _function(self, options: EncoderOptions) -> Callable[[Any], Any]:
        """Return what turns a batch into vectors."""
        encoder = self.encoder
        if self.to_fetch:
            model = open_model(encoder, options.device)
            return model.encode_whole if self.max_tokens else model.encode
        return getattr(encoder, "encode", None) or getattr(encoder, "transform", encoder)

    def _encode(self, items: Items, title: str, options: EncoderOptions) -> Embedded:
        """Encode all items. An image that cannot be opened is named, and left blank."""
        if self.max_tokens:
            items.require_readable_length(title)
        encode = self._function(options)
        width = self.width
        encoded = []
        failures: dict[int, str] = {}
        with tqdm(
            None, f"Encoding {title}", len(items), leave=False, disable=not options.verbose
        ) as bar:
            for batch in items.batches():
                failures |= batch.failures
                if len(batch.positions):
                    block = _as_vectors(encode(batch.values), len(batch.positions), width, title)
                    encoded.append((batch.positions, block))
                    width = block.shape[1]
                bar.update(len(batch.positions) + len(batch.failures))
        if not width:
            raise ValueError(f"No image of {title} can be opened:{_list_failures(failures, items)}")
        if failures:
            warnings.warn(
                f"{len(failures)} image(s) cannot be opened, so their rows lack {title}:"
                + _list_failures(failures, items),
                stacklevel=2,
            )
        dtype = np.result_type(np.float32, *{block.dtype for _, block in encoded})
        vectors = np.full((len(items) + 1, width), np.nan, dtype)
        for positions, block in encoded:
            vectors[positions] = block
        words = np.array([*items.words, None], object)
        return Embedded(vectors, items.codes, words[items.codes, None])


def _items_for_model(name: str, data: Any, title: str, options: EncoderOptions) -> Items:
    """Return the texts or the images of a view, whichever the named model takes."""
    if not (holds_objects(data) or holds_texts(data)):
        raise ValueError(
            f"{title} holds numbers, but the encoder {name!r} takes texts or images. If they are "
            f"embeddings already, give {PRECOMPUTED!r} as its encoder."
        )
    model = open_model(name, options.device)
    cells = Items.of_images(data)
    if model.takes_images and (images.look_like_images(cells.values) or not model.takes_texts):
        if data.shape[1] > 1:
            raise ValueError(f"{title} has several columns. Make each column of images a view.")
        return cells
    is_spelled = holds_texts(data) or not len(cells)
    if images.are_images(cells.values) or not (is_spelled and model.takes_texts):
        raise ValueError(
            f"The encoder {name!r} does not take what {title} holds. For images, name a model "
            "such as 'facebook/dinov2-small'."
        )
    return Items.of_texts(data)


def _items_for_object(data: Any) -> Items:
    """Return what a view holds for an encoder of the user's own."""
    if holds_objects(data):
        cells = Items.of_images(data)
        if images.are_images(cells.values):
            return cells
    return Items.of_texts(data) if holds_texts(data) else Items.of_others(data)


def _list_failures(failures: dict[int, str], items: Items) -> str:
    """Name the images that could not be opened, each on a line."""
    words = items.words
    lines = []
    for item, cause in islice(failures.items(), _NAMED_FAILURES):
        path = f" {words[item]!r}:" if words[item] else ""
        lines.append(f"\n  row {items.first_row(item)}:{path} {cause}")
    if len(failures) > len(lines):
        lines.append(f"\n  and {len(failures) - len(lines)} more")
    return "".join(lines)


def _is_unfitted(encoder: Any) -> bool:
    if not (isinstance(encoder, BaseEstimator) and hasattr(encoder, "fit")):
        return False
    try:
        check_is_fitted(encoder)
    except NotFittedError:
        return True
    return False


def _as_vectors(output: Any, n_items: int, width: int, title: str) -> Array:
    """Return an encoder's output as a dense matrix, once sure that it is a vector an item."""
    matrix: Matrix = as_matrix(output, f"What the encoder of {title} returned", is_view=True)
    if matrix.shape[0] != n_items or matrix.shape[1] > _MAX_WIDTH:
        raise ValueError(
            f"The encoder of {title} returned the shape {matrix.shape} for {n_items} items. It "
            f"must give each item one vector, of at most {_MAX_WIDTH:,} numbers."
        )
    if width not in (0, matrix.shape[1]):
        raise ValueError(f"The encoder of {title} gives {matrix.shape[1]} numbers, not {width}.")
    vectors = dense(matrix)
    if not np.isfinite(vectors).all():
        raise ValueError(f"The encoder of {title} returned NaN or infinity.")
    return vectors


def is_precomputed(encoder: Any) -> bool:
    return isinstance(encoder, str) and encoder == PRECOMPUTED


def is_named(encoder: Any) -> bool:
    """Whether an encoder is the name or the folder of a model."""
    return isinstance(encoder, str | os.PathLike) and not is_precomputed(encoder)


def check_encoders(encoders: Any) -> None:
    if encoders is not None and not isinstance(encoders, Mapping):
        raise TypeError(f"encoders must be a dict from view to encoder; got {encoders!r}.")
    for view, encoder in (encoders or {}).items():
        can_encode = hasattr(encoder, "encode") or hasattr(encoder, "transform")
        if not (can_encode or callable(encoder) or is_named(encoder)):
            raise TypeError(
                f"encoders[{view!r}] must be the name or folder of a sentence-transformers model, "
                f"a function, an object with encode or transform, or {PRECOMPUTED!r}; got "
                f"{encoder!r}."
            )


def as_column(view: Any, others: Iterable[Any]) -> Any:
    """Make a list of texts or of images, or an array of images, one column of objects.

    It takes the index of the ``others``, since it has none of its own.
    """
    if are_events(view):
        return view
    if hasattr(view, "detach"):  # a tensor
        view = view.detach().cpu().numpy()
    is_array = isinstance(view, np.ndarray)
    is_of_objects = is_array and (view.ndim > 2 or (view.ndim == 1 and view.dtype == object))
    if is_of_objects or isinstance(view, list | tuple):
        indexes = [other.index for other in others if isinstance(other, pd.DataFrame | pd.Series)]
        index = next((index for index in indexes if len(index) == len(view)), None)
        return pd.Series(np.fromiter(view, object, len(view)), index, dtype=object)
    return view
