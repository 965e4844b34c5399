"""Write a file so that a failure at any moment leaves the old contents or the new."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_drafts: set[Path] = set()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a stream whose bytes take the place of `path` if the block ends without an error."""
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():  # a device or a pipe must not be replaced
        with target.open("wb") as stream:
            yield stream
        return
    target = target.resolve()
    draft = target.with_name(f".squarely-{secrets.token_hex(8)}.tmp")
    _drafts.add(draft)
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):  # the user has never heard of the draft
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
        _drafts.discard(draft)


def abandon() -> None:
    """Remove the files that are half written, for a process that is about to stop at once."""
    for draft in list(_drafts):
        with suppress(OSError):
            draft.unlink()
