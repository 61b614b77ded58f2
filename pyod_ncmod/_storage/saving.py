"""Save detectors and checks to files that run no code, and open the stored state of any format."""

from __future__ import annotations

import dataclasses
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pyod_ncmod._base import records
from pyod_ncmod._base.access import OF_MODELS, gates_of, guarded_by
from pyod_ncmod._base.classes import public_path

from . import model_file
from .contents import parts_of, require_declared_types
from .documents import NotPlain

_MAX_CAUSE = 200  # characters; a damaged file may put anything into a message
# How a file starts after zlib at each level, gzip, bz2, xz, lzma and lz4.
_JOBLIB_COMPRESSIONS = (
    *(b"x\x01", b"x^", b"x\x9c", b"x\xda"),
    *(b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"]\x00", b'\x04"M\x18'),
)
_JOBLIB_CURE = "If you trust it, open it with joblib.load, which can run code"


def save(detector: Any, path: str | os.PathLike[str]) -> None:
    """Store a detector in a file that can be opened without running code from it.

    The file contains rows of the training data; :doc:`/storage` describes it.

    Parameters
    ----------
    detector : detector of this package
    path : str or path

    Raises
    ------
    TypeError
        If the detector holds an object of another library, such as an ensemble's ``IForest``.
    """
    if not public_path(type(detector)):
        raise TypeError(_refusal(detector))
    _require_shown_encoders(detector)
    with guarded_by(OF_MODELS.get(detector, ())):
        _write(path, detector)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a detector that :func:`save` stored. Nothing in the file is run or fetched.

    The detector is tried on a few rows, on the CPU, before it is returned.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    detector

    Raises
    ------
    ValueError
        If the file is damaged, edited so that it cannot work, too large, or of another kind.
    """
    with _reading(path, "detector that pyod_ncmod.save has stored") as content:
        if isinstance(content, dict) and "checker" in content["fitted"]:
            raise ValueError("it is a saved check, which pyod_ncmod.audit.load opens")
        if not public_path(type(content)):
            raise ValueError(f"it holds a {type(content).__name__}")
        OF_MODELS[content] = gates_of([path])
        return _tried(content)


def save_check(checker: Any, path: str | os.PathLike[str]) -> None:
    """Store a ``Checker``."""
    _write(path, records.pack({}, {"checker": checker}))


def load_check(path: str | os.PathLike[str]) -> Any:
    """Open a ``Checker``, and try it as ``load`` does a detector."""
    with _reading(path, "model that a check has saved") as content:
        if public_path(type(content)):
            raise ValueError("it is a detector, which pyod_ncmod.load opens")
        # A kind of check that is stored under another name has it end in the same way.
        if not content["fitted"]["checker"][records.NAME_KEY].endswith("checker"):
            raise ValueError("it holds another record")
        _, fitted = records.unpack(content, "checker")
        return _tried(fitted["checker"])


def _tried(model: Any) -> Any:
    """Return a detector or a check once it has worked. Checksums do not reveal an edit."""
    require_declared_types(model)
    _require_shown_encoders(model)
    try:
        with np.errstate(all="ignore"):
            _rehearse(model)
    except Exception as error:  # its message would blame the rows that it was tried on
        raise ValueError("it is damaged: its parts do not fit together") from error
    return model


def _rehearse(model: Any) -> None:
    """Try each detector that a model holds, and then the model, with no download and no GPU."""
    if dataclasses.is_dataclass(model):
        model = _with_rehearsed_detectors(model)
    model._rehearse()


def _with_rehearsed_detectors(value: Any) -> Any:
    """Try each detector in a record, and return the record with copies that are fit for a trial."""
    if public_path(type(value)):
        value._rehearse()
        return value._for_rehearsal()
    if isinstance(value, list):
        return list(map(_with_rehearsed_detectors, value))
    if not dataclasses.is_dataclass(value) or isinstance(value, type):
        return value
    fields = {
        field.name: _with_rehearsed_detectors(getattr(value, field.name))
        for field in dataclasses.fields(value)
    }
    return dataclasses.replace(value, **fields)


def _require_shown_encoders(model: Any) -> None:
    """Raise a ``ValueError`` if scoring would fetch an encoder that the parameters do not show."""
    named = {name for part in parts_of(model) for name in getattr(part, "to_fetch", ())}
    hidden = named - model._shown_encoders()
    if hidden:
        raise ValueError(f"it would fetch {min(hidden)!r}, which its encoders do not show")


def _write(path: str | os.PathLike[str], content: Any) -> None:
    try:
        model_file.write(path, content)
    except NotPlain as error:
        raise TypeError(_refusal(error.args[0])) from None


def _refusal(value: Any) -> str:
    """Say why a model file cannot hold this object."""
    return (
        f"A model file holds only plain data and the detectors of pyod_ncmod, and so cannot hold "
        f"{type(value).__module__}.{type(value).__qualname__}. Store it with joblib.dump instead, "
        "and open that file only where you trust it."
    )


def _read_pickle(content: bytes) -> Any:
    """Return what the pickle of an older release holds. Say so if it is joblib's instead."""
    from .legacy import pickles

    try:
        return pickles.read(content)
    except Exception as error:
        if b"joblib.numpy_pickle" in content:
            raise ValueError(f"it is a file of joblib.dump. {_JOBLIB_CURE}") from error
        raise


@contextmanager
def _reading(path: str | os.PathLike[str], expected: str) -> Iterator[Any]:
    """Yield what a file holds, and turn whatever is wrong with it into one ``ValueError``."""
    file = Path(path).expanduser()
    with file.open("rb") as stream:
        start = stream.read(max(map(len, _JOBLIB_COMPRESSIONS)))
    try:
        if file.stat().st_size > model_file.MAX_BYTES:
            raise ValueError(f"it is larger than {model_file.MAX_BYTES // 2**30} GB")
        if start.startswith(b"PK"):
            yield model_file.read(file)
        elif start[:1] == pickle.PROTO:
            yield _read_pickle(file.read_bytes())
        elif start.startswith(_JOBLIB_COMPRESSIONS):
            raise ValueError(f"it is compressed, as joblib.dump can write it. {_JOBLIB_CURE}")
        else:
            raise ValueError("it is neither a zip nor a pickle")
    except (records.NewerFormat, ImportError):
        raise
    except Exception as error:  # damaged content can fail in nearly any way
        cause = str(error) if type(error) is ValueError else f"it is damaged: {error!r}"
        raise ValueError(f"{path} is no {expected} ({cause[:_MAX_CAUSE]}).") from error
