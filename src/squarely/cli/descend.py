"""`squarely descend`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from squarely.cli.formulas import Formula, Intercept, Weights, require_formula
from squarely.cli.outputs import Outputs, with_outputs
from squarely.cli.penalised import Degree, show_model
from squarely.cli.reading import Files, Reader, with_reader
from squarely.errors import OptionError

_FIGURES = (
    *("converged", "steps", "epochs", "learning_rate", "momentum", "schedule", "batch_size"),
    *("exact", "least_mse", "gap"),
)


@with_reader
@with_outputs
def descend(
    formula: Formula,
    files: Files = None,
    *,
    weights: Weights = None,
    degree: Degree = 1,
    intercept: Intercept = True,
    batch_size: Annotated[
        int | None, Option(metavar="ROWS", help="Rows in each step; all of them if left out.")
    ] = None,
    learning_rate: Annotated[
        float | None, Option(metavar="RATE", help="On standardised columns; chosen if left out.")
    ] = None,
    momentum: Annotated[
        float | None, Option(metavar="SHARE", help="How much of a step carries into the next.")
    ] = None,
    schedule: Annotated[
        str | None, Option(metavar="constant|decay", help="Whether the rate falls as it goes.")
    ] = None,
    max_steps: Annotated[int | None, Option(metavar="N", help="Give up after so many.")] = None,
    tol: Annotated[float | None, Option(metavar="X", help="How near the end to stop.")] = None,
    seed: Annotated[int, Option(metavar="N", help="Decides the order of the rows.")] = 0,
    history: Annotated[
        Path | None, Option(metavar="FILE", help="Write each step's loss and coefficients as CSV.")
    ] = None,
    outputs: Outputs,
    reader: Reader,
) -> None:
    """Fit a linear model by gradient descent.

    \b
    Example:
      squarely descend "price ~ area" houses.csv --report descent.html
    """
    from squarely.design import bind
    from squarely.linear.descent import Settings, descend_dataset

    require_formula("descend", formula, files, reader)
    settings = Settings(batch_size, learning_rate, momentum, schedule, max_steps, tol, seed)
    history = history and history.expanduser()
    if history and history.resolve() in [path.resolve() for path in outputs.paths]:
        raise OptionError("--history has the name of another output. Give it its own.")
    with reader.open(files, [*outputs.paths, history]) as source:
        if batch_size is None and not outputs.need_rows:
            source.expect_one_pass()
        data = bind(formula, source, degree=degree, intercept=intercept, weights=weights)
        result = descend_dataset(data, settings)
        outputs.write(result, data)
    if history:
        result.history.table().to_csv(history)
    show_model(result, outputs, _FIGURES, "history", ("step", "loss", "coef"))


COMMANDS = (descend,)
