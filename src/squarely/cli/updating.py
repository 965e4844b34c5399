"""`squarely update` and `squarely merge`, which add to saved models without their old rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from click import command, option

from squarely.cli import options
from squarely.cli.fit import show_fit
from squarely.cli.outputs import refuse_unwritable
from squarely.cli.printing import say
from squarely.cli.reading import Reader, with_reader
from squarely.cli.saved import load_fit

_with_force = options.together(
    option("--force", is_flag=True, help="Go on, though a file's rows would count twice."),
    options.lang,
    options.json,
)


@command
@options.model
@option("--weights", metavar="COL", help="The weights, if not in the model's column.")
@options.path("-o", "--output", help="Write here, not over MODEL.")
@_with_force
@with_reader
def update(
    model: Path,
    weights: str | None,
    output: Path | None,
    force: bool,
    lang: str,
    as_json: bool,
    reader: Reader,
) -> None:
    """Add rows to a saved model. It becomes the fit of the old rows and the new.

    \b
    Example:
      squarely fit "sales ~ temperature" daily/2026-06-01.csv --save model.json
      squarely update model.json daily/2026-06-02.csv
    """
    load_fit(model, "can be updated")  # a mistake in it comes first, and leaves no lock file
    refuse_unwritable("update", output := output or model)
    with reader.open([output]) as source, _locked(output):
        old = load_fit(model, "can be updated")
        result = old.update(source, weights=weights, force=force)
        result.save(output)
    say(f"Added {result.n - old.n:,} rows to {old.n:,}, and saved {output}.")
    show_fit(result, lang, as_json)


@command
@options.models
@options.path("-o", "--output", required=True, help="Write here. It may be one of the models.")
@_with_force
def merge(models: tuple[Path, ...], output: Path, force: bool, lang: str, as_json: bool) -> None:
    """Combine models of one formula into the fit of all their rows.

    \b
    Example:
      squarely fit "sales ~ temperature" daily/2026-06-01.csv --save a.json
      squarely fit "sales ~ temperature" daily/2026-06-02.csv --save b.json
      squarely merge a.json b.json -o both.json
    """
    from squarely.linear import updating

    refuse_unwritable("--output", output)
    with _locked(output):
        fits = (load_fit(path, "can be merged") for path in models)
        result = updating.merge(fits, force=force, names=list(map(str, models)))
        result.save(output)
    show_fit(result, lang, as_json)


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
