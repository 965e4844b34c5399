"""`squarely invert` and `squarely compare`, which need only saved models."""

from pathlib import Path

from click import argument, command, option

from squarely.cli import options
from squarely.cli.printing import say, show, show_json
from squarely.cli.saved import load_fit
from squarely.language import speaking


@command(context_settings={"ignore_unknown_options": True})  # for a y such as -0.5
@options.model
@argument("y", nargs=-1, required=True, type=float, help="New measurements of the target.")
@options.level
@option(
    "--weights",
    "--weight",
    type=float,
    multiple=True,
    metavar="W",
    help="Their weight: once, or once for each.",
)
@options.lang
@options.json
def invert(
    model: Path,
    y: tuple[float, ...],
    level: float,
    weights: tuple[float, ...],
    lang: str,
    as_json: bool,
) -> None:
    """Find the x that gives each measured y, with its interval.

    \b
    Example:
      squarely fit "dist ~ speed" cars.csv --save model.json
      squarely invert model.json 40 60
    """
    from squarely.views.summaries.inference import calibration_notes

    found = load_fit(model, "can be inverted").invert(list(y), level, weights=list(weights) or None)
    if not as_json:
        show(found.summary(lang))
        return
    with speaking(lang):
        for note in calibration_notes(found):
            say(f"Note: {note}")
    show_json(found)


@command
@options.models
@options.lang
@options.json
def compare(models: tuple[Path, ...], lang: str, as_json: bool) -> None:
    """Compare models of the same rows, by F tests if nested.

    \b
    Example:
      squarely fit "dist ~ speed" cars.csv --save line.json
      squarely fit "dist ~ speed" cars.csv --degree 2 --save curve.json
      squarely compare line.json curve.json
    """
    from squarely.linear import hypotheses

    table = hypotheses.compare(*(load_fit(path, "can be compared") for path in models))
    if as_json:
        show_json(table.to_dict() | {"file": list(map(str, models))})
    else:
        show(table.summary(lang))
