"""`squarely explain`."""

from typing import Any

from click import command

from squarely.cli import options
from squarely.cli.formulas import require_formula
from squarely.cli.printing import show
from squarely.cli.reading import Reader, with_reader


@command
@options.formula
@options.linear
@options.lang
@with_reader
def explain(formula: str, lang: str, reader: Reader, **linear: Any) -> None:
    """Show the working of a fit, step by step, with your own numbers.

    \b
    Example:
      squarely explain "dist ~ speed" cars.csv --lang zh
    """
    from squarely.design import bind
    from squarely.linear.least_squares import fit_dataset

    require_formula(formula, reader)
    with reader.open() as source:
        data = bind(formula, source, **linear)
        working = fit_dataset(data).explain(data, lang=lang)
    show(working)
