"""The commands of the classic models. Each passes its options to the function of its name."""

from contextlib import suppress
from importlib import import_module
from typing import Any

from click import command, option

from squarely.cli import options
from squarely.cli.formulas import refuse_formula, require_formula
from squarely.cli.outputs import Outputs, with_outputs
from squarely.cli.printing import say, show, show_json
from squarely.cli.reading import Reader, with_reader

_SAME_VARIANCE = "Give every column the same variance first."

_task = option("--task", metavar="KIND", help="classification or regression, if either would do.")
_with_formula = options.together(
    options.formula,
    options.test_size,
    option("--cv", type=int, metavar="K", help="Cross-validate in K folds."),
    options.seed("which rows are held out"),
    with_outputs,
    with_reader,
)
_with_columns = options.together(
    option(
        "--columns",
        metavar="TERMS",
        help='Such as "a,b", "log(a) + b" or ". - id"; all the numbers if left out.',
    ),
    option("--standardize/--no-standardize", default=False, help=_SAME_VARIANCE),
    with_outputs,
    with_reader,
)


@command
@option("--l2", default=0.0, metavar="X", help="A penalty on the coefficients, such as 1.")
@option("--standardize/--no-standardize", default=True, help="Keep units out of the penalty.")
@options.linear
@_with_formula
def logistic(**given: Any) -> None:
    """Predict a class, and its probability, by logistic regression.

    \b
    Example:
      squarely logistic "district ~ price + area" houses.csv --l2 1 --cv 5
    """
    _supervised("logistic", {}, **given)


@command
@option("-k", "--k", default=5, metavar="N", help="How many neighbours.")
@option("--weights", default="uniform", metavar="uniform|distance", help="Whether nearer is more.")
@option("--standardize/--no-standardize", default=True, help=_SAME_VARIANCE)
@_task
@_with_formula
def knn(**given: Any) -> None:
    """Predict a class or a number from the most similar rows.

    \b
    Example:
      squarely knn "district ~ price + area" houses.csv -k 7 --cv 5
    """
    _supervised("knn", {}, **given)


@command
@option("--max-depth", type=int, metavar="N", help="The most questions to ask of a row.")
@option("--max-leaves", type=int, metavar="N", help="The most rules to have.")
@option("--min-leaf", default=1, metavar="N", help="The fewest rows in a leaf.")
@option("--min-split", default=2, metavar="N", help="The fewest rows to split.")
@option("--criterion", metavar="gini|entropy", help="For classes; gini if left out.")
@option("--rules", is_flag=True, help="Show every rule, not only the largest.")
@options.weights
@_task
@_with_formula
def tree(rules: bool, **given: Any) -> None:
    """Predict a class or a number by a decision tree, shown as rules.

    \b
    Example:
      squarely tree "price ~ area + district" houses.csv --max-depth 3 --cv 5
    """
    _supervised("tree", {"rules": None} if rules else {}, **given)


@command
@option("-k", "--k", type=int, required=True, metavar="N", help="How many clusters.")
@option("--restarts", default=10, metavar="N", help="Starts to try; the best is kept.")
@option("--max-steps", default=300, metavar="N", help="The most steps from a start.")
@options.seed("the starts")
@_with_columns
def kmeans(**given: Any) -> None:
    """Group similar rows into clusters, by k-means.

    \b
    Example:
      squarely kmeans houses.csv -k 3 --standardize --plot clusters.png
    """
    _unsupervised("kmeans", **given)


def _number(text: str) -> int | float | str:
    """Anything that is not one is for the library to refuse."""
    with suppress(ValueError):
        return int(text) if text.isdecimal() else float(text)
    return text


@command
@option("-k", "--k", type=_number, metavar="N|SHARE", help="Components, or variance such as 0.9.")
@_with_columns
def pca(**given: Any) -> None:
    """Find the few directions in which the columns vary most.

    \b
    Example:
      squarely pca houses.csv -k 2 --standardize --plot scree.png
    """
    _unsupervised("pca", **given)


def _supervised(
    kind: str, shown: dict[str, Any], formula: str, outputs: Outputs, reader: Reader, **given: Any
) -> None:
    """`shown` has the options of the model's summary."""
    require_formula(formula, reader)
    with reader.open(outputs.paths) as source:
        model = _function(kind)(formula, source, **given)
        data, scores = model.fitted_rows(source), model.validation and model.validation.training
        if not scores and not model.remembers:
            scores = model.score_on(data)
        outputs.write(model, data)
    _show(model, outputs, shown, scores=scores)


def _unsupervised(kind: str, outputs: Outputs, reader: Reader, **given: Any) -> None:
    from squarely.models.tasks import left_out
    from squarely.views.summaries.linear import some

    refuse_formula(reader)
    with reader.open(outputs.paths) as source:
        model = _function(kind)(source, **given)
        outputs.write(model, data := model.fitted_rows(source))
    if given["columns"] is None and (others := left_out(data)):
        say(f"Note: left out, for not being numbers: {some(others)}. --columns chooses others.")
    _show(model, outputs, {})


def _function(kind: str) -> Any:
    return getattr(import_module(f"squarely.models.{kind}"), kind)


def _show(model: Any, outputs: Outputs, shown: dict[str, Any], **more: Any) -> None:
    from squarely.views.summaries.classic import dropped_note

    if not outputs.as_json:
        show(model.summary(outputs.lang, reading=False, **shown, **more))
        return
    if model.dropped:
        say(f"Note: {dropped_note(model)}")
    show_json(model.to_dict() | more)
