"""The help that a user gets who leaves the formula out."""

import os
import shlex
from dataclasses import replace
from typing import TYPE_CHECKING

from click import get_current_context

from squarely.atomic import expanded
from squarely.cli.reading import Reader
from squarely.errors import DataError, FormulaError

if TYPE_CHECKING:
    from squarely.sources.files import FileSource

_LISTED = 100  # columns
_HOLDS = {"number": "numbers", "time": "times", "label": "text"}


def require_formula(formula: str, reader: Reader) -> None:
    """If a file stands where the formula should, list its columns and a formula to try."""
    command, paths = get_current_context().command_path, (formula, *reader.paths)
    # Outside quotes a shell splits a formula at its spaces, and takes ~ for the home folder.
    signs = {"+"} if _has_tilde(formula) else {"~", "～", str(expanded("~"))}
    if not _exists(formula) and any(word in signs and word != paths[-1] for word in reader.paths):
        raise FormulaError(f'Put the formula in quotes: {command} "y ~ a + b" FILE.')
    if _is_formula(formula) or (reader.paths and (_has_tilde(formula) or not _exists(formula))):
        return
    from squarely.formula import suggest
    from squarely.views.text import aligned

    if any(map(_is_formula, paths)):
        raise FormulaError(f'The formula comes first: {command} "y ~ x" FILE.')
    with replace(reader, paths=paths).open() as source:
        kinds = {name: _kind(source, name) for name in source.names[:_LISTED]}
    lines = aligned([["column", *kinds], ["holds", *map(_HOLDS.__getitem__, kinds.values())]], [1])
    if len(source.names) > _LISTED:
        lines.append(f"and {len(source.names) - _LISTED:,} more")
    table, attempt = "\n".join(f"  {line}" for line in lines), suggest(kinds)
    quoted = shlex.quote(attempt) if set(attempt) & set('`"$!\\') else f'"{attempt}"'
    raise FormulaError(
        f"A formula must say what to predict from what. The data has:\n\n{table}\n\n"
        f"Try:  {command} {quoted} {shlex.join(paths)}"
    )


def refuse_formula(reader: Reader) -> None:
    """For a command that predicts no column."""
    if len(reader.paths) > 1 and _is_formula(reader.paths[0]) and "*" not in reader.paths[0]:
        raise FormulaError(
            'This command has no target, so it takes no formula. Choose with --columns "a + b".'
        )


def _is_formula(word: str) -> bool:
    return _has_tilde(word) and not _exists(word)


def _has_tilde(word: str) -> bool:
    return "~" in word.lstrip("~") or "～" in word


def _exists(word: str) -> bool:
    return os.path.exists(expanded(word))  # noqa: PTH110, as pathlib's raises for a long formula


def _kind(source: "FileSource", name: str) -> str:
    try:
        return source.kind(name)
    except DataError:
        return "label"
