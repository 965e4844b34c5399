"""A formula, and the terms and factors that it is made of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TypeAlias, TypeVar

from squarely.formula.expressions import (
    Arithmetic,
    Call,
    Expression,
    Name,
    Number,
    Spell,
    names_in,
    write,
)
from squarely.formula.names import quote
from squarely.formula.spelling import enclose

T = TypeVar("T")

Level: TypeAlias = str | bool | int | float
Powers: TypeAlias = tuple[tuple[Expression, int], ...]


@dataclass(frozen=True, slots=True)
class Factor:
    """One piece of a term: a product of whole powers, or with `category` a column in `C()`.

    Powers are kept apart from their bases so that a fit can take them of `x - c` instead.
    """

    label: str
    powers: Powers
    category: bool = False
    baseline: Level | None = None


Term: TypeAlias = tuple[Factor, ...]


@dataclass(frozen=True)
class Formula:
    """A target and the terms that predict it. `str` gives text that parses back to the same."""

    target: Expression
    terms: tuple[Term, ...]
    intercept: bool

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns used, the target's first."""
        bases = (base for term in self.terms for factor in term for base, _ in factor.powers)
        return tuple(dict.fromkeys(chain(names_in(self.target), *map(names_in, bases))))

    def __str__(self) -> str:
        # `x:g + g` lists g first but x first within x:g, so it reads back only as it was written.
        mains_last = sorted(self.terms, key=lambda term: len(term) == 1)
        for terms in (self.terms, mains_last):
            if in_r_order(terms, chain(*terms)) == self.terms:
                return f"{write(self.target, quote)} ~ {self._sum(terms)}"
        return f"{write(self.target, quote)} ~ keep_order({self._sum(self.terms)})"

    def _sum(self, terms: Sequence[Term]) -> str:
        texts = [":".join(map(_write_factor, term)) for term in terms]
        return " + ".join(texts if self.intercept else ["0", *texts]) or "1"


def term_label(term: Term) -> str:
    """A term's name in a table, such as `area:log(age)`."""
    return ":".join(factor.label for factor in term)


def in_r_order(terms: Iterable[tuple[T, ...]], factors: Iterable[T]) -> tuple[tuple[T, ...], ...]:
    """Terms by their number of factors, and the factors of each by their first mention."""
    place = {factor: at for at, factor in enumerate(dict.fromkeys(factors))}
    return tuple(tuple(sorted(term, key=place.__getitem__)) for term in sorted(terms, key=len))


def factor_of(expression: Expression, power: int = 1) -> Factor:
    """The factor for a whole power of an expression, the same however it was spelled."""
    if power == 1 and isinstance(expression, Name):
        return Factor(expression.name, ((expression, 1),))
    exponents: dict[Expression, int] = {}
    if not _collect(expression, power, exponents):
        exponents = {expression: power}
    powers = tuple(exponents.items())
    return Factor(_write_powers(powers, str), powers)


def _collect(expression: Expression, power: int, exponents: dict[Expression, int]) -> bool:
    """Add up the exponents in a product of powers of names and calls. False for anything else."""
    match expression:
        case Name() | Call():
            exponents[expression] = exponents.get(expression, 0) + power
            return True
        case Arithmetic("^", (base, Number(value))) if value >= 1 and value == int(value):
            return _collect(base, power * int(value), exponents)
        case Arithmetic(signs, operands) if set(signs) == {"*"}:
            return all(_collect(operand, power, exponents) for operand in operands)
    return False


def _write_powers(powers: Powers, spell: Spell) -> str:
    texts = [write(base, spell) + (f"^{power}" if power > 1 else "") for base, power in powers]
    return texts[0] if len(texts) == 1 else f"I({' * '.join(texts)})"


def _write_factor(factor: Factor) -> str:
    text, level = _write_powers(factor.powers, quote), factor.baseline
    if not factor.category:
        return text
    if level is None:
        return f"C({text})"
    written = enclose(level, '"') if isinstance(level, str) else level
    return f"C({text}, baseline={written})"
