"""`squarely invert` and `squarely compare`, which need only saved models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from squarely.cli.outputs import Lang
from squarely.cli.reading import Json
from squarely.cli.running import say, show, show_json
from squarely.cli.saved import Model
from squarely.errors import OptionError
from squarely.language import speaking

if TYPE_CHECKING:
    from squarely.linear.result import Fit


def invert(
    model: Model,
    y: Annotated[list[float], Argument(metavar="Y...", help="New measurements of the target.")],
    level: Annotated[float, Option(help="The level of the intervals.")] = 0.95,
    weights: Annotated[
        list[float] | None,
        Option("--weights", "--weight", metavar="W", help="Their weight: once, or once for each."),
    ] = None,
    lang: Lang = "en",
    as_json: Json = False,
) -> None:
    """Find the x that gives each measured y, with its interval.

    \b
    Example:
      squarely invert model.json 0.42 0.57
    """
    from squarely.views.summaries.inference import calibration_notes

    found = _load(model).invert(y, level, weights=weights or None)
    if not as_json:
        show(found.summary(lang))
        return
    with speaking(lang):
        for note in calibration_notes(found):
            say(f"Note: {note}")
    show_json(found)


def compare(
    models: Annotated[list[Path], Argument(metavar="MODEL...", help="Model files, from --save.")],
    lang: Lang = "en",
    as_json: Json = False,
) -> None:
    """Compare models of the same rows, with F tests where they are nested.

    \b
    Example:
      squarely compare small.json large.json
    """
    from squarely.linear import hypotheses

    table = hypotheses.compare(*map(_load, models))
    show_json(table.to_dict() | {"file": list(map(str, models))}) if as_json else show(
        table.summary(lang)
    )


def _load(path: Path) -> "Fit":
    from squarely.linear.result import Fit
    from squarely.loading import load

    if not isinstance(fit := load(path), Fit):
        raise OptionError(f"{path} is not a least-squares fit. Save one with `squarely fit`.")
    return fit


invert.settings = {"ignore_unknown_options": True}  # type: ignore[attr-defined]  # for -0.5

COMMANDS = (invert, compare)
