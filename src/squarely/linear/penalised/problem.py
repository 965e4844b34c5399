"""Penalised least squares in standard units and plain float64, for many alphas at once."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from squarely.design.options import check_number
from squarely.errors import ConvergenceWarning, warn
from squarely.kernels import threads
from squarely.kernels.across import padded
from squarely.kernels.active_set import solve_path
from squarely.kernels.lanes import WIDTH, Floats
from squarely.kernels.tiles import SCALE
from squarely.linear.surface import Surface

RIGID = 1e150  # a penalty that leaves nothing, and yet overflows nothing

_ALPHAS = 100
_NULL = 1e-14  # of the greatest eigenvalue: what rounding could make of a zero
_THREADED = 64  # columns, from which a path repays handing to a thread
_FEW = 6  # alphas, for which the active-set method is quicker than an eigendecomposition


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

    @property
    def selects(self) -> bool:
        """Whether it holds some coefficients at exactly 0."""
        return bool(self.l1_ratio or self.positive)


class Problems:
    """Minimise `w·gram·w / 2 − pull·w + alpha × (l1·|w| + l2·w² / 2)`, for several sets of rows.

    Each array has the sets as its first axis. `weights` and `cross` are as in `Sums`. A column is
    `free` unless its spread is under the `floor`, as the intercept's is; the rest keep a 0.
    """

    def __init__(
        self, surface: Surface, penalty: Penalty, floor: Floats, weights: Floats, cross: Floats
    ) -> None:
        self.penalty, self._rows, self._cross = penalty, surface.n, cross
        self._spare = surface.n - surface.coding.design.formula.intercept
        weights, scale = weights[:, None], surface.form[SCALE]
        squares, pulls = self._edges()
        sizes = np.sqrt(np.maximum(squares, 0.0) / weights)
        self.sizes, self.unit = sizes[:, :-1], sizes[:, -1:] + (sizes[:, -1:] == 0)
        with np.errstate(all="ignore"):
            # What the penalty is on, for a raw coefficient of 1 and for a standardised one.
            spans = self.sizes if penalty.standardize else np.ldexp(scale[-1], surface.exponents)
            self.free = (self.sizes > floor[:-1]) & (spans < 1e120 * self.sizes)
            self.spans = np.where(self.free, spans, 0.0)
            self._inverse = np.where(self.free, 1 / self.sizes, 0.0)
        costs, self._shares = self.spans * self._inverse, self._inverse / weights
        self.pull = pulls * self._shares / self.unit
        self.l1 = costs * (penalty.l1_ratio * scale[-1] / self.unit)
        self.l2 = costs**2 * (scale[0] / weights if penalty.ridge else 1 - penalty.l1_ratio)

    def alphas(self) -> Floats:
        """For the first set: from one that leaves next to nothing, to one that does as little."""
        pull, free = self.pull[0], self.free[0]
        if not pull.any():
            return np.geomspace(1.0, 1e-3, _ALPHAS)
        values, pulls = self._spectrum
        real = values > _NULL * values[-1]
        values, pulls, reach = values[real], pulls[real], float(abs(pull).max())
        if self._spare > len(values):  # a penalty does little if its bias is far below the noise
            noise = max(1 - float(pulls**2 @ (1 / values)), 1e-16) / self._rows
            slight_l1 = min(0.03 * math.sqrt(noise * values[0]), 1e-3 * reach)
            slight_l2 = 0.01 * min(noise / max(((pulls / values) ** 2).sum(), 1e-30), values[0])
        else:
            slight_l1, slight_l2 = 1e-3 * reach, 1e-3 * values[0]
        l1, l2 = np.maximum(self.l1[0, free], 1e-280), np.maximum(self.l2[0, free], 1e-280)
        top = (abs(pull[free]) / l1).max() * (1 + 1e-12)  # where the last coefficient becomes 0
        if self.penalty.l1_ratio < 1e-3:
            top = min(top, 1e3 * values[-1] / l2.min())
        bottom = min(max(slight_l1, 1e-12) / l1.max(), max(slight_l2, 1e-13) / l2.max(), top / 1e3)
        return np.exp(np.linspace(math.log(top), math.log(bottom), _ALPHAS))

    def paths(self, alphas: Floats) -> Floats:
        """Raw coefficients of shape (sets, alphas, columns), for alphas that fall."""
        points = (
            self._by_spectrum(alphas) if self._is_smooth(alphas) else self._by_active_set(alphas)
        )
        return points * (self.unit * self._inverse)[:, None]  # type: ignore[no-any-return]

    def may_exceed(self, alpha: float, squares: float) -> bool:
        """False if the sum of the first set's squared `w` is sure to be no more than this."""
        free = self.free[0]
        l1, l2 = (alpha * float(each[0, free].min(initial=RIGID)) for each in (self.l1, self.l2))
        if max(4 * l1 * l1, l2) * squares > 1 or not self.pull.any():
            return False
        return self._wide or bool(self._spectrum[0][-free.sum()] * squares < 1)

    def _edges(self) -> tuple[Floats, Floats]:
        """Each column's product with itself, the target's included, and with the target."""
        return self._cross.diagonal(0, 1, 2), self._cross[:, -1, :-1]

    @cached_property
    def _room(self) -> Floats:
        room, gram = room_for(self.pull)
        np.multiply(self._cross[:, :-1, :-1], self._shares[:, :, None], out=gram)
        gram *= self._inverse[:, None]
        return room

    @property
    def _gram(self) -> Floats:
        return self._room[:, :-1, : self.pull.shape[1]]

    @property
    def _wide(self) -> bool:
        return len(self.pull[0]) > 2 * self._rows + 50

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats]:
        """The first gram's eigenvalues, and the pull along each of its eigenvectors."""
        values, vectors = self._decomposed(self._gram[:1])
        return values[0], self.pull[0] @ vectors[0]

    def _decomposed(self, grams: Floats) -> tuple[Floats, Floats]:
        """Eigenvalues and vectors. With few rows, the zeros are left out."""
        if not self._wide:
            return np.linalg.eigh(grams)
        # The rank is at most the number of rows, so a few more mixtures span all the columns.
        mixtures = np.random.default_rng(0).normal(size=(grams.shape[1], self._rows + 10))
        span = np.linalg.qr(grams @ mixtures)[0]
        values, vectors = np.linalg.eigh(span.swapaxes(1, 2) @ (grams @ span))
        return values, span @ vectors

    def _is_smooth(self, alphas: Floats) -> bool:
        """Whether one eigendecomposition serves every alpha. Far apart scales would spoil it."""
        l2 = self.l2[self.free]
        if self.penalty.selects or not len(l2) or l2.max() >= 1e6 * l2.min():
            return False
        return len(alphas) > _FEW or self._wide or float(l2.min()) * float(alphas[-1]) < 1e-7

    def _by_spectrum(self, alphas: Floats) -> Floats:
        values, pulls, vectors = self._even_spectrum
        along: Floats = pulls / (values[:, None] + alphas[:, None])
        return along @ vectors.swapaxes(1, 2)

    @cached_property
    def _roots(self) -> Floats:
        """What to multiply the columns by, for the penalty to be even."""
        return self.free / np.sqrt(self.l2 + ~self.free)  # type: ignore[no-any-return]

    @cached_property
    def _even_spectrum(self) -> tuple[Floats, Floats, Floats]:
        """The eigenvalues for such columns, the pull along each, and the `w` that each moves."""
        roots = self._roots
        values, vectors = self._decomposed(self._gram * roots[:, None] * roots[:, :, None])
        vectors *= roots[:, :, None]
        return without_zeros(values), self.pull[:, None] @ vectors, vectors

    def _by_active_set(self, alphas: Floats) -> Floats:
        l1, l2 = _strengths(alphas, self.l1), _strengths(alphas, self.l2)
        out, size = np.zeros_like(l1), l1.shape[2]
        if size > self._rows:  # a singular gram's rounding would swamp less, and then overflow
            np.maximum(l2, 1e-16 * size, out=l2, where=l2 > 0)
        each: Any = threads.ordered if size > _THREADED else map
        jobs = list(zip(self._room, l1, l2, out, strict=True))
        if not all(list(each(lambda job: self._follow(*job), jobs))):
            warn(
                ConvergenceWarning(
                    "The columns are so nearly collinear that the lasso did not settle on which to "
                    "keep. Use a larger alpha, or fewer columns."
                )
            )
        return out

    def _follow(self, room: Floats, l1: Floats, l2: Floats, out: Floats) -> bool:
        """Fill `out` with one set's path, and say whether it settled."""
        rounds = len(out) * (1 + out.shape[1] / 16 * bool(l2.any())) + out.shape[1]
        seconds = 1.5e-5 * rounds * room.size / WIDTH
        return solve_path(seconds, room, l1, l2, self.penalty.positive, out)


def without_zeros(values: Floats) -> Floats:
    """Rising eigenvalues, with infinity for those that are only rounding, so nothing moves."""
    return np.where(values > _NULL / 10 * values[..., -1:], values, np.inf)


def room_for(pulls: Floats) -> tuple[Floats, Floats]:
    """Room for grams with their pulls below, as the kernel takes them; and the grams, to fill."""
    *count, size = pulls.shape
    room = np.zeros((*count, size + 1, padded(size)))
    room[..., size, :size] = pulls
    return room, room[..., :size, :size]


def _strengths(alphas: Floats, costs: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.minimum(alphas[:, None] * costs[:, None], RIGID)
