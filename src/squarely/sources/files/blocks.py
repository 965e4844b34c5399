"""The text of a file as UTF-8, in blocks of whole rows."""

import gzip
import io
import os
import re
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl
import xxhash

from squarely import limits
from squarely.errors import DataError, LimitError
from squarely.sources.files.decoding import Decoder
from squarely.sources.files.inputs import Input

T = TypeVar("T")

BLOCK_BYTES = 8 << 20
_HEAD_START = 96 << 20  # bytes that are parsed while the caller is still loading its kernels
_CACHED_BYTES = 1 << 18  # NumPy scans this much at a time, so its temporaries stay in cache
_DEFLATE_RATIO = 1032  # the most that gzip can achieve
_SHORT_LINE = 1 << 14

# Rows up to the last line end outside quotes. A quote that follows a letter or a digit, as in
# `5" disk`, opens nothing. 8C ends the full-width comma.
_LETTER = rb"[0-9A-Za-z\x80-\x8b\x8d-\xff]"
_ROWS = re.compile(rb'(?:(?:[^"\n]++|(?<=%s)"|"(?:[^"]++|"")*+")*+\n)*+' % _LETTER)


class Block(NamedTuple):
    """Whole rows. Every line ends with LF or CRLF, the last of the file too."""

    data: bytes
    line: int  # the number of the first
    lines: int
    last: bool
    done: int  # bytes of the file read so far
    encoding: str | None  # None while all has been ASCII


def count(data: bytes, text: bytes) -> int:
    """How often one byte occurs, or a pair. This is ten times as fast as `bytes.count`."""
    if text[0] not in data:
        return 0
    codes, total = np.frombuffer(data, np.uint8), 0
    for start in range(0, len(codes), _CACHED_BYTES):
        piece = codes[start : start + _CACHED_BYTES + len(text) - 1]
        hits = (
            piece == text[0] if len(text) == 1 else (piece[:-1] == text[0]) & (piece[1:] == text[1])
        )
        total += int(np.count_nonzero(hits))
    return total


def contains(data: bytes, pattern: str) -> bool:
    """Whether valid UTF-8 has a match. Polars searches many times as fast as `re`."""
    try:
        return bool(pl.Series([data]).cast(pl.String).str.contains(pattern)[0])
    except pl.exceptions.ComputeError:  # whatever parses it next will name the line
        return False


def blocks(
    source: Input, encoding: str | None, size: int, keep: bool = True
) -> Generator[Block, None, None]:
    """Yield at least one block. The last is never tiny, so it has all of a table's footer."""
    decoder = Decoder(source.name, encoding)
    line, rest, seen = 1, b"", xxhash.xxh3_128()
    for piece, done, last in _pieces(source, size, keep):
        seen.update(piece)
        text = decoder.utf8(piece, last, line + count(rest, b"\n"))
        if last:
            source.digest.value = seen.hexdigest()
            data = (rest + text).removesuffix(b"\x1a")  # the end mark of DOS
            data = _plain_line_ends(data if data.endswith(b"\n") else data + b"\n")
        else:
            data, rest = _whole_rows(rest, text)
            if len(rest) > limits.MAX_LINE_BYTES:
                raise _endless(rest, line + count(data, b"\n"), source.name)
        if data:
            lines = count(data, b"\n")
            yield Block(data, line, lines, last, done, decoder.encoding)
            line += lines


def ahead(function: Callable[[Block], T], stream: Iterable[Block]) -> Iterator[T]:
    """Map in order, a few blocks ahead on threads, while the caller works on earlier ones."""
    workers = min(max((os.cpu_count() or 1) // 2, 2), 6)
    pool = ThreadPoolExecutor(workers)
    waiting: deque[Future[T]] = deque()
    asked = 0
    try:
        for block in stream:
            if block.last and not waiting:
                yield function(block)
                return
            waiting.append(pool.submit(function, block))
            asked += len(block.data)
            while asked > _HEAD_START and len(waiting) > workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(limits.FREE_EXPANSION_BYTES, limits.MAX_EXPANSION * packed):
        raise LimitError(
            f"{name} expands to over {limits.MAX_EXPANSION} times its size, which real tables "
            "do not. If you trust it, unpack it or save it as CSV first."
        )


def _pieces(source: Input, size: int, keep: bool) -> Iterator[tuple[bytes, int, bool]]:
    """The unpacked bytes, with how far into the file they reach and whether they end it."""
    with source.open(keep) as raw:
        stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        if stream is not raw and source.size and source.size > 4:
            # A gzip file ends by stating its size. That may be false, so count as well.
            raw.seek(-4, os.SEEK_END)
            stated = int.from_bytes(raw.read(4), "little")
            raw.seek(0)
            if stated <= _DEFLATE_RATIO * source.size:  # or else the file is cut short
                check_expansion(source.name, source.size, stated)
        read = partial(_read_lines, stream, size, source.size if stream is raw else None)
        try:
            piece = read()
            unpacked = len(piece)
            while True:
                done, following = raw.tell(), read()
                unpacked += len(following)
                check_expansion(source.name, raw.tell(), unpacked)
                if len(following) <= size // 16:
                    source.check_unchanged()  # or this may not be the end
                    yield piece + following, raw.tell(), True
                    return
                yield piece, done, False
                piece = following
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise DataError(
                f"{source.name} is a gzip file that is damaged or cut short. Copy it again."
            ) from None


def _read_lines(stream: io.BufferedReader | gzip.GzipFile, size: int, length: int | None) -> bytes:
    """`size` bytes and the rest of a short line. In a file of known `length`, with no copy."""
    if not stream.peek(1):
        return b""
    if length is None:
        return stream.read(size) + stream.readline(_SHORT_LINE)
    start = stream.tell()
    stream.seek(start + size)
    size += len(stream.readline(_SHORT_LINE))
    stream.seek(start)
    # A buffer of the full size would cost more than a small file does.
    return stream.read(min(size, length - start) if start < length else size)


def _plain_line_ends(data: bytes) -> bytes:
    """Turn the lone CRs of old Macs, and the CR CR LF of careless scripts, into LF."""
    if count(data, b"\r") == count(data, b"\r\n"):
        return data
    return data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _whole_rows(rest: bytes, text: bytes) -> tuple[bytes, bytes]:
    """Join, and split after the last whole row."""
    # A CR at the very end may be half of a line end.
    end = text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, len(text.rstrip(b"\r"))) + 1
    if not end:
        return b"", rest + text
    data = _plain_line_ends(rest + text[:end])  # no copy, if `text` is whole lines
    if count(data, b'"') % 2 == 0:
        return data, text[end:]
    whole = match.end() if (match := _ROWS.match(data)) else 0
    return data[:whole], data[whole:] + text[end:]


def _endless(rest: bytes, line: int, name: str) -> DataError | LimitError:
    if b"\n" in rest:
        return unclosed(name, line)
    return LimitError(
        f"Line {line} of {name} is over {limits.MAX_LINE_BYTES >> 20} MB long. "
        "Check that the file is a table, with one row on each line."
    )


def unclosed(name: str, line: int) -> DataError:
    return DataError(
        f"Line {line} of {name} opens a quote that is not closed at the end of its cell. "
        'Close or remove it; inside quotes, a quote is written twice ("").'
    )
