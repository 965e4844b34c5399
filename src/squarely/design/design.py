"""A formula, once it is known which of its columns are numbers, times and categories."""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from squarely.errors import FormulaError
from squarely.formula import Expression, Factor, Formula, Name, Term, names_in, with_degree
from squarely.moments import Layout
from squarely.moments.layout import Monomial, check_width
from squarely.sources.base import Field, Kind, Level

Task = Literal["regression", "classification", "unsupervised"]


class Shape(NamedTuple):
    """A term as Moments see it."""

    term: Term
    categories: dict[Factor, int]
    monomial: Monomial


class Design:
    """What to read from the data, and which sums to keep of it. It never changes.

    `kinds` says what each column holds, except for those that appear only within `C()`. `weights`
    is the name of the column of weights, "" if they came as an array, and None if there are none.
    `named` is false for a bare array, whose columns have only the names that we gave them.
    `task` says whether the target is read as numbers or as labels, or is only a stand-in.
    """

    def __init__(
        self,
        formula: Formula,
        kinds: Mapping[str, Kind],
        weights: str | None = None,
        named: bool = True,
        task: Task = "regression",
    ) -> None:
        check_width(len(formula.terms) + formula.intercept)
        if not formula.terms and not formula.intercept:
            raise FormulaError("The model has no intercept and no terms. Give it one or the other.")
        self.formula, self.kinds, self.weights, self.named = formula, dict(kinds), weights, named
        self.task = task
        variables: dict[Expression, int] = {}
        categories: dict[Expression, int] = {}
        self.baselines: dict[int, Level] = {}
        self.asked_for: set[int] = set()  # the categories that are within C()
        shapes = []
        for term in formula.terms:
            among, monomial = {}, []
            for factor in term:
                if not is_category(factor, kinds):
                    for base, power in factor.powers:
                        monomial += [variables.setdefault(base, len(variables) + 1)] * power
                    continue
                among[factor] = at = categories.setdefault(factor.powers[0][0], len(categories))
                if factor.category:
                    self.asked_for.add(at)
                if factor.baseline is not None:
                    self.baselines[at] = factor.baseline
            if len(set(among.values())) < len(among):
                raise FormulaError("A term has the same category twice. Write it once.")
            shapes.append(Shape(term, among, tuple(sorted(monomial))))
        self.shapes = tuple(shapes)
        self.predictors, self.categories = tuple(variables), tuple(categories)
        terms = ((tuple(sorted(shape.categories.values())), shape.monomial) for shape in shapes)
        self.layout = Layout(len(variables) + 1, len(categories), terms)

    def __reduce__(self) -> tuple[object, ...]:
        return Design, (self.formula, self.kinds, self.weights, self.named, self.task)

    def with_degree(self, degree: int) -> "Design":
        """With all powers and products of the numeric main effects, up to this degree."""
        formula = raised(self.formula, self.kinds, degree)
        return Design(formula, self.kinds, self.weights, self.named, self.task)

    @cached_property
    def features(self) -> tuple[str, ...]:
        """The columns that a prediction needs, in the order of the formula."""
        bases = (base for term in self.formula.terms for f in term for base, _ in f.powers)
        return tuple(dict.fromkeys(name for base in bases for name in names_in(base)))

    @cached_property
    def is_plain(self) -> bool:
        """Whether the predictors are just the features, so a matrix of them can go in whole."""
        return not self.categories and self.predictors == tuple(map(Name, self.features))

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        """What to read for the predictors and the categories."""
        labels = [Field(c.name, "label") for c in self.categories if isinstance(c, Name)]
        computed = [c for c in self.categories if not isinstance(c, Name)]
        names = (name for each in (*self.predictors, *computed) for name in names_in(each))
        return tuple(dict.fromkeys([*map(self.numeric, names), *labels]))

    @cached_property
    def has_times(self) -> bool:
        return any(field.kind == "time" for field in self.fields)

    @cached_property
    def matrix_shape(self) -> tuple[int] | None:
        """The shape of a row, if a matrix of numbers can stand for the predictors as it is."""
        return (len(self.features),) if self.is_plain and not self.has_times else None

    @cached_property
    def target_fields(self) -> tuple[Field, ...]:
        target = self.formula.target
        if self.task == "classification" and isinstance(target, Name):
            return (Field(target.name, "label"),)
        return () if self.task == "unsupervised" else tuple(map(self.numeric, names_in(target)))

    def numeric(self, name: str) -> Field:
        """How to read a column that is computed with. A Boolean is then 0 or 1."""
        return Field(name, "time" if self.kinds.get(name) == "time" else "number")


def raised(formula: Formula, kinds: Mapping[str, Kind], degree: int) -> Formula:
    return with_degree(formula, degree, lambda factor: not is_category(factor, kinds))


def is_category(factor: Factor, kinds: Mapping[str, Kind]) -> bool:
    match factor.powers:
        case ((Name(name), 1),) if kinds.get(name) == "label":
            return True
    return factor.category
