"""Arithmetic on columns, as data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True, slots=True)
class Name:
    """A column."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Number:
    """A constant, with its symbol if it was written as one."""

    value: float
    symbol: str = ""

    def __str__(self) -> str:
        return self.symbol or repr(float(self.value)).removesuffix(".0")


@dataclass(frozen=True, slots=True)
class Call:
    """A function, such as `log`, of one argument."""

    function: str
    argument: "Expression"

    def __str__(self) -> str:
        return write(self, str)


@dataclass(frozen=True, slots=True)
class Negative:
    """A change of sign."""

    argument: "Expression"

    def __str__(self) -> str:
        return write(self, str)


@dataclass(frozen=True, slots=True)
class Arithmetic:
    """Operands joined, left to right, by signs of one rank: `a - b + c` has the signs "-+".

    Being flat, a sum of any length is handled without recursion.
    """

    signs: str
    operands: tuple["Expression", ...]

    def __str__(self) -> str:
        return write(self, str)


Expression: TypeAlias = Name | Number | Call | Negative | Arithmetic
Spell: TypeAlias = Callable[[str], str]  # how to write a column's name

_SUM, _PRODUCT, _SIGNED, _POWER, _ATOM = range(5)
_RANKS = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "^": _POWER}


def names_in(expression: Expression) -> tuple[str, ...]:
    """The columns that an expression uses, once each, in the order written."""
    if isinstance(expression, Name):
        return (expression.name,)
    return tuple(dict.fromkeys(_names(expression)))


def _names(expression: Expression) -> Iterator[str]:
    match expression:
        case Name(name):
            yield name
        case Call(argument=argument) | Negative(argument):
            yield from _names(argument)
        case Arithmetic(operands=operands):
            for operand in operands:
                yield from _names(operand)


def write(expression: Expression, spell: Spell) -> str:
    """An expression as it stands in a formula, with arithmetic inside `I()`."""
    text = write_plain(expression, spell)
    return text if _rank(expression) == _ATOM else f"I({text})"


def write_plain(expression: Expression, spell: Spell, at_least: int = _SUM) -> str:
    """An expression as ordinary arithmetic, in brackets if it binds less than `at_least`."""
    rank = _rank(expression)
    match expression:
        case Name(name):
            text = spell(name)
        case Number():
            text = str(expression)
        case Call(function, argument):
            text = f"{function}({write_plain(argument, spell)})"
        case Negative(argument):
            text = "-" + write_plain(argument, spell, _SIGNED)
        case Arithmetic("^", (base, exponent)):
            text = f"{write_plain(base, spell, _ATOM)}^{write_plain(exponent, spell, _SIGNED)}"
        case Arithmetic(signs, operands):
            first, *rest = (write_plain(operand, spell, rank + 1) for operand in operands)
            text = first + "".join(map(" {} {}".format, signs, rest))
    return text if rank >= at_least else f"({text})"


def _rank(expression: Expression) -> int:
    if isinstance(expression, Arithmetic):
        return _RANKS[expression.signs[0]]
    return _SIGNED if isinstance(expression, Negative) else _ATOM
