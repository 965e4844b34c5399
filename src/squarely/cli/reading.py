"""The options of every command that reads files, declared once."""

import inspect
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from squarely.cli.running import say
from squarely.errors import OptionError

if TYPE_CHECKING:
    from rich.progress import Progress

    from squarely.sources.files import FileSource

Command = Callable[..., None]
Files = Annotated[
    list[str] | None,
    Argument(metavar="FILE...", help="Tables, patterns or folders; - is standard input."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object, at full precision.")]


@dataclass(frozen=True)
class Reader:
    """How to read files. Each is worked out from the file if left out."""

    sheet: Annotated[str | None, Option(help="The workbook's sheet, by name or number.")] = None
    encoding: Annotated[str | None, Option(help="The text's encoding, such as gbk.")] = None
    separator: Annotated[str | None, Option(help="Between cells: a character, tab, space.")] = None
    decimal: Annotated[str | None, Option(help="The decimal mark: . or ,")] = None
    dates: Annotated[str | None, Option(help="The order in 03/04/2024: dmy, mdy or ymd.")] = None
    header: Annotated[int | None, Option(help="The line that names the columns; 0 if none.")] = None
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Have a Dask cluster read the files.")
    ] = None

    @contextmanager
    def open(
        self, files: Sequence[str] | None, outputs: Sequence[Path | None] = ()
    ) -> Iterator["FileSource"]:
        """The files as one table, with a progress bar, and then a line on what was assumed.

        `outputs` are the files that the command will write, none of which may be an input.
        """
        from squarely.sources.files import read

        if not files:
            raise OptionError("Name a file to read, or - for standard input.")
        bar = _Bar()
        try:
            source = read(files, **vars(self), progress=bar.update if sys.stderr.isatty() else None)
            for output in outputs:
                refuse_overwriting(output, source.paths)
            yield source
        finally:
            bar.close()
        if source.notes:
            say(f"Note: {'; '.join(source.notes)}.")


def with_options(group: type, name: str) -> Callable[[Command], Command]:
    """Give a command the fields of a dataclass as options, in place of its parameter `name`."""
    options = inspect.signature(group).parameters

    def decorate(command: Command) -> Command:
        @wraps(command)
        def call(**given: Any) -> None:
            gathered = group(**{option: given.pop(option) for option in options})
            command(**given, **{name: gathered})

        own = inspect.signature(command)
        parameters = [each for each in own.parameters.values() if each.name != name]
        parameters += [each.replace(kind=each.KEYWORD_ONLY) for each in options.values()]
        call.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        return call

    return decorate


with_reader = with_options(Reader, "reader")


def refuse_overwriting(output: Path | None, inputs: Sequence[Path | None]) -> None:
    if output and output.is_file() and any(path and output.samefile(path) for path in inputs):
        raise OptionError(f"Writing {output} would overwrite an input. Choose another name.")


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
