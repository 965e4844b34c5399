"""Write a file so that a failure at any moment leaves the old contents or the new."""

import errno
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_drafts: set[Path] = set()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a stream whose bytes take the place of `path` if the block ends without an error."""
    target = expanded(path)
    try:
        with target.open("ab") if _is_device(target) else _draft(_real(target)) as stream:
            yield stream
    except OSError as error:
        # A failed write names no file, and the user has never heard of the draft.
        if error.errno in NO_ROOM or ".squarely-" in str(error.filename):
            error.filename = os.fspath(path)
        raise


def expanded(path: str | os.PathLike[str]) -> Path:
    """With ~ as the home folder. Unlike pathlib, it allows a file to be called ~old.json."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def may_replace(path: Path) -> bool:
    """Whether permissions let `replacing` write here."""
    if _is_device(path):
        return os.access(path, os.W_OK)
    return os.access(_real(path).parent, os.W_OK) and not _is_read_only(path)


def abandon() -> None:
    """Remove the files that are half written, for a process that is about to stop at once."""
    for draft in list(_drafts):
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _draft(target: Path) -> Iterator[BinaryIO]:
    if _is_read_only(target):  # renaming over it would ask only its folder
        raise PermissionError(errno.EACCES, "The file is read-only", os.fspath(target))
    draft = target.with_name(f".squarely-{os.urandom(8).hex()}.tmp")
    _drafts.add(draft)
    try:
        with draft.open("xb") as stream:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
        _drafts.discard(draft)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # pathlib's raises RuntimeError for a loop of links


def _is_device(path: Path) -> bool:
    """Or a pipe, or a file that the shell opened. Each is written to, and never replaced."""
    opened = re.fullmatch(r"/dev/(std...|fd/\d+)|/proc/\w+/fd/\d+", path.as_posix())
    return path.exists() and (bool(opened) or not path.is_file())


def _is_read_only(path: Path) -> bool:
    """The system lets root write anything, but a file that nobody may write is meant to stay."""
    return path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222)
