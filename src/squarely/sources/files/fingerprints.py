"""Know a file by its contents, whatever it is called, so that no model takes it twice."""

import os
from typing import IO

import xxhash

_WHOLE_BYTES = 32 << 20
_SAMPLES, _SAMPLE_BYTES = 256, 1 << 16


class Digest:
    """A text file is hashed as it is read, once unpacked, so a stream has one too."""

    value: str | None = None  # of the last reading that reached the end


def of_stored(stream: IO[bytes], part: str = "") -> str:
    """For Parquet and workbooks, of which a fit may read little. `part` is the sheet.

    A large one is known by its size and by samples all through it, the last of which has the
    index of its contents.
    """
    size, found = stream.seek(0, os.SEEK_END), xxhash.xxh3_128()
    found.update(f"{size} {part}\n".encode(errors="replace"))
    if size <= _WHOLE_BYTES:
        starts = range(0, size, _SAMPLE_BYTES)
    else:
        starts = range(size - _SAMPLE_BYTES, 0, -(size // _SAMPLES))
    for start in starts:
        stream.seek(start)
        found.update(stream.read(_SAMPLE_BYTES))
    return found.hexdigest()
