"""Whether one model is a special case of another. What cannot be shown from them counts as no."""

from typing import TypeAlias

from squarely.design.design import Shape
from squarely.formula import Arithmetic, Expression, Name, Negative, names_in
from squarely.linear.estimate import Estimate
from squarely.linear.hypotheses.sameness import counterparts
from squarely.moments.basis import Column

Categories: TypeAlias = frozenset[Expression]
Product: TypeAlias = frozenset[tuple[Expression, int]]  # bases and their powers


def is_nested(small: Estimate, large: Estimate) -> bool:
    """Whether `large` can make every column of `small`. They are fits of the same rows."""
    space, same = _Space(large), counterparts(small, large)
    design, names = small.design, set(large.terms)
    if design.formula.intercept and not space.holds(frozenset(), []):
        return False
    columns = list(zip(small.coding.basis.columns, small.terms, strict=True))
    for shape in design.shapes:
        categories, bases = _parts(small, shape)
        if any(base not in same for base in bases):
            return False
        if not space.holds(categories, [same[base] for base in bases]):
            key = tuple(sorted(shape.categories.values())), shape.monomial
            own = {name for column, name in columns if (column.categories, column.monomial) == key}
            if not categories or not own <= names:
                return False
    return True


class _Space:
    """The products that a model can give a coefficient in every cell of some categories."""

    def __init__(self, fit: Estimate) -> None:
        self._full: dict[Product, list[Categories]] = {}
        self._labels = {each.name for each in fit.design.categories if isinstance(each, Name)}
        if fit.design.formula.intercept:
            self._full[frozenset()] = [frozenset()]
        with_baseline = {
            (column.categories, column.monomial, category)
            for column in fit.coding.basis.columns
            for category, level in zip(column.categories, column.cell, strict=True)
            if not level
        }
        for shape in sorted(fit.design.shapes, key=lambda shape: len(shape.categories)):
            categories, bases = _parts(fit, shape)
            among = tuple(sorted(shape.categories.values()))
            # A category that has lost its baseline needs the rest of its term, to stand for that.
            if all(
                (among, shape.monomial, at) in with_baseline
                or self._has(categories - {fit.design.categories[at]}, bases)
                for at in among
            ):
                self._full.setdefault(_product(bases), []).append(categories)
        # I(x - 3) gives x, if the model has the other parts of that sum.
        for at, base in enumerate(fit.design.predictors, 1):
            if isinstance(base, Name):
                continue
            lacking = [part for part in _addends(base) if not self._has(frozenset(), part)]
            if len(lacking) == 1 and Column((), (), (at,)) in fit.coding.basis.columns:
                self._full.setdefault(_product(lacking[0]), []).append(frozenset())

    def holds(self, categories: Categories, bases: list[Expression]) -> bool:
        if self._has(categories, bases):
            return True
        # Any function of x is a function of C(x).
        levelled = [base for base in bases if set(names_in(base)) <= self._labels]
        more = {Name(name) for base in levelled for name in names_in(base)}
        if self._has(categories | more, [base for base in bases if base not in levelled]):
            return True
        # A sum, such as I(a + 2 * b), is there if its parts are.
        sums = [at for at, base in enumerate(bases) if isinstance(base, Arithmetic | Negative)]
        if len(sums) != 1:
            return False
        rest = bases[: sums[0]] + bases[sums[0] + 1 :]
        return all(self._has(categories, rest + part) for part in _addends(bases[sums[0]]))

    def _has(self, categories: Categories, bases: list[Expression]) -> bool:
        return any(categories <= each for each in self._full.get(_product(bases), ()))


def _parts(fit: Estimate, shape: Shape) -> tuple[Categories, list[Expression]]:
    categories = frozenset(fit.design.categories[at] for at in shape.categories.values())
    return categories, [fit.design.predictors[v - 1] for v in shape.monomial]


def _product(bases: list[Expression]) -> Product:
    return frozenset([(base, bases.count(base)) for base in bases])


def _addends(expression: Expression) -> list[list[Expression]]:
    """What an expression is a sum of multiples of: each one expression, or none if constant."""
    match expression:
        case _ if not names_in(expression):
            return [[]]
        case Negative(inner):
            return _addends(inner)
        case Arithmetic(signs, operands) if signs[0] in "+-":
            return [part for operand in operands for part in _addends(operand)]
        case Arithmetic(signs, operands) if signs != "^":
            varying = [
                (s, each) for s, each in zip("*" + signs, operands, strict=True) if names_in(each)
            ]
            if len(varying) == 1 and varying[0][0] == "*":
                return _addends(varying[0][1])
    return [[expression]]
