"""The penalised fit to one set of rows, in double-double, from where float64 leaves off."""

import math

import numpy as np

from squarely.kernels.algebra import doubled, inner
from squarely.kernels.double import add, multiply, subtract
from squarely.kernels.eliminate import ARITHMETIC
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.tiles import SCALE
from squarely.linear.penalised.equations import solve_equations
from squarely.linear.penalised.problem import RIGID, Penalty, Problems
from squarely.linear.penalised.rows import Rows
from squarely.linear.penalised.sums import Sums
from squarely.linear.penalised.wide import WideProblems
from squarely.linear.surface import Surface, with_target

# The squares of a model's terms, over the target's variance, up to which float64 has digits enough.
_CANCELLING = 1e7
_TRACE = 1e-24  # of a column's squares: little, but more than double-double takes for rounding
_APART = 1e12  # a ratio of squared scales, which leaves double-double digits enough for the least


class Solver:
    """Its *slopes* are the surface's raw vectors, with 0 for the intercept."""

    problems = Problems

    def __init__(self, surface: Surface, penalty: Penalty, sums: Sums) -> None:
        self.surface, self.penalty, self.sums = surface, penalty, sums
        self.floor = sums.floor(surface.coding, surface.form)
        self.rough = self.problems(surface, penalty, self.floor, sums.weights, sums.cross[0])
        self._cross = sums.cross[:, 0]

    @staticmethod
    def of(surface: Surface, penalty: Penalty) -> "Solver":
        if isinstance(surface, Rows):
            return _WideSolver(surface, penalty, Sums.of_rows(surface))
        return Solver(surface, penalty, Sums.of(surface.coding, [surface.moments]))

    def vectors(self, slopes: Floats) -> tuple[Floats, Floats]:
        """The surface's centred and raw vectors for rows of slopes, with their best intercepts."""
        centred, raw = self.surface.centred(slopes), slopes.copy()
        if self.surface.coding.design.formula.intercept:
            centred[:, :, 0] = 0.0
            centred[:, :, 0] = 0.0 - inner(with_target(centred), self.sums.centres)[:, :, 0]
            raw[:, :, 0] = self.surface.raw(centred)[:, :, 0]
        return centred, raw

    def delicate(self, alphas: Floats) -> Floats:
        """Rows of slopes for the last of these falling alphas, as many as are beyond float64.

        Those are the ones whose terms cancel, as powers of calendar years do, or timestamps with
        no intercept. There are seldom any.
        """
        rough, most = self.rough, _CANCELLING * self.surface.variance
        found: list[Floats] = []
        unit = float(rough.unit[0, 0]) ** 2
        if rough.may_exceed(float(alphas[-1]), most / unit - 1):
            for alpha in alphas[::-1].tolist():
                slopes = self.slopes(alpha)
                if unit + ((slopes[0] * rough.sizes[0]) ** 2).sum() <= most:
                    break
                found.insert(0, slopes)
        return np.array(found).reshape(-1, 2, len(self.floor) - 1).swapaxes(0, 1)

    def slopes(self, alpha: float) -> Floats:
        """At one alpha. The active-set method goes on here, should float64 have stopped short."""
        rough, share, scale = self.rough, self.penalty.l1_ratio, self.surface.form[SCALE]
        spans, weight = rough.spans[0], self.surface.weight
        with np.errstate(over="ignore"):
            rate = scale[0] if self.penalty.ridge else (1 - share) * weight
            stiffness = np.minimum(alpha * (spans**2 * rate), RIGID * weight * rough.sizes[0] ** 2)
            drag = alpha * (spans * (share * weight * scale[-1]))
        if not self.penalty.selects:
            return self._least(np.flatnonzero(rough.free), stiffness, drag)
        point, idle = rough.paths(np.array([alpha]))[0, 0], rough.free[0].copy()
        used, signs = np.flatnonzero(point), np.sign(point)
        for _ in range(100 + 20 * len(point)):
            found = self._least(used, stiffness, drags := np.copysign(drag, signs))
            if share and not found[0, used].all():
                # The others determine a column. With a trace of stiffness, it displaces one.
                far = self._least(used, stiffness + _TRACE * weight * rough.sizes[0] ** 2, drags)
                found = far if (far[0] * signs < 0).any() else found
            if len(crossing := np.flatnonzero(found[0] * signs < 0)):
                shares = point[crossing] / (point - found[0])[crossing]
                point += shares.min() * (found[0] - point)
                leaving = crossing[shares.argmin()]
                idle[leaving] = shares.min() > 0  # or else its pull was only rounding
                used, point[leaving], signs[leaving] = used[used != leaving], 0.0, 0.0
                continue
            point = found[0].copy()
            pull, excess = self._pull(found, used, drag)
            if (excess := excess * (idle & (signs == 0))).max() <= 0:
                break
            used = np.append(used, joining := excess.argmax())
            signs[joining] = np.sign(pull[joining])
        return found

    def _least(self, used: Indices, stiffness: Floats, drag: Floats) -> Floats:
        """The slopes at the least point, if only these columns are used and no sign changes."""
        found = np.zeros((2, len(drag)))
        if len(used):
            each, cross = np.arange(len(used)), self._among(np.append(used, -1))
            cross[:, each, each] = add(cross[:, each, each], (stiffness[used], 0.0))
            if self.penalty.l1_ratio:
                cross[:, -1, :-1] = subtract(cross[:, -1, :-1], (drag[used], 0.0))
            found[:, used] = solve_equations(cross)
        return found

    def _pull(self, slopes: Floats, used: Indices, drag: Floats) -> tuple[Floats, Floats]:
        """Each column's product with the residuals, and its excess over the drag and rounding."""
        picks, whole = np.append(used, -1), with_target(slopes[:, None])
        pull = -self._products(whole.take(picks, 2), picks)[0, 0]
        lengths = np.append(self.rough.sizes, self.rough.unit) * math.sqrt(self.surface.weight)
        residual = math.sqrt(abs(pull @ whole[0, 0])) + ARITHMETIC * (lengths @ abs(whole[0, 0]))
        excess = (pull if self.penalty.positive else abs(pull))[:-1] - drag * (1 + ARITHMETIC)
        np.divide(np.maximum(excess, 0.0), lengths[:-1], out=excess, where=self.rough.free[0])
        return pull, np.maximum(excess - ARITHMETIC * residual, 0.0)

    def _among(self, picks: Indices) -> Floats:
        """The cross-products of these columns."""
        return self._cross.take(picks, 1).take(picks, 2)

    def _products(self, vector: Floats, picks: Indices) -> Floats:
        """Each column's product with a mixture of these."""
        return inner(vector, self._cross.take(picks, 1).swapaxes(1, 2))


