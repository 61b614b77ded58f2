"""Who may read a file, and how one file is closed to those who cannot read another."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

_ACL = "system.posix_acl_access"


class Gate(NamedTuple):
    """The permissions of a file or a folder: who, beside its owner, may read or enter it."""

    path: Path
    group: tuple[int, bytes]  # its id and the access control list, which the group's bits govern
    admits_group: bool
    admits_others: bool


_input_gates: ContextVar[tuple[Gate, ...]] = ContextVar("gates", default=())
# The gates of the file that each loaded model came from. They are neither stored nor pickled.
OF_MODELS: WeakKeyDictionary[Any, list[Gate]] = WeakKeyDictionary()


@contextmanager
def guarded_by(gates: Iterable[Gate]) -> Iterator[None]:
    """Add the gates of some inputs, for every file that is written within this block."""
    token = _input_gates.set((*_input_gates.get(), *gates))
    try:
        yield
    finally:
        _input_gates.reset(token)


def gates_of(paths: Iterable[str | os.PathLike[str]]) -> list[Gate]:
    """Return what a reader of all these files must pass: each file, and the folders above it."""
    gates = []
    for path in paths:
        file = Path(path).expanduser().resolve()
        gates.append(_gate(file, stat.S_IRGRP, stat.S_IROTH))
        gates += [_gate(folder, stat.S_IXGRP, stat.S_IXOTH) for folder in file.parents]
    return gates


def restrict(file: Path, folder: Path, also: Iterable[Gate] = ()) -> None:
    """Take from a file every permission that the inputs' gates, or those in ``also``, deny.

    ``folder`` is where the file will stay.
    """
    mode = stat.S_IMODE(file.stat().st_mode)
    group = _group(file)
    for gate in (*_input_gates.get(), *also):
        if folder.is_relative_to(gate.path):  # it guards this file too
            continue
        if gate.group == group:
            admits_group = gate.admits_group
            admits_others = gate.admits_others
        else:  # anyone may be in one of the groups and not in the other
            has_acl = bool(gate.group[1])
            admits_group = admits_others = gate.admits_group and gate.admits_others and not has_acl
        if not admits_group:
            mode &= ~stat.S_IRWXG
        if not admits_others:
            mode &= ~stat.S_IRWXO
    file.chmod(mode)


def _gate(path: Path, group_bit: int, others_bit: int) -> Gate:
    mode = path.stat().st_mode
    return Gate(path, _group(path), bool(mode & group_bit), bool(mode & others_bit))


def _group(path: Path) -> tuple[int, bytes]:
    """Return a path's group id and its access control list."""
    try:
        acl = os.getxattr(path, _ACL)
    except (AttributeError, OSError):  # it has none, or the system has none
        acl = b""
    return path.stat().st_gid, acl
