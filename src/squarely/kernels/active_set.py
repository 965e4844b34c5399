"""Lasso and elastic net by an active-set method (Osborne, Presnell and Turlach, 2000).

It minimises `w·G·w / 2 − r·w + Σ l1ⱼ|wⱼ| + Σ l2ⱼwⱼ² / 2`. Given which coefficients are not zero and
their signs, that is a linear system, so the answer is exact however correlated the columns are.
Row i of `factor` belongs to the i-th active column, and is a row of their Cholesky factor carried
on across all the columns. A large factor that was made for a slightly greater l2 is kept, since a
few more steps with it cost less than a new one.
"""

import math

import numpy as np

from squarely.kernels.across import total
from squarely.kernels.jit import Kernel, helper
from squarely.kernels.lanes import WIDTH, Floats, Indices, load, spread, store

_COEF, _SIGN, _PULL, _MOVE, _HALFWAY, _L1, _L2, _FACTORED = range(8)  # the last is the factor's l2
_ROUNDING = 1e-15
# A column that the active ones determine gets this pivot, so its step runs on until one leaves.
_LEAST_PIVOT = 1e-14
_STEP_COST = 20  # a step costs about as much as making this many rows of the factor


@helper
def _add_row(a: Floats, i: int, factor: float, b: Floats, j: int) -> None:
    for at in range(0, a.shape[1], WIDTH):
        store(a, i, at, load(a, i, at) + load(b, j, at) * factor)


@helper
def _copy_row(a: Floats, i: int, factor: float, b: Floats, j: int) -> None:
    for at in range(0, a.shape[1], WIDTH):
        store(a, i, at, load(b, j, at) * factor)


@helper
def _extend(factor: Floats, k: int, gram: Floats, j: int, l2: float) -> None:
    """Make row k of the factor, for column j."""
    _copy_row(factor, k, 1.0, gram, j)
    for i in range(k % 4):
        _add_row(factor, k, -factor[i, j], factor, i)
    for i in range(k % 4, k, 4):  # four rows to a pass, since memory sets the pace
        a, b, c, d = factor[i, j], factor[i + 1, j], factor[i + 2, j], factor[i + 3, j]
        for at in range(0, factor.shape[1], WIDTH):
            upper = load(factor, i, at) * a + load(factor, i + 1, at) * b
            lower = load(factor, i + 2, at) * c + load(factor, i + 3, at) * d
            store(factor, k, at, load(factor, k, at) - (upper + lower))
    factor[k, j] = max(factor[k, j] + l2, _LEAST_PIVOT)
    _copy_row(factor, k, 1.0 / math.sqrt(factor[k, j]), factor, k)


@helper
def _refactor(work: Floats, factor: Floats, gram: Floats, active: Indices, count: int) -> None:
    for i in range(count):
        _extend(factor, i, gram, active[i], work[_L2, active[i]])
    _copy_row(work, _FACTORED, 1.0, work, _L2)


@helper
def _drift(work: Floats, active: Indices, count: int) -> float:
    """The greatest share by which an active l2 has fallen since the factor was made."""
    drift = 0.0
    for i in range(count):
        then, now = work[_FACTORED, active[i]], work[_L2, active[i]]
        if then > now:
            drift = max(drift, (then - now) / then)
    return drift


@helper
def _is_still(work: Floats, size: int) -> bool:
    moved = whole = 0.0
    for j in range(size):
        moved, whole = moved + abs(work[_MOVE, j]), whole + abs(work[_COEF, j])
    return moved <= 1e-13 * whole


@helper
def _remove(factor: Floats, active: Indices, count: int, k: int) -> None:
    """Take out the k-th active column, and rotate the later rows back into a triangle."""
    for i in range(k, count - 1):
        j = active[i] = active[i + 1]
        length = math.sqrt(factor[i, j] * factor[i, j] + factor[i + 1, j] * factor[i + 1, j])
        cosine, sine = factor[i, j] / length, factor[i + 1, j] / length
        for at in range(0, factor.shape[1], WIDTH):
            upper, lower = load(factor, i, at), load(factor, i + 1, at)
            store(factor, i, at, upper * cosine + lower * sine)
            store(factor, i + 1, at, lower * cosine - upper * sine)