class _WideSolver(Solver):
    """Its sums are a factor, from which it makes only the cross-products that it needs."""

    problems = WideProblems

    def _among(self, picks: Indices) -> Floats:
        return inner(picked := self._cross.take(picks, 1), picked)

    def _products(self, vector: Floats, picks: Indices) -> Floats:
        return inner(super()._products(vector, picks), self._cross)

    def _least(self, used: Indices, stiffness: Floats, drag: Floats) -> Floats:
        """With more columns than rows, solve for the residuals, from which the slopes follow.

        That adds up all the columns' products, so their stiffness must not be too far apart.
        """
        rows, even = self.surface.n, stiffness[used] / self.rough.sizes[0, used] ** 2
        if len(used) <= rows or not even.max() < _APART * even.min():
            return super()._least(used, stiffness, drag)
        least, each, own = even.min(), np.arange(rows), self._cross.take(used, 1)
        gives, slack = least / stiffness[used], doubled(drag[used] / stiffness[used])
        cross, across = np.zeros((2, rows + 1, rows + 1)), own.swapaxes(1, 2)
        mixtures = np.concatenate([multiply(across, (gives, 0.0)), slack[:, None]], 1)
        cross[:, :, :-1] = inner(mixtures, across)
        cross[:, each, each] = add(cross[:, each, each], (least, 0.0))
        cross[:, -1, :-1] = add(cross[:, -1, :-1], self._cross[:, -1])
        pulls, found = inner(solve_equations(cross)[:, None], own)[:, 0], np.zeros((2, len(drag)))
        found[:, used] = subtract(multiply(pulls, (gives, 0.0)), slack)
        return found
