"""The formula argument, and the help that a user gets who leaves it out."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from squarely.cli.reading import Reader
from squarely.errors import DataError, FormulaError

Formula = Annotated[str, Argument(metavar="FORMULA", help='Such as "price ~ area + district".')]
Weights = Annotated[str | None, Option(metavar="COL", help="A column of weights for the rows.")]
Intercept = Annotated[bool, Option(help="Whether the model has an intercept.")]
Save = Annotated[Path | None, Option(metavar="FILE", help="Save the model as JSON.")]


def require_formula(
    command: str, formula: str, files: Sequence[str] | None, reader: Reader
) -> None:
    """If a file stands where the formula should, list its columns and a formula to try."""
    has_tilde = "~" in formula.lstrip("~") or "～" in formula
    if files and (has_tilde or not Path(formula).expanduser().exists()):
        return
    if has_tilde and not Path(formula).exists():
        return
    from squarely.formula import suggest
    from squarely.views.text import aligned

    paths = [formula, *(files or [])]
    if any("~" in each.lstrip("~") and not Path(each).exists() for each in paths):
        raise FormulaError(f'The formula comes first: squarely {command} "y ~ x" FILE.')
    with reader.open(paths) as source:
        kinds = {}
        for name in source.names[:100]:
            try:
                kinds[name] = source.kind(name)
            except DataError:
                kinds[name] = "label"
    holds = [
        {"number": "numbers", "time": "times", "label": "text"}[kind] for kind in kinds.values()
    ]
    table = "\n".join(
        f"  {line}" for line in aligned([["column", *kinds], ["holds", *holds]], left=[1])
    )
    more = f"\n  and {len(source.names) - 100:,} more" * (len(source.names) > 100)
    attempt = suggest(list(kinds), kinds)
    quoted = shlex.quote(attempt) if set(attempt) & set('`"$!\\') else f'"{attempt}"'
    raise FormulaError(
        f"A formula must say what to predict from what. The data has:\n\n{table}{more}\n\n"
        f"Try:  squarely {command} {quoted} {shlex.join(paths)}"
    )
