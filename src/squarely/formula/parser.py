"""Reading a formula, and multiplying it out into terms as R does."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from squarely.errors import FormulaError
from squarely.formula import mistakes, operands
from squarely.formula.expressions import Arithmetic, Expression, Name, Number, names_in
from squarely.formula.names import Columns, show
from squarely.formula.spelling import narrow
from squarely.formula.terms import Factor, Formula, Level, factor_of, in_r_order
from squarely.formula.tokens import Token, Tokens
from squarely.limits import MAX_COLUMNS, MAX_FORMULA_STEPS, MAX_POWER

# Factors go by number. A term's key ignores their order, and its value keeps it as written.
Terms: TypeAlias = dict[frozenset[int], tuple[int, ...]]

_SHAPE = "A formula is a target, then ~, then terms: y ~ a + b."


class Part(NamedTuple):
    """What a stretch of the right side stands for."""

    terms: Terms
    intercept: bool | None = None  # None if it doesn't say
    lone: Expression | None = None  # set if it is one numeric operand, whose ^ is a power


def parse(text: str, columns: Sequence[str], *, exclude: Iterable[str] = ()) -> Formula:
    """Read a formula about these columns. A dot stands for all but the target's and `exclude`."""
    if not isinstance(text, str):
        raise FormulaError(f"A formula is text, such as 'y ~ x', not {type(text).__name__}.")
    return _Parser(Tokens(text, Columns(columns)), set(exclude)).formula()


