"""Room on disk for rows that can be read only once."""

import tempfile
import weakref
from contextlib import suppress
from typing import IO

from squarely.errors import DataError


class Scratch:
    """A temporary file that has no name, so that only this process can reach it."""

    def __init__(self, contents: str, alternative: str) -> None:
        self._contents, self._alternative = contents, alternative
        self._file: IO[bytes] | None = None
        self.size = 0

    def append(self, data: bytes) -> int:
        """Write at the end, and return where that was."""
        place = self.size
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, _discard, self._file)
            self.size += self.at(place).write(data)
            self._file.flush()
        except OSError as error:
            raise DataError(
                f"Cannot keep a temporary copy of {self._contents} in "
                f"{tempfile.tempdir or 'any folder'}: {error.strerror or error}. Free some space, "
                f"set TMPDIR to a folder that has room, or {self._alternative}."
            ) from None
        return place

    def at(self, place: int) -> IO[bytes]:
        assert self._file
        self._file.seek(place)
        return self._file


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing tries again to write what a full disk refused
        file.close()
