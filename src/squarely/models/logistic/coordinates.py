"""The columns that Newton's method works in, and the way back to the user's coefficients."""

import math
from collections.abc import Iterator
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from squarely.design import Batch, Coding
from squarely.kernels import threads
from squarely.kernels.eliminate import LENGTH, SHARE
from squarely.kernels.inputs import Array, inputs_for, readable, run
from squarely.kernels.lanes import Floats
from squarely.kernels.logistic import newton_sums
from squarely.kernels.tiles import SCALE, SHIFT
from squarely.models.schema import Schema
from squarely.models.shifting import cross_products, shifting
from squarely.moments import Moments
from squarely.moments.solution import Solution

_INFLATION = 300.0  # of a coefficient's error by collinearity, past which the rows are whitened
_QUICK = 100_000  # products in a pass, from which the kernel is always compiled


class Coordinates(NamedTuple):
    """The design's columns about a central value; or, where they are nearly collinear,
    orthonormal combinations of them. Each matrix has a row for each of the model's terms."""

    schema: Schema
    form: Floats  # the shift and the scale of each predictor
    gram: Floats  # the mean products of these columns
    to_raw: Floats  # takes their coefficients to the user's, in the Moments' units
    whiten: Floats | None  # takes them to the shifted columns', if they are not the same

    @staticmethod
    def of(schema: Schema, coding: Coding, moments: Moments) -> "Coordinates":
        """The shifted columns themselves. The Moments are `aligned`."""
        basis, form = coding.basis, moments.form[SHIFT : SCALE + 1, 1:-1]
        gram = np.ascontiguousarray(cross_products(moments, basis)[0] / moments.sums[0, 0, 0])
        return Coordinates(schema, form, gram, shifting(moments, basis, -1.0), None)

    def whitened(
        self, moments: Moments, solution: Solution, units: Floats | None = None
    ) -> "Coordinates":
        """Orthonormal ones instead, if these are collinear or nearly so.

        Aliased columns get no coefficient. But given the `units` of a penalty, they get the share
        that makes it least, and the coordinates are turned to be orthogonal under it too.
        """
        size, place = len(self.gram), solution.basis.place
        shares, lengths = solution.figures[[SHARE, LENGTH], :size]
        inflation = abs(solution.inverse[0, :size, :size] * shares).max(1) * lengths
        if shares.all() and inflation.max() <= _INFLATION:
            return self
        both = np.array([each[0, :size, :size] for each in (solution.raw, solution.inverse)])
        np.fill_diagonal(both[0], 1.0)  # as it is already, but for the aliased
        both = both[:, place]
        kept = (both * shares * math.sqrt(moments.sums[0, 0, 0]))[:, :, shares > 0]
        if units is not None:
            idle, units = both[:, :, shares == 0], units[:, None]  # which change no row's score
            idle /= abs(idle[0] * units).max(0)
            kept -= idle @ np.linalg.lstsq(idle[0] * units, kept[0] * units)[0]
            rest = kept[:, :, int(self.schema.design.formula.intercept) :]
            rest[:] = rest @ np.linalg.svd(rest[0] * units, full_matrices=False)[2].T
        return self._replace(gram=np.eye(kept.shape[2]), to_raw=kept[0], whiten=kept[1])

    def columns(self, batch: Batch) -> Floats:
        """The shifted columns, with ones if there is an intercept."""
        x = self.schema.features.matrix(batch, self.form)
        return np.column_stack([np.ones(len(x)), x]) if self.schema.design.formula.intercept else x

    def shifted(self, coef: Floats) -> Floats:
        """Coefficients of these coordinates as those of the shifted columns."""
        return coef if self.whiten is None else coef @ self.whiten.T

    def prepared(self, batch: Batch, unit: float) -> Iterator["Prepared"]:
        """Complete rows as the kernel takes them. Weights are divided by `unit`."""
        features, size = self.schema.features, len(self.gram)
        direct = self.whiten is None and features.is_plain
        ones = self.whiten is None and self.schema.design.formula.intercept
        form = np.zeros((2, size))
        form[1] = 1.0
        if direct:
            form[:, ones:] = self.form[0] * self.form[1], self.form[1]
        for part in (batch,) if direct else features.slices(batch):
            if direct:
                arrays = [readable(array) for array in part.predictors]
            elif self.whiten is None:
                arrays = [features.matrix(part, self.form)]
            else:
                arrays = [self.columns(part) @ self.whiten]
            arrays.append(self.schema.places(part))
            if part.weights is not None:
                arrays.append(np.divide(part.weights, unit, dtype=float))
            yield Prepared(arrays, form, ones, size * (len(self.schema.classes) - 1))


class Prepared:
    """Rows that the kernel can go through any number of times."""

    def __init__(self, arrays: list[Array], form: Floats, ones: bool, width: int) -> None:
        self._arrays = arrays  # kept alive, for the kernel has only their addresses
        self._form, self._ones = form, ones
        rows = len(arrays[-1])
        products = rows * (width + 2) ** 2 // 2
        self._quick = products > _QUICK
        self._inputs = inputs_for(
            arrays, math.inf if self._quick else 1e-6 * products + 1e-4 * rows
        )
        self._spans = threads.spans(rows, 1e-10 * products + 1e-8 * rows, max(256, width))

    def sums(self, coef: Floats) -> Floats:
        if len(self._spans) == 1:
            return self._span(coef, self._spans[0])
        return reduce(pooled, threads.ordered(partial(self._span, coef), self._spans))

    def _span(self, coef: Floats, span: tuple[int, int]) -> Floats:
        return run(newton_sums, self._inputs, *span, self._form, coef, self._ones, self._quick)


def pooled(a: Floats, b: Floats) -> Floats:
    """The kernel's sums for two sets of rows together. It may overwrite `a`."""
    worst = max(a[-1, -1], b[-1, -1])
    a += b
    a[-1, -1] = worst
    return a
