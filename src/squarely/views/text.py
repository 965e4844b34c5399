"""Numbers and users' text, as a terminal should show them."""

import math
import unicodedata
from collections.abc import Iterable

from rich.cells import cell_len, chop_cells

WIDTH = 80
UNDEFINED = "NaN"

_OBEYED = {"Cc", "Cs", "Zl", "Zp"}
_DIRECTIONS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def safe(text: object, keep: str = "") -> str:
    """The text with whatever a terminal would obey, such as an escape code, spelled out."""
    return "".join(
        c.encode("unicode_escape").decode()
        if c not in keep and (unicodedata.category(c) in _OBEYED or c in _DIRECTIONS)
        else c
        for c in str(text)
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


def count(n: int, noun: str, plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def pad(text: str, width: int, right: bool = False) -> str:
    """Fill to a width in terminal cells, of which a Chinese character takes two."""
    space = " " * (width - cell_len(text))
    return space + text if right else text + space


def fill(words: Iterable[str], indent: str = "", width: int = WIDTH) -> list[str]:
    """Lines that break between words, and within one only if it is longer than a line."""
    lines: list[str] = []
    for word in words:
        for piece in chop_cells(word, width - cell_len(indent)):
            if lines and cell_len(f"{lines[-1]} {piece}") <= width:
                lines[-1] += f" {piece}"
            else:
                lines.append(indent + piece if lines else piece)
    return lines


def paragraph(text: str, indent: str = "") -> list[str]:
    return fill(safe(text).split(" "), indent)
