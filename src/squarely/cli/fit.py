"""`squarely fit`."""

from typing import TYPE_CHECKING, Any

from click import command, option

from squarely.cli import options
from squarely.cli.formulas import require_formula
from squarely.cli.outputs import Outputs, with_outputs
from squarely.cli.printing import say, show, show_json
from squarely.cli.reading import Reader, with_reader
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


def _whole(text: str) -> int | str:
    """A number if it is one. Anything else is for the library to take or refuse."""
    return int(text) if text.isdecimal() else text.lower()


@command
@options.formula
@options.weights
@option("--degree", type=_whole, default="1", metavar="N|auto", help="Add powers up to this one.")
@options.intercept
@option("--se", default="classical", metavar="KIND", help="classical, or HC0 to HC3.")
@option("--cluster", metavar="COL", help="Cluster the errors by it.")
@option("--by", multiple=True, metavar="COL", help="Fit each group apart.")
@options.test_size
@option("--cv", type=_whole, metavar="K|loo", help="Cross-validate in K folds, or row by row.")
@options.seed("which rows are held out")
@option("--check", is_flag=True, help="Check the model's assumptions.")
@option("--anova", type=int, metavar="1|2", help="Add an ANOVA of this type.")
@option("--vif", is_flag=True, help="Add variance inflation factors.")
@option("--standardized", is_flag=True, help="Add standardised coefficients.")
@option("--test", metavar="EQUATIONS", help='Test a hypothesis, such as "a = b".')
@option("--one-pass", is_flag=True, help="Leave out MAE, to save a pass.")
@with_outputs
@with_reader
def fit(
    formula: str,
    weights: str | None,
    degree: Any,
    intercept: bool,
    se: str,
    cluster: str | None,
    by: tuple[str, ...],
    test_size: float | None,
    cv: Any,
    seed: int,
    one_pass: bool,
    outputs: Outputs,
    reader: Reader,
    **extras: Any,
) -> None:
    """Fit a linear model by least squares.

    \b
    Example:
      squarely fit "price ~ area + district" houses.csv --cv 5 --save model.json
    """
    from squarely.design import bind
    from squarely.linear.least_squares import AUTO, fit_dataset, fit_validated
    from squarely.linear.robust import kind_of_errors

    require_formula(formula, reader)
    kind, auto = kind_of_errors(se, cluster is not None), degree == AUTO
    validated = auto or test_size is not None or cv is not None
    if by:
        _refuse_for_groups(kind != "classical" or validated or any(extras.values()), outputs)
    with reader.open(outputs.paths) as source:
        rereads = kind != "classical" or validated or extras["check"] or outputs.need_rows
        if (one_pass or by) and not rereads:
            source.expect_one_pass()
        shape: dict[str, Any] = {"degree": 1 if auto else degree, "intercept": intercept}
        data = bind(formula, source, **shape, weights=weights, groups=list(by) or cluster)
        if by:
            _fit_groups(data, outputs)
            return
        if validated:
            result, data = fit_validated(data, kind, auto, test_size, cv, seed)
        else:
            result = fit_dataset(data, kind)
        scores = result.validation.training if result.validation else None
        scores = scores or (None if one_pass else result.score_on(data))
        more = _extras(result, data, **extras)
        outputs.write(result, data)
    show_fit(result, outputs.lang, outputs.as_json, scores, **more)


def show_fit(
    result: "Fit", lang: str, as_json: bool, scores: "Scores | None" = None, **more: Any
) -> None:
    """The summary or its JSON, and then `more` results."""
    from squarely.views.summaries.linear import dropped_note

    if as_json:
        if result.dropped:
            say(f"Note: {dropped_note(result)}")
        show_json(_figures(result, scores) | more)
    else:
        summary = result.summary(lang, scores=scores, reading=False)
        show("\n\n".join([summary, *(each.summary(lang) for each in more.values())]))


def _figures(result: "Fit", scores: "Scores | None") -> dict[str, Any]:
    ends = result.conf_int()
    return {name: getattr(result, name) for name in _FIGURES} | {
        "mae": scores and scores.mae,
        "conf_int": {"lower": ends["lower"], "upper": ends["upper"]},
        "target": str(result.design.formula.target),
    }


def _extras(
    result: "Fit",
    data: "Dataset",
    anova: int | None,
    vif: bool,
    standardized: bool,
    test: str | None,
    check: bool,
) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if anova is not None:
        found["anova"] = result.anova(anova)
    if vif:
        found["vif"] = result.vif()
    if standardized:
        found["standardized"] = result.standardized()
    if test is not None:
        found["test"] = result.test(test)
    if check:
        from squarely.linear.checks import check_on

        found["check"] = check_on(result, data)
    return found


def _refuse_for_groups(more_than_a_fit: bool, outputs: Outputs) -> None:
    if more_than_a_fit:
        raise OptionError(
            "--by gives each group a plain fit: it goes with no other kind of errors, validation, "
            "check or table. Leave those out, or fit one group's rows on their own."
        )
    if outputs.save:
        raise OptionError(
            "A model file holds one fit, and --by makes one for each group. To save a model that "
            'predicts as they do, leave out --by and write "y ~ C(group) * (a + b)". To save one '
            'group\'s fit, use Python: squarely.fit_groups(...)["A"].save(path).'
        )


def _fit_groups(data: "Dataset", outputs: Outputs) -> None:
    from squarely.linear.groups import Groups

    groups = Groups(data)
    outputs.write(groups, data)
    if not outputs.as_json:
        show(groups.summary(outputs.lang, reading=False))
        return
    fits = [{"group": key, **_figures(fit, None)} for key, fit in groups.items()]
    failed = [{"group": key, "reason": reason} for key, reason in groups.failed.items()]
    show_json({"by": groups.by, "groups": fits, "failed": failed, "ungrouped": groups.ungrouped})
