"""`squarely predict` and `squarely score`, which use a saved model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from squarely.cli.modelling import as_dict
from squarely.cli.reading import Files, Json, Reader, refuse_overwriting, with_reader
from squarely.cli.running import say, show, show_json
from squarely.errors import OptionError

Model = Annotated[Path, Argument(metavar="MODEL", help="A model file, from --save.")]


@with_reader
def predict(
    model: Model,
    files: Files = None,
    *,
    interval: Annotated[
        str | None, Option(metavar="KIND", help="Add prediction or confidence intervals.")
    ] = None,
    level: Annotated[float, Option(help="The level of the intervals.")] = 0.95,
    weights: Annotated[
        str | None, Option(metavar="COL", help="New rows' weights, for prediction intervals.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to stdout.")
    ] = None,
    reader: Reader,
) -> None:
    """Write each row as CSV, with its prediction, cluster or components beside it.

    \b
    Example:
      squarely predict model.json new.csv --interval prediction -o out.csv
    """
    from squarely.design import bind_new
    from squarely.linear.estimate import Estimate
    from squarely.linear.intervals import Bands
    from squarely.linear.model import Extrapolation, LinearModel
    from squarely.loading import load
    from squarely.sources.files import write_beside

    refuse_overwriting(output, [model] if model.exists() else [])
    fit = load(model)
    if interval and not isinstance(fit, Estimate):
        raise OptionError(
            "Only a least-squares fit has intervals. Leave them out, or fit with squarely fit."
        )
    bands = Bands(fit, interval, level) if interval else None
    beyond = bands.beyond if bands else Extrapolation(fit) if isinstance(fit, LinearModel) else None
    with reader.open(files) as source:
        source.expect_one_pass()
        reading = (bands.bind(source, weights) if bands else bind_new(fit.design, source)).reading

        def compute(chunk: Any) -> dict[str, Any]:
            if not beyond:
                return fit.columns(reading.batch(chunk))  # type: ignore[no-any-return]
            if not bands:
                return {"prediction": beyond.rows(reading.batch(chunk)).fitted}
            found = bands.of(reading.batch(chunk))
            return {"prediction": found.fit, "lower": found.lower, "upper": found.upper}

        write_beside(source, reading.fields, compute, None if str(output) == "-" else output)
    _say_scale(fit)
    if beyond:
        beyond.warn()


@with_reader
def score(model: Model, files: Files = None, *, as_json: Json = False, reader: Reader) -> None:
    """Score a saved model on rows whose target is known.

    \b
    Example:
      squarely score model.json test.csv
    """
    from squarely.loading import load

    fit = load(model)
    if not hasattr(fit, "score"):
        raise OptionError(f"A {fit.kind} model has no score. Use squarely predict.")
    with reader.open(files) as source:
        source.expect_one_pass()
        scores = fit.score(source)
    _say_scale(fit)
    show_json(as_dict(scores)) if as_json else show(scores)


def _say_scale(fit: Any) -> None:
    from squarely.formula import Name
    from squarely.views.summaries.linear import scale_note

    if fit.design.task == "regression" and not isinstance(fit.design.formula.target, Name):
        say(f"Note: {scale_note(fit)}")


COMMANDS = (predict, score)
