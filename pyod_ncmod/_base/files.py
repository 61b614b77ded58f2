"""Write files safely: in one step, over nobody's work, and with text that no spreadsheet runs."""

from __future__ import annotations

import filecmp
import hashlib
import os
import re
import shutil
import signal
import tempfile
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from .access import gates_of, restrict

FilePath: TypeAlias = str | os.PathLike[str]

_SECOND = 10**9  # nanoseconds
_TICK = 100  # nanoseconds: the finest time that Windows stores
_BLOCK_BYTES = 2**20
_CANCELLING = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGQUIT")]

_AMOUNT = re.compile(r"[-+][$€£¥]?[0-9][0-9., ]*[$€£¥%]?")  # a signed number is no formula
# A spreadsheet that expects another separator begins a cell there, whatever our quotes say.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
_FORMULA = r"""[ "]*[-=+@']"""
_RISKY = re.compile(rf"{_CELL_START}(?={_FORMULA})")


class KeptFileWarning(UserWarning):
    """An output took the name of a file that held someone's work, which now has another name."""


@contextmanager
def replacing(path: FilePath, *, role: str = "") -> Iterator[Path]:
    """Yield a draft of the same name, which takes the place of the file, or of a link's target.

    The old file is kept beside the new one, unless it is an unedited output in the same ``role``.
    Within ``guarded_by``, the draft, the new file and the kept one are as closed as the inputs.
    """
    with replacing_together([path], role=role) as (draft,):
        yield draft


@contextmanager
def replacing_together(paths: Sequence[FilePath], *, role: str = "") -> Iterator[list[Path]]:
    """As ``replacing``, for files that belong together: if one is kept, all are."""
    names = [Path(path).expanduser() for path in paths]
    targets = [name.resolve() for name in names]
    try:
        with _unwinding_on_signals(), ExitStack() as folders:
            drafts = []
            for name, target in zip(names, targets, strict=True):
                target.parent.mkdir(parents=True, exist_ok=True)
                folder = tempfile.TemporaryDirectory(dir=target.parent, prefix=".draft-")
                draft = Path(folders.enter_context(folder), name.name)
                draft.touch()
                restrict(draft, target.parent)
                drafts.append(draft)
            yield drafts
            kept = _publish(dict(zip(targets, drafts, strict=True)), role)
    except OSError as error:  # it names the draft, or no file at all
        if str(error).startswith("Cannot write"):
            raise
        named = type(error)(f"Cannot write {names[0]}: {error.strerror or error}.")
        named.errno = error.errno
        raise named from error
    if kept:
        moves = " and ".join(f"{old.name} as {new}" for old, new in kept.items())
        message = f"Kept the earlier {moves}, since it may hold someone's work."
        warnings.warn(message, KeptFileWarning, stacklevel=1)


def _publish(drafts: dict[Path, Path], role: str) -> dict[Path, Path]:
    """Move each draft to its target, and return the new names of the files that were kept."""
    old = [target for target in drafts if target.exists()]
    if not all(target.is_file() for target in old):
        raise OSError("it is no ordinary file")
    for target, draft in drafts.items():
        _seal(draft, role)
        if target in old:
            _inherit_access(target, draft)
        restrict(draft, target.parent)
    kept: dict[Path, Path] = {}
    try:
        if any(_holds_work(target, drafts[target], role) for target in old):
            for target in old:
                kept[target] = _claim_name_beside(target)
                os.replace(target, kept[target])
                with suppress(PermissionError):  # another user's file stays as they left it
                    restrict(kept[target], target.parent)
        for target, draft in drafts.items():
            draft.replace(target)
    except BaseException:
        for target, name in kept.items():
            if not target.exists():
                os.replace(name, target)
            elif not name.stat().st_size:  # only claimed, as when a program has locked the file
                name.unlink()
        raise
    return kept


