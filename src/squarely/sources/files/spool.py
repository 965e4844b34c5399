"""Standard input and pipes, kept so that they can be read again."""

import errno
import io
import os
import stat
from typing import IO, Any

from squarely.sources.scratch import Scratch

_PIPE_BYTES = 1 << 20  # the most that a pipe holds


class Spool:
    """A stream, and a copy of as much of it as has been kept."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._stamp = stream, _stamp(stream)
        self._copy = Scratch("the stream", "give a file in its place")
        self._taken = 0

    def changed(self) -> bool:
        """Whether the stream is a file, as in `< data.csv`, that has been written to."""
        return self._stamp is not None and _stamp(self._stream) not in (None, self._stamp)

    def reader(self, keep: bool) -> io.RawIOBase:
        return _Reader(self, keep)

    def whole(self) -> IO[bytes]:
        """All of the stream, for a format that is read from its end."""
        while self.read(self._taken, _PIPE_BYTES, keep=True):
            pass
        return self._copy.at(0)

    def read(self, offset: int, size: int, keep: bool) -> bytes:
        if offset < self._copy.size:
            return self._copy.at(offset).read(size)
        if offset < self._taken:
            raise OSError(errno.ESPIPE, "it is a stream, and its one pass is over")
        data = self._take(size)
        if keep and self._copy.size == self._taken:
            self._copy.append(data)
        self._taken += len(data)
        return data

    def _take(self, size: int) -> bytes:
        # `read` would loop in C, where a Ctrl-C between two reads of a pipe goes unheard.
        read, pieces = getattr(self._stream, "read1", self._stream.read), []
        while size > 0 and (piece := read(min(size, _PIPE_BYTES))):
            pieces.append(piece)
            size -= len(piece)
        return b"".join(pieces)


def _stamp(stream: IO[bytes]) -> tuple[int, int] | None:
    try:
        status = os.fstat(stream.fileno())
    except (OSError, ValueError):  # it is in memory, or closed
        return None
    return (status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None


class _Reader(io.RawIOBase):
    def __init__(self, spool: Spool, keep: bool) -> None:
        self._spool, self._keep, self._offset = spool, keep, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._offset

    def readinto(self, buffer: Any) -> int:
        data = self._spool.read(self._offset, len(buffer), self._keep)
        buffer[: len(data)] = data
        self._offset += len(data)
        return len(data)
