"""A penalised least-squares problem in standard units, and its solutions.

Penalties are on the raw terms, so a shift may only take a constant from each of them.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from squarely.errors import ConvergenceWarning, warn
from squarely.kernels.across import padded
from squarely.kernels.active_set import solve_path
from squarely.kernels.algebra import doubled, inner, translate
from squarely.kernels.double import add, subtract
from squarely.kernels.eliminate import ARITHMETIC
from squarely.kernels.lanes import WIDTH, Floats
from squarely.kernels.tiles import ROUNDING, SCALE
from squarely.linear.penalised.equations import solve_equations
from squarely.linear.searched import check_number
from squarely.linear.surface import Surface, partial_out

_ALPHAS = 100
_FIRST = np.zeros(1, np.int64)
_RIGID = 1e150  # a penalty that leaves nothing, and yet overflows nothing
_NULL = 1e-14  # of the greatest eigenvalue: what rounding could make of a zero


class Penalty(NamedTuple):
    """Ridge's alpha weighs against the sum of squares; the others' against half their mean."""

    ridge: bool
    l1_ratio: float
    standardize: bool = True
    positive: bool = False

    @staticmethod
    def mixed(l1_ratio: float, standardize: bool, positive: bool) -> "Penalty":
        """The lasso, or the elastic net."""
        check_number("l1_ratio", l1_ratio, "from 0 to 1", 0.0, 1.0, optional=False)
        return Penalty(False, float(l1_ratio), bool(standardize), bool(positive))


class Sums(NamedTuple):
    """Of the raw terms and the target, in the surface's order and units, without the intercept."""

    weight: float
    means: Floats  # double-double, each less the constant that the shift took; 0 with no intercept
    cross: Floats  # double-double, about the means

    @staticmethod
    def of(surface: Surface, gram: Floats, weight: float) -> "Sums":
        """From cross-products about the surface's shift."""
        intercept, steps = surface.coding.design.formula.intercept, surface.basis.problem.steps
        if len(steps := steps[steps[:, 2] >= intercept]) and surface.shifts.any():
            gram = gram.copy()
            translate(gram[:, None], steps, steps, surface.shifts)
        if not intercept:
            return Sums(weight, np.zeros(gram.shape[:2]), gram)
        means, cross = partial_out(gram, _FIRST)
        return Sums(weight, means[:, 1:, 0], cross[:, 1:, 1:])


