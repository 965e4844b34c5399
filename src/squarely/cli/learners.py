"""`squarely knn`, `squarely tree` and `squarely kmeans`."""

from typing import Annotated

from typer import Option

from squarely.cli.formulas import Formula, Weights
from squarely.cli.modelling import Columns, Holdout, Task, supervised, unsupervised, with_holdout
from squarely.cli.outputs import Outputs, with_outputs
from squarely.cli.reading import Files, Reader, with_reader

Standardize = Annotated[bool, Option(help="Whether to give every column the same variance first.")]


@with_reader
@with_outputs
@with_holdout
def knn(
    formula: Formula,
    files: Files = None,
    *,
    k: Annotated[int, Option("-k", "--k", metavar="N", help="How many neighbours.")] = 5,
    weights: Annotated[
        str, Option(metavar="KIND", help="uniform, or distance to count nearer rows for more.")
    ] = "uniform",
    standardize: Standardize = True,
    task: Task = None,
    holdout: Holdout,
    outputs: Outputs,
    reader: Reader,
) -> None:
    """Predict a class or a number from the most similar rows.

    \b
    Example:
      squarely knn "species ~ length + width" flowers.csv -k 7 --cv 5
    """
    options = {"k": k, "weights": weights, "standardize": standardize, "task": task}
    supervised("knn", formula, files, holdout, outputs, reader, **options)


@with_reader
@with_outputs
@with_holdout
def tree(
    formula: Formula,
    files: Files = None,
    *,
    max_depth: Annotated[
        int | None, Option(metavar="N", help="The most questions to ask of a row.")
    ] = None,
    max_leaves: Annotated[int | None, Option(metavar="N", help="The most rules to have.")] = None,
    min_leaf: Annotated[int, Option(metavar="N", help="The fewest rows in a leaf.")] = 1,
    min_split: Annotated[int, Option(metavar="N", help="The fewest rows to split.")] = 2,
    criterion: Annotated[
        str | None, Option(metavar="KIND", help="For classes: gini (the default) or entropy.")
    ] = None,
    rules: Annotated[
        bool, Option("--rules", help="Show every rule, not only the largest.")
    ] = False,
    weights: Weights = None,
    task: Task = None,
    holdout: Holdout,
    outputs: Outputs,
    reader: Reader,
) -> None:
    """Predict a class or a number by a decision tree, shown as rules.

    \b
    Example:
      squarely tree "passed ~ hours + school" exams.csv --max-depth 3 --cv 5
    """
    limits = {"max_leaves": max_leaves, "min_leaf": min_leaf, "min_split": min_split}
    options = {"max_depth": max_depth, "criterion": criterion, "weights": weights, "task": task}
    shown = {"rules": None} if rules else {}
    supervised("tree", formula, files, holdout, outputs, reader, shown, **limits, **options)


@with_reader
@with_outputs
def kmeans(
    files: Files = None,
    *,
    k: Annotated[int, Option("-k", "--k", metavar="N", help="How many clusters.")],
    columns: Columns = None,
    standardize: Standardize = False,
    restarts: Annotated[int, Option(metavar="N", help="Starts to try; the best is kept.")] = 10,
    max_steps: Annotated[int, Option(metavar="N", help="The most steps from a start.")] = 300,
    seed: Annotated[int, Option(metavar="N", help="Decides the starts.")] = 0,
    outputs: Outputs,
    reader: Reader,
) -> None:
    """Group similar rows into clusters, by k-means.

    \b
    Example:
      squarely kmeans customers.csv -k 3 --standardize --plot clusters.png
    """
    options = {"standardize": standardize, "restarts": restarts, "max_steps": max_steps}
    unsupervised("kmeans", files, columns, outputs, reader, k=k, seed=seed, **options)


COMMANDS = (knn, tree, kmeans)
