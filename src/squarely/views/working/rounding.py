"""Choose the digits to print, so that each printed step gives its printed result.

Figures start with six digits. A step that a calculator would get wrong from them, such as the
intercept of a line through calendar years, gives its operands more until it comes out right.
"""

from collections.abc import Callable
from decimal import Context, Decimal
from typing import Any, NamedTuple

import numpy as np

from squarely.linear.working import Decimals

DIGITS = 6
_MOST = 28  # digits, a few short of those that double-double holds
_TYPED = Context(prec=15)  # a float that needs more digits was computed, and not typed
_NOISE = Decimal("1e-13")  # of a figure's scale, under which it is the rounding of a zero
_ONE = Decimal(1)


class Rounded:
    """A figure, or an array of them, with the power of ten to which each is printed."""

    def __init__(self, values: Any, scale: Any = 0) -> None:
        """`scale` is the size of what the figure was worked out from."""
        self.values: Decimals = np.atleast_1d(np.array(values, object))
        self.places = _each(_place, self.values, scale)
        self._finest = _each(lambda value: value.adjusted() + 1 - _MOST, self.values)

    @staticmethod
    def column(values: Decimals, scale: Any = 0) -> "Rounded":
        """With the same number of decimals in every row."""
        figures, largest = Rounded(values), max(abs(values))
        figures.places[:] = _place(largest, scale)
        figures._finest[:] = largest.adjusted() + 1 - _MOST
        return figures

    @staticmethod
    def data(values: Decimals) -> "Rounded":
        """A column in full, if a person could have typed it."""
        figures, typed = Rounded.column(values), _each(_TYPED.normalize, values)
        last = min(each.as_tuple().exponent for each in typed)
        if (typed.astype(float) == values.astype(float)).all() and last >= figures._finest[0]:
            figures.places[:] = min(last, figures.places[0])
        return figures

    @property
    def units(self) -> Decimals:
        return _each(_ONE.scaleb, self.places)

    @property
    def printed(self) -> Decimals:
        return _each(Decimal.quantize, self.values, self.units)

    @property
    def can_grow(self) -> bool:
        return bool(((self.places > self._finest) & (self.printed != self.values)).any())

    def grow(self) -> None:
        self.places = np.where(self.places > self._finest, self.places - 1, self.places)

    def texts(self) -> Decimals:
        return _each(_written, self.printed, self.places)

    def cells(self) -> list[str]:
        """As a column of a table, with its decimal points in line."""
        texts = list(self.texts())
        if any("e" in each for each in texts):
            return texts
        decimals = max(len(each.partition(".")[2]) for each in texts)
        return [f"{Decimal(each):.{decimals}f}" for each in texts]

    def __format__(self, spec: str) -> str:
        """With the spec "()", a negative figure is in brackets, to follow another sign."""
        text = str(self.texts()[0])
        return f"({text})" if spec == "()" and text.startswith("-") else text


class _Step(NamedTuple):
    result: Rounded
    rule: Callable[..., Any]
    operands: tuple[Rounded, ...]
    slack: Decimal | None  # in units of the result's last digit; None for its sixth

    def misses(self, values: list[Decimals], aim: Decimals) -> Decimal:
        """By how many times the slack, at worst."""
        result = self.result
        slack = Rounded(result.values).units if self.slack is None else result.units * self.slack
        gaps = (abs(self.rule(*values) - aim) / np.maximum(slack, result.units / 2)).ravel()
        return max(Decimal("Infinity") if gap.is_nan() else gap for gap in gaps)

    def holds(self) -> bool:
        return self.misses([each.printed for each in self.operands], self.result.printed) <= 1

    def mend(self) -> bool:
        """Give a digit to the operand whose rounding matters most. False if none would help."""
        exact = [each.values for each in self.operands]
        aim, worst, harm = self.rule(*exact), None, Decimal("0.002")
        for at, operand in enumerate(self.operands):
            if operand.can_grow:
                own = self.misses([*exact[:at], operand.printed, *exact[at + 1 :]], aim)
                worst, harm = (operand, own) if own > harm else (worst, harm)
        if worst:
            worst.grow()
        return worst is not None


class Steps:
    """The arithmetic that a reader may repeat, in the order that they would."""

    def __init__(self) -> None:
        self._steps: list[_Step] = []

    def line(self, result: Rounded, rule: Callable[..., Any], *operands: Rounded) -> None:
        """The rule, on the printed operands, rounds to the printed result."""
        self._steps.append(_Step(result, rule, operands, Decimal("0.51")))

    def cells(self, result: Rounded, rule: Callable[..., Any], *operands: Rounded) -> None:
        """In a table, where more digits cost more, the last may be out by one."""
        self._steps.append(_Step(result, rule, operands, _ONE))

    def total(self, result: Rounded, column: Rounded) -> None:
        """A column adds up to the first six digits of its total."""
        self._steps.append(_Step(result, lambda cells: cells.sum(keepdims=True), (column,), None))

    def settle(self) -> bool:
        """Add the digits. False if some step needs more than there are."""
        changed = True
        while changed:
            changed = False
            for step in reversed(self._steps):
                while not step.holds() and step.mend():
                    changed = True
        return all(step.holds() for step in self._steps)


def _place(value: Decimal, scale: Any) -> int:
    size = abs(value) if abs(value) > _NOISE * scale else Decimal(scale) or _ONE
    place = size.adjusted() + 1 - DIGITS
    return min(place, 0) if size.adjusted() < 12 else place


def _written(value: Decimal, place: int) -> str:
    if not value or value.is_nan():
        return "NaN" if value else "0"
    value = value.normalize()
    return f"{value:f}" if -6 < value.adjusted() < _MOST and place <= 0 else f"{value:e}"


def _each(function: Callable[..., Any], *arrays: Any) -> Decimals:
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), object)