def _inherit_access(old: Path, draft: Path) -> None:
    """Give a draft the group and the permissions of the file that it replaces."""
    with suppress(AttributeError, OSError):  # only a member may give a file to a group
        os.chown(draft, -1, old.stat().st_gid)
    shutil.copymode(old, draft)
    restrict(draft, old.parent, gates_of([old]))


def _holds_work(old: Path, draft: Path, role: str) -> bool:
    """Whether anything would be lost with this file."""
    before = old.stat()
    try:
        is_sealed = before.st_mtime_ns % _SECOND == _checksum(old, role)
        is_spare = is_sealed or not before.st_size or filecmp.cmp(old, draft, shallow=False)
    except PermissionError:
        return True
    was_saved_meanwhile = old.stat().st_mtime_ns != before.st_mtime_ns
    return was_saved_meanwhile or not is_spare


def _seal(draft: Path, role: str) -> None:
    """Mark a file as ours: the fraction of a second in its modification time is its checksum.

    Any edit breaks that. It needs no second file, and no room in the format. Where a copy or a
    file system drops the fraction, the file counts as edited, which loses nothing.
    """
    written = draft.stat()
    earlier_by = (written.st_mtime_ns - _checksum(draft, role)) % _SECOND
    os.utime(draft, ns=(written.st_atime_ns, written.st_mtime_ns - earlier_by))


def _checksum(file: Path, role: str) -> int:
    """Return a digest of a file and its role, as a fraction of a second in nanoseconds.

    It is never 0, which a coarse clock gives to every file.
    """
    digest = hashlib.sha256(os.fsencode(role))
    with file.open("rb") as stream:
        for block in iter(partial(stream.read, _BLOCK_BYTES), b""):
            digest.update(block)
    n_ticks = 1 + int(digest.hexdigest(), 16) % (_SECOND // _TICK - 1)
    return n_ticks * _TICK


def _claim_name_beside(file: Path) -> Path:
    """Make an empty file such as review.kept-2.xlsx, under the first name that is free."""
    number = 1
    while True:
        name = file.with_stem(f"{file.stem}.kept-{number}")
        try:
            name.touch(exist_ok=False)
        except FileExistsError:
            number += 1
        else:
            return name


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Raise ``SystemExit`` on a signal that would end the process without any cleaning up."""
    is_main = threading.current_thread() is threading.main_thread()  # no other may set handlers
    unhandled = [n for n in _CANCELLING if is_main and signal.getsignal(n) == signal.SIG_DFL]

    def cancel(number: int, frame: object) -> None:
        for each in unhandled:  # a second signal must not stop the cleaning
            signal.signal(each, signal.SIG_IGN)
        raise SystemExit(128 + number)  # the status that a shell gives a killed process

    try:
        for number in unhandled:
            signal.signal(number, cancel)
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def check_outputs(outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None]) -> None:
    """Refuse to write where no file can be, or over an input or another output under any name."""
    taken = [Path(path).expanduser().resolve() for path in inputs if path]
    for output in filter(None, outputs):
        path = Path(output).expanduser().resolve()
        if any(_are_one_file(path, other) for other in taken):
            raise ValueError(f"{output} is an input or another output. Choose another name.")
        if path.is_dir():
            raise IsADirectoryError(f"Cannot write {output}: it is a folder. Name a file.")
        folder = next(parent for parent in path.parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise PermissionError(f"Cannot write {output}: no file can be made in {folder}.")
        taken.append(path)


def _are_one_file(path: Path, other: Path) -> bool:
    return path == other or (path.exists() and other.exists() and path.samefile(other))


def as_csv_text(value: Any) -> Any:
    """Put a quote before text that a spreadsheet would run, or that begins with one."""
    if not isinstance(value, str) or _AMOUNT.fullmatch(value):
        return value
    return _RISKY.sub("'", value)


def from_csv_text(text: str) -> str:
    """Undo ``as_csv_text``."""
    return re.sub(rf"{_CELL_START}'(?={_FORMULA})", "", text)