@helper
def _solve(work: Floats, factor: Floats, active: Indices, count: int) -> None:
    """Set the move to the least point for these signs. It uses up the pull."""
    for i in range(count):
        j = active[i]
        penalty = work[_L1, j] * work[_SIGN, j] + work[_L2, j] * work[_COEF, j]
        work[_HALFWAY, i] = (work[_PULL, j] - penalty) / factor[i, j]
        _add_row(work, _PULL, -work[_HALFWAY, i], factor, i)
    _copy_row(work, _MOVE, 0.0, work, _SIGN)
    for i in range(count - 1, -1, -1):
        known = spread(0.0)
        for at in range(0, work.shape[1], WIDTH):
            known = known + load(factor, i, at) * load(work, _MOVE, at)
        work[_MOVE, active[i]] = (work[_HALFWAY, i] - total(known)) / factor[i, active[i]]


@helper
def _most_wanted(work: Floats, size: int, positive: bool) -> int:
    """The idle column whose pull most exceeds its penalty, or -1. Of equals, the first."""
    slack = _ROUNDING
    for j in range(size):
        slack += _ROUNDING * abs(work[_COEF, j])
    best, excess = -1, 0.0
    for j in range(size):
        over = (work[_PULL, j] if positive else abs(work[_PULL, j])) - work[_L1, j]
        if not work[_SIGN, j] and over > excess + slack:
            best, excess = j, over
    return best


@helper
def _admit(
    work: Floats,
    factor: Floats,
    gram: Floats,
    active: Indices,
    count: int,
    most: int,
    positive: bool,
) -> int:
    """Make up to `most` wanted columns active, and say how many. All but the first must differ
    well from the active ones, or they would likely have to leave again."""
    for k in range(count, count + most):
        j = _most_wanted(work, len(active), positive)
        if j >= 0:
            _extend(factor, k, gram, j, work[_L2, j])
        if j < 0 or (k > count and factor[k, j] < 0.5):
            return k - count
        work[_SIGN, j], active[k] = math.copysign(1.0, work[_PULL, j]), j
        work[_FACTORED, j] = work[_L2, j]
    return most


@Kernel
def solve_path(gram: Floats, l1: Floats, l2: Floats, positive: bool, out: Floats) -> bool:
    """Fill a row of `out` for each row of falling penalties, each starting from the last answer.

    The first starts from what `out` holds there. `gram` has a unit diagonal, whole lanes in each
    row, and r as one more row. False means that rounding kept the method from settling.
    """
    size, width = out.shape[1], gram.shape[1]
    work, factor = np.zeros((8, width)), np.zeros((size, width))
    active, count, sound = np.zeros(size, np.int64), 0, True
    for j in range(size if len(out) else 0):
        if out[0, j]:
            work[_COEF, j], work[_SIGN, j] = out[0, j], math.copysign(1.0, out[0, j])
            work[_L2, j], active[count] = l2[0, j], j
            count += 1
    _refactor(work, factor, gram, active, count)
    for row in range(len(out)):
        for j in range(size):
            work[_L1, j], work[_L2, j] = l1[row, j], l2[row, j]
        drift = _drift(work, active, count)
        stale, settled, eager = drift > 0.0, False, True
        patience = count // _STEP_COST if drift < 0.99 and count > 4 * _STEP_COST else 0
        for _ in range(100 + 20 * size):
            if stale and not patience:
                _refactor(work, factor, gram, active, count)
                stale = settled = False
            _copy_row(work, _PULL, 1.0, gram, size)
            for i in range(count):
                _add_row(work, _PULL, -work[_COEF, active[i]], gram, active[i])
            most = 1 + count // 8 if eager else 1
            joined = _admit(work, factor, gram, active, count, most, positive) if settled else 0
            count += joined
            if settled and not joined:
                if not stale or _is_still(work, size):
                    break
                patience -= 1
            _solve(work, factor, active, count)
            share, leaving = 1.0, -1  # how far to move before a coefficient would cross zero
            for i in range(count):
                j = active[i]
                inward = -work[_MOVE, j] * work[_SIGN, j]
                if (positive or work[_L1, j]) and inward * share > abs(work[_COEF, j]):
                    share, leaving = abs(work[_COEF, j]) / inward, i
            _add_row(work, _COEF, share, work, _MOVE)
            futile = joined == 1 and leaving == count - 1 and not share  # its pull was rounding
            settled = leaving < 0
            if not settled:
                eager &= share > 0.0
                work[_COEF, active[leaving]] = work[_SIGN, active[leaving]] = 0.0
                _remove(factor, active, count, leaving)
                count -= 1
                if futile and not stale:
                    break
                patience *= not futile
        else:
            sound = False
        for j in range(size):
            out[row, j] = work[_COEF, j]
    return sound
