"""Reading the operands of a formula: columns, arithmetic, and the arguments of C() and poly()."""

import math
import unicodedata
from collections.abc import Callable

from squarely.formula import mistakes
from squarely.formula.expressions import Arithmetic, Call, Expression, Name, Negative, Number
from squarely.formula.spelling import FUNCTIONS
from squarely.formula.terms import Level
from squarely.formula.tokens import Token, Tokens

_TRUTH = {"True": True, "TRUE": True, "true": True, "False": False, "FALSE": False, "false": False}


def read_arithmetic(tokens: Tokens) -> Expression:
    """Read an expression, in which every sign has its everyday meaning."""
    return _chain(tokens, ("+", "-"), lambda: _chain(tokens, ("*", "/"), lambda: signed(tokens)))


def _chain(tokens: Tokens, signs: tuple[str, str], read: Callable[[], Expression]) -> Expression:
    operands, used = [read()], []
    while tokens.next.kind in signs:
        used.append(tokens.take().kind)
        operands.append(read())
    return Arithmetic("".join(used), tuple(operands)) if used else operands[0]


def signed(tokens: Tokens) -> Expression:
    """Read an atom with its signs and its exponent."""
    with tokens.nested():
        if tokens.skip("-"):
            return Negative(signed(tokens))
        if tokens.skip("+"):
            return signed(tokens)
        base = read_atom(tokens)
        return Arithmetic("^", (base, signed(tokens))) if tokens.skip("^") else base


def read_atom(tokens: Tokens) -> Expression:
    """Read a column, a number, a call or arithmetic in brackets."""
    token = tokens.next
    if token.kind == "name" and token.text == "pi" and not tokens.columns.matches("pi"):
        return Number(math.pi, tokens.take().text)
    if token.kind == "number":
        return Number(_number(tokens))
    if token.kind == "function" and token.text in (*FUNCTIONS, "I"):
        tokens.take()
    elif token.kind != "(":
        return _column(tokens)
    opening = tokens.take()
    inside = read_arithmetic(tokens)
    if tokens.next.kind == "," and token.kind == "function":
        base = " For base 2, write I(log(x) / log(2))." if token.text == "log" else ""
        raise tokens.error(f"{token.text}() takes one argument. Remove the others.{base}")
    close(tokens, opening)
    return Call(token.text, inside) if token.text in FUNCTIONS else inside


def close(tokens: Tokens, opening: Token) -> None:
    """Move past the bracket that closes `opening`."""
    if not tokens.skip(")"):
        raise mistakes.after_operand(tokens, opening)


def read_category(tokens: Tokens) -> tuple[Name, Level | None]:
    """Read `C(x)` or `C(x, baseline="b")`."""
    usage = 'C() takes a column and perhaps its baseline: C(x) or C(x, baseline="b").'
    tokens.take()
    opening = tokens.take()
    column, baseline = _column(tokens), None
    if tokens.skip(","):
        _keyword(tokens, ("baseline", "ref", "reference"), usage)
        baseline = _level(tokens, usage)
    if tokens.next.kind not in (")", "end"):
        raise tokens.error(usage)
    close(tokens, opening)
    return column, baseline


def read_poly(tokens: Tokens) -> tuple[Expression, int]:
    """Read `poly(x, 3)`, with or without R's `degree=` and `raw=TRUE`."""
    usage = "poly() takes one column and a whole degree, and gives raw powers: poly(x, 3)."
    tokens.take()
    opening = tokens.take()
    base = read_arithmetic(tokens)
    if not tokens.skip(","):
        raise tokens.error(usage)
    _keyword(tokens, ("degree",), usage)
    token = tokens.next
    degree = _number(tokens) if token.kind == "number" else 0.0
    if degree < 1 or not degree.is_integer():
        raise tokens.error(usage, token)
    if tokens.skip(","):
        token = tokens.next
        named = _keyword(tokens, ("raw",), usage)
        if not (named and tokens.take().text in ("T", "TRUE", "True", "true")):
            raise tokens.error(usage, token)
    close(tokens, opening)
    return base, int(degree)


def _column(tokens: Tokens) -> Name:
    token = tokens.next
    if token.kind not in ("name", "quoted"):
        raise mistakes.for_operand(tokens)
    if len(found := tokens.columns.matches(token.text)) != 1:
        raise mistakes.unknown_name(tokens, token)
    tokens.take()
    return Name(found[0])


def _number(tokens: Tokens) -> float:
    if math.isinf(value := float(tokens.next.text)):
        raise tokens.error("This number is too large. Keep it under 1e308.")
    tokens.take()
    return value


def _keyword(tokens: Tokens, allowed: tuple[str, ...], usage: str) -> bool:
    """Move past `name=`, if it is there."""
    if tokens.peek().kind != "=":
        return False
    if tokens.next.text not in allowed:
        raise tokens.error(usage)
    tokens.take()
    return tokens.skip("=")


def _level(tokens: Tokens, usage: str) -> Level:
    sign = -1 if tokens.skip("-") else 1
    token = tokens.next
    if token.kind == "number":
        value = _number(tokens)
        if token.text.isdigit():
            return sign * int(token.text.lstrip("0") or 0)  # every digit of a 64-bit code
        return sign * (int(value) if value.is_integer() else value)
    if sign < 0 or token.kind not in ("text", "quoted", "name"):
        raise tokens.error(usage)
    if token.kind == "name" and "(" in token.text:  # another language's Treatment("b")
        raise tokens.error(usage)
    tokens.take()
    if token.kind == "name" and token.text in _TRUTH:
        return _TRUTH[token.text]
    return unicodedata.normalize("NFC", token.text.strip())
