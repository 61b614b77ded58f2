"""The model file: a zip of ``model.json``, ``.npy`` arrays, and the checksums of them all.

Nothing is compressed, since the arrays would hardly shrink. A file therefore cannot unpack to more
than its own size.
"""

from __future__ import annotations

import functools
import hashlib
import io
import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyod_ncmod._base.files import replacing

from .documents import from_document, to_document

MAX_BYTES = 2**31

_MAX_JSON_BYTES = 2**28
_HEADER_BYTES = 256  # more than a zip adds to each member
_MODEL = "model.json"
_CHECKSUMS = "checksums.json"


def write(path: str | os.PathLike[str], content: Any) -> None:
    """Write plain state to a model file."""
    members: dict[str, bytes] = {}

    def put(array: NDArray[Any]) -> str:
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        name = f"arrays/{len(members)}.npy"
        members[name] = buffer.getvalue()
        return name

    text = _as_json(to_document(content, put))
    members = {_MODEL: text, **members}
    members[_CHECKSUMS] = _as_json({name: _checksum(data) for name, data in members.items()})
    size = sum(len(data) + _HEADER_BYTES for data in members.values())
    if len(text) > _MAX_JSON_BYTES or size > MAX_BYTES:
        raise ValueError(
            f"A model file holds at most {MAX_BYTES // 2**30} GB, and {_MAX_JSON_BYTES // 2**20} "
            "MB of text. Lower max_samples, or store the model with joblib."
        )
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data)  # without a date, so equal models match


def read(path: Path) -> Any:
    """Return what a model file holds. A damaged file may raise any ``Exception``."""
    with zipfile.ZipFile(path) as archive:
        _check_members(archive, path.stat().st_size)
        checksums = json.loads(archive.read(_CHECKSUMS))
        unread = set(archive.namelist())

        def member(name: str) -> bytes:
            unread.remove(name)  # one array named many times could fill the memory
            data = archive.read(name)
            if _checksum(data) != checksums[name]:
                raise ValueError(f"the checksum of {name} is wrong")
            return data

        def get(name: str) -> NDArray[Any]:
            return np.lib.format.read_array(io.BytesIO(member(name)), allow_pickle=False)

        return json.loads(member(_MODEL), object_hook=functools.partial(from_document, get=get))


def _check_members(archive: zipfile.ZipFile, file_size: int) -> None:
    """Refuse a zip that is no model file, or that would unpack to too much."""
    if not {_MODEL, _CHECKSUMS} <= set(archive.namelist()):
        raise ValueError(f"it is a zip without {_MODEL} and {_CHECKSUMS}")
    if any(info.compress_type != zipfile.ZIP_STORED for info in archive.infolist()):
        raise ValueError("it was packed again, with compression")
    sizes = {info.filename: info.file_size for info in archive.infolist()}
    if sum(sizes.values()) > file_size:
        raise ValueError("its members claim more bytes than it has")
    if max(sizes[_MODEL], sizes[_CHECKSUMS]) > _MAX_JSON_BYTES:
        raise ValueError(f"it has over {_MAX_JSON_BYTES // 2**20} MB of text")


def _as_json(document: Any) -> bytes:
    text = json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False)
    return text.encode(errors="backslashreplace")  # which spells a lone surrogate as JSON does


def _checksum(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"
