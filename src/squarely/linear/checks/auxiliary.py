"""Regressions of the residuals, and of their squares, on a fit's columns and a few more."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from squarely.design import Design
from squarely.kernels.eliminate import COEF, EFFECT
from squarely.kernels.inputs import Array
from squarely.kernels.tiles import ROUNDING, Codes
from squarely.linear.estimate import Estimate
from squarely.moments import Basis, Category, Layout, Moments, accumulate, solve
from squarely.moments.basis import ONES, Column
from squarely.moments.layout import Monomial


class Regression(NamedTuple):
    explained: float  # the sum of squares, without that of a leading column of ones
    loss: float
    rank: int
    last: float  # the last column's coefficient


class Auxiliary:
    """The sums for a fit's columns, `more` variables after its own, and some further products."""

    def __init__(self, fit: Estimate, more: int, products: Sequence[Monomial] = ()) -> None:
        first = fit.design.layout.variables  # the target's number in the fit
        self.layout = _layout(fit.design, more, tuple(products))
        self.levels, self.rounding = fit.coding.levels, fit.solution.form[ROUNDING, :first]
        self.more = [Column((), (), (v,)) for v in range(first, first + more)]

    def moments(self, arrays: Sequence[Array], weighted: bool, codes: Codes) -> Moments:
        categories = tuple(map(Category, self.levels))
        moments = accumulate(self.layout, arrays, weighted, codes, categories)
        moments.form[ROUNDING, : len(self.rounding)] = self.rounding  # so the same are aliased
        return moments

    def regress(self, moments: Moments, columns: Sequence[Column]) -> Regression:
        solution = solve(moments, _basis(self.layout, self.levels, tuple(columns)))
        effects = solution.figures[EFFECT, int(columns[0] == ONES) : len(columns)]
        return Regression(
            math.fsum((effects * solution.unit) ** 2),
            solution.loss * solution.unit**2,
            int(np.count_nonzero(solution.pivots)),
            float(solution.unscaled(solution.figures[COEF])[-1]),
        )


# Checks of one model on many sets of rows would spend most of their time making these.
_basis = lru_cache(64)(Basis)


@lru_cache(16)
def _layout(design: Design, more: int, products: tuple[Monomial, ...]) -> Layout:
    terms = [(tuple(sorted(s.categories.values())), s.monomial) for s in design.shapes]
    terms += [((), product) for product in products]
    return Layout(design.layout.variables + more, len(design.categories), terms)
