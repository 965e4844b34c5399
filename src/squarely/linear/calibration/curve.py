"""Where a fitted curve, and each edge of its prediction band, reaches a given height."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from squarely.design import Batch
from squarely.errors import DataError, OptionError
from squarely.formula import Expression, Name, names_in
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.tiles import HIGHEST, LOWEST
from squarely.linear.calibration.undoing import solved
from squarely.linear.distributions import t_critical
from squarely.linear.estimate import Estimate
from squarely.linear.intervals import Bands

_Gap = Callable[[Floats, Indices], Floats]  # of a value of x for each of these measurements

_STRIDES = np.geomspace(0.01, 100, 70)  # short ones, since a polynomial's band may be left briefly


class Curve:
    """A line or a polynomial in one predictor, such as x or log(x), with its prediction band."""

    def __init__(self, fit: Estimate, level: float) -> None:
        design = fit.design
        if design.categories or len(design.predictors) != 1:
            used = ", ".join(map(str, (*design.predictors, *design.categories))) or "none"
            raise OptionError(
                "Only a line or a polynomial in one numeric predictor can be inverted, and this "
                f"model has {used:.200}. Fit such a model, for each group if there are groups."
            )
        self.fit, self.bands = fit, Bands(fit, "prediction", level)
        self.predictor, self.range = design.predictors[0], fit.moments.census[[LOWEST, HIGHEST], 1]
        self.feature, self.target = _named(self.predictor), _named(design.formula.target)
        self.width = float(self.range[1] - self.range[0]) or abs(float(self.range[0]))
        degrees = np.array([len(column.monomial) for column in fit.coding.basis.columns])
        self.degree = int(degrees[abs(fit.coef) > 0].max(initial=0))
        if not self.degree:
            raise DataError(
                f"The fit is flat: it gives the same {self.target} at every {self.feature}, so "
                "there is no single solution. Fit rows in which both vary."
            )
        self.is_line = degrees[~np.isnan(fit.coef)].max() == 1
        self._slope = int(np.argmax(degrees == 1))
        self.unwrapped(self.range)

    def unwrapped(self, values: Floats) -> Floats:
        """Values of the predictor as those of the feature. The first row is NaN if it has none."""
        if isinstance(self.predictor, Name) or len(names_in(self.predictor)) != 1:
            return values
        if (found := solved(self.predictor, values, self.range)) is None:
            raise OptionError(
                f"{self.predictor} cannot be solved for a single {self.feature}: several may give "
                "the same value. Give it a column of its own, fit to that, and invert that fit."
            )
        feature, possible = found
        feature[:1][~possible[:1]] = np.nan
        return feature

    def written_range(self) -> str:
        return "{:.10g} to {:.10g}".format(*sorted(self.unwrapped(self.range.copy())))

    def solve(self, y: Floats, measured: Floats) -> Floats:
        if self.is_line:
            x = np.full(len(y), self.range[0] + self.width / 2)
            for _ in range(2):  # the second step mends the rounding of the first
                x = x + self._residuals(x, y) / self.fit.coef[self._slope]
            return x
        # Between one turn and the next the curve is monotonic, so each stretch has one or none.
        turns = self._turns()
        gaps = np.array([self._residuals(np.full(len(y), turn), y) for turn in turns])
        signs = np.sign(gaps) * (abs(gaps) > 4e-16 * (abs(y) + np.ptp(gaps, axis=0)))
        found = signs == 0
        found[1:] &= signs[:-1] != 0
        found[:-1] |= signs[:-1] * signs[1:] < 0

        def roots(stretch: Indices, rows: Indices) -> Floats:
            after = np.minimum(stretch + (signs[stretch, rows] != 0), len(turns) - 1)
            return _root(
                lambda x, at: self._residuals(x, y[rows[at]]), turns[stretch], turns[after]
            )

        if len(bad := np.flatnonzero(found.sum(0) != 1)):
            stretches = np.flatnonzero(found[:, bad[0]])
            self._refuse(measured[bad[0]], roots(stretches, np.full_like(stretches, bad[0])))
        return roots(found.argmax(0), np.arange(len(y)))

    def ends(self, x: Floats, y: Floats, spread: Floats) -> Floats:
        """The least and the greatest x at which the prediction band holds y."""
        reach, every = self.bands.reach, np.arange(len(x))
        ends: Floats = np.array([x, x])

        def excess(at: Floats, rows: Indices) -> Floats:
            variances = self._variances(at) + spread[rows]
            half: Floats = reach * np.sqrt(variances)
            return abs(self._residuals(at, y[rows])) - half

        if not reach:
            return ends
        if np.isnan(reach * self._variances(np.full(1, self.range[0] + 0.618 * self.width))[0]):
            return ends * np.nan
        if self.is_line:
            return self._fieller(x, spread)
        for turn in self._turns():  # the band may come back to y
            held = excess(np.full(len(x), turn), every) <= 0
            ends[:, held] = np.minimum(ends[0, held], turn), np.maximum(ends[1, held], turn)
        return np.array([_edge(excess, ends[0], -self.width), _edge(excess, ends[1], self.width)])

    def _fieller(self, x: Floats, spread: Floats) -> Floats:
        """A line's ends are the roots of a quadratic. Lengths are in widths of the range."""
        fit, low, width = self.fit, self.range[0], self.width
        g = (t_critical(self.bands.level, fit.df_test) / fit.t[self._slope]) ** 2
        if not g < 1:  # the set is everything, or two rays
            return np.array([x - np.inf, x + np.inf])
        unit = (self.bands.reach / (fit.coef[self._slope] * width)) ** 2
        # The band's half-width, squared, is a parabola in x. Two points find its waist.
        first, last = unit * self._variances(np.array([low, low + width]))
        waist = 0.5 - (last - first) / (2 * g) if g else 0.5
        waist = waist if fit.design.formula.intercept else -low / width  # the origin
        least = unit * (self._variances(np.array([low + waist * width]))[0] + spread)
        away = (x - low) / width - waist
        lean = g * away
        far = lean + np.copysign(np.sqrt(lean * away + (1 - g) * least), away)
        steps = far / (1 - g), -(lean * away + least) / far  # in this form, nothing cancels
        return np.array([x + width * np.minimum(*steps), x + width * np.maximum(*steps)])

    def _variances(self, x: Floats) -> Floats:
        return self.bands.variances(self._batch(x))[1]

    def _batch(self, x: Floats, y: Floats | None = None) -> Batch:
        return Batch(self.fit.design, [x], [], y, None, None, range(len(x)), str)

    def _residuals(self, x: Floats, y: Floats) -> Floats:
        return self.fit.predictor.rows(self._batch(x, y)).residuals

    def _turns(self) -> Floats:
        """The ends of the range, and between them every x at which the curve may turn."""
        low, width = self.range[0], self.width
        x = low + width * (1 + np.polynomial.chebyshev.chebpts2(self.degree + 1)) / 2
        heights = self._residuals(x, np.full(len(x), self.fit.moments.means[-1]))
        curve = np.polynomial.Chebyshev.fit((x - low) / width, heights, self.degree, [0, 1])
        turns = low + width * curve.deriv().roots().real
        return np.unique(np.clip([*self.range, *turns], *self.range))

    def _refuse(self, y: float, solutions: Floats) -> None:
        wanted = f"{self.target} = {y:.10g} within the fitted range, {self.written_range()}"
        if len(solutions):
            listed = ", ".join(f"{each:.10g}" for each in sorted(self.unwrapped(solutions)))
            raise DataError(
                f"Several solutions: the curve turns, and gives {wanted}, at {self.feature} = "
                f"{listed}. Fit only a range in which it keeps rising or keeps falling."
            )
        heights = self.fit.predictor.rows(self._batch(self._turns())).fitted
        raise DataError(
            f"No solution: no {self.feature} gives {wanted}. There the fitted "
            f"{self.fit.design.formula.target} runs from {heights.min():.6g} to "
            f"{heights.max():.6g}. Fit rows that cover the measurement."
        )


