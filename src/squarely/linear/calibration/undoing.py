"""Solve an expression of one column, such as `log(x + 1)`, for that column."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from squarely.formula import (
    Arithmetic,
    Call,
    Expression,
    Name,
    Negative,
    Number,
    evaluate,
    names_in,
)
from squarely.kernels.lanes import Floats

_INVERSES: dict[str, Callable[[Floats], Floats]] = {
    "log": np.exp,
    "log10": lambda v: 10.0**v,
    "log1p": np.expm1,
}


def solved(
    expression: Expression, values: Floats, seen: Floats
) -> tuple[Floats, NDArray[np.bool_]] | None:
    """The column's values, and which are possible; or None if the expression is not one to one.

    `seen` is a range that the expression has, which picks a branch of such as `1 / x`. A value that
    it cannot have on that branch gives the column's limit there.
    """
    both = np.concatenate([seen, values.ravel()])
    possible = np.ones(len(both), bool)
    with np.errstate(all="ignore"):
        while not isinstance(expression, Name):
            if (step := _undo(expression, both, possible)) is None:
                return None
            expression, both = step
    return both[2:].reshape(values.shape), possible[2:].reshape(values.shape)


def _undo(
    expression: Expression, values: Floats, possible: NDArray[np.bool_]
) -> tuple[Expression, Floats] | None:
    """Take off the outermost operation. The first two values are the range that was seen."""

    def on_side(sign: float) -> Floats:
        possible[wrong := values * sign < 0] = False
        return np.where(wrong, 0.0 * sign, values)

    match expression:
        case Negative(inner):
            return inner, -values
        case Call(function, inner) if function in _INVERSES:
            return inner, _INVERSES[function](values)
        case Call("exp", inner):
            return inner, np.log(on_side(1))
        case Call("sqrt", inner):
            return inner, on_side(1) ** 2
        case Arithmetic(signs, operands):
            varying = [at for at, each in enumerate(operands) if names_in(each)]
            if len(varying) != 1:
                return None
            at, side = varying[0], np.sign(values[0])
            inner, one_sided = operands[at], side == np.sign(values[1])
            if signs == "^":
                rest = _constant(operands[1 - at])
                if at:
                    return (inner, np.log(on_side(1)) / np.log(rest)) if rest > 0 else None
                if not rest.is_integer():
                    return inner, on_side(1) ** (1 / rest)
                if rest % 2 == 0 or (rest < 0 and not one_sided):
                    return None
                values = on_side(side) if rest < 0 else values
                return inner, np.copysign(abs(values) ** (1 / rest), values)
            neutral = Number(float(signs[0] in "*/"))
            rest = _constant(Arithmetic(signs, (*operands[:at], neutral, *operands[at + 1 :])))
            sign = signs[at - 1] if at else "+*"[signs[0] in "*/"]
            if sign == "/":
                return (inner, rest / on_side(side)) if one_sided else None
            return inner, {"+": values - rest, "-": rest - values, "*": values / rest}[sign]
    return None


def _constant(expression: Expression) -> float:
    return float(evaluate(expression, {}, str)[0])
