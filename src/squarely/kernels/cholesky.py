"""Float64 Cholesky factors: to judge the fast kernel's sums, and to solve wide, easy problems.

LAPACK would do, but its last bits depend on its number of threads.
"""

import math

import numpy as np

from squarely.kernels.across import Halves, add_row, dot, get, matrices, put, total
from squarely.kernels.blocks import add_block
from squarely.kernels.double import add
from squarely.kernels.eliminate import EFFECT, NOISE, PIVOT, Problem, finish, gather
from squarely.kernels.jit import Kernel, helper, maker
from squarely.kernels.lanes import WIDTH, Floats, load, spread, store

# Rounding of 1e-16 in a matrix of unit diagonal grows by one over its least eigenvalue.
_LEAST_EIGENVALUE = 2e-5
_GREATEST_TRACE = 2e5  # of the inverse, which overstates that growth
_PANEL = 32  # rows that stay in the cache while the earlier ones pass by


def _room(size: int, copies: int) -> Floats:
    """To factor in: whole blocks of four."""
    whole = (size + 3) // 4 * 4
    return matrices(2, copies * whole, whole)


@maker
def _unit_diagonal(gram: Floats, size: int, work: Floats) -> Floats:
    """Put minus the scaled matrix in `work`, and return the scales. Zero columns get a 1."""
    whole = (size + 3) // 4 * 4
    scales: Floats = matrices(1, 1, size)[0, 0]
    for i in range(whole):
        if i < size and gram[i, i] > 0.0:
            scales[i] = 1.0 / math.sqrt(gram[i, i])
            for j in range(i):
                work[0, i, j] = -gram[i, j] * scales[i] * scales[j]
        for row in range(i, work.shape[1], whole):
            work[0, row, i] = -1.0
    return scales


@helper
def _factor(work: Floats, size: int) -> bool:
    """Factor minus `work[0]` into `work[1]`. Rows of an identity below it become the inverse's."""
    owed, low, idle = work[0], work[1], np.int64(work.ctypes.data)
    for panel in range(0, len(low), _PANEL):
        for j in range(0, size, 4):
            for i in range(max(panel, j), min(panel + _PANEL, len(low), size + j + 4), 4):
                add_block(owed, low, i, j, 4, max(0, i - size) // 8 * 8, j, (idle, idle, idle), 0)
                if not _factor_block(owed, low, i, j):
                    return False
    return True


@helper
def _factor_block(owed: Floats, low: Floats, i: int, j: int) -> bool:
    for c in range(j, j + 4):
        for r in range(max(i, c), i + 4):
            left = -owed[r, c]
            for k in range(j, c):
                left -= low[r, k] * low[c, k]
            if r == c and not left > 0.0:
                return False
            low[r, c] = math.sqrt(left) if r == c else left / low[c, c]
    return True


def is_sound(sums: Halves) -> bool:
    """Whether float64's rounding in these cross-products leaves ten digits in all that follows."""
    return _is_sound(math.inf, sums, _room(sums.shape[1], 1))


@Kernel
def _is_sound(sums: Halves, work: Floats) -> bool:
    size = sums.shape[1]
    _unit_diagonal(sums[0], size, work)
    squares = matrices(1, 1, size)[0]
    for i in range(size):
        row = spread(0.0)
        for at in range(0, i + 1, WIDTH):
            square = load(work[0], i, at) * load(work[0], i, at)
            row = row + square
            store(squares, 0, at, load(squares, 0, at) + square)
        squares[0, i] = total(row)
    crowding = 0.0  # many large entries in a row round together
    for i in range(size):
        crowding = max(crowding, squares[0, i])
    for i in range(size):
        work[0, i, i] += _LEAST_EIGENVALUE * math.sqrt(crowding)
    return _factor(work, work.shape[1])


@helper
def _times(gram: Halves, vectors: Halves) -> None:
    """Row 1 of `vectors` becomes the symmetric `gram` times row 0, with the diagonal in row 2."""
    size = gram.shape[1]
    for i in range(size):
        put(vectors, 1, i, dot(gram, i, vectors, 0, 0, i))
    for i in range(size):
        put(gram, i, i, get(vectors, 2, i))
        add_row(vectors, 1, get(vectors, 0, i), gram, i, i + 1)
        put(gram, i, i, (0.0, 0.0))


def solve_quickly(sums: Halves, problem: Problem, form: Floats) -> tuple[Halves, Halves, Floats]:
    """As `solve_precisely`, with every pivot 1; or every pivot 0 if the problem is not easy."""
    size = len(problem.picks)
    gram, inverse = matrices(2, size, size), matrices(2, size, size)
    return inverse, gram, _solve(math.inf, sums, problem, form, gram, inverse, _room(size - 1, 2))


@Kernel
def _solve(
    sums: Halves, problem: Problem, form: Floats, gram: Halves, inverse: Halves, work: Floats
) -> Floats:
    figures, target, whole = (
        gather(sums, problem, form, gram),
        len(inverse[0]) - 1,
        len(work[0]) // 2,
    )
    scales, vectors = _unit_diagonal(gram[0], target, work), matrices(2, 4, target + 1)
    if not _factor(work, whole):
        return figures
    trace, noise = 0.0, vectors[0, 3]
    for k in range(target):
        for j in range(k, target):
            trace += work[1, whole + k, j] ** 2
            inverse[0, k, j] = work[1, whole + k, j] * scales[k]
            noise[j] += abs(inverse[0, k, j]) * figures[NOISE, k]
    for j in range(target):
        if trace > _GREATEST_TRACE or noise[j] >= 1.0 or scales[j] == 0.0:
            return figures
    # The residual is refined in double-double, so even a perfect fit may come this way.
    for i in range(target + 1):
        put(vectors, 2, i, get(gram, i, i))
        put(gram, i, i, (0.0, 0.0))
    vectors[0, 0, target] = 1.0
    for _ in range(2):
        _times(gram, vectors)
        effects = vectors[0, 3]
        effects[:] = 0.0
        for k in range(target):
            for j in range(k, target):
                effects[j] += inverse[0, k, j] * vectors[0, 1, k]
        for k in range(target):
            high, low = dot(inverse, k, vectors, 3, k, target)
            put(vectors, 0, k, add(get(vectors, 0, k), (-high, -low)))
            figures[EFFECT, k] += effects[k]
    _times(gram, vectors)
    for k in range(target + 1):
        put(inverse, k, target, get(vectors, 0, k))
        figures[PIVOT, k] = 1.0
    figures[PIVOT, target] = dot(vectors, 0, vectors, 1, 0, target + 1)[0]
    finish(inverse, gram, figures, problem, form)
    return figures
