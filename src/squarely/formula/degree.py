"""The `degree=` option: every power and product of a formula's numeric columns."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations_with_replacement
from math import comb
from numbers import Integral

from squarely.errors import LimitError, OptionError
from squarely.formula.expressions import Expression
from squarely.formula.terms import Factor, Formula, Term, factor_of
from squarely.limits import MAX_COLUMNS, MAX_POWER


def with_degree(formula: Formula, degree: int, numeric: Callable[[Factor], bool]) -> Formula:
    """Add the powers and products of the numeric main effects, up to a total of `degree`.

    They follow the main effects, lowest degree first: x^2, x:z, z^2, x^3, x^2:z and so on.
    A term that the formula has already, however spelled, appears once, in that order.
    """
    whole: object = degree
    if isinstance(whole, bool) or not isinstance(whole, Integral) or degree < 1:
        raise OptionError(f"degree must be a whole number, 1 or more, not {degree!r}.")
    if degree > MAX_POWER:
        raise LimitError(f"degree={degree} is past the limit of {MAX_POWER}. Lower it.")
    if degree == 1:
        return formula
    bases = [
        factor.powers[0][0]
        for factor, *others in formula.terms
        if not others and _is_first_power(factor) and numeric(factor)
    ]
    if not bases:
        raise OptionError(
            f"degree={degree} needs a numeric column to take powers of. Add one, or leave it out."
        )
    known = set(bases)
    kept = [term for term in formula.terms if not 2 <= _degree_in(term, known) <= degree]
    count = len(kept) + comb(len(bases) + degree, degree) - len(bases) - 1
    if count + formula.intercept > MAX_COLUMNS:
        many = f"{count:,}" if count < 10**15 else "far too many"
        raise LimitError(
            f"degree={degree} on {len(bases):,} columns makes {many} terms, past the limit of "
            f"{MAX_COLUMNS:,}. Lower the degree, or write just the terms you want in a formula."
        )
    added = (
        tuple(factor_of(base, power) for base, power in Counter(product).items())
        for total in range(2, degree + 1)
        for product in combinations_with_replacement(bases, total)
    )
    mains = (term for term in kept if len(term) == 1)
    interactions = (term for term in kept if len(term) > 1)
    return replace(formula, terms=(*mains, *added, *interactions))


def _is_first_power(factor: Factor) -> bool:
    return not factor.category and [power for _, power in factor.powers] == [1]


def _degree_in(term: Term, bases: set[Expression]) -> int:
    """A term's total degree if it is a product of these bases alone, or else 0."""
    powers = [pair for factor in term for pair in factor.powers]
    if any(factor.category for factor in term) or any(base not in bases for base, _ in powers):
        return 0
    return sum(power for _, power in powers)
