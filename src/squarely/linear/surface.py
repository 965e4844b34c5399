"""The loss as a function of the coefficients, from Moments, for models that search over it.

A *centred* vector has a coefficient for each column of the basis, in its order, about the Moments'
shift and in their units. A *raw* one is the same with no shift. Both are double-double, and come
as arrays of shape (2, vectors, columns).
"""

import math
from functools import cached_property, reduce

import numpy as np

from squarely.design import Coding
from squarely.kernels.algebra import doubled, inner, translate
from squarely.kernels.centring import partial_out, symmetric
from squarely.kernels.double import add, multiply, subtract
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.tiles import SCALE, SHIFT
from squarely.moments import Moments, Solution
from squarely.moments.solution import aligned

_MANY = 16  # vectors, from which NumPy is quicker than an interpreted kernel
_NO_STEPS = np.zeros((0, 3), np.int64)


class Surface:
    def __init__(self, coding: Coding, moments: Moments) -> None:
        self.moments = moments = aligned(moments, coding.basis)
        self.weight = float(moments.sums[0, 0, 0])
        self._describe(coding, moments, moments.form)

    def _describe(self, coding: Coding, moments: Moments, form: Floats) -> None:
        self.coding, self.basis, self.form, self.n = coding, coding.basis, form, moments.n
        self.complete = moments.n == moments.rows
        self.target_scale = float(self.form[SCALE, -1])
        self.shifts = doubled(self.form[SHIFT] * self.form[SCALE])[:, None]

    @cached_property
    def gram(self) -> Floats:
        """The cross-products of the columns and the target."""
        return symmetric([self.basis.sums(self.moments)], self.basis.problem.picks)[:, 0]

    @property
    def variance(self) -> float:
        """Of the target, about its mean."""
        ends = symmetric([self.moments.sums], np.array([0, self.moments.layout.variables]))
        partial_out(ends, np.zeros(1, np.int64))
        return max(float(ends[0, 0, 1, 1]), 0.0) / self.weight

    @cached_property
    def exponents(self) -> Indices:
        """The power of two that takes each raw coefficient to the user's units."""
        scaled = self.basis.exponents(self.form)
        return scaled[:-1] - scaled[-1]  # type: ignore[no-any-return]

    def raw(self, centred: Floats) -> Floats:
        return _shifted(centred, self.basis.problem.steps[::-1], -self.shifts)

    def centred(self, raw: Floats) -> Floats:
        return _shifted(raw, self.basis.problem.steps, self.shifts)

    def of_solution(self, solution: Solution) -> Floats:
        """The centred vector of least squares, which may have kept shifts that we cannot."""
        size = len(self.basis.columns)
        if solution.basis is self.basis:
            return -solution.inverse[:, :size, size]
        return self.centred(-solution.raw[:, None, :size, size])[:, 0]

    def for_user(self, raw: Floats, solution: Solution | None = None) -> Floats:
        """The high halves of raw vectors, in the user's order and units.

        With a `solution`, its aliased columns pass their share to those that make them up.
        """
        if solution and len(aliased := np.flatnonzero(solution.pivots == 0)):
            raw = raw - raw[:, aliased] @ solution.raw[0, : raw.shape[1]][:, aliased].T
            raw[:, aliased] = np.nan
        with np.errstate(over="ignore"):
            return np.ldexp(raw, self.exponents)[:, self.basis.place] + 0.0

    def from_user(self, coefs: Floats) -> Floats:
        """Centred vectors for rows of the user's coefficients, in which NaN counts as 0."""
        ordered = np.where(np.isnan(coefs), 0.0, coefs)[:, self.basis.order[:-1]]
        return self.centred(doubled(np.ldexp(ordered, -self.exponents)))

    def losses(self, centred: Floats) -> Floats:
        """The mean squared residual of each vector, in the Moments' units."""
        return self._mean_squares(with_target(centred))

    def apart(self, a: Floats, b: Floats) -> Floats:
        """The mean squared difference between the predictions of two vectors, likewise."""
        difference = with_target(np.array(subtract(a, b))[:, None])
        difference[0, 0, -1] = 0.0
        return self._mean_squares(difference)[0]  # type: ignore[no-any-return]

    def mse(self, losses: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return losses / self.target_scale / self.target_scale

    def _mean_squares(self, whole: Floats) -> Floats:
        # With no intercept, nothing is centred and the terms may cancel to their last digits.
        terms = np.hstack(multiply(_products(whole, self.gram), whole))
        squares = np.array([math.fsum(row) for row in terms.tolist()])
        return np.maximum(squares, 0.0) / self.weight  # type: ignore[no-any-return]


def _products(a: Floats, b: Floats) -> Floats:
    """`a @ b.T` in double-double, for a square `b`."""
    if a.shape[1] < _MANY or a.shape[2] > 32:
        return inner(a, b)
    terms = (multiply(a[:, :, None, k], b[:, None, :, k]) for k in range(a.shape[2]))
    return np.array(reduce(add, terms))


def with_target(vectors: Floats) -> Floats:
    """With -1 for the target, so that a row of the design times a vector is minus its residual."""
    whole = np.zeros((2, vectors.shape[1], vectors.shape[2] + 1))
    whole[:, :, :-1], whole[0, :, -1] = vectors, -1.0
    return whole


def _shifted(vectors: Floats, steps: Indices, by: Floats) -> Floats:
    """Coefficients follow a shift against the columns: each lower one takes from its higher one."""
    whole = with_target(vectors)
    if vectors.shape[1] < _MANY or vectors.shape[2] > 32:
        translate(whole[:, None], _NO_STEPS, np.ascontiguousarray(steps[:, [0, 2, 1]]), by)
    else:
        for v, high, low in steps.tolist():
            whole[:, :, low] = add(whole[:, :, low], multiply(whole[:, :, high], by[:, 0, v]))
    return whole[:, :, :-1]