def _named(expression: Expression) -> str:
    names = names_in(expression)
    return names[0] if len(names) == 1 else str(expression)


def _edge(excess: _Gap, start: Floats, unit: float) -> Floats:
    """Walk from `start` until `excess` is positive, and find where it turned. Infinity is never."""
    inside, outside, rows = start.copy(), start + unit * np.inf, np.arange(len(start))
    for stride in _STRIDES:
        at = start[rows] + unit * stride
        left = excess(at, rows) > 0
        outside[rows[left]], inside[rows[~left]] = at[left], at[~left]
        if not len(rows := rows[~left]):
            break
    if len(rows := np.flatnonzero(np.isfinite(outside))):
        outside[rows] = _root(lambda x, at: excess(x, rows[at]), inside[rows], outside[rows])
    return outside


def _root(gap: _Gap, a: Floats, b: Floats) -> Floats:
    """A zero between each `a` and `b`, by the Illinois method (Dowell and Jarratt, 1971)."""
    rows, roots = np.arange(len(a)), a.copy()
    at_a, at_b = gap(a, rows), gap(b, rows)
    going: NDArray[np.bool_] = np.sign(at_a) * np.sign(at_b) < 0
    for _ in range(200):
        a, b, at_a, at_b = (each[going] for each in (a, b, at_a, at_b))
        if not len(rows := rows[going]):
            break
        roots[rows] = c = b - (b - a) * (at_b / (at_b - at_a))
        at_c = gap(c, rows)
        same = np.sign(at_c) == np.sign(at_b)
        going = (at_c != 0) & (abs(c - b) > 4e-16 * abs(c))
        a, at_a, b, at_b = np.where(same, a, b), np.where(same, at_a / 2, at_b), c, at_c
    return roots
