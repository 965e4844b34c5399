"""What to tell someone whose formula has a token that does not belong."""

import re

from squarely.errors import SquarelyError
from squarely.formula.names import nearest, show
from squarely.formula.spelling import CALLABLE, narrow
from squarely.formula.tokens import Token, Tokens

_COMPARISON = "A formula cannot compare values. Add a true-or-false column to the data instead."
_STRAY = {
    ",": "Terms are joined by +, not by commas: y ~ a + b.",
    ";": "Terms are joined by +, not by semicolons: y ~ a + b.",
    "/": "To divide, write I(a / b). For b within each level of a, write a + a:b.",
    "|": "Formulas have no |. For an intercept for each group, add + C(group).",
    "~": "A formula has just one ~, between the target and the terms.",
    ")": "This bracket was never opened. Remove it, or add the ( that it closes.",
    "^": "A power of a power is unclear. Write a single power, such as x^4.",
    "<": _COMPARISON,
    ">": _COMPARISON,
    "=": _COMPARISON,
}
_ELSEWHERE = {  # how to write what other languages call these
    "ln": "log(x)",
    "log2": "I(log(x) / log(2))",
    "tan": "I(sin(x) / cos(x))",
    "factor": "C(x)",
    "relevel": 'C(x, baseline="b")',
    "pow": "x^2",
    "power": "x^2",
    "square": "x^2",
    "offset": "I(y - x) ~ ...",
    "q": "the name in backticks",
}
_CALL = re.compile(r"(?:[a-z]+\.)?([a-z_][a-z0-9_.]{0,40})\(", re.IGNORECASE)
_SUPERSCRIPTS = "²³⁴⁵⁶⁷⁸⁹"


def after_operand(tokens: Tokens, opening: Token | None = None) -> SquarelyError:
    """The error for a token where an operator, or the bracket that closes `opening`, belongs."""
    token = tokens.next
    if opening and token.kind in ("end", "~"):
        return tokens.error("This bracket is never closed. Add a ).", opening)
    if token.kind in _STRAY:
        return tokens.error(_STRAY[token.kind])
    if token.kind == ":":
        return tokens.error("To multiply here, write * in place of the colon.")
    if token.kind == "(" and tokens.last.kind == "name":
        return tokens.error("An operator is missing before this bracket. Add one, such as + or *.")
    return tokens.error(
        f"An operator is missing before {show(token.text)}. Join terms with +, "
        "and put backticks around a name that has spaces."
    )


def for_operand(tokens: Tokens) -> SquarelyError:
    """The error for a token where a column belongs."""
    token = tokens.next
    if token.kind == "text":
        return tokens.error("A column's name goes in backticks, not in quotes.")
    if token.kind == ".":
        return tokens.error("A dot stands for all other columns, and only as a term: y ~ .")
    if token.kind == "end":
        return tokens.error(f"The formula stops after {show(tokens.last.text)}. Add a column.")
    if token.kind == "function":
        return tokens.error(f"{token.text}() cannot be used here. Write a column in its place.")
    return tokens.error(f"A column is missing before {show(token.text)}. Add one.")


def unknown_name(tokens: Tokens, token: Token) -> SquarelyError:
    """The error for a name that is not that of just one column."""
    name, columns = token.text, tokens.columns
    message = columns.why_not(name)
    if token.kind == "quoted" or columns.matches(name):
        return tokens.error(message, token)
    if name[-1] in _SUPERSCRIPTS and columns.matches(name[:-1]):
        power = _SUPERSCRIPTS.index(name[-1]) + 2
        return tokens.error(f"There is no column {show(name)}. For a power, add ^{power}.", token)
    bracketed = (column for column in columns.names if "(" in narrow(column))
    if (call := _CALL.match(narrow(name))) and nearest(name, bracketed) is None:
        token = token._replace(stop=token.start + call.end() - 1)
        message = f"There is no function {show(call[0][:-1])}. {_other_function(call[1].lower())}"
    return tokens.error(message, token)


def _other_function(typed: str) -> str:
    if typed in _ELSEWHERE:
        return f"Write {_ELSEWHERE[typed]}."
    if near := nearest(typed, CALLABLE):
        return f"Did you mean {near}()?"
    return f"The functions are {', '.join(CALLABLE)}."
