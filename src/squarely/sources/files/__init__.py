"""Tables in files, as people save them."""

from collections.abc import Iterable
from typing import Any

from squarely.sources.files.inputs import PathName, find
from squarely.sources.files.notes import Notes
from squarely.sources.files.options import Options
from squarely.sources.files.output import write_beside
from squarely.sources.files.source import FileSource, Progress

__all__ = ["FileSource", "read", "write_beside"]


def read(
    paths: PathName | Iterable[PathName],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    header: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> FileSource:
    """Open files as one table, to be read a chunk at a time whatever its size.

    Each option is worked out from the file if left out. What was skipped or assumed is in the
    result's `notes`, and what is ambiguous is an error that names the option to give.

    Args:
        paths: A path, a pattern, a folder, a list of them, or "-" for standard input. Files may
            be CSV, TSV, aligned text or JSON Lines (plain or gzip), Parquet or xlsx.
        sheet: A workbook's sheet, by name or by number from 1.
        encoding: The text's encoding, such as "gbk".
        separator: The character between cells, "tab", or "space" for aligned text.
        decimal: The decimal mark, "." or ",".
        dates: The order in dates such as 03/04/2024: "dmy", "mdy" or "ymd".
        header: The line that names the columns, from 1, or 0 if there is none.
        scheduler: The address of a Dask scheduler, or a `distributed.Client`. Its workers then
            read the files, which they must see at the same paths.
        progress: Called during each pass with the bytes read, and their total or None.

    >>> import squarely as sq
    >>> cars = sq.read("examples/cars.csv", separator=",")
    >>> cars.names
    ('speed', 'dist')
    >>> sq.fit("dist ~ speed", cars).n
    50
    """
    options, notes = Options(sheet, encoding, separator, decimal, dates, header), Notes()
    if scheduler is None:
        return FileSource(find(paths, notes), notes, options, progress)
    from squarely.sources.spread.files import SpreadFiles

    return SpreadFiles(find(paths, notes), notes, options, scheduler)
