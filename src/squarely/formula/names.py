"""Matching the names that users type to the columns that they have."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from squarely.errors import FormulaError
from squarely.formula.spelling import enclose, is_bare, narrow

_LISTED = 12
_ROW_NAMES = re.compile(r"|id|.*[_ ]id|index|no\.?|rownames|unnamed: \d+|序号|编号")


def quote(name: str) -> str:
    """A column's name as a formula spells it: in backticks, if it needs them."""
    return name if is_bare(name) else enclose(name, "`")


def fold(name: str) -> str:
    """What is left of a name without its case, outer spaces and Unicode form."""
    # Not NFKC, which would take x² for x2.
    return unicodedata.normalize("NFC", narrow(name).strip().casefold())


def show(name: str) -> str:
    """A name for a message: short, and with nothing in it that a terminal would obey."""
    return repr(name if len(name) <= 80 else name[:79] + "…")


class Columns:
    """The names of a table's columns, indexed for many look-ups."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = dict.fromkeys(names)

    @cached_property
    def _folded(self) -> dict[str, list[str]]:
        folded: dict[str, list[str]] = {}
        for name in self.names:
            folded.setdefault(fold(name), []).append(name)
        return folded

    def matches(self, name: str) -> list[str]:
        """The column of this very name, or else all that fold to the same."""
        return [name] if name in self.names else self._folded.get(fold(name), [])

    def why_not(self, name: str) -> str:
        """The cause and remedy, for a name that has no match or several."""
        if several := self.matches(name):
            options = " or ".join(map(show, several[:_LISTED]))
            return f"{show(name)} could be the column {options}. Write the name exactly."
        cause = f"There is no column {show(name)}."
        if (near := nearest(name, self.names)) is not None:
            return f"{cause} Did you mean {show(near)}?"
        if not self.names:
            return f"{cause} The data has no columns."
        listed = ", ".join(map(show, list(self.names)[:_LISTED]))
        more = len(self.names) - _LISTED
        return f"{cause} The columns are {listed}{f' and {more:,} more' if more > 0 else ''}."


def find_column(name: str, columns: Sequence[str]) -> str:
    """The column called `name`, or the one that differs only in case, outer spaces or form."""
    if name in columns:
        return name
    index = Columns(columns)
    if len(found := index.matches(name)) == 1:
        return found[0]
    raise FormulaError(index.why_not(name))


def nearest(name: str, options: Iterable[str]) -> str | None:
    """The option that a mistyped or shortened name most likely stands for."""
    from difflib import get_close_matches

    def loosen(text: str) -> str:
        return unicodedata.normalize("NFKC", fold(text[:80]))

    typed, loose = loosen(name), {loosen(option): option for option in options}
    close = get_close_matches(typed, loose, n=1) or [
        option for option in loose if len(typed) > 1 and option.startswith(typed)
    ]
    return loose[close[0]] if close else None


def suggest(kinds: Mapping[str, str]) -> str:
    """A formula to try, given each column's kind: the last numeric one, from a few others."""
    useful = [name for name in kinds if not _ROW_NAMES.fullmatch(fold(name))]
    numbers = [name for name in useful if kinds[name] == "number"]
    if not numbers:
        return "y ~ x"
    target = next((name for name in numbers if fold(name) in ("y", "target")), numbers[-1])
    # Text may well be a name for each row, so it is the last resort.
    others = [name for name in numbers if name != target][:5]
    others = others or [name for name in useful if name != target][:1]
    return f"{quote(target)} ~ {' + '.join(map(quote, others)) or 1}"
