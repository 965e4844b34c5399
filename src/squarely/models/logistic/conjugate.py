"""A penalised fit of many coefficients, by Newton steps that never form the curvature.

Conjugate gradients find each step from products with it (Nocedal and Wright, 2006, section 7.1).
Those are in float32, for a step need only be near. The gradient, which says where the best fit is,
is in float64. With over two classes each has its own coefficients here, and they sum to 0.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from squarely.kernels.lanes import Floats
from squarely.models.logistic.result import Found
from squarely.models.schema import Rows, Schema

_MOST_STEPS = 50
_OFFSET = 1e3  # of a column's mean, in standard deviations: predictions lose as many digits
_FAINT = 1e-8  # a penalty, beside the curvature, that could not part collinear columns
_LEAST = 1e-13  # and one that could not hold separated classes


class _Columns(NamedTuple):
    z: Floats  # ones if there is an intercept, and then the features less `mean`, over `unit`
    mean: Floats
    unit: Floats


def fit_rows(schema: Schema, rows: Rows, l2: float, standardize: bool) -> Found | None:
    """None if the columns are too awkward for this method, or it does not settle."""
    assert rows.y is not None
    first, classes = int(schema.design.formula.intercept), len(schema.classes)
    weights = np.ones(schema.n) if rows.weights is None else rows.weights
    weight = float(weights.sum())
    with np.errstate(all="ignore"):
        if not (columns := _standardized(rows.x, shares := weights / weight, first)):
            return None
        z, mean, unit = columns
        penalty = np.zeros(z.shape[1])
        penalty[first:] = l2 / weight / (1.0 if standardize else unit**2)
        if penalty[first:].min(initial=1.0) < _LEAST:
            return None
        faint = z[:, first:][:, penalty[first:] < _FAINT] * np.sqrt(shares)[:, None]
        if (np.linalg.eigvalsh(faint.T @ faint) < 1e-5).any():
            return None
        start = np.zeros((classes, len(penalty)))
        start[:, :first] = np.log(schema.guess)[:, None]
        start = start[1:] - start[0] if classes == 2 else start - start.mean(0)
        if not (best := _minimise(z, rows.y, shares, penalty, start)):
            return None
    coef, loss, steps = best
    coef = coef if classes == 2 else coef[1:] - coef[0]
    coef[:, first:] /= unit
    coef[:, :first] -= (coef[:, first:] @ mean)[:, None]
    unmoved = np.repeat([[0.0], [1.0]], len(schema.design.predictors), 1)
    errors = np.full(coef.shape, np.nan)
    return Found(unmoved, coef, coef, errors, loss * weight, weight, steps, True)


def _standardized(x: Floats, shares: Floats, first: int) -> _Columns | None:
    z, mean = np.empty((len(x), first + x.shape[1])), shares @ x * first
    z[:, :first] = 1.0
    gaps = np.subtract(x, mean, out=z[:, first:])
    unit = np.sqrt(np.einsum("ij,ij,i->j", gaps, gaps, shares))
    odd = ~((abs(mean) / _OFFSET + 1e-100 < unit) & (unit < 1e100))
    if (x[:, odd] != x[0, odd] * first).any():
        return None
    unit[odd] = np.inf  # a constant, whose coefficient is 0
    gaps *= 1 / unit
    return _Columns(z, mean, np.where(odd, 1.0, unit))


def _minimise(
    z: Floats, y: Any, shares: Floats, penalty: Floats, coef: Floats
) -> tuple[Floats, float, int] | None:
    """The best coefficients, the mean loss without its penalty, and the steps taken."""
    actual = y == np.arange(max(len(coef), 2))[:, None]
    curvature, scores = _Curvature(z, shares, penalty), coef @ z.T

    def tried(coef: Floats, scores: Floats) -> tuple[Floats, float, float]:
        every = np.vstack([np.zeros(len(z)), scores]) if len(coef) == 1 else scores
        every = every - every.max(0)
        chances = np.exp(every)
        whole = chances.sum(0)
        loss = float(shares @ (np.log(whole) - np.einsum("ki,ki->i", every, actual)))
        return (chances / whole)[-len(coef) :], loss, loss + (coef * coef @ penalty).sum() / 2

    (chances, loss, value), reach = tried(coef, scores), math.inf
    for steps in range(_MOST_STEPS):
        gradient = ((actual[-len(coef) :] - chances) * shares) @ z - penalty * coef
        slope = float(abs(gradient).max())
        if not slope or (slope < 1e-12 and reach < 1e-6):
            return coef, loss, steps
        step = curvature.solve(chances, gradient / slope, min(max(slope**0.5, 1e-3), 0.3)) * slope
        change, reach = step @ z.T, float(abs(step).max())
        for share in 0.25 ** np.arange(8):
            moved = coef + share * step, scores + share * change
            if (found := tried(*moved))[2] <= value * (1 + 1e-13):
                break
        else:
            return None
        (coef, scores), (chances, loss, value) = moved, found
    return None


class _Curvature:
    """Solves for steps, guided by the curvature's diagonal; and by each class's own block of it,
    which is made anew whenever the products since have cost as much as that would."""

    def __init__(self, z: Floats, shares: Floats, penalty: Floats) -> None:
        self._z, self._shares, self._penalty = (a.astype(np.float32) for a in (z, shares, penalty))
        rows, size = z.shape
        self._inverses: Any = None
        self._products, self._worth = 0, 8 + size / 6 * (1 + 2 * size / rows)

    def solve(self, chances: Floats, gradient: Floats, tolerance: float) -> Floats:
        """The step for a gradient whose largest entry is 1, to a relative tolerance."""
        narrow = np.maximum(chances, 1e-12).astype(np.float32)  # subnormal numbers are slow
        own = (np.maximum(chances * (1 - chances), 1e-12) * self._shares).astype(np.float32)
        if self._products >= self._worth:
            self._inverses, self._products = self._blocks(own), 0
        diagonal = own.sum(1, keepdims=True) + self._penalty  # as the columns are standardised
        left, step = gradient.astype(np.float32), np.zeros(gradient.shape, np.float32)
        direction = self._guided(left, diagonal)
        enough = (size := np.vdot(left, direction)) * tolerance**2
        for _ in range(int(2 * self._worth)):
            change = direction @ self._z.T
            if len(own) == 1:
                change *= own
            else:
                change -= np.einsum("ki,ki->i", change, narrow)
                change *= narrow
                change *= self._shares
            product = change @ self._z + self._penalty * direction
            length = size / np.vdot(direction, product)
            step += length * direction
            left -= length * product
            self._products += 1
            guide = self._guided(left, diagonal)
            before, size = size, np.vdot(left, guide)
            if not size > enough:
                break
            direction = guide + size / before * direction
        return np.asarray(_centred(step.astype(float)))

    def _guided(self, left: Any, diagonal: Any) -> Any:
        if self._inverses is None:
            return _centred(_centred(left) / diagonal)
        return _centred((self._inverses @ _centred(left)[:, :, None])[:, :, 0])

    def _blocks(self, own: Any) -> Any:
        blocks = np.empty((len(own), *self._penalty.shape * 2))
        for block, each in zip(blocks, own, strict=True):
            doubtful = np.flatnonzero(each > each.mean() / 16)  # the rest add little
            rows = self._z.take(doubtful, 0)
            rows *= np.sqrt(each[doubtful, None])
            block[:] = rows.T @ rows
        diagonals = np.einsum("kjj->kj", blocks)
        diagonals += 1e-5 * diagonals + self._penalty  # more than float32 may have taken away
        return np.linalg.inv(blocks).astype(np.float32)


def _centred(rows: Any) -> Any:
    return rows if len(rows) == 1 else rows - rows.sum(0) / len(rows)
