"""Lloyd's steps from k-means++ starts. A step needs only a tally of the rows, and tallies merge."""

import math
from collections.abc import Callable
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np

from squarely.design.splits import scramble
from squarely.errors import DataError
from squarely.kernels import centres as kernels
from squarely.kernels import threads
from squarely.kernels.across import padded
from squarely.kernels.centres import EXTRA, FARTHEST, FARTHEST_ROW, INERTIA, ROWS, WEIGHT
from squarely.kernels.distances import FUSED, thawed
from squarely.kernels.inputs import Inputs, inputs_for, run
from squarely.kernels.lanes import Floats, Indices
from squarely.kernels.tiles import Codes

_NO_WEIGHTS, _NO_LABELS = np.empty(0), np.empty(0, np.int32)
_FOLLOWED = 60_000  # values
_TOO_FAR = "The squared distances are too large for float64. Check the values, or standardise them."


class Tally(NamedTuple):
    """What the rows nearest to each centre add up to, and the farthest of them."""

    sums: Floats  # `kernels.centres` names the columns
    farthest: Floats

    @property
    def inertia(self) -> float:
        return float(self.sums[:, INERTIA].sum())

    def merge(self, later: "Tally") -> "Tally":
        sums, farther = self.sums + later.sums, later.sums[:, FARTHEST] > self.sums[:, FARTHEST]
        sums[:, FARTHEST] = np.maximum(self.sums[:, FARTHEST], later.sums[:, FARTHEST])
        return Tally(sums, np.where(farther[:, None], later.farthest, self.farthest))


class Points:
    """Rows in memory, with no gaps, and positive weights if any. They are not copied."""

    def __init__(self, x: Floats, weights: Floats | None, scale: Floats) -> None:
        self.x, self.scale = thawed(x), thawed(scale)
        self.weights = _NO_WEIGHTS if weights is None else thawed(weights)
        self._fused = x.size >= FUSED and bool((scale == 1).all())
        self._table: Inputs = None

    def tally(self, centres: Floats, labels: Codes = _NO_LABELS) -> Tally:
        """With `labels`, which it brings up to date, the gaps are only those of rows that move."""

        def part(span: tuple[int, int]) -> Tally:
            rows = inputs, self.x.reshape(1, -1), self.weights, *span
            sums = run(kernels.tally, *rows, thawed(centres), self.scale, self._fused, labels)
            return Tally(sums, self.x.take(sums[:, FARTHEST_ROW].astype(np.intp), axis=0))

        if not len(self.x):
            return Tally(np.zeros((len(centres), len(self.scale) + EXTRA)), centres)
        inputs = self._inputs(len(centres))
        return reduce(Tally.merge, threads.ordered(part, self._spans(len(centres))))

    def labels(self, centres: Floats) -> Indices:
        """Each row's nearest centre."""
        return np.asarray(self._nearest(centres)[1], np.int64)

    def distances(self, centres: Floats) -> Floats:
        """From each row to each centre."""
        n, inputs = len(self.x), self._inputs(len(centres))
        ones, unserved = np.ones((1, padded(n))), np.full((1, padded(n)), np.inf)
        out = np.empty((len(centres), padded(n)))
        run(
            kernels.audition,
            inputs,
            ones,
            0,
            n,
            thawed(centres),
            self.scale,
            self._fused,
            unserved,
            out,
        )
        return np.sqrt(out[:, :n].T, order="C")

    def follower(self) -> Callable[[Floats], Tally]:
        """`tally`, made quicker for one step after another: few rows change their cluster."""
        if self.x.size < _FOLLOWED:
            return self.tally
        labels, earlier, before = np.empty(len(self.x), np.int32), None, np.empty(0)

        def tally(centres: Floats) -> Tally:
            nonlocal earlier, before
            carried: Any = 0.0
            if earlier is not None:
                moves, weights = centres - earlier, before[:, WEIGHT]
                # After a long move, what is carried over would have lost its digits.
                far = np.square(moves * self.scale).sum(1) * weights > 100 * before[:, INERTIA]
                carried = before[:, :-EXTRA] - moves * weights[:, None]
            if earlier is None or far.any():
                labels[:], carried = -1, 0.0
            found = self.tally(centres, labels)
            found.sums[:, :-EXTRA] += carried
            found.sums[found.sums[:, ROWS] == 0] = 0.0
            earlier, before = centres, found.sums
            return found

        return tally

    def costs(self, centres: Floats) -> Floats:
        """Each row's weight times its squared distance to the nearest centre."""
        squares: Floats = self._nearest(centres)[0]
        return squares * self.weights if len(self.weights) else squares

    def in_order(self) -> "Points":
        """Sorted by their values, so that starts do not depend on the order of the rows."""
        order = np.einsum("ij,j->i", self.x, self.scale * _jumble(len(self.scale))).argsort(
            kind="stable"
        )
        return Points(self.x[order], self.weights[order] if len(self.weights) else None, self.scale)

    def start(self, draws: Floats) -> Floats:
        """Greedy k-means++ (Arthur and Vassilvitskii, 2007): the best of a few draws each time."""
        n, (k, trials) = len(self.x), draws.shape
        memory = np.zeros((2 + trials, padded(n)))
        weights, costs, out = memory[:1], memory[1:2], memory[2:]
        weights[0, :n], costs[0, :n] = self.weights if len(self.weights) else 1.0, np.inf
        chosen: list[int] = []
        odds, spans = weights[0, :n], self._spans(trials)
        inputs = self._inputs(k * trials)
        for own in draws:
            ends: Any = odds.cumsum()
            picks = ends[:-1].searchsorted(own[: trials if chosen else 1] * ends[-1], "right")
            rest = self.x.take(picks, axis=0), self.scale, self._fused, costs, out

            def part(span: tuple[int, int], rest: tuple[Any, ...] = rest) -> Floats:
                return run(kernels.audition, inputs, weights, *span, *rest)

            best = reduce(np.add, threads.ordered(part, spans)).argmin()
            chosen.append(picks[best])
            costs[0], odds = out[best], costs[0, :n]
        return np.array(self.x[chosen])

    def _nearest(self, centres: Floats) -> Floats:
        """Each row's squared distance to the nearest centre, and under that which one it is."""
        inputs, out = self._inputs(len(centres)), np.empty((2, padded(len(self.x))))
        rest = thawed(centres), self.scale, self._fused, out
        spans = self._spans(len(centres))
        list(threads.ordered(lambda span: run(kernels.assign, inputs, *span, *rest), spans))
        if not math.isfinite(out[0, : len(self.x)].max(initial=0.0)):
            raise DataError(_TOO_FAR)
        return out[:, : len(self.x)]

    def _inputs(self, centres: int) -> Inputs:
        """For the kernels, which are interpreted until the work so far would repay compiling."""
        if not isinstance(self._table, np.ndarray):
            seconds = (self.x.size + 2 * len(self.x)) * (1e-6 + 1e-7 * centres)
            self._table = inputs_for([self.x], math.inf if self._fused else seconds)
        return self._table

    def _spans(self, centres: int) -> list[tuple[int, int]]:
        return threads.spans(len(self.x), self.x.size * (centres + 16) * 2e-11)


