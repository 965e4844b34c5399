"""`squarely ridge` and `squarely lasso`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from squarely.cli.formulas import Formula, Intercept, Weights, require_formula
from squarely.cli.outputs import Outputs, with_outputs
from squarely.cli.reading import Files, Reader, with_options, with_reader
from squarely.cli.running import say, show, show_json

if TYPE_CHECKING:
    from squarely.linear.searched import Searched

Degree = Annotated[int, Option(metavar="N", help="Add powers and products up to this degree.")]

_COMMON = ("formula", "terms", "coef", "n", "dropped", "missing", "aliased", "r2", "mse", "rmse")
_FIGURES = ("method", "alpha", "l1_ratio", "standardize", "selected", "cv_mse")


@dataclass(frozen=True)
class Choices:
    """What both commands take."""

    alpha: Annotated[
        list[float] | None,
        Option(
            metavar="X", help="The penalty's strength. Cross-validated if left out or repeated."
        ),
    ] = None
    standardize: Annotated[bool, Option(help="Whether units are kept out of the penalty.")] = True
    positive: Annotated[bool, Option("--positive", help="Allow no negative coefficient.")] = False
    folds: Annotated[
        int, Option("--folds", "--cv", metavar="K", help="The folds of cross-validation.")
    ] = 5
    choose: Annotated[
        str, Option(metavar="best|1se", help="The best alpha, or the largest about as good.")
    ] = "best"
    seed: Annotated[int, Option(metavar="N", help="Deals the rows to the folds.")] = 0
    cluster: Annotated[
        str | None, Option(metavar="COL", help="Keep the rows that share it in one fold.")
    ] = None
    weights: Weights = None
    degree: Degree = 1
    intercept: Intercept = True


with_choices = with_options(Choices, "choices")


@with_reader
@with_outputs
@with_choices
def ridge(
    formula: Formula, files: Files = None, *, choices: Choices, outputs: Outputs, reader: Reader
) -> None:
    """Fit with a penalty that shrinks every coefficient.

    \b
    Example:
      squarely ridge "price ~ ." houses.csv --save model.json
    """
    require_formula("ridge", formula, files, reader)
    _fit(formula, files, None, choices, outputs, reader)


@with_reader
@with_outputs
@with_choices
def lasso(
    formula: Formula,
    files: Files = None,
    *,
    l1_ratio: Annotated[
        float, Option(metavar="SHARE", help="Under 1 mixes in ridge: the elastic net.")
    ] = 1.0,
    choices: Choices,
    outputs: Outputs,
    reader: Reader,
) -> None:
    """Fit with a penalty that sets weak coefficients to 0.

    \b
    Example:
      squarely lasso "price ~ ." houses.csv --plot path.png
    """
    require_formula("lasso", formula, files, reader)
    _fit(formula, files, l1_ratio, choices, outputs, reader)


def _fit(
    formula: str,
    files: list[str] | None,
    l1_ratio: float | None,
    choices: Choices,
    outputs: Outputs,
    reader: Reader,
) -> None:
    from squarely.design import bind
    from squarely.linear.penalised import Penalty, penalise_dataset

    flags = choices.standardize, choices.positive
    penalty = Penalty(True, 0.0, *flags) if l1_ratio is None else Penalty.mixed(l1_ratio, *flags)
    with reader.open(files, outputs.paths) as source:
        if choices.cluster is None and not outputs.need_rows:
            source.expect_one_pass()
        options = {name: getattr(choices, name) for name in ("degree", "intercept", "weights")}
        data = bind(formula, source, **options, groups=choices.cluster)
        result = penalise_dataset(
            data, penalty, choices.alpha or None, choices.folds, choices.choose, choices.seed
        )
        outputs.write(result, data)
    show_model(result, outputs, _FIGURES, "path", ("alphas", "coef", "cv_mse", "cv_se"))


def show_model(
    result: "Searched", outputs: Outputs, figures: tuple[str, ...], part: str, of: tuple[str, ...]
) -> None:
    """The summary; or as JSON the common figures, these `figures`, and some arrays `of` a part."""
    from squarely.views.summaries.linear import dropped_note

    if not outputs.as_json:
        show(result.summary(outputs.lang, reading=False))
        return
    if result.dropped:
        say(f"Note: {dropped_note(result)}")
    values = {name: getattr(result, name) for name in (*_COMMON, *figures, "notes")}
    values["target"] = str(result.design.formula.target)
    show_json(values | {part: {name: getattr(getattr(result, part), name) for name in of}})


COMMANDS = (ridge, lasso)
