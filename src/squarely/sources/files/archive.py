"""What a workbook would become in memory, judged from its XML before anything loads it."""

import html
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from squarely import limits
from squarely.errors import LimitError
from squarely.sources.files.blocks import check_expansion
from squarely.sources.files.options import option

_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_FILLED = re.compile(rb"""r=["'][A-Z]+[0-9]+["'](?=(?:[^>]*[^/>])?>\s*<[^/])""")
_SHARED = re.compile(rb"""\st=["']s["'][^>]*>\s*<(?:\w+:)?v>\s*(\d{1,9})""")
_TEXT = re.compile(rb"<(?:\w+:)?si[\s/>]")
_ATTRIBUTE = re.compile(r"""\b(\w+)\s*=\s*(["'])(.*?)\2""")
_SHORT_TEXT = 200  # bytes, of which a copy in each cell is in proportion to the XML
_PIECE_BYTES, _OVERLAP = 1 << 19, 256


class Findings(NamedTuple):
    """What a sheet's XML shows."""

    merged: bool = False  # it has merged cells
    uncalculated: bool = False  # it has formulas without values


class Archive:
    """A workbook's parts. Those that every sheet needs are checked now, and a sheet on demand."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self._archive, self._name = archive, name
        members = archive.infolist()
        self._packed = sum(member.compress_size for member in members)
        self._size = 0
        self._grow(sum(member.file_size for member in members))
        self._sheets = _sheet_members(archive)
        texts = _part(archive, "sharedstrings.xml")
        starts = [match.start() for match in _TEXT.finditer(texts)]
        self._lengths = np.diff([*(starts or [0]), len(texts)])  # of the shared texts, at most
        self._others = self._scan(set(members).difference(*self._sheets.values()), name)

    def check(self, sheet: str, title: str) -> Findings:
        """Refuse a sheet that would expand hugely."""
        members = self._sheets.get(sheet)
        return self._scan(members, title) if members else self._others

    def _scan(self, members: Iterable[zipfile.ZipInfo], title: str) -> Findings:
        merged = uncalculated = False
        for member in members:  # reading to the end exposes a false size
            corner = np.zeros(2, np.int64)
            for data in self._pieces(member):
                merged = merged or b"mergeCell" in data
                uncalculated = uncalculated or bool(_UNCALCULATED.search(data))
                corner = np.maximum(corner, _corner(data))
                if self._lengths.max() > _SHORT_TEXT:  # each cell gets its own copy of the text
                    used = np.array(list(map(int, _SHARED.findall(data))), np.intp)
                    self._grow(int(self._lengths.take(used, mode="clip").sum()))
            allowed = min(max(limits.FREE_SHEET_CELLS, member.file_size), limits.MAX_SHEET_CELLS)
            if corner.prod() > allowed:  # perhaps only by cells that have a format and no value
                filled = (b"".join(_FILLED.findall(data)) for data in self._pieces(member))
                if np.max([_corner(data) for data in filled], axis=0).prod() > allowed:
                    raise too_many_cells(title)
        return Findings(merged, uncalculated)

    def _grow(self, size: int) -> None:
        self._size += size
        check_expansion(self._name, self._packed, self._size)
        if self._size > limits.MAX_WORKBOOK_BYTES:
            raise too_many_cells(self._name)

    def _pieces(self, member: zipfile.ZipInfo) -> Iterator[bytes]:
        """A member's bytes, in pieces that overlap so that no cell falls between two."""
        tail = b""
        with self._archive.open(member) as stream:
            while data := stream.read(_PIECE_BYTES):
                yield tail + data
                tail = data[-_OVERLAP:]


def too_many_cells(title: str) -> LimitError:
    return LimitError(
        f"{title} is too large to read as a workbook, whose sheets may span "
        f"{limits.MAX_SHEET_CELLS:,} cells, or {limits.FREE_SHEET_CELLS:,} if nearly all are "
        f"empty. Delete stray cells far from the table, save it as CSV, or pick another sheet, as "
        f"in {option('sheet', 2)}."
    )


def _part(archive: zipfile.ZipFile, ending: str) -> bytes:
    return b"".join(archive.read(n) for n in archive.namelist() if n.lower().endswith(ending))


def _sheet_members(archive: zipfile.ZipFile) -> dict[str, list[zipfile.ZipInfo]]:
    """The members that each sheet may be in, by the sheet's name."""
    if not (book := _part(archive, "workbook.xml")):
        raise zipfile.BadZipFile
    files = defaultdict(list)
    for member in archive.infolist():
        files[_file_name(member.filename)].append(member)
    links = _elements(_part(archive, "workbook.xml.rels"), b"Relationship")
    targets = {link.get("Id"): _file_name(link.get("Target", "")) for link in links}
    return {
        sheet.get("name", ""): files[targets.get(sheet.get("id"), "")]
        for sheet in _elements(book, b"sheet")
    }


def _elements(xml: bytes, tag: bytes) -> Iterator[dict[str, str]]:
    """The attributes of each such element. A parser would build the whole tree."""
    for element in re.finditer(rb"<(?:\w+:)?%s\s[^<]*" % tag, xml):
        pairs = _ATTRIBUTE.findall(element[0].decode(errors="replace"))
        yield {name: html.unescape(value) for name, _, value in pairs}


def _file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1].lower()


def _corner(data: bytes) -> tuple[int, int]:
    """The last column and the last row that some XML names, as in r="AB12"."""
    codes = np.frombuffer(data + bytes(16), np.uint8)
    places = np.flatnonzero((codes[:-1] == ord("r")) & (codes[1:] == ord("="))) + 3
    places = places[codes[places] >= ord("A")]
    if not len(places):
        return 0, 0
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
