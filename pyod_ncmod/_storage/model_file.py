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
_MODEL, _CHECKSUMS = "model.json", "checksums.json"


def write(path: str | os.PathLike[str], content: Any) -> None:
    members: dict[str, bytes] = {}

    def put(array: NDArray[Any]) -> str:
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        members[name := f"arrays/{len(members)}.npy"] = buffer.getvalue()
        return name

    text = _as_json(to_document(content, put))
    members = {_MODEL: text, **members}
    members[_CHECKSUMS] = _as_json({name: _checksum(data) for name, data in members.items()})
    if len(text) > _MAX_JSON_BYTES or sum(len(data) + 256 for data in members.values()) > MAX_BYTES:
        raise ValueError(
            f"A model file holds at most {MAX_BYTES // 2**30} GB, and {_MAX_JSON_BYTES // 2**20} "
            "MB of text. Lower max_samples, or store the model with joblib."
        )
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data)  # without a date, so equal models match


def read(path: Path) -> Any:
    """Raise any ``Exception`` if the file is not sound."""
    with zipfile.ZipFile(path) as archive:
        if not {_MODEL, _CHECKSUMS} <= set(archive.namelist()):
            raise ValueError(f"it is a zip without {_MODEL} and {_CHECKSUMS}")
        if any(info.compress_type != zipfile.ZIP_STORED for info in archive.infolist()):
            raise ValueError("it was packed again, with compression")
        sizes = {info.filename: info.file_size for info in archive.infolist()}
        if sum(sizes.values()) > path.stat().st_size:
            raise ValueError("its members claim more bytes than it has")
        if max(sizes[_MODEL], sizes[_CHECKSUMS]) > _MAX_JSON_BYTES:
            raise ValueError(f"it has over {_MAX_JSON_BYTES // 2**20} MB of text")
        checksums = json.loads(archive.read(_CHECKSUMS))
        unread = set(sizes)

        def member(name: str) -> bytes:
            unread.remove(name)  # one array named many times could fill the memory
            if _checksum(data := archive.read(name)) != checksums[name]:
                raise ValueError(f"the checksum of {name} is wrong")
            return data

        def get(name: str) -> NDArray[Any]:
            return np.lib.format.read_array(io.BytesIO(member(name)), allow_pickle=False)

        return json.loads(member(_MODEL), object_hook=functools.partial(from_document, get=get))


def _as_json(document: Any) -> bytes:
    text = json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False)
    return text.encode(errors="backslashreplace")  # which spells a lone surrogate as JSON does


def _checksum(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"