class _Parser:
    """Recursive descent, from the loosest operators to the tightest: + and -, then *, :, ^."""

    def __init__(self, tokens: Tokens, exclude: set[str]) -> None:
        self.tokens = tokens
        self.exclude = exclude
        self.numbers: dict[Factor, int] = {}
        self.mentions: list[Token] = []  # the first of each factor
        self.baselines: dict[int, Level] = {}
        self.poly_bases: dict[int, Expression] = {}
        self.steps = 0

    def formula(self) -> Formula:
        tokens = self.tokens
        target = self.target()
        self.exclude.update(names_in(target))
        first = tokens.next
        if keep_order := first[:2] == ("function", "keep_order"):
            tokens.take()
        written, intercept, _ = self.operand() if keep_order else self.sum()
        if tokens.next.kind != "end":
            if keep_order:
                raise tokens.error("keep_order() goes around all of the terms. Move this into it.")
            raise mistakes.after_operand(tokens)
        if not written and intercept is False:
            message = "With no terms and no intercept, there is nothing to fit. Add a term."
            raise tokens.error(message, tokens.since(first))
        factors = list(self.numbers)
        for number, level in self.baselines.items():
            factors[number] = replace(factors[number], baseline=level)
        self.check_apart(target, {n: factors[n] for term in written for n in term})
        terms: Iterable[tuple[int, ...]] = written.values()
        if not keep_order:
            terms = in_r_order(terms, range(len(factors)))
        whole = tuple(tuple(factors[number] for number in term) for term in terms)
        return Formula(target, whole, intercept is not False)

    def target(self) -> Expression:
        tokens = self.tokens
        first = tokens.next
        if "~" not in (text := narrow(tokens.text)):
            if (at := text.find("=")) >= 0:
                raise tokens.error(f"Write ~ in place of =. {_SHAPE}", Token("=", "=", at, at + 1))
            whole = Token("quoted", text, 0, len(text))
            raise tokens.error(f"The formula has no ~. {_SHAPE}", whole)
        if first.kind == "~":
            raise tokens.error(f"The target is missing. {_SHAPE}")
        target = operands.read_arithmetic(tokens)
        written = tokens.since(first)
        if not names_in(target):
            raise tokens.error(f"The target must use a column. {_SHAPE}", written)
        listed = isinstance(target, Arithmetic) and set(target.signs) == {"+"}
        if tokens.next.kind == "," or (listed and first.text not in ("I", "(")):
            raise tokens.error(
                "A formula has one target, on the left of ~. For a sum, write I(a + b).", written
            )
        if not tokens.skip("~"):
            raise mistakes.after_operand(tokens)
        return target

    def check_apart(self, target: Expression, used: dict[int, Factor]) -> None:
        """Refuse to predict the target from itself. `I(after - before) ~ before` is fine."""
        names, itself = names_in(target), factor_of(target).powers
        for number, factor in used.items():
            uses = len(names) == 1 and any(names[0] in names_in(base) for base, _ in factor.powers)
            if uses or factor.powers == itself:
                raise self.tokens.error(
                    f"{show(names[0] if uses else str(target))} is the target, so it cannot also "
                    "be a predictor. Remove it from the right of ~.",
                    self.mentions[number]._replace(kind="quoted"),
                )

    def sum(self) -> Part:
        tokens = self.tokens
        terms: Terms = {}
        intercept, first = None, tokens.next
        tokens.skip("+")
        while True:
            if tokens.next.kind == "-" and self.splits_a_name():
                raise tokens.error("This - is part of a column's name. Put the name in backticks.")
            minus = tokens.skip("-")
            alone = tokens.next is first
            part = self.product()
            if part.intercept is not None:
                intercept = part.intercept != minus
            if minus:
                for key in part.terms:
                    terms.pop(key, None)
            else:
                self.extend(terms, part.terms)
            if not (tokens.skip("+") or tokens.next.kind == "-"):
                return Part(terms, intercept, part.lone if alone else None)

    def splits_a_name(self) -> bool:
        """Whether the next sign is within a name, as in high-low where all three are columns."""
        tokens = self.tokens
        joined = tokens.text[tokens.last.start : tokens.peek().stop]
        return tokens.last.kind == "name" and bool(tokens.columns.matches(joined))

    def product(self) -> Part:
        first, left = self.tokens.next, self.interaction()
        while self.tokens.skip("*"):
            right = self.interaction()
            products = self.multiply(left, right, first)
            self.extend(left.terms, right.terms)
            self.extend(left.terms, products)
            left = Part(left.terms)
        return left

    def interaction(self) -> Part:
        first, left = self.tokens.next, self.power()
        while self.tokens.skip(":"):
            left = Part(self.multiply(left, self.power(), first))
        return left

    def power(self) -> Part:
        tokens = self.tokens
        first, known, base = tokens.next, len(self.numbers), self.operand()
        if not tokens.skip("^"):
            return base
        exponent = operands.signed(tokens)
        written = tokens.since(first)
        if names_in(exponent):
            raise tokens.error("To raise one column to another, write I(a^b).", written)
        value = exponent.value if isinstance(exponent, Number) else 0.5
        whole = int(value) if value == int(value) else None
        if whole == 0:
            raise tokens.error("A power of 0 is the intercept. Remove this term.", written)
        if base.lone is not None:
            while len(self.numbers) > known:  # x^2 is no mention of x
                self.numbers.popitem()
                self.mentions.pop()
            if whole is None:
                return self.single(factor_of(Arithmetic("^", (base.lone, exponent))), written)
            return self.single(factor_of(base.lone, whole), written)
        # R reads (a - b)^2 as plain a, which nobody means.
        idle = first.kind == "function" or (first.kind == "(" and len(base.terms) < 2)
        if idle or whole is None or base.intercept is not None:
            raise tokens.error(
                "^ takes a power of a numeric column, as in x^2, or crosses terms a whole number "
                "of times, as in (a + b)^2. For arithmetic, write I((a + b)^2).",
                written,
            )
        return Part(self.cross(base.terms, whole))

    def operand(self) -> Part:
        tokens = self.tokens
        first = tokens.next
        if tokens.skip("("):
            with tokens.nested():
                inside = self.sum()
            operands.close(tokens, first)
            return inside
        if tokens.skip("."):
            others = (name for name in tokens.columns.names if name not in self.exclude)
            return self.several((factor_of(Name(name)) for name in others), first)
        if first.kind == "number" and float(first.text) in (0, 1):
            return Part({}, intercept=float(tokens.take().text) == 1)
        if first[:2] == ("function", "C"):
            return self.category()
        if first[:2] == ("function", "poly"):
            base, degree = operands.read_poly(tokens)
            powers = (factor_of(base, power) for power in range(1, degree + 1))
            part = self.several(powers, tokens.since(first))
            self.poly_bases.update((number, base) for (number,) in part.terms)
            return part
        expression = operands.read_atom(tokens)
        return Part(self.single(factor_of(expression), tokens.since(first)).terms, None, expression)

    def category(self) -> Part:
        first = self.tokens.next
        column, level = operands.read_category(self.tokens)
        written = self.tokens.since(first)
        factor = Factor(f"C({column})", ((column, 1),), category=True)
        part = self.single(factor, written)
        if level is not None and self.baselines.setdefault(self.numbers[factor], level) != level:
            message = f"{show(column.name)} is given two different baselines. Keep one."
            raise self.tokens.error(message, written._replace(kind="quoted"))
        return part

    def single(self, factor: Factor, written: Token) -> Part:
        """The term of one factor, which is numbered at its first mention."""
        self.spend(1)
        number = self.numbers.setdefault(factor, len(self.numbers))
        if number == len(self.mentions):
            self.mentions.append(written)
            if any(power > MAX_POWER for _, power in factor.powers):
                raise self.tokens.past_limit(f"has a power above {MAX_POWER}", written)
            if not any(names_in(base) for base, _ in factor.powers):
                raise self.tokens.error(
                    "A term needs a column: the fit finds the coefficients and the intercept. "
                    "For arithmetic, write I(2 * x).",
                    written,
                )
        return Part({frozenset((number,)): (number,)})

    def several(self, factors: Iterable[Factor], written: Token) -> Part:
        terms: Terms = {}
        for factor in factors:
            terms.update(self.single(factor, written).terms)
        self.spend(4 * len(terms))  # these cost more than a product does
        return Part(terms)

    def multiply(self, left: Part, right: Part, first: Token) -> Terms:
        if left.intercept is not None or right.intercept is not None:
            message = "0 and 1 set the intercept, and cannot be multiplied. Write + 0 or + 1 apart."
        elif len(left.terms) == 1 and left.terms == right.terms and right.lone is not None:
            message = "A term crossed with itself is only that term. For its square, write x^2."
        else:
            return self.products(left.terms, right.terms)
        raise self.tokens.error(message, self.tokens.since(first))

    def cross(self, base: Terms, times: int) -> Terms:
        """Every product of up to `times` terms. The powers in a poly() count as one variable."""
        terms = base
        for _ in range(times - 1):
            before, products = terms, self.products(base, terms)
            terms = {k: v for k, v in products.items() if k in base or not self.repeats_poly(v)}
            if list(terms) == list(before):
                break
        return terms

    def repeats_poly(self, term: tuple[int, ...]) -> bool:
        if not self.poly_bases:
            return False
        bases = [self.poly_bases[number] for number in term if number in self.poly_bases]
        return len(set(bases)) < len(bases)

    def products(self, left: Terms, right: Terms) -> Terms:
        terms: Terms = {}
        for left_key, left_term in left.items():
            self.spend(len(right))
            for right_key, right_term in right.items():
                if (key := left_key | right_key) not in terms:
                    if len(key) > MAX_POWER:
                        raise self.tokens.past_limit(f"has a term of over {MAX_POWER} factors")
                    terms[key] = tuple(dict.fromkeys(left_term + right_term))
            self.check_size(terms)
        return terms

    def extend(self, terms: Terms, more: Terms) -> None:
        self.spend(len(more))
        for key, term in more.items():
            terms.setdefault(key, term)
        self.check_size(terms)

    def check_size(self, terms: Terms) -> None:
        if len(terms) > MAX_COLUMNS:
            raise self.tokens.past_limit(f"expands to more than {MAX_COLUMNS:,} terms")

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_FORMULA_STEPS:
            raise self.tokens.past_limit(f"takes over {MAX_FORMULA_STEPS:,} steps to multiply out")
