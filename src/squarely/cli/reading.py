"""The files that a command reads, and its options for reading them."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from click import argument, option

from squarely.cli.options import gathered
from squarely.cli.outputs import refuse_overwriting
from squarely.cli.printing import say
from squarely.errors import OptionError

if TYPE_CHECKING:
    from rich.progress import Progress

    from squarely.sources.files import FileSource


@dataclass(frozen=True)
class Reader:
    """The arguments of `squarely.read`. An option left out is worked out from the file."""

    paths: Sequence[str]
    sheet: str | None
    encoding: str | None
    separator: str | None
    decimal: str | None
    dates: str | None
    header: int | None
    scheduler: str | None

    @contextmanager
    def open(self, outputs: Sequence[Path] = ()) -> Iterator["FileSource"]:
        """The files as one table, with a progress bar, and then a line on what was assumed.

        `outputs` are the files that the command will write, none of which may be an input.
        """
        from squarely.sources.files import read

        if not self.paths:
            raise OptionError("Name a file to read, or - for standard input.")
        bar = _Bar()
        try:
            source = read(**asdict(self), progress=bar.update if sys.stderr.isatty() else None)
            for output in outputs:
                refuse_overwriting(output, source.paths)
            yield source
        finally:
            bar.close()
        if source.notes:
            say(f"Note: {'; '.join(source.notes)}.")


with_reader = gathered(
    Reader,
    argument(
        "paths",
        nargs=-1,
        metavar="FILE...",
        help="Tables, patterns or folders; - is stdin.",
    ),
    option("--sheet", metavar="NAME|N", help="The workbook's sheet, by name or number."),
    option("--encoding", metavar="NAME", help="The text's encoding, such as gbk."),
    option("--separator", metavar="CHAR", help="Between cells: a character, tab or space."),
    option("--decimal", metavar=".|,", help="The decimal mark."),
    option("--dates", metavar="dmy|mdy|ymd", help="The order in 03/04/2024."),
    option("--header", type=int, metavar="LINE", help="Where the columns' names are; 0 if none."),
    option("--scheduler", metavar="ADDRESS", help="Have a Dask cluster read the files."),
)


class _Bar:
    """It appears only once the work has taken a second."""

    def __init__(self) -> None:
        self._due = time.monotonic() + 1
        self._progress: Progress | None = None

    def update(self, done: int, total: int | None) -> None:
        if self._progress is None and time.monotonic() > self._due:
            from rich import progress
            from rich.console import Console

            self._progress = progress.Progress(
                "Reading",
                progress.BarColumn(),
                progress.DownloadColumn(),
                progress.TimeElapsedColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._progress.add_task("", total=total)
            self._progress.start()
        if self._progress:
            self._progress.update(self._progress.task_ids[0], completed=done, total=total)

    def close(self) -> None:
        if self._progress:
            self._progress.stop()
