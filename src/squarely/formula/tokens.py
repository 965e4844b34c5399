"""A formula's text as tokens, and errors that point at one."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from squarely.errors import FormulaError, LimitError, SquarelyError
from squarely.formula.names import Columns, quote
from squarely.formula.spelling import CALLABLE, NUMBER, UNIT, WORD, is_bare, narrow
from squarely.limits import MAX_FORMULA_DEPTH, MAX_FORMULA_TOKENS

_TOKEN = re.compile(
    rf"\s*+(?:(?P<number>{NUMBER})|(?P<name>{WORD})|(?P<mark>[`\"'])|(?P<sign>\*\*|\S)|(?P<end>))"
)
_UNITS = re.compile(rf"(?:{UNIT})++")
_OPENING = re.compile(r"\s*+\(")
_CLOSING = {"“": "”", "‘": "’"}
_CONTEXT = 40  # characters shown on each side of a fault


class Token(NamedTuple):
    """A word or a sign, and where it is."""

    kind: str  # name, quoted (a name in backticks), function, number, text, end, or a sign itself
    text: str
    start: int
    stop: int


class Tokens:
    """A place in a formula, which moves from left to right."""

    def __init__(self, text: str, columns: Columns) -> None:
        self.text = text
        self.columns = columns
        self._narrow = narrow(text)
        self._count = self._depth = 0
        self.last = Token("start", "", 0, 0)
        self.next = self._scan(0)

    def take(self) -> Token:
        """Move past the next token, and return it."""
        self._count += 1
        if self._count > MAX_FORMULA_TOKENS:
            raise self.past_limit(f"has more than {MAX_FORMULA_TOKENS:,} words and signs")
        self.last, self.next = self.next, self._scan(self.next.stop)
        return self.last

    def skip(self, kind: str) -> bool:
        """Move past the next token if it is of this kind."""
        return self.next.kind == kind and bool(self.take())

    def peek(self) -> Token:
        """The token after the next."""
        return self._scan(self.next.stop)

    def since(self, first: Token) -> Token:
        """All that has been taken from `first` on, as one token."""
        stop = self.last.stop
        return Token(first.kind, self.text[first.start : stop], first.start, stop)

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Go one level deeper, within the limit."""
        self._depth += 1
        if self._depth > MAX_FORMULA_DEPTH:
            raise self.past_limit(f"is nested more than {MAX_FORMULA_DEPTH} deep")
        yield
        self._depth -= 1

    def past_limit(self, cause: str, token: Token | None = None) -> SquarelyError:
        """The error for a formula that is too much."""
        pointer = _point(self.text, token or self.last)
        return LimitError(f"The formula {cause}, which is past the limit. Simplify it.{pointer}")

    def error(self, message: str, token: Token | None = None) -> SquarelyError:
        """The error for a fault at a token, by default the next."""
        token = token or self.next
        if unquoted := self._unquoted(token):
            token = unquoted
            if token.text.isprintable():
                message = f"This column's name needs backticks: write {quote(token.text)}."
        return FormulaError(message + _point(self.text, token))

    def _unquoted(self, token: Token) -> Token | None:
        """The longest column whose name, typed without its backticks, would explain a fault."""
        if token.kind == "quoted":
            return None
        for name in sorted(self.columns.names, key=len, reverse=True):
            typed = narrow(name).strip().lower()
            if not any(map(str.isalnum, typed)) or is_bare(name.strip()):
                continue
            low = max(0, token.start - len(typed))
            window = self._narrow[low : token.stop + len(typed) + 1].lower()
            at = window.find(typed, low > 0 or token.start == len(typed))
            start, stop = low + at, low + at + len(typed)
            around = self._narrow[max(0, start - 1) : start] + self._narrow[stop : stop + 1]
            whole = not any(letter.isalnum() or letter in "`_." for letter in around)
            if at >= 0 and start < token.stop and whole and (start, stop) != (0, len(self.text)):
                return Token("name", name, start, stop)
        return None

    def _scan(self, position: int) -> Token:
        match = _TOKEN.match(self._narrow, position)
        assert match and match.lastgroup
        kind = match.lastgroup
        word, (start, stop) = match[kind], match.span(kind)
        if kind == "mark":
            return self._enclosed(start)
        if kind == "sign" or word == ".":
            return Token("^" if word == "**" else word, word, start, stop)
        if kind != "name":
            return Token(kind, word, start, stop)
        units = _UNITS.match(self._narrow, stop)
        if word in CALLABLE and _OPENING.match(self._narrow, stop):
            # C（％） may be a column, but ASCII brackets after a function always call it.
            wide = units and self.text[stop] != "("
            if not (units and wide and self.columns.matches(self.text[start : units.end()])):
                return Token("function", word, start, stop)
        stop = units.end() if units else stop
        return Token("name", self.text[start:stop], start, stop)

    def _enclosed(self, start: int) -> Token:
        """A name in backticks or a text in quotes. A doubled mark stands for itself."""
        opening = self.text[start]
        mark = _CLOSING.get(opening, opening)
        match = re.compile(f"((?:[^{mark}]|{mark}{mark})*+){mark}").match(self.text, start + 1)
        kind = "quoted" if self._narrow[start] == "`" else "text"
        if match is None:
            token = Token(kind, opening, start, start + 1)
            raise self.error(f"This {opening} is never closed. Add a {mark} after the name.", token)
        return Token(kind, match[1].replace(mark * 2, mark), start, match.end())


def _point(text: str, token: Token) -> str:
    """Two more lines for a message: the formula, and carets under the token."""
    start, stop = token.start, min(token.stop, token.start + _CONTEXT)
    before = "..." * (start > _CONTEXT) + text[max(0, start - _CONTEXT) : start]
    after = text[stop : stop + _CONTEXT] + "..." * (len(text) > stop + _CONTEXT)
    before, fault, after = map(_printable, (before, text[start:stop], after))
    return f"\n  {before}{fault}{after}\n  {' ' * _width(before)}{'^' * max(1, _width(fault))}"


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


def _width(text: str) -> int:
    """How many cells of a terminal the text fills."""
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)
