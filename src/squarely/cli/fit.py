"""`squarely fit`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from squarely.cli.formulas import Formula, Intercept, Weights, require_formula
from squarely.cli.outputs import Outputs, with_outputs
from squarely.cli.reading import Files, Reader, with_reader
from squarely.cli.running import say, show, show_json
from squarely.errors import OptionError

if TYPE_CHECKING:
    from squarely.design import Dataset
    from squarely.linear.result import Fit
    from squarely.scores import Scores

_FIGURES = (
    *("formula", "terms", "coef", "std_err", "t", "p", "n", "dropped", "missing", "aliased", "se"),
    *("df_resid", "sigma", "r2", "adj_r2", "mse", "rmse", "f", "f_p", "loglik", "aic", "bic"),
    *("validation", "degrees", "notes"),
)


@with_reader
@with_outputs
def fit(
    formula: Formula,
    files: Files = None,
    *,
    weights: Weights = None,
    degree: Annotated[
        str, Option(metavar="N|auto", help="Add powers and products up to this degree.")
    ] = "1",
    intercept: Intercept = True,
    se: Annotated[str, Option(metavar="KIND", help="classical, or HC0 to HC3.")] = "classical",
    cluster: Annotated[str | None, Option(metavar="COL", help="Cluster the errors by it.")] = None,
    by: Annotated[list[str] | None, Option(metavar="COL", help="Fit each group apart.")] = None,
    test_size: Annotated[
        float | None, Option(metavar="SHARE", help="Hold out rows to score on, such as 0.2.")
    ] = None,
    cv: Annotated[
        str | None, Option(metavar="K|loo", help="Cross-validate in K folds, or row by row.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Decides which rows are held out.")] = 0,
    check: Annotated[bool, Option("--check", help="Check the model's assumptions.")] = False,
    anova: Annotated[int | None, Option(metavar="1|2", help="Add an ANOVA of this type.")] = None,
    vif: Annotated[bool, Option("--vif", help="Add variance inflation factors.")] = False,
    standardized: Annotated[
        bool, Option("--standardized", help="Add standardised coefficients.")
    ] = False,
    test: Annotated[
        str | None, Option(metavar="EQUATIONS", help='Test a hypothesis, such as "a = b".')
    ] = None,
    one_pass: Annotated[bool, Option("--one-pass", help="Leave out MAE, to save a pass.")] = False,
    outputs: Outputs,
    reader: Reader,
) -> None:
    """Fit a linear model by least squares.

    \b
    Example:
      squarely fit "price ~ area + district" houses.csv --cv 5 --save model.json
    """
    from squarely.design import bind
    from squarely.linear.least_squares import AUTO, fit_dataset, fit_validated
    from squarely.linear.robust import kind_of_errors

    require_formula("fit", formula, files, reader)
    kind, auto = kind_of_errors(se, cluster is not None), degree == AUTO
    validated = auto or test_size is not None or cv is not None
    if by and (kind != "classical" or validated or check or anova or vif or standardized or test):
        raise OptionError(
            "--by gives each group a plain fit: it goes with no other kind of errors, validation, "
            "check or table. Leave those out, or fit one group's rows on their own."
        )
    if by and outputs.save:
        raise OptionError("A model file holds one fit. Leave out --save, or --by.")
    with reader.open(files, outputs.paths) as source:
        rereads = kind != "classical" or validated or check or outputs.need_rows
        if (one_pass or by) and not rereads:
            source.expect_one_pass()
        options: dict[str, Any] = {"degree": 1 if auto else _whole(degree), "weights": weights}
        data = bind(formula, source, **options, intercept=intercept, groups=by or cluster)
        if by:
            _fit_groups(data, outputs)
            return
        if validated:
            result, data = fit_validated(data, kind, auto, test_size, _whole(cv), seed)
        else:
            result = fit_dataset(data, kind)
        scores = result.validation.training if result.validation else None
        scores = scores or (None if one_pass else result.score_on(data))
        more = {
            "anova": anova is not None and result.anova(anova),
            "vif": vif and result.vif(),
            "standardized": standardized and result.standardized(),
            "test": test is not None and result.test(test),
            "check": check and _check(result, data),
        }
        outputs.write(result, data)
    show_fit(result, scores, outputs, {k: each for k, each in more.items() if each is not False})


def show_fit(
    result: "Fit", scores: "Scores | None", outputs: Outputs, more: dict[str, Any]
) -> None:
    """The summary or its JSON, and then `more` results."""
    from squarely.views.summaries.linear import dropped_note

    if outputs.as_json:
        if result.dropped:
            say(f"Note: {dropped_note(result)}")
        show_json(figures(result, scores) | more)
    else:
        summary = result.summary(outputs.lang, scores=scores, reading=False)
        show("\n\n".join([summary, *(each.summary(outputs.lang) for each in more.values())]))


def figures(result: "Fit", scores: "Scores | None") -> dict[str, Any]:
    ends = result.conf_int()
    return {name: getattr(result, name) for name in _FIGURES} | {
        "mae": scores and scores.mae,
        "conf_int": {"lower": ends["lower"], "upper": ends["upper"]},
        "target": str(result.design.formula.target),
    }


def _whole(text: str | None) -> Any:
    """A number if it is one. Anything else is for the library to take or refuse."""
    return int(text) if text and text.isdecimal() else text


def _check(result: "Fit", data: "Dataset") -> Any:
    from squarely.linear.checks import check_on

    return check_on(result, data)


def _fit_groups(data: "Dataset", outputs: Outputs) -> None:
    from squarely.linear.groups import Groups

    groups = Groups(data)
    outputs.write(groups, data)
    if not outputs.as_json:
        show(groups.summary(outputs.lang, reading=False))
        return
    fits = [{"group": key, **figures(fit, None)} for key, fit in groups.items()]
    failed = [{"group": key, "reason": reason} for key, reason in groups.failed.items()]
    show_json({"by": groups.by, "groups": fits, "failed": failed, "ungrouped": groups.ungrouped})


COMMANDS = (fit,)
