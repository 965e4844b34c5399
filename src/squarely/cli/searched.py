"""`squarely descend`, `squarely ridge` and `squarely lasso`, which search for coefficients."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import command, option

from squarely.cli import options
from squarely.cli.formulas import require_formula
from squarely.cli.outputs import Outputs, refuse_repeats, refuse_unwritable, with_outputs
from squarely.cli.printing import say, show, show_json
from squarely.cli.reading import Reader, with_reader

if TYPE_CHECKING:
    from squarely.linear.searched import Searched

# What --json prints.
_COMMON = ("formula", "terms", "coef", "n", "dropped", "missing", "aliased", "r2", "mse", "rmse")
_PENALISED = ("method", "alpha", "l1_ratio", "standardize", "selected", "cv_mse")
_DESCENT = (
    *("converged", "steps", "epochs", "learning_rate", "momentum", "schedule", "batch_size"),
    *("exact", "least_mse", "gap"),
)


@command
@options.formula
@options.linear
@option("--batch-size", type=int, metavar="ROWS", help="Rows in each step; all if left out.")
@option(
    "--learning-rate", type=float, metavar="X", help="On standardised columns; chosen if left out."
)
@option("--momentum", type=float, metavar="SHARE", help="How much of a step carries into the next.")
@option("--schedule", metavar="constant|decay", help="Whether the rate falls as it goes.")
@option("--max-steps", type=int, metavar="N", help="Give up after so many.")
@option("--tol", type=float, metavar="X", help="How near the end to stop.")
@options.seed("the order of the rows")
@options.path("--history", help="Write each step's loss and coefficients as CSV.")
@with_outputs
@with_reader
def descend(
    formula: str,
    weights: str | None,
    degree: int,
    intercept: bool,
    history: Path | None,
    outputs: Outputs,
    reader: Reader,
    **given: Any,
) -> None:
    """Fit a linear model by gradient descent.

    \b
    Example:
      squarely descend "price ~ area" houses.csv --report descent.html
    """
    from squarely.design import bind
    from squarely.linear.descent import Settings, descend_dataset

    require_formula(formula, reader)
    settings, paths = Settings(**given), outputs.paths
    if history:
        refuse_unwritable("--history", history)
        refuse_repeats(paths := [*paths, history])
    with reader.open(paths) as source:
        if settings.batch_size is None and not outputs.need_rows:
            source.expect_one_pass()
        data = bind(formula, source, degree=degree, intercept=intercept, weights=weights)
        result = descend_dataset(data, settings)
        outputs.write(result, data)
    if history:
        result.history.table().to_csv(history)
    _show(result, outputs, _DESCENT, "history", ("step", "loss", "coef"))


_with_penalty = options.together(
    option(
        "--alpha",
        type=float,
        multiple=True,
        metavar="X",
        help="The penalty's strength. Cross-validated if left out or repeated.",
    ),
    option("--standardize/--no-standardize", default=True, help="Keep units out of the penalty."),
    option("--positive", is_flag=True, help="Allow no negative coefficient."),
    option("--folds", "--cv", default=5, metavar="K", help="The folds of cross-validation."),
    option(
        "--choose",
        default="best",
        metavar="best|1se",
        help="The best alpha, or the largest about as good.",
    ),
    options.seed("each row's fold"),
    option("--cluster", metavar="COL", help="Keep the rows that share it in one fold."),
    options.linear,
    with_outputs,
    with_reader,
)


@command
@options.formula
@_with_penalty
def ridge(**given: Any) -> None:
    """Fit with a penalty that shrinks every coefficient.

    \b
    Example:
      squarely ridge "price ~ ." houses.csv --save model.json
    """
    _penalise(l1_ratio=None, **given)


@command
@options.formula
@option("--l1-ratio", default=1.0, metavar="SHARE", help="Under 1 mixes in ridge: the elastic net.")
@_with_penalty
def lasso(**given: Any) -> None:
    """Fit with a penalty that sets weak coefficients to 0.

    \b
    Example:
      squarely lasso "price ~ ." houses.csv --plot path.png
    """
    _penalise(**given)


def _penalise(
    formula: str,
    l1_ratio: float | None,
    alpha: tuple[float, ...],
    standardize: bool,
    positive: bool,
    folds: int,
    choose: str,
    seed: int,
    cluster: str | None,
    outputs: Outputs,
    reader: Reader,
    **linear: Any,
) -> None:
    from squarely.design import bind
    from squarely.linear.penalised import Penalty, penalise_dataset

    require_formula(formula, reader)
    flags = standardize, positive
    penalty = Penalty(True, 0.0, *flags) if l1_ratio is None else Penalty.mixed(l1_ratio, *flags)
    with reader.open(outputs.paths) as source:
        if cluster is None and not outputs.need_rows:
            source.expect_one_pass()
        data = bind(formula, source, **linear, groups=cluster)
        result = penalise_dataset(data, penalty, list(alpha) or None, folds, choose, seed)
        outputs.write(result, data)
    _show(result, outputs, _PENALISED, "path", ("alphas", "coef", "cv_mse", "cv_se"))


def _show(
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