class Problem:
    """Minimise `w·gram·w / 2 − pull·w + alpha × (l1·|w| + l2·w² / 2)` over the `free` columns.

    The others are constant, and their coefficients 0. `sums` may be of only some of the rows.
    """

    def __init__(self, surface: Surface, penalty: Penalty, sums: Sums | None = None) -> None:
        self.surface, self.penalty = surface, penalty
        self.first = int(surface.coding.design.formula.intercept)
        self.sums = sums = sums or Sums.of(surface, surface.gram, surface.weight)
        sizes = np.sqrt(np.maximum(sums.cross[0].diagonal(), 0.0) / sums.weight)
        self.unit, scale = float(sizes[-1]) or 1.0, surface.form[SCALE]
        with np.errstate(all="ignore"):
            # What the penalty is on, for a raw coefficient of 1 and for a standardised one.
            units = np.ldexp(scale[-1], surface.exponents[self.first :])
            spans = sizes[:-1] if penalty.standardize else units
            costs = spans / sizes[:-1]
        self.free = free = np.flatnonzero((sizes > self._noise())[:-1] & (costs < 1e120))
        self.sizes, self._spans, costs = sizes[free], spans[free], costs[free]
        cross = sums.cross[0][free] / sums.weight / self.sizes[:, None]
        self.gram, self.pull = cross[:, free] / self.sizes, cross[:, -1] / self.unit
        self.l1 = penalty.l1_ratio * costs * (scale[-1] / self.unit)
        self.l2 = costs**2 * (scale[0] / sums.weight if penalty.ridge else 1 - penalty.l1_ratio)

    def alphas(self) -> Floats:
        """From one that leaves next to nothing, down to one that does next to nothing."""
        if not self.pull.any():
            return np.geomspace(1.0, 1e-3, _ALPHAS)
        values, vectors = self._spectrum
        real = values > _NULL * values[-1]
        values, pulls, n = values[real], (self.pull @ vectors)[real], self.surface.n
        reach = float(abs(self.pull).max())
        if n > len(values) + self.first:  # a penalty does little if its bias is far below the noise
            noise = max(1 - float(pulls**2 @ (1 / values)), 1e-16) / n
            slight_l1 = min(0.03 * math.sqrt(noise * values[0]), 1e-3 * reach)
            slight_l2 = 0.01 * min(noise / max(((pulls / values) ** 2).sum(), 1e-30), values[0])
        else:
            slight_l1, slight_l2 = 1e-3 * reach, 1e-3 * values[0]
        l1, l2 = np.maximum(self.l1, 1e-280), np.maximum(self.l2, 1e-280)
        top = (abs(self.pull) / l1).max() * (1 + 1e-12)  # where the last coefficient becomes 0
        if self.penalty.l1_ratio < 1e-3:
            top = min(top, 1e3 * values[-1] / l2.min())
        bottom = min(max(slight_l1, 1e-12) / l1.max(), max(slight_l2, 1e-13) / l2.max(), top / 1e3)
        return np.exp(np.linspace(math.log(top), math.log(bottom), _ALPHAS))

    def path(self, alphas: Floats) -> Floats:
        """A row of raw coefficients for each of these falling alphas, in plain float64."""
        found = np.zeros((len(alphas), self.sums.means.shape[1] - 1))
        if len(self.free):
            points = self._by_spectrum(alphas) if self._is_smooth else self._by_active_set(alphas)
            found[:, self.free] = points * (self.unit / self.sizes)
        return found

    def solve(self, alpha: float) -> Floats:
        """The raw coefficients in double-double, for the columns and signs that float64 picks."""
        found = doubled(np.zeros(self.sums.means.shape[1] - 1))
        if self.penalty.l1_ratio or self.penalty.positive:
            found[0] = self.path(np.array([alpha]))[0]
            used = np.flatnonzero(found[0, self.free])
        else:
            used = np.arange(len(self.free))
        if not len(columns := self.free[used]):
            return found
        signs, each, picks = (
            np.sign(found[0, columns]),
            np.arange(len(used)),
            np.append(columns, -1),
        )
        cross, spans = self.sums.cross[:, picks[:, None], picks], self._spans[used]
        share, scale, weight = self.penalty.l1_ratio, self.surface.form[SCALE], self.sums.weight
        with np.errstate(over="ignore"):
            stiffness = alpha * (
                spans**2 * (scale[0] if self.penalty.ridge else (1 - share) * weight)
            )
        stiffness = np.minimum(stiffness, _RIGID * cross[0, each, each])
        drag = alpha * share * weight * signs * spans * scale[-1]
        cross[:, each, each] = add(cross[:, each, each], (stiffness, 0.0))
        cross[:, -1, each] = subtract(cross[:, -1, each], (drag, 0.0))
        precise = solve_equations(cross)
        if (precise[0] * signs >= 0).all():
            found[:, columns] = precise
        return found

    def with_intercept(self, slopes: Floats) -> tuple[Floats, Floats]:
        """The surface's centred and raw vectors for one of `solve`'s answers."""
        surface, raw = self.surface, np.zeros((2, 1, slopes.shape[1] + self.first))
        raw[:, 0, self.first :] = slopes
        centred = surface.centred(raw)
        if self.first:
            means = self.sums.means[:, None]
            centred[:, :, 0] = subtract(
                means[:, :, -1], inner(slopes[:, None], means[..., :-1])[..., 0]
            )
            raw[:, :, 0] = surface.raw(centred)[:, :, 0]
        return centred, raw

    def intercepts(self, path: Floats) -> Floats:
        """The raw intercept for each row of a path."""
        means = self._raw_means
        return np.asarray(means[-1] - path @ means[:-1])

    @cached_property
    def _raw_means(self) -> Floats:
        surface = self.surface
        totals = surface.gram[:, None, :1].copy()
        translate(
            totals, surface.basis.problem.steps[:0], surface.basis.problem.steps, surface.shifts
        )
        return totals[0, 0, 0, 1:] / surface.weight

    def _noise(self) -> Floats:
        """The spread that rounding alone could give each column: ours, or that of its values."""
        surface = self.surface
        ours = ARITHMETIC * np.sqrt(surface.gram[0].diagonal()[self.first :] / surface.weight)
        if not self.first:
            return ours  # type: ignore[no-any-return]
        steps, rounding = surface.basis.problem.steps, np.zeros(len(ours) + 1)
        np.maximum.at(
            rounding, steps[:, 1], np.minimum(surface.form[ROUNDING], ARITHMETIC)[steps[:, 0]]
        )
        return np.maximum(ours, rounding[1:] * abs(self._raw_means))  # type: ignore[no-any-return]

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats]:
        return np.linalg.eigh(self.gram)

    @property
    def _is_smooth(self) -> bool:
        """Whether one eigendecomposition serves every alpha. Far apart scales would spoil it."""
        penalty = self.penalty
        return not (penalty.l1_ratio or penalty.positive) and self.l2.max() < 1e6 * self.l2.min()

    def _by_spectrum(self, alphas: Floats) -> Floats:
        roots = 1 / np.sqrt(self.l2)
        values, vectors = np.linalg.eigh(self.gram * roots * roots[:, None])
        real = values > _NULL / 10 * values[-1]
        values, vectors = values[real], vectors[:, real] * roots[:, None]
        return (self.pull @ vectors / (values + alphas[:, None])) @ vectors.T  # type: ignore[no-any-return]

    def _by_active_set(self, alphas: Floats) -> Floats:
        size = len(self.free)
        gram, out = np.zeros((size + 1, padded(size))), np.zeros((len(alphas), size))
        gram[:size, :size], gram[size, :size] = self.gram, self.pull
        rounds = len(alphas) * (1 + size / 16 * bool(self.l2.any())) + size
        seconds = 1.5e-5 * rounds * gram.size / WIDTH
        with np.errstate(over="ignore"):
            l1, l2 = (np.minimum(np.outer(alphas, each), _RIGID) for each in (self.l1, self.l2))
        if not solve_path(seconds, gram, l1, l2, self.penalty.positive, out):
            warn(
                ConvergenceWarning(
                    "The columns are so nearly collinear that the lasso did not settle on which to "
                    "keep. Use a larger alpha, or fewer columns."
                )
            )
        return out
