"""Open the images of a view, a few at a time."""

from __future__ import annotations

import functools
import hashlib
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps

_BATCH_IMAGES = 32
_BATCH_PIXELS = 2**25  # about three photos from a phone, or 130 MB
_DEEP_MODES = ("I", "F")  # how the modes start that have over 8 bits of grey
_PATTERN_TILES = 8  # along each side
_PATTERN_PIXELS = 256


class ImageBatch(NamedTuple):
    """Some cells of a view, by their positions in it."""

    images: dict[int, Image.Image]
    failures: dict[int, str]  # why each of the others could not be opened


class _ImageFromFile(Image.Image):
    """An image that also serves as its path, for an encoder that opens files itself."""

    filename: str

    def __fspath__(self) -> str:
        return self.filename


def is_image(cell: Any) -> bool:
    return isinstance(cell, Image.Image)


def is_path(cell: Any) -> bool:
    return isinstance(cell, str | os.PathLike)


def name_of(cell: Any) -> str | None:
    """Return the path that a cell is, or that its image was opened from."""
    path = cell if is_path(cell) else getattr(cell, "filename", None)
    return os.fsdecode(path) if path else None


def look_like_images(cells: Sequence[Any]) -> bool:
    """Whether most cells are images, or are spelled like the paths of images."""
    suffixes = tuple(_formats())
    count = sum(
        is_image(cell) or (is_path(cell) and str(cell).strip().lower().endswith(suffixes))
        for cell in cells
    )
    return 2 * count > len(cells)


def are_images(cells: Sequence[Any]) -> bool:
    """Whether the cells look like images, and at least one of them is there."""
    if not look_like_images(cells):
        return False
    return any(is_image(cell) or (is_path(cell) and os.path.isfile(_path(cell))) for cell in cells)


def open_in_batches(cells: Sequence[Any]) -> Iterator[ImageBatch]:
    """Yield the images of all cells, in batches that are limited in number and in pixels."""
    batch = ImageBatch({}, {})
    for position, cell in enumerate(cells):
        try:
            batch.images[position] = _open(cell)
        except Exception as error:  # the decoders fail in many ways
            batch.failures[position] = _cause(error)
        n_pixels = sum(image.width * image.height for image in batch.images.values())
        is_last = position == len(cells) - 1
        if is_last or len(batch.images) == _BATCH_IMAGES or n_pixels >= _BATCH_PIXELS:
            yield batch
            batch = ImageBatch({}, {})


def as_seen(image: Image.Image) -> Image.Image:
    """Return an image in RGB as a viewer shows it: upright, and white where it is transparent.

    More than 8 bits of grey are stretched from black to white, since Pillow would clip them.
    """
    image = ImageOps.exif_transpose(image) or image
    if image.mode.startswith(_DEEP_MODES):
        levels = np.asarray(image, np.float32)
        known = levels[np.isfinite(levels)]
        shares = (levels - known.min()) / (np.ptp(known) or 1)
        image = Image.fromarray(np.nan_to_num(255 * shares).clip(0, 255).round().astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def digest(image: Image.Image) -> bytes:
    """Identify an image in RGB by its pixels."""
    return hashlib.sha256(repr(image.size).encode() + image.tobytes()).digest()


def pattern(seed: str) -> Image.Image:
    """Return a square of coloured tiles that depends on ``seed`` alone."""
    colours = hashlib.shake_128(seed.encode()).digest(3 * _PATTERN_TILES**2)
    tiles = Image.frombytes("RGB", (_PATTERN_TILES, _PATTERN_TILES), colours)
    return tiles.resize((_PATTERN_PIXELS, _PATTERN_PIXELS), Image.Resampling.NEAREST)


def _open(cell: Any) -> Image.Image:
    """Return the decoded image of a path, an array or an image."""
    if is_image(cell):
        cell.load()
        return cell
    if isinstance(cell, np.ndarray):
        if cell.dtype != np.uint8 or cell.shape[2:] not in ((), (3,), (4,)):
            raise ValueError("an array must be of uint8, with any colours along its last axis")
        return Image.fromarray(cell)
    if not is_path(cell):
        raise ValueError(f"a {type(cell).__name__} is neither a path nor an image")
    path = _path(cell)
    if not os.path.isfile(path):
        raise ValueError("no such file")
    with Image.open(path, formats=sorted(set(_formats().values()))) as file:
        seen = as_seen(file)
    image = _ImageFromFile()
    image.__setstate__(seen.__getstate__())
    image.filename = path
    return image


def _path(cell: Any) -> str:
    return os.path.expanduser(os.fsdecode(cell).strip())


def _cause(error: Exception) -> str:
    """Say briefly why an image could not be opened."""
    if isinstance(error, Image.UnidentifiedImageError):
        return "not an image that Pillow reads"
    return getattr(error, "strerror", None) or str(error)


@functools.cache
def _formats() -> dict[str, str]:
    """Return Pillow's formats of images, by suffix. PostScript is a program, and none of them."""
    return {
        suffix: name
        for suffix, name in Image.registered_extensions().items()
        if name in Image.OPEN and Image.MIME.get(name, "").startswith("image/")
    }
