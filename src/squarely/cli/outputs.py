"""The files that a command writes, and its options for showing a model."""

import os
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from squarely import atomic
from squarely.cli import options
from squarely.errors import OptionError

if TYPE_CHECKING:
    from squarely.design import Dataset

_ENDINGS = {"--plot": (".png", ".svg", ".pdf"), "--report": (".html", ".htm")}


@dataclass(frozen=True)
class Outputs:
    """Making one refuses what could not be written, before a long fit rather than after it."""

    save: Path | None
    plot: Path | None
    report: Path | None
    lang: str
    as_json: bool

    def __post_init__(self) -> None:
        named = {"--save": self.save, "--plot": self.plot, "--report": self.report}
        for option, path in named.items():
            if path:
                refuse_unwritable(option, path)
        refuse_repeats(self.paths)

    @property
    def paths(self) -> list[Path]:
        """The files to be written, for `Reader.open` to keep off the inputs."""
        return [path for path in (self.save, self.plot, self.report) if path]

    @property
    def need_rows(self) -> bool:
        """Whether `write` will read the data again."""
        return bool(self.plot or self.report)

    def write(self, result: Any, data: "Dataset") -> None:
        """Write each file that was asked for, whole or not at all. `data` must still be open."""
        if self.save:
            result.save(self.save)
        if self.need_rows:
            import logging

            # It would remark on making its font cache, or on having no home to keep it in.
            logging.getLogger("matplotlib").setLevel(logging.ERROR)
        if self.plot:
            from squarely.views.plots.canvas import save

            save(result.plot(data, lang=self.lang), self.plot)
        if self.report:
            command = shlex.join(["squarely", *sys.argv[1:]])
            result.report(self.report, data, lang=self.lang, command=command)


with_outputs = options.gathered(
    Outputs,
    options.path("--save", help="Save the model as JSON."),
    options.path("--plot", help="Draw it, as .png, .svg or .pdf."),
    options.path("--report", help="Write a report, as one .html file."),
    options.lang,
    options.json,
)


def refuse_unwritable(option: str, path: Path) -> None:
    endings = _ENDINGS.get(option)
    if endings and path.suffix.lower() not in endings:
        choices = f"{', '.join(endings[:-1])} or {endings[-1]}"
        raise OptionError(f"{option} cannot write {path}. End the name with {choices}.")
    if path.suffix.lower() in (".xlsx", ".xls", ".parquet", ".gz"):
        remedy = ".json" if option == "--save" else ".csv for a table, or .json for a model"
        raise OptionError(
            f"{option} writes plain text, so it cannot write {path}. End the name with {remedy}."
        )
    if path.is_dir():
        raise OptionError(f"{option} needs a file's name, but {path} is a folder.")
    if not path.parent.is_dir():
        raise OptionError(f"There is no folder {path.parent} for {option}. Create it first.")
    if not atomic.may_replace(path):
        raise OptionError(
            f"{path} or its folder is read-only. Write to another, or change its permissions."
        )


def refuse_repeats(paths: Sequence[Path]) -> None:
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise OptionError("Two outputs have the same name. Give each its own.")


def refuse_overwriting(output: Path, inputs: Sequence[Path | None]) -> None:
    if output.is_file() and any(path and output.samefile(path) for path in inputs):
        raise OptionError(f"Writing {output} would overwrite an input. Choose another name.")
