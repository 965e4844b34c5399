"""Cross-products of the raw terms, which are what a penalty is on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from squarely.design import Coding
from squarely.kernels.algebra import doubled, translate
from squarely.kernels.centring import partial_out, symmetric
from squarely.kernels.eliminate import ARITHMETIC
from squarely.kernels.factor import centred
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.tiles import ROUNDING, SCALE, SHIFT
from squarely.linear.penalised.rows import Rows
from squarely.moments import Moments

_INTERCEPT = np.zeros(1, np.int64)


class Sums(NamedTuple):
    """Of several sets of rows, for the columns of a basis and the target, in the Moments' units.

    With an intercept, `cross` is about the means, so the intercept's own row is 0. With none, the
    means are 0.
    """

    weights: Floats  # (sets,)
    means: Floats  # (2, sets, columns)
    centres: Floats  # the means of the shifted columns
    cross: Floats  # (2, sets, columns, columns)
    noise: Floats  # (sets, columns): the spread that our own rounding could give a constant

    @staticmethod
    def of(coding: Coding, parts: Sequence[Moments]) -> "Sums":
        """From Moments that are `aligned` and share their scales. Their shifts may differ."""
        cross = symmetric([coding.basis.sums(part) for part in parts], coding.basis.problem.picks)
        weights = np.array([part.sums[0, 0, 0] for part in parts])
        shifts = doubled(np.array([part.form[SHIFT] for part in parts]) * parts[0].form[SCALE])
        noise = ARITHMETIC * np.sqrt(cross[0].diagonal(0, 1, 2) / weights[:, None])
        centres = np.zeros_like(cross[:, :, :1])
        if coding.design.formula.intercept:
            centres = partial_out(cross, _INTERCEPT)
        means, steps = _unshifted(coding, centres, shifts)
        if len(steps):
            translate(cross, steps, steps, shifts)
        return Sums(weights, means, centres[:, :, 0], cross, noise)

    @staticmethod
    def of_rows(rows: Rows) -> "Sums":
        """One set, whose `cross` is a factor: (2, 1, columns, rows)."""
        factor, centres = rows.factor, np.zeros((2, 1, rows.factor.shape[1]))
        noise = ARITHMETIC * np.sqrt(np.einsum("ij,ij->i", factor[0], factor[0]) / rows.weight)
        if rows.coding.design.formula.intercept:
            factor, centres = centred(factor, rows.roots)
        means, steps = _unshifted(rows.coding, centres[:, None], rows.shifts)
        if len(steps):
            translate((factor := factor.copy())[:, None], steps, steps[:0], rows.shifts)
        return Sums(np.array([rows.weight]), means, centres, factor[:, None], noise[None])

    def floor(self, coding: Coding, form: Floats) -> Floats:
        """The spread up to which a column of the first set is constant, but for rounding."""
        steps, rounding = coding.basis.problem.steps, np.zeros(self.noise.shape[1])
        np.maximum.at(rounding, steps[:, 1], np.minimum(form[ROUNDING], ARITHMETIC)[steps[:, 0]])
        floor: Floats = np.maximum(self.noise[0], rounding * abs(self.means[0, 0]))
        return floor

    def all_but(self, held: Indices) -> tuple[Floats, Floats, Floats]:
        """For each held set: the others' weight and cross-products, and its means less theirs.

        Only squares are added, so nothing cancels and plain float64 will do.
        """
        count, size = self.noise.shape
        others = (np.arange(count) != held[:, None]).astype(float)
        weights, shares = others @ self.weights, others * self.weights
        gaps = (self.means[:, None] - self.means[:, held - 1, None]).sum(0)  # from one of them
        gaps -= shares[:, None] @ gaps / weights[:, None, None]
        cross = (gaps * shares[:, :, None]).swapaxes(1, 2) @ gaps
        cross += (others @ self.cross[0].reshape(count, -1)).reshape(-1, size, size)
        return weights, cross, gaps[np.arange(len(held)), held]


def _unshifted(coding: Coding, centres: Floats, shifts: Floats) -> tuple[Floats, Indices]:
    """The raw columns' means, and the steps that are left to make the centred columns raw."""
    means, steps = centres.copy(), coding.basis.problem.steps
    if coding.design.formula.intercept:
        translate(means, steps[:0], steps, shifts)
        steps = steps[steps[:, 2] > 0]  # centring has taken out what the others would add
    return means[:, :, 0], steps if shifts.any() else steps[:0]
