"""The options of every command that makes a model, declared once: what to write, and how."""

import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from squarely.cli.formulas import Save
from squarely.cli.reading import Json, with_options
from squarely.errors import OptionError
from squarely.language import speaking

if TYPE_CHECKING:
    from squarely.design import Dataset

Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw it, as .png, .svg or .pdf.")]
Report = Annotated[Path | None, Option(metavar="FILE", help="Write a report, as one .html file.")]
Lang = Annotated[str, Option(metavar="en|zh", help="The language: English or Chinese.")]

_ENDINGS = {"plot": (".png", ".svg", ".pdf"), "report": (".html", ".htm")}


@dataclass(frozen=True)
class Outputs:
    """Making one refuses what could not be written, before a long fit rather than after it."""

    save: Save = None
    plot: Plot = None
    report: Report = None
    lang: Lang = "en"
    as_json: Json = False

    def __post_init__(self) -> None:
        with speaking(self.lang):
            pass
        for option in ("save", "plot", "report"):
            if path := getattr(self, option):
                _refuse_unwritable(option, path.expanduser())
        if len({path.resolve() for path in self.paths}) < len(self.paths):
            raise OptionError("Two outputs have the same name. Give each its own.")

    @property
    def paths(self) -> list[Path]:
        """The files to be written, for `Reader.open` to keep off the inputs."""
        return [path.expanduser() for path in (self.save, self.plot, self.report) if path]

    @property
    def need_rows(self) -> bool:
        """Whether `write` will read the data again."""
        return bool(self.plot or self.report)

    def write(self, result: Any, data: "Dataset | None") -> None:
        """Write each file that was asked for, whole or not at all. `data` must still be open."""
        if self.save:
            result.save(self.save)
        if self.plot:
            from squarely.views.plots.canvas import save

            save(result.plot(data, lang=self.lang), self.plot)
        if self.report:
            command = shlex.join(["squarely", *sys.argv[1:]])
            result.report(self.report, data, lang=self.lang, command=command)


with_outputs = with_options(Outputs, "outputs")


def _refuse_unwritable(option: str, path: Path) -> None:
    endings = _ENDINGS.get(option)
    if endings and path.suffix.lower() not in endings:
        choices = f"{', '.join(endings[:-1])} or {endings[-1]}"
        raise OptionError(f"--{option} cannot write {path}. End the name with {choices}.")
    if path.is_dir():
        raise OptionError(f"--{option} needs a file's name, but {path} is a folder.")
    if not path.parent.is_dir():
        raise OptionError(f"There is no folder {path.parent} for --{option}. Create it first.")
    # A file is replaced by way of a draft beside it; a device is written to as it is.
    is_device = path.exists() and not path.is_file()
    if not os.access(path if is_device else path.resolve().parent, os.W_OK):
        raise OptionError(f"There is no permission to write {path}. Choose another folder.")
