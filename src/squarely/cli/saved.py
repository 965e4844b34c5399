"""`squarely predict` and `squarely score`, which use a saved model on new rows."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import command, option

from squarely.cli import options
from squarely.cli.outputs import refuse_overwriting, refuse_unwritable
from squarely.cli.printing import say, show, show_json
from squarely.cli.reading import Reader, with_reader
from squarely.errors import OptionError
from squarely.language import speaking

if TYPE_CHECKING:
    from squarely.linear.result import Fit


@command
@options.model
@option("--interval", metavar="KIND", help="Add prediction or confidence intervals.")
@options.level
@option("--weights", metavar="COL", help="New rows' weights, for prediction intervals.")
@options.path("-o", "--output", help="Write here, not to stdout.")
@options.lang
@with_reader
def predict(
    model: Path,
    interval: str | None,
    level: float,
    weights: str | None,
    output: Path | None,
    lang: str,
    reader: Reader,
) -> None:
    """Write each row as CSV, with what a model predicts beside it.

    \b
    Example:
      squarely fit "price ~ area + district" houses.csv --save model.json
      squarely predict model.json for-sale.csv --interval prediction -o out.csv
    """
    from squarely.design import bind_new
    from squarely.linear.intervals import Bands
    from squarely.linear.model import Extrapolation, LinearModel
    from squarely.loading import load
    from squarely.sources.files import write_beside

    fit: Any = load_fit(model, "give intervals") if interval else load(model)
    if output := None if str(output) == "-" else output:
        refuse_unwritable("--output", output)
        refuse_overwriting(output, [model])
    bands = Bands(fit, interval, level) if interval else None
    beyond = bands.beyond if bands else Extrapolation(fit) if isinstance(fit, LinearModel) else None
    with reader.open() as source:
        source.expect_one_pass()
        reading = (bands.bind(source, weights) if bands else bind_new(fit.design, source)).reading

        def compute(chunk: Any) -> Any:
            batch = reading.batch(chunk)
            if bands:
                found = bands.of(batch)
                return {"prediction": found.fit, "lower": found.lower, "upper": found.upper}
            return {"prediction": beyond.rows(batch).fitted} if beyond else fit.columns(batch)

        write_beside(source, reading.fields, compute, output)
    _say_scale(fit, lang)
    if beyond:
        beyond.warn()


@command
@options.model
@options.lang
@options.json
@with_reader
def score(model: Path, lang: str, as_json: bool, reader: Reader) -> None:
    """Score a saved model on rows whose target is known.

    \b
    Example:
      squarely fit "sales ~ temperature" daily/2026-06-01.csv --save model.json
      squarely score model.json daily/2026-06-02.csv
    """
    from squarely.loading import load

    fit = load(model)
    if not hasattr(fit, "score"):
        raise OptionError(f"A {fit.kind} model has no score. Use squarely predict.")
    with reader.open() as source:
        source.expect_one_pass()
        scores = fit.score(source)
    _say_scale(fit, lang)
    if as_json:
        show_json(scores)
    else:
        show(scores.summary(lang))


def load_fit(path: Path, which: str) -> "Fit":
    """A saved least-squares fit. `which` says what other models cannot do."""
    from squarely.linear.result import Fit
    from squarely.loading import load

    if not isinstance(model := load(path), Fit):
        raise OptionError(
            f"{path} is not a least-squares fit. Only least-squares fits {which}: save one with "
            "squarely fit."
        )
    return model


def _say_scale(fit: Any, lang: str) -> None:
    from squarely.formula import Name

    if fit.design.task == "regression" and not isinstance(fit.design.formula.target, Name):
        from squarely.views.summaries.linear import scale_note

        with speaking(lang):
            say(f"Note: {scale_note(fit)}")
