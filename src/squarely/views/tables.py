"""Tables as aligned text and as Markdown."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from rich.cells import cell_len, chop_cells

from squarely.tables import Table
from squarely.views.text import WIDTH, number, p_value, pad, paragraph, safe

_SHOWN = 200  # rows, past which only the first and last few are


def text(table: Table) -> str:
    rows = range(len(table)) if len(table) <= _SHOWN else [*range(10), *range(-5, 0)]
    columns = {name: [cell(name, v) for v in table[name][rows].tolist()] for name in table.columns}
    note = table.note
    if len(rows) < len(table):
        columns = {name: [*cells[:10], "…", *cells[10:]] for name, cells in columns.items()}
        note = f"{len(table):,} rows; to_csv and to_frame give them all. {note}".strip()
    return "\n".join(aligned(columns) + (["", *paragraph(note)] if note else []))


def markdown(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        escaped = (re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", safe(each)) for each in cells)
        return f"| {' | '.join(escaped)} |"

    rule = "|" + "|".join([":--", *["--:"] * (len(table.columns) - 1)]) + "|"
    rows = (line([cell(name, value) for name, value in row.items()]) for row in table)
    return "\n".join([line(table.columns), rule, *rows])


def cell(column: str, value: Any) -> str:
    if isinstance(value, float):
        return p_value(value) if column == "p" and not math.isnan(value) else number(value)
    return "" if value is None else str(value)


def aligned(columns: Mapping[str, Sequence[str]]) -> list[str]:
    """The first column on the left and the rest on the right, in blocks that fit the width."""
    names, *rest = ([safe(each) for each in (name, *cells)] for name, cells in columns.items())
    widths = [2 + max(map(cell_len, column)) for column in rest]
    room = min(max(map(cell_len, names)), max(WIDTH - sum(widths), 24))
    blocks: list[list[int]] = [[]]
    for at, width in enumerate(widths):
        if blocks[-1] and room + sum(widths[k] for k in blocks[-1]) + width > WIDTH:
            blocks.append([])
        blocks[-1].append(at)
    lines = []
    for block in blocks:
        for row, name in enumerate(names):
            figures = "".join(pad(rest[k][row], widths[k], right=True) for k in block)
            if cell_len(name) > room:  # a long name has lines to itself
                lines += chop_cells(name, WIDTH)
                name = ""
            lines.append((pad(name, room) + figures).rstrip())
        lines.append("")
    return lines[:-1]
