"""What the encoder of a view is given: its texts, its images or its rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import gen_batches

from pyod_ncmod._math.arrays import Array, dense
from pyod_ncmod._tables.cells import NULLS, plain

from . import images
from .containers import Selection, is_frame

_BATCH = 256
_MAX_CHARACTERS = 1_000_000  # in one text: a thick book, which takes minutes to encode


class Batch(NamedTuple):
    """Some items, as an encoder takes them."""

    positions: Array  # among all items
    values: Any
    failures: dict[int, str]  # the items in between that could not be read, and why


@dataclass(frozen=True)
class Items:
    """The items of a view: texts, paths or other objects in a list, or else rows of a matrix."""

    values: Any
    codes: Array  # (n_rows,): each row's item, or -1 for a blank
    is_text: bool = False
    is_image: bool = False

    @classmethod
    def of_texts(cls, data: Any) -> Items:
        """Return the distinct texts of the rows, the longest first, which saves padding."""
        codes, texts = pd.factorize(np.array([_text(row) for row in _cells(data)], object))
        order = np.argsort([-len(text) for text in texts], kind="stable")
        return cls(texts[order].tolist(), np.append(np.argsort(order), -1)[codes], is_text=True)

    @classmethod
    def of_images(cls, data: Any) -> Items:
        """Return the distinct paths and images in the first column."""
        positions: dict[Any, int] = {}
        values: list[Any] = []
        codes = np.full(data.shape[0], -1)
        for row, cell in enumerate(_cells(data)[:, 0]):
            if _is_blank(cell):
                continue
            key = cell if images.is_path(cell) else id(cell)
            codes[row] = positions.setdefault(key, len(values))
            if codes[row] == len(values):
                values.append(cell)
        return cls(values, codes, is_image=True)

    @classmethod
    def of_others(cls, data: Any) -> Items:
        """Return the objects in one column, or else the rows."""
        data = data[:] if isinstance(data, Selection) else data
        if holds_objects(data):
            has = data.iloc[:, 0].notna().to_numpy()
            return cls(data.iloc[has, 0].tolist(), np.where(has, np.cumsum(has) - 1, -1))
        has = np.ones(data.shape[0], bool)
        if not sparse.issparse(data):
            has = ~np.asarray(pd.isna(data)).all(axis=1)
        return cls(data[has], np.where(has, np.cumsum(has) - 1, -1))

    def __len__(self) -> int:
        return len(self.values) if isinstance(self.values, list) else self.values.shape[0]

    @property
    def words(self) -> list[str | None]:
        """What an explanation shows of each item: its text, or the path of its image."""
        if self.is_image:
            return list(map(images.name_of, self.values))
        return self.values if self.is_text else [None] * len(self)

    def first_row(self, item: int) -> int:
        return int(np.argmax(self.codes == item))

    def require_readable_length(self, title: str) -> None:
        """Raise a ``ValueError`` if a text is too long to be read whole."""
        if len(self) and len(self.values[0]) > _MAX_CHARACTERS:
            raise ValueError(
                f"{title} has a text of {len(self.values[0]):,} characters in row "
                f"{self.first_row(0)}. An encoder reads at most {_MAX_CHARACTERS:,}; shorten it."
            )

    def whole(self) -> Any:
        """Return all items at once, without the images that cannot be opened."""
        if self.is_image:
            return [image for batch in self.batches() for image in batch.values]
        return self.values

    def batches(self) -> Iterator[Batch]:
        if self.is_image:
            for opened, failures in images.open_in_batches(self.values):
                yield Batch(np.array(list(opened), int), list(opened.values()), failures)
        elif len(self):
            for rows in gen_batches(len(self), _BATCH):
                yield Batch(np.arange(rows.start, rows.stop), self._take(rows), {})

    def _take(self, rows: slice) -> Any:
        """Return some items. Images that came as one array go on as one."""
        batch = self.values.iloc[rows] if is_frame(self.values) else self.values[rows]
        if isinstance(batch, list) and all(isinstance(item, np.ndarray) for item in batch):
            return np.stack(batch) if len({item.shape for item in batch}) == 1 else batch
        return batch


def holds_objects(data: Any) -> bool:
    """Whether a view is one column of texts or other objects."""
    return is_frame(data) and data.shape[1] == 1 and data.dtypes.iloc[0].kind == "O"


def holds_texts(data: Any) -> bool:
    return is_frame(data) and any(isinstance(cell, str) for cell in data.to_numpy(object).flat)


def _cells(data: Any) -> Array:
    """Return a view as a matrix of objects."""
    data = data[:] if isinstance(data, Selection) else data
    return pd.DataFrame(data if is_frame(data) else dense(data)).to_numpy(object)


def _is_blank(cell: Any) -> bool:
    return pd.api.types.is_scalar(cell) and (pd.isna(cell) or plain(cell) in NULLS)


def _text(cells: Array) -> str | None:
    """Join a row's cells that are not blank."""
    known = [cell for cell in cells if not _is_blank(cell)]
    return " ".join(cell if isinstance(cell, str) else plain(cell) for cell in known) or None
