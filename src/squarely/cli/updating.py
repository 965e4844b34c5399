"""`squarely update` and `squarely merge`, which add to saved models without their old rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from squarely.cli.fit import show_fit
from squarely.cli.outputs import Lang, Outputs
from squarely.cli.reading import Files, Json, Reader, with_reader
from squarely.cli.running import say
from squarely.cli.saved import Model

if TYPE_CHECKING:
    from squarely.linear.result import Fit

Force = Annotated[bool, Option("--force", help="Go on, though a file's rows would count twice.")]


@with_reader
def update(
    model: Model,
    files: Files = None,
    *,
    weights: Annotated[
        str | None, Option(metavar="COL", help="The weights, if not in the model's column.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not over MODEL.")
    ] = None,
    force: Force = False,
    lang: Lang = "en",
    as_json: Json = False,
    reader: Reader,
) -> None:
    """Add rows to a saved model. It becomes the fit of the old rows and the new.

    \b
    Example:
      squarely update model.json today.csv
    """
    _load(model)  # a mistake in it comes first, and leaves no lock file
    outputs = Outputs(save=output or model, lang=lang, as_json=as_json)
    with reader.open(files, outputs.paths) as source, _locked(outputs.paths[0]):
        old = _load(model)
        result = old.update(source, weights=weights, force=force)
        outputs.write(result, None)
    say(f"Added {result.n - old.n:,} rows to {old.n:,}, and saved {outputs.save}.")
    show_fit(result, None, outputs, {})


def merge(
    models: Annotated[list[Path], Argument(metavar="MODEL...", help="Model files, from --save.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="Write here. It may be a MODEL.")
    ],
    force: Force = False,
    lang: Lang = "en",
    as_json: Json = False,
) -> None:
    """Combine models of one formula into the fit of all their rows.

    \b
    Example:
      squarely merge north.json south.json -o all.json
    """
    from squarely.linear import updating

    outputs = Outputs(save=output, lang=lang, as_json=as_json)
    with _locked(outputs.paths[0]):
        result = updating.merge(map(_load, models), force=force, names=list(map(str, models)))
        outputs.write(result, None)
    show_fit(result, None, outputs, {})


def _load(path: Path) -> "Fit":
    from squarely.linear.updating import require_least_squares
    from squarely.loading import load

    model: Fit = load(path)
    require_least_squares(model, str(path))
    return model


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Take turns at a model file. The system frees the lock of a process that is killed."""
    from filelock import FileLock, Timeout

    if path.exists() and not path.is_file():  # a device keeps nothing to lose
        yield
        return
    real = path.resolve()
    lock = FileLock(real.with_name(f".{real.name}.lock"))
    try:
        lock.acquire(timeout=1)
    except Timeout:
        say(f"Waiting for another update of {path} to end.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


COMMANDS = (update, merge)
