"""What a workbook would become in memory, judged from its XML before anything loads it."""

import re
import zipfile
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from squarely import limits
from squarely.errors import LimitError
from squarely.sources.files.blocks import check_expansion
from squarely.sources.files.inputs import Input

_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_FILLED = re.compile(rb"""r=["'][A-Z]+[0-9]+["'](?=(?:[^>]*[^/>])?>\s*<[^/])""")
_SHARED = re.compile(rb"""\st=["']s["'][^>]*>\s*<(?:\w+:)?v>\s*(\d{1,9})""")
_SHORT_TEXT = 200  # bytes, of which a copy in each cell is in proportion to the XML
_OVERLAP = 256


def check_archive(source: Input) -> bool:
    """Refuse a workbook that expands hugely. Return whether it has formulas without values."""
    uncalculated = False
    with zipfile.ZipFile(source.whole()) as archive:
        members = archive.infolist()
        if not any(member.filename.endswith("workbook.xml") for member in members):
            raise zipfile.BadZipFile
        packed = sum(member.compress_size for member in members)
        size = sum(member.file_size for member in members)
        _check_size(source.name, packed, size)
        lengths = _shared_lengths(archive)
        long_texts = lengths.max() > _SHORT_TEXT
        for member in members:  # reading to the end exposes a false size
            allowed = min(max(limits.FREE_SHEET_CELLS, member.file_size), limits.MAX_SHEET_CELLS)
            corner = np.zeros(2, np.int64)
            for data in _pieces(archive, member):
                uncalculated = uncalculated or bool(_UNCALCULATED.search(data))
                corner = np.maximum(corner, _corner(data))
                if long_texts:  # each cell gets its own copy of a text that is stored once
                    used = np.array(list(map(int, _SHARED.findall(data))), np.intp)
                    size += int(lengths.take(used, mode="clip").sum())
                    _check_size(source.name, packed, size)
            if corner.prod() > allowed:  # perhaps only by cells that have a format and no value
                filled = (b"".join(_FILLED.findall(data)) for data in _pieces(archive, member))
                if np.max([_corner(data) for data in filled], axis=0).prod() > allowed:
                    raise too_many_cells(source.name)
    return uncalculated


def too_many_cells(title: str) -> LimitError:
    return LimitError(
        f"{title} is too large to read as a workbook, whose sheets may span "
        f"{limits.MAX_SHEET_CELLS:,} cells, or {limits.FREE_SHEET_CELLS:,} if nearly all are "
        "empty. Delete stray cells far from the table in each sheet, or save it as CSV."
    )


def _check_size(name: str, packed: int, size: int) -> None:
    check_expansion(name, packed, size)
    if size > limits.MAX_WORKBOOK_BYTES:
        raise too_many_cells(name)


def _pieces(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """A member's bytes, in pieces that overlap so that no cell falls between two."""
    tail = b""
    with archive.open(member) as stream:
        while data := stream.read(1 << 22):
            yield tail + data
            tail = data[-_OVERLAP:]


def _shared_lengths(archive: zipfile.ZipFile) -> NDArray[np.int64]:
    """The bytes that each of the workbook's shared texts takes, at most."""
    names = [name for name in archive.namelist() if name.lower().endswith("sharedstrings.xml")]
    data = b"".join(map(archive.read, names))
    starts = [match.start() for match in re.finditer(rb"<(?:\w+:)?si[\s/>]", data)]
    return np.diff([*(starts or [0]), len(data)])


def _corner(data: bytes) -> tuple[int, int]:
    """The last column and the last row that some XML names, as in r="AB12"."""
    codes = np.frombuffer(data + bytes(16), np.uint8)
    places = np.flatnonzero((codes[:-1] == ord("r")) & (codes[1:] == ord("="))) + 3
    places = places[codes[places] >= ord("A")]
    corner = []
    for zero, first, base, longest in (("@", 1, 26, 3), ("0", 0, 10, 9)):
        number = np.zeros(len(places), np.int64)
        for _ in range(longest):
            digit = codes[places].astype(np.int64) - ord(zero)
            if not (more := (digit >= first) & (digit < first + base)).any():
                break
            number, places = np.where(more, number * base + digit, number), places + more
        corner.append(int(number.max(initial=0)))
    return corner[0], corner[1]
