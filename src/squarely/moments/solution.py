"""The least-squares solution of some Moments."""

import math
from typing import NamedTuple

import numpy as np

from squarely.kernels.algebra import doubled, translate
from squarely.kernels.cholesky import solve_quickly
from squarely.kernels.double import divide, multiply, subtract
from squarely.kernels.eliminate import EFFECT, LENGTH, PIVOT, SHARE, Problem, solve_precisely
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.tiles import SCALE, SHIFT
from squarely.moments.basis import ONES, Basis, lower_columns
from squarely.moments.moments import Moments

_WIDE = 256  # columns, from which eliminating in double-double takes noticeable time


class Solution(NamedTuple):
    """What `kernels.eliminate` describes: in the basis's order, and in the units of `form`."""

    basis: Basis
    form: Floats
    inverse: Floats
    raw: Floats
    figures: Floats
    rough: bool = False  # whether it rests on plain float64 anywhere

    @property
    def pivots(self) -> Floats:
        """Of the model's columns: 0 for an aliased one."""
        return self.figures[PIVOT, : len(self.basis.columns)]

    @property
    def loss(self) -> float:
        """The weighted sum of squared residuals."""
        return float(self.figures[PIVOT, len(self.basis.columns)])

    @property
    def exponents(self) -> Indices:
        """The power of two that takes each of the user's coefficients back to the user's units."""
        scaled = self.basis.exponents(self.form)
        exponents: Indices = scaled[self.basis.place] - scaled[-1]
        return exponents

    @property
    def unit(self) -> float:
        """The size in the user's units of one unit of a weighted residual."""
        return float(1.0 / self.form[SCALE, -1]) / math.sqrt(self.form[SCALE, 0])

    @property
    def rounding(self) -> float:
        """About how far rounding may move a leverage: our own, times the condition number."""
        size = len(self.basis.columns)
        lengths = np.abs(self.inverse[0, :size, :size]) * self.figures[LENGTH, :size, None]
        condition = ((lengths.sum(0) * self.figures[SHARE, :size]) ** 2).max()
        return float((2e-15 if self.rough else 1e-30) * (1 + condition))

    def unscaled(self, values: Floats) -> Floats:
        """A figure for each coefficient, in the user's order and units, and read-only."""
        values = values.take(self.basis.place, -1)
        if set(self.form[SCALE].tolist()) != {1.0}:
            with np.errstate(over="ignore"):
                values = np.ldexp(values, self.exponents)
        values.flags.writeable = False
        return values


def aligned(moments: Moments, basis: Basis) -> Moments:
    """The Moments with the basis's levels, and with no shift where the basis cannot have one."""
    if basis.levels:
        moments = moments.with_levels(basis.levels)
    return moments if basis.all_shifted else moments.about(moments.form[SHIFT] * basis.shifted)


def solve(moments: Moments, basis: Basis, precise: bool = False) -> Solution:
    """In double-double, except that a wide and easy problem may be quick unless `precise`."""
    moments = aligned(moments, basis := basis.widest)
    sums, form, size = basis.sums(moments), moments.form, len(basis.order)
    if _WIDE < size <= moments.n and not precise:
        solution = Solution(basis, form, *solve_quickly(sums, basis.problem, form), True)
        if solution.pivots[0]:
            return solution
    found = solve_precisely(1e-4 * size * size, sums, basis.problem, form, moments.n)
    return Solution(basis, form, *found, moments.rough)


def sequential_squares(matrix: Floats, vector: Floats) -> tuple[Floats, Floats]:
    """What each entry in turn adds to `vector @ inverse(matrix) @ vector`, and the matrix's pivots.

    Both come in double-double. An entry that those before it determine adds nothing.
    """
    size = vector.shape[1]
    whole = np.zeros((2, size + 1, size + 1))
    whole[:, :size, :size], whole[:, size, :size] = matrix, vector
    problem = Problem(np.arange(size + 1), np.zeros((0, 3), np.int64))
    figures = solve_precisely(1e-4 * (size + 1) ** 2, whole, problem, np.zeros((4, 1)), size)[2]
    return figures[EFFECT, :size] ** 2, figures[PIVOT, :size]


def deviations(moments: Moments, basis: Basis) -> tuple[Floats, Floats]:
    """The means of the raw columns and the target, and their cross-products about those means.

    Both are double-double, in the user's order, and in the units of the Moments' form.
    """
    columns = [ONES, *basis.columns]
    whole = Basis(basis.layout, basis.levels, columns + lower_columns(columns))
    gram = whole.gram(moments.with_levels(basis.levels))
    # Centre first and move after: about 0, a large offset would cancel even these digits.
    means = np.array(divide(gram[:, :1], gram[:, 0, 0]))
    centred = np.array(subtract(gram, multiply(gram[:, :, :1], means)))
    centred[:, 0] = centred[:, :, 0] = 0.0
    steps, by = whole.problem.steps, doubled(moments.form[SHIFT] * moments.form[SCALE])[:, None]
    translate(means[:, None], steps[:0], steps, by)
    translate(centred[:, None], steps, steps, by)
    picks = np.append(whole.place[1 : len(columns)], len(whole.columns))
    return means[:, 0, picks], centred[:, picks[:, None], picks]