class Run(NamedTuple):
    """Where some steps ended. The tally is of these centres."""

    centres: Floats
    tally: Tally
    steps: int
    converged: bool


def settle(
    tally: Callable[[Floats], Tally], centres: Floats, scale: Floats, max_steps: int, tol: float
) -> Run:
    """Move each centre to the mean of its rows, until the moves are small.

    They are small when their squares add up to `tol` times a feature's variance within clusters.
    """
    for step in range(1, max_steps + 1):
        found = tally(centres)
        sums, weights = found.sums[:, :-EXTRA], found.sums[:, WEIGHT, None]
        totals = np.add.reduce(found.sums[:, -EXTRA:]).tolist()
        if not math.isfinite(totals[INERTIA]):
            raise DataError(_TOO_FAR)
        variance, refilled = totals[INERTIA] / totals[WEIGHT] / len(scale), False
        if weights.all():
            moved = centres + sums / weights
        else:
            moved = centres + sums / np.where(weights > 0, weights, 1.0)
            refilled = _refill(moved, found)
        distance = math.inf if refilled else _squares((moved - centres) * scale)
        if distance <= 1e-26 * variance:  # no row has changed its cluster
            return Run(centres, found, step, True)
        centres = moved
        if distance <= tol * variance:
            return Run(centres, tally(centres), step, True)
    return Run(centres, tally(centres), max_steps, False)


def best_run(points: Points, k: int, restarts: int, seed: int, max_steps: int, tol: float) -> Run:
    """The best of several runs from k-means++ starts, with its centres sorted."""
    points = points.in_order()

    def one(own: Floats) -> Run:
        return settle(points.follower(), points.start(own), points.scale, max_steps, tol)

    runs = (threads.ordered if points.x.size >= _FOLLOWED else map)(
        one, list(draws(seed, restarts, k))
    )
    best = min(runs, key=lambda each: each.tally.inertia)
    centres = best.centres[np.lexsort(best.centres.T[::-1])]
    return best._replace(centres=centres, tally=points.tally(centres))


def _refill(centres: Floats, found: Tally) -> bool:
    """Move the centres that no row is nearest to onto the rows that are worst served."""
    far = np.where(found.sums[:, ROWS] > 1, found.sums[:, FARTHEST], 0.0)
    empty = np.flatnonzero(found.sums[:, ROWS] == 0)
    donors = np.argsort(-far, kind="stable")[: min(len(empty), np.count_nonzero(far))]
    centres[empty[: len(donors)]] = found.farthest[donors]
    return len(donors) > 0


def draws(seed: int, starts: int, k: int) -> Floats:
    """For each start and centre, a few numbers from 0 to 1: the same with any release of NumPy."""
    trials = 2 + int(math.log(k))
    return scramble(np.arange(starts * k * trials), int(seed), 0).reshape(starts, k, -1) / 2**31


@cache
def _jumble(count: int) -> Floats:
    """Weights under which different rows hardly ever have the same sum."""
    weights: Floats = np.sqrt(np.arange(count) + math.pi)
    return weights


def _squares(values: Floats) -> float:
    return float(np.vdot(values, values))
