"""The values of an expression on rows of data."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from squarely.errors import DataError
from squarely.formula.expressions import (
    Arithmetic,
    Call,
    Expression,
    Name,
    Negative,
    Number,
    names_in,
)
from squarely.formula.names import show
from squarely.formula.spelling import FUNCTIONS

Floats: TypeAlias = NDArray[np.float64]

_OPERATIONS: dict[str, Callable[..., Floats]] = {
    **{name: getattr(np, name) for name in FUNCTIONS},
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power},
}


def evaluate(
    expression: Expression, columns: Mapping[str, Floats], locate: Callable[[int], str]
) -> Floats:
    """The expression's value on each row: NaN where an input is, and otherwise finite.

    A bare name gives that column itself, unchecked.
    """
    if isinstance(expression, Name):
        return columns[expression.name]
    names = names_in(expression)
    for name in names:  # 1 / x would hide these
        if (infinite := np.isinf(columns[name])).any():
            where = locate(int(infinite.argmax()))
            raise DataError(
                f"Column {show(name)} is infinite at {where}. Correct or remove the value."
            )
    rows = len(columns[names[0]]) if names else len(next(iter(columns.values()), [0]))

    def apply(operation: str, *inputs: Floats) -> Floats:
        result = _OPERATIONS[operation](*inputs)
        if operation == "^":  # NaN^0 and 1^NaN are 1
            result[np.isnan(inputs[0]) | np.isnan(inputs[1])] = np.nan
        if (finite := np.isfinite(result)).all():
            return result
        for values in inputs:
            finite |= np.isnan(values)
        if finite.all():
            return result
        row = int(finite.argmin())
        cause, remedy = _explain(operation, *(float(values[row]) for values in inputs))
        cells = ", ".join(f"{show(name)} is {columns[name][row]:.15g}" for name in names[:5])
        raise DataError(
            f"{expression!s:.200} has no value at {locate(row)}, where {cells}: {cause}. {remedy}"
        )

    def value(part: Expression) -> Floats:
        match part:
            case Name(name):
                return np.asarray(columns[name], np.float64)
            case Number(constant):
                return np.broadcast_to(np.float64(constant), rows)
            case Negative(argument):
                return -value(argument)
            case Call(function, argument):
                return apply(function, value(argument))
            case Arithmetic(signs, operands):
                result = value(operands[0])
                for sign, operand in zip(signs, operands[1:], strict=True):
                    result = apply(sign, result, value(operand))
                return result

    with np.errstate(all="ignore"):
        return value(expression)


def _explain(operation: str, left: float, right: float = 1.0) -> tuple[str, str]:
    """Why an operation on finite numbers has no finite result, and what to do."""
    remedy = "Correct or remove such rows, or change the formula."
    if operation in ("log", "log10"):
        zeros = " If zeros are real, log1p allows them." if left == 0 else ""
        return f"a logarithm needs a positive number, not {left:.15g}", remedy + zeros
    if operation == "log1p":
        return f"log1p needs a number above -1, not {left:.15g}", remedy
    if operation == "sqrt":
        return f"the negative number {left:.15g} has no square root", remedy
    if (operation == "/" and right == 0) or (operation == "^" and left == 0):
        return "it divides by zero", remedy
    if operation == "^" and left < 0 and not right.is_integer():
        return f"the negative number {left:.15g} has no power {right:.15g}", remedy
    return "the result overflows", "Rescale the column, such as by changing its unit."
