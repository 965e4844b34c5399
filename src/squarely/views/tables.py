"""A `Table` as a block of a document, and as Markdown."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from squarely.language import later, said, sentences, speaking, tr
from squarely.tables import Table, label
from squarely.views.blocks import Grid
from squarely.views.text import number, p_value, safe

_SHOWN = 200  # rows, past which only the first and last few are

# In English a heading is the name to index by. A column may also be named with `later`.
_HEADINGS: dict[str, str] = {
    name: name
    for name in (
        *(later("term"), later("coef"), later("std_err"), later("lower"), later("upper")),
        *(later("df"), later("sum_sq"), later("mean_sq"), later("vif"), later("adjusted")),
        *(later("row"), later("fit"), later("extrapolated")),
    )
}
_TERMS: dict[str, str] = {name: name for name in (later("Intercept"), later("Residuals"))}


def grid(table: Table) -> Grid:
    """With headings, figures and the note as a reader should see them; shortened if it is long."""
    if len(table) <= _SHOWN:
        rows, note = _rows(table, range(len(table))), table.note
    else:
        rows = [*_rows(table, range(10)), ["…"] * len(table.columns), *_rows(table, range(-5, 0))]
        shortened = tr("{rows:,} rows; to_csv and to_frame give them all.", rows=len(table))
        note = sentences(shortened, table.note)
    left = [
        at
        for at, name in enumerate(table.columns)
        if any(isinstance(each, str | tuple) for each in table[name][:_SHOWN].tolist())
    ]
    return Grid(_headings(table), rows, note, left)


def markdown(table: Table, lang: str) -> str:
    def line(cells: Iterable[str]) -> str:
        escaped = (re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", safe(each)) for each in cells)
        return f"| {' | '.join(escaped)} |"

    rule = "|" + "|".join([":--", *["--:"] * (len(table.columns) - 1)]) + "|"
    with speaking(lang):
        rows = map(line, _rows(table, range(len(table))))
        return "\n".join([line(_headings(table)), rule, *rows])


def cell(column: str, value: Any) -> str:
    if isinstance(value, float):
        return p_value(value) if column == "p" and not math.isnan(value) else number(value)
    if isinstance(value, bool) and column == "extrapolated":
        return tr("True") if value else tr("False")
    if isinstance(value, str):
        return said(_TERMS.get(value, value) if column == "term" else value)
    return "" if value is None else label(value)


def _headings(table: Table) -> list[str]:
    return [said(_HEADINGS.get(name, name)) for name in table.columns]


def _rows(table: Table, rows: range) -> list[Sequence[str]]:
    columns = ([cell(name, v) for v in table[name][rows].tolist()] for name in table.columns)
    return list(zip(*columns, strict=True))
