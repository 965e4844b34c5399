"""The least-squares solution of some Moments."""

import math
from typing import NamedTuple

import numpy as np

from squarely.kernels.cholesky import solve_quickly
from squarely.kernels.double import divide, multiply, subtract
from squarely.kernels.eliminate import EFFECT, PIVOT, Problem, solve_precisely
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.tiles import SCALE, SHIFT
from squarely.moments.basis import ONES, Basis
from squarely.moments.moments import Moments, binary_exponents, column_exponents

_WIDE = 256  # columns, from which eliminating in double-double takes noticeable time


class Solution(NamedTuple):
    """What `kernels.eliminate` describes: in the basis's order, and in the units of `form`."""

    basis: Basis
    form: Floats
    inverse: Floats
    raw: Floats
    figures: Floats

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
        steps, size = self.basis.problem.steps, len(self.basis.order)
        scaled = column_exponents(steps, binary_exponents(self.form[SCALE]), size)
        exponents: Indices = scaled[self.basis.place] - scaled[-1]
        return exponents

    @property
    def unit(self) -> float:
        """The size in the user's units of one unit of a weighted residual."""
        return float(1.0 / self.form[SCALE, -1]) / math.sqrt(self.form[SCALE, 0])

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


def solve(moments: Moments, basis: Basis) -> Solution:
    moments = aligned(moments, basis)
    sums, form, size = basis.sums(moments), moments.form, len(basis.order)
    if _WIDE < size <= moments.n:
        solution = Solution(basis, form, *solve_quickly(math.inf, sums, basis.problem, form))
        if solution.pivots[0]:
            return solution
    seconds = 1e-4 * size * size
    return Solution(basis, form, *solve_precisely(seconds, sums, basis.problem, form, moments.n))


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
    whole = Basis(basis.layout, basis.levels, [ONES, *basis.columns])
    raw = moments.with_levels(basis.levels).about(np.zeros(moments.form.shape[1]))
    order = np.argsort(whole.order)
    gram = whole.gram(raw)[:, order[:, None], order]
    means = np.array(divide(gram[:, 0, 1:], gram[:, 0, 0]))
    return means, np.array(subtract(gram[:, 1:, 1:], multiply(gram[:, 1:, :1], means[:, None])))
