"""Numbers and users' text, as a terminal should show them."""

import math
import re
import unicodedata
from collections.abc import Container, Iterable, Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

WIDTH = 80
UNDEFINED = "NaN"

_NAMES = 24  # cells that a table's first column may always have
_WIDE = r"[^\x00-\u2e7f]"
_CLOSING, _OPENING = "，。、；：？！）》」”’%)\\],.;:…", "（《「“‘(\\["
_BREAK = re.compile(rf"(?<= )(?! )|(?:(?<={_WIDE})|(?={_WIDE}))(?<![{_OPENING}])(?![ {_CLOSING}])")

_OBEYED = {"Cc", "Cs", "Zl", "Zp"}
_DIRECTIONS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def safe(text: object, keep: str = "") -> str:
    """The text with whatever a terminal would obey, such as an escape code, spelled out."""
    if (whole := str(text)).isprintable():
        return whole
    return "".join(
        c.encode("unicode_escape").decode()
        if c not in keep and (unicodedata.category(c) in _OBEYED or c in _DIRECTIONS)
        else c
        for c in whole
    )


def number(value: float, digits: int = 6) -> str:
    """To so many significant digits, and without an exponent while that is easier to read."""
    if math.isnan(value):
        return UNDEFINED
    if 10**digits <= abs(value) + 0.5 < 1e12:
        return f"{value:.0f}"
    return f"{value + 0.0:.{digits}g}"


def p_value(p: float) -> str:
    return "<1e-300" if p < 1e-300 else number(p, 3 if p >= 0.001 else 2)


def p_is(p: float) -> str:
    """What follows the letter p in a sentence."""
    return "< 1e-300" if p < 1e-300 else f"= {p_value(p)}"


def pad(text: str, width: int, right: bool = False) -> str:
    """Fill to a width in terminal cells, of which a Chinese character takes two."""
    space = " " * (width - cell_len(text))
    return space + text if right else text + space


def fill(words: Iterable[str], indent: str = "", width: int = WIDTH) -> list[str]:
    """Lines that break between words, and within one only if it is longer than a line."""
    return _lines((f"{word} " for word in words), indent, width)


def paragraph(text: str, indent: str = "", width: int = WIDTH) -> list[str]:
    """Lines that break at spaces, and between Chinese characters where punctuation allows."""
    return _lines(_BREAK.split(safe(text)), indent, width)


def aligned(columns: Iterable[Sequence[str]], left: Container[int] = ()) -> list[str]:
    """Columns side by side, in as many blocks as the width needs, each led by the first column.

    The rest are flush right, but for those in `left`. A cell that is too long takes more lines.
    """
    names, *rest = ([safe(each) for each in column] for column in columns)
    widths = [min(max(map(cell_len, column)), WIDTH - _NAMES - 2) for column in rest]
    room = min(max(map(cell_len, names)), max(WIDTH - sum(widths) - 2 * len(rest), _NAMES))
    blocks: list[list[int]] = [[]]
    for at in range(len(rest)):
        if room + sum(widths[k] + 2 for k in (*blocks[-1], at)) > WIDTH:
            blocks.append([])
        blocks[-1].append(at)
    lines = []
    for block in blocks:
        for row, name in enumerate(names):
            if cell_len(name) > room:  # a long name has lines to itself
                lines += chop_cells(name, WIDTH)
                name = ""
            cells = [[name], *(paragraph(rest[k][row], width=widths[k]) for k in block)]
            for first, *others in zip_longest(*cells, fillvalue=""):
                pairs = zip(block, others, strict=True)
                figures = [pad(each, widths[k], right=k + 1 not in left) for k, each in pairs]
                lines.append("  ".join([pad(first, room), *figures]).rstrip())
        lines.append("")
    return lines[:-1]


def _lines(pieces: Iterable[str], indent: str, width: int) -> list[str]:
    lines, room = [""], max(2, width - cell_len(indent))
    for whole in pieces:
        for piece in chop_cells(whole, room) if cell_len(whole.rstrip()) > room else [whole]:
            if lines[-1].strip() and cell_len(lines[-1] + piece.rstrip()) > width:
                lines.append(indent)
            lines[-1] += piece
    return [line.rstrip() for line in lines]
