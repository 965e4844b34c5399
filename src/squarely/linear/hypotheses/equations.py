"""Read equations in a model's coefficients, such as "wt = 0, hp = 2 * qsec". Nothing is run."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from squarely.design import Coding
from squarely.errors import FormulaError, LimitError
from squarely.formula.names import Columns, fold, nearest, show
from squarely.formula.spelling import NUMBER, narrow
from squarely.kernels.lanes import Floats
from squarely.limits import MAX_COLUMNS, MAX_FORMULA_DEPTH, MAX_FORMULA_TOKENS

_TOKEN = re.compile(
    rf"(?P<number>{NUMBER})|`(?P<quoted>(?:[^`]|``)*+)`|(?P<sign>==|[-+*/()=,;\n])"
    r"|(?P<word>[^\s=,;+*/-]+)"
)
_SPACE, _NAME_END = re.compile(r"[^\S\n]*"), re.compile(r"$|[-+*/)=,;\s]")
_EXAMPLE = 'Write equations such as "a = 0, b = 2 * c".'


def read(text: str, coding: Coding) -> list[tuple[str, Floats]]:
    """Each equation in words, and as a multiple of each coefficient and then a constant: all 0."""
    if len(text) > MAX_FORMULA_TOKENS:
        raise LimitError(f"The hypothesis is past the limit of {MAX_FORMULA_TOKENS:,} characters.")
    return list(_Reader(text, coding).equations())


class _Reader:
    def __init__(self, text: str, coding: Coding) -> None:
        self._text, self._narrow, self._terms = text, narrow(text), coding.terms
        # The name of a term with a category stands for all of its coefficients.
        self._names = coding.spans | {t: range(at, at + 1) for at, t in enumerate(coding.terms)}
        self._index = Columns(self._names)
        self._lengths = sorted({len(fold(name)) for name in self._names}, reverse=True)
        self._stop = self._depth = self._sides = 0
        self._advance()

    def equations(self) -> Iterator[tuple[str, Floats]]:
        while self._kind != "end":
            if self._kind in ",;\n":
                self._advance()
                continue
            sides = [self._side()]
            while self._kind in ("=", "=="):
                self._advance()
                sides.append(self._side())
            if self._kind not in ("end", ",", ";", "\n"):
                raise self._unexpected()
            if len(sides) == 1:
                sides.append([("0", np.zeros(len(self._terms) + 1))])
            for lefts, rights in pairwise(sides):
                if len(lefts) > 1 and len(rights) > 1:
                    raise FormulaError(
                        "Both sides have several coefficients. Pair them one by one."
                    )
                yield from ((f"{a} = {b}", u - v) for a, u in lefts for b, v in rights)

    def _side(self) -> list[tuple[str, Floats]]:
        start = self._start
        columns = self._names[self._word] if self._kind == "name" else range(1)
        self._sides += len(columns)
        if self._sides > 2 * MAX_COLUMNS:
            raise LimitError(f"The hypothesis is past the limit of {MAX_COLUMNS:,} equations.")
        if len(columns) > 1:
            several = self._several()
            self._advance()
            if self._kind in "+-*/":
                raise several
            return [(self._terms[at], self._unit(at)) for at in columns]
        with np.errstate(all="ignore"):
            value = self._sum()
        return [(self._text[start : self._start].strip(), value)]

    def _sum(self) -> Floats:
        value = self._product()
        while (sign := self._kind) in "+-":
            self._advance()
            value = value + self._product() if sign == "+" else value - self._product()
        return value

    def _product(self) -> Floats:
        value = self._factor()
        while (sign := self._kind) in "*/":
            self._advance()
            other = self._factor()
            if sign == "*" and other[:-1].any():
                value, other = other, value
            if other[:-1].any():
                raise FormulaError(
                    "A hypothesis must be linear: it cannot multiply or divide by a coefficient. "
                    'For a ratio, write "a = 2 * b"; for an interaction, "a:b".'
                )
            value = value * other[-1] if sign == "*" else value / other[-1]
        return value

    def _factor(self) -> Floats:
        kind, word = self._kind, self._word
        if kind not in ("name", "number", "+", "-", "("):
            raise self._unexpected()
        if kind == "name" and len(self._names[word]) > 1:
            raise self._several()
        self._advance()
        if kind in ("name", "number"):
            return (
                self._unit(self._names[word][0]) if kind == "name" else self._unit(-1, float(word))
            )
        self._depth += 1
        if self._depth > MAX_FORMULA_DEPTH:
            raise LimitError(
                f"The hypothesis is nested past the limit of {MAX_FORMULA_DEPTH} deep."
            )
        value = self._sum() if kind == "(" else self._factor()
        if kind == "(":
            if self._kind != ")":
                raise self._unexpected()
            self._advance()
        self._depth -= 1
        return -value if kind == "-" else value

    def _unit(self, at: int, size: float = 1.0) -> Floats:
        value = np.zeros(len(self._terms) + 1)
        value[at] = size
        return value

    def _advance(self) -> None:
        """Names may hold signs and spaces, so the longest that the text goes on with is taken."""
        space = _SPACE.match(self._narrow, self._stop)
        assert space
        self._start = start = space.end()
        if not (token := _TOKEN.match(self._narrow, start)):
            self._kind, self._word = "end", ""
            return
        self._word, self._stop = token[0], token.end()
        if token["quoted"] is not None:
            self._kind = "name"
            self._word = self._find(self._text[start + 1 : self._stop - 1].replace("``", "`"))
            return
        for length in self._lengths:
            typed = self._text[start : start + length]
            whole = len(typed) == length and _NAME_END.match(self._narrow, start + length)
            longer = token["word"] or length > len(token[0])
            if whole and longer and typed == typed.strip() and self._index.matches(typed):
                self._kind, self._word, self._stop = "name", self._find(typed), start + length
                return
        if token["word"]:
            self._kind, self._word = "name", self._find(self._text[start : self._stop])
        else:
            self._kind = "number" if token["number"] else token[0]

    def _find(self, typed: str) -> str:
        if len(found := self._index.matches(typed)) == 1:
            return found[0]
        if found:
            raise FormulaError(f"{show(typed)} could be {' or '.join(found)}. Write it exactly.")
        if "<" in typed or ">" in typed:
            raise FormulaError(f"Only equalities can be tested. {_EXAMPLE}")
        near = nearest(typed, self._names)
        listed = ", ".join(map(show, self._terms[:12])) + ", …" * (len(self._terms) > 12)
        hint = f" Did you mean {show(near)}?" if near else ""
        raise FormulaError(f"The model has no term {show(typed)}.{hint} Its terms are {listed}.")

    def _several(self) -> FormulaError:
        first = self._terms[self._names[self._word][0]]
        return FormulaError(
            f"{show(self._word)} has several coefficients. Name one, such as {show(first)}."
        )

    def _unexpected(self) -> FormulaError:
        if self._kind == "end":
            return FormulaError(f"The hypothesis ends too soon. {_EXAMPLE}")
        return FormulaError(
            f"The hypothesis cannot have {show(self._word)} at character {self._start + 1}. "
            + _EXAMPLE
        )
