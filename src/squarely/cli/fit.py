"""`squarely fit`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from squarely.cli.formulas import Formula, Intercept, Save, Weights, require_formula
from squarely.cli.reading import Files, Json, Reader, with_reader
from squarely.cli.running import say, show, show_json

if TYPE_CHECKING:
    from squarely.linear.result import Fit
    from squarely.scores import Scores

_FIGURES = (
    *("formula", "terms", "coef", "std_err", "t", "p", "n", "dropped", "missing", "aliased", "se"),
    *("df_resid", "sigma", "r2", "adj_r2", "mse", "rmse", "f", "f_p", "loglik", "aic", "bic"),
)


@with_reader
def fit(
    formula: Formula,
    files: Files = None,
    *,
    weights: Weights = None,
    degree: Annotated[int, Option(help="Add powers and products up to this degree.")] = 1,
    intercept: Intercept = True,
    se: Annotated[str, Option(metavar="KIND", help="classical, or HC0 to HC3.")] = "classical",
    cluster: Annotated[str | None, Option(metavar="COL", help="Cluster the errors by it.")] = None,
    one_pass: Annotated[bool, Option("--one-pass", help="Read once, and leave out MAE.")] = False,
    save: Save = None,
    as_json: Json = False,
    reader: Reader,
) -> None:
    """Fit a linear model by least squares.

    \b
    Example:
      squarely fit "price ~ area + district" houses.csv --save model.json
    """
    from squarely.design import bind
    from squarely.linear.least_squares import fit_dataset
    from squarely.linear.robust import kind_of_errors
    from squarely.views.summaries import linear as summary

    require_formula("fit", formula, files, reader)
    kind = kind_of_errors(se, cluster is not None)
    with reader.open(files, [save]) as source:
        if one_pass and kind == "classical":
            source.expect_one_pass()
        data = bind(
            formula, source, degree=degree, intercept=intercept, weights=weights, groups=cluster
        )
        result = fit_dataset(data, kind)
        scores = None if one_pass else result.score_on(data)
    if save:
        result.save(save)
    if not as_json:
        show(summary.fit(result, scores, reading=False))
        return
    if result.dropped:
        say(f"Note: {summary.dropped_note(result)}")
    show_json(figures(result, scores))


def figures(result: "Fit", scores: "Scores | None") -> dict[str, Any]:
    ends = result.conf_int()
    return {name: getattr(result, name) for name in _FIGURES} | {
        "mae": scores and scores.mae,
        "conf_int": {"lower": ends["lower"], "upper": ends["upper"]},
        "target": str(result.design.formula.target),
        "notes": result.notes,
    }


COMMANDS = (fit,)
