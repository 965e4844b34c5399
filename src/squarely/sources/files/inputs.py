"""From what users type to the bytes of each file: paths, patterns, folders and streams."""

import glob
import io
import os
import platform
import stat
import sys
import weakref
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

from squarely.errors import DataError, DataTypeError, MissingFileError
from squarely.sources.files.fingerprints import Digest, of_stored
from squarely.sources.files.notes import Notes
from squarely.sources.files.spool import Spool

PathName: TypeAlias = str | os.PathLike[str]

_TABLES = {".csv", ".tsv", ".tab", ".parquet", ".pq", ".jsonl", ".ndjson", ".xlsx", ".xlsm"}
_PERHAPS_TABLES = {".txt", ".dat", ".json"}  # beside real tables, these are a folder's papers


class _Stamp(NamedTuple):
    """What shows that a file has been written to or replaced."""

    machine: str
    size: int
    modified: int
    identity: int

    @classmethod
    def of(cls, status: os.stat_result) -> "_Stamp":
        return cls(platform.node(), status.st_size, status.st_mtime_ns, status.st_ino)

    def matches(self, other: "_Stamp") -> bool:
        # A worker on another machine may have its own copy, of which only the size is the same.
        return self == other if self.machine == other.machine else self.size == other.size


class Input(NamedTuple):
    """One file or stream."""

    name: str  # as the user wrote it
    path: Path | None  # absolute; None for standard input
    stamp: _Stamp | None  # of a file, when it was found
    spool: Spool | None
    digest: Digest

    @property
    def size(self) -> int | None:
        return self.stamp.size if self.stamp else None

    def check_unchanged(self) -> None:
        with _reading(self.name):
            moved = self.path and self.stamp and not self.stamp.matches(_Stamp.of(self.path.stat()))
        if moved or (self.spool and self.spool.changed()):
            raise self.changed()

    def changed(self) -> DataError:
        return DataError(
            f"{self.name} has changed since it was opened. Read it anew once it is complete, "
            "or work on a copy."
        )

    @contextmanager
    def open(self, keep: bool = True) -> Iterator["io.BufferedReader[Any]"]:
        """The bytes, from the start. Without `keep`, a stream cannot be opened again."""
        with _reading(self.name):
            raw = self.spool.reader(keep) if self.spool else io.FileIO(str(self.path))
            with io.BufferedReader(raw) as stream:
                yield stream

    def whole(self) -> AbstractContextManager[IO[bytes]]:
        """All of the bytes, for a library that seeks."""
        with _reading(self.name):
            return nullcontext(self.spool.whole()) if self.spool else self.open()

    def fingerprint(self, sheet: str = "") -> str:
        """Of a file that has just been read."""
        if self.digest.value:
            return self.digest.value
        with self.whole() as stream:
            return of_stored(stream, sheet)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise MissingFileError(f"There is no file {name}. Check its name and folder.") from None
    except OSError as error:
        raise DataError(
            f"Cannot read {name}: {error.strerror or error}. "
            "Check its permissions, and close it in other programs."
        ) from None


def find(paths: PathName | Iterable[PathName], notes: Notes) -> tuple[Input, ...]:
    """The inputs that `paths` names, in order."""
    given = [paths] if isinstance(paths, str | bytes) or not isinstance(paths, Iterable) else paths
    names: list[str] = []
    for path in given:
        if not isinstance(path, str | os.PathLike):
            raise DataTypeError(f"Expected the path of a file, not {type(path).__name__}.")
        names += _expand(os.fspath(path), notes)
    if not names:
        raise MissingFileError("No file was given. Name at least one.")
    if names.count("-") > 1:
        raise DataError("Standard input can be read only once. Give '-' one time.")
    inputs = tuple(map(_input, names))
    seen: set[Path | None] = set()
    for each in inputs:
        if each.path in seen:
            notes.add("read a file again that was named twice", each.name)
        seen.add(each.path)
    return inputs


def _expand(name: str, notes: Notes) -> list[str]:
    if "://" in name:
        raise MissingFileError(f"{name} is an address. Download the file, and give its path.")
    name = os.path.expanduser(name)  # noqa: PTH111
    if name == "-" or os.path.lexists(name):
        matches = [name]
    elif any(sign in name for sign in "*?["):
        matches = sorted(glob.glob(name, recursive=True))  # noqa: PTH207
        # `**` lists folders as well as what is in them, and Excel leaves lock files about.
        files = [m for m in matches if not Path(m).is_dir() and not Path(m).name.startswith("~$")]
        matches = files or matches
        if not matches:
            raise MissingFileError(f"No file matches {name}. Check the pattern and its folder.")
    else:
        raise MissingFileError(f"There is no file {name!r:.300}. Check its name and folder.")
    with _reading(name):
        return [
            file
            for match in matches
            for file in (
                _folder(match, notes) if match != "-" and Path(match).is_dir() else [match]
            )
        ]


def _folder(folder: str, notes: Notes) -> list[str]:
    def fail(error: OSError) -> None:
        raise error

    hidden = (".", "_", "~$")
    suffixes: dict[str, str] = {}
    for parent, folders, files in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(hidden)]
        for name in files:
            if not name.startswith(hidden):
                suffixes[str(Path(parent, name))] = Path(name.lower().removesuffix(".gz")).suffix
    wanted = _TABLES if _TABLES & set(suffixes.values()) else _PERHAPS_TABLES
    tables = sorted(name for name, suffix in suffixes.items() if suffix in wanted)
    if not tables:
        raise MissingFileError(
            f"The folder {folder} has no CSV, TSV, Parquet, JSON Lines or xlsx file. "
            "Name the files, or give a pattern such as 'data/*.out'."
        )
    if others := sorted(suffixes.keys() - set(tables)):
        notes.add("skipped the folder's other files", *others)
    return tables


def _input(name: str) -> Input:
    if name == "-":
        if not hasattr(sys.stdin, "buffer"):
            raise DataError("There is no standard input to read. Name a file instead of '-'.")
        return Input("standard input", None, None, Spool(sys.stdin.buffer), Digest())
    path = Path(name).absolute()
    with _reading(name):
        status = path.stat()
        if stat.S_ISREG(status.st_mode):
            return Input(name, path, _Stamp.of(status), None, Digest())
        stream = path.open("rb")
    spool = Spool(stream)
    weakref.finalize(spool, stream.close)
    return Input(name, path, None, spool, Digest())
