"""`squarely logistic` and `squarely pca`, and the commands of the other classic models."""

from typing import Annotated

from typer import Option

from squarely.cli import learners
from squarely.cli.formulas import Formula, Intercept, Weights
from squarely.cli.modelling import Columns, Holdout, supervised, unsupervised, with_holdout
from squarely.cli.outputs import Outputs, with_outputs
from squarely.cli.penalised import Degree
from squarely.cli.reading import Files, Reader, with_reader


@with_reader
@with_outputs
@with_holdout
def logistic(
    formula: Formula,
    files: Files = None,
    *,
    l2: Annotated[
        float, Option(metavar="X", help="A penalty on the standardised coefficients, such as 1.")
    ] = 0.0,
    standardize: Annotated[bool, Option(help="Whether units are kept out of the penalty.")] = True,
    weights: Weights = None,
    degree: Degree = 1,
    intercept: Intercept = True,
    holdout: Holdout,
    outputs: Outputs,
    reader: Reader,
) -> None:
    """Predict a class, and its probability, by logistic regression.

    \b
    Example:
      squarely logistic "passed ~ hours + school" exams.csv --cv 5
    """
    options = {"l2": l2, "standardize": standardize, "degree": degree, "intercept": intercept}
    supervised("logistic", formula, files, holdout, outputs, reader, weights=weights, **options)


@with_reader
@with_outputs
def pca(
    files: Files = None,
    *,
    k: Annotated[
        str | None,
        Option(
            "-k", "--k", metavar="N|SHARE", help="Components, or variance such as 0.9, to keep."
        ),
    ] = None,
    columns: Columns = None,
    standardize: Annotated[
        bool, Option("--standardize", help="Give every column the same variance first.")
    ] = False,
    outputs: Outputs,
    reader: Reader,
) -> None:
    """Find the few directions in which the columns vary most.

    \b
    Example:
      squarely pca measurements.csv -k 2 --standardize --plot scree.png
    """
    unsupervised("pca", files, columns, outputs, reader, k=_number(k), standardize=standardize)


def _number(text: str | None) -> object:
    """Anything that is not one is for the library to refuse."""
    try:
        return text and (int(text) if text.isdecimal() else float(text))
    except ValueError:
        return text


COMMANDS = (logistic, *learners.COMMANDS, pca)
