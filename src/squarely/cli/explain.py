"""`squarely explain`."""

from typing import Annotated

from typer import Option

from squarely.cli.formulas import Formula, Intercept, Weights, require_formula
from squarely.cli.outputs import Lang
from squarely.cli.reading import Files, Reader, with_reader
from squarely.cli.running import show
from squarely.language import speaking


@with_reader
def explain(
    formula: Formula,
    files: Files = None,
    *,
    weights: Weights = None,
    degree: Annotated[int, Option(help="Add powers and products up to this degree.")] = 1,
    intercept: Intercept = True,
    lang: Lang = "en",
    reader: Reader,
) -> None:
    """Show the working of a fit, step by step, with your own numbers.

    \b
    Example:
      squarely explain "dist ~ speed" cars.csv --lang zh
    """
    from squarely.design import bind
    from squarely.linear.least_squares import fit_dataset

    require_formula("explain", formula, files, reader)
    with speaking(lang), reader.open(files) as source:
        data = bind(formula, source, degree=degree, intercept=intercept, weights=weights)
        working = fit_dataset(data).explain(data, lang=lang)
    show(working)


COMMANDS = (explain,)
