"""Float64 Cholesky factors: to judge the fast kernel's sums, and to solve wide, easy problems.

LAPACK would do, but its last bits depend on its number of threads.
"""

import math

import numpy as np

from squarely.kernels.across import Halves, add_row, dot, get, matrices, put
from squarely.kernels.double import add
from squarely.kernels.eliminate import EFFECT, NOISE, PIVOT, Problem, finish, gather
from squarely.kernels.fast import add_block
from squarely.kernels.jit import Kernel, helper, maker
from squarely.kernels.lanes import Floats

# Rounding of 1e-16 in a matrix of unit diagonal grows by one over its least eigenvalue.
_LEAST_EIGENVALUE = 2e-5
_GREATEST_TRACE = 2e5  # of the inverse, which overstates that growth


@maker
def _unit_diagonal(gram: Floats, size: int, copies: int) -> tuple[Floats, Floats]:
    """Room to factor in, holding minus the scaled matrix, and the scales. Zero columns get a 1."""
    whole = (size + 3) // 4 * 4
    work, scales = matrices(2, copies * whole, whole), matrices(1, 1, size)[0, 0]
    for i in range(whole):
        if i < size and gram[i, i] > 0.0:
            scales[i] = 1.0 / math.sqrt(gram[i, i])
            for j in range(i):
                work[0, i, j] = -gram[i, j] * scales[i] * scales[j]
        for copy in range(copies):
            work[0, copy * whole + i, i] = -1.0
    return work, scales


@helper
def _factor(work: Floats, size: int) -> bool:
    """Factor minus `work[0]` into `work[1]`. Rows of an identity below it become the inverse's."""
    owed, low, idle = work[0], work[1], np.int64(work.ctypes.data)
    for i in range(0, len(low), 4):
        first = max(0, i - size)
        for j in range(first, min(i + 4, size), 4):
            add_block(owed, low, i, j, 4, first // 8 * 8, j, (idle, idle, idle))
            for c in range(j, j + 4):
                for r in range(max(i, c), i + 4):
                    left = -owed[r, c]
                    for k in range(j, c):
                        left -= low[r, k] * low[c, k]
                    if r == c and not left > 0.0:
                        return False
                    low[r, c] = math.sqrt(left) if r == c else left / low[c, c]
    return True


@Kernel
def is_sound(sums: Halves) -> bool:
    """Whether float64's rounding in these cross-products leaves ten digits in all that follows."""
    size = sums.shape[1]
    work, squares = _unit_diagonal(sums[0], size, 1)[0], matrices(1, 1, size)[0, 0]
    for i in range(size):
        for j in range(i):
            squares[i] += work[0, i, j] ** 2
            squares[j] += work[0, i, j] ** 2
    crowding = 0.0  # many large entries in a row round together
    for i in range(size):
        crowding = max(crowding, squares[i])
    for i in range(size):
        work[0, i, i] += _LEAST_EIGENVALUE * math.sqrt(1.0 + crowding)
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


@Kernel
def solve_quickly(sums: Halves, problem: Problem, form: Floats) -> tuple[Halves, Halves, Floats]:
    """As `solve_precisely`, with every pivot 1; or every pivot 0 if the problem is not easy."""
    gram, figures = gather(sums, problem, form)
    target = gram.shape[1] - 1
    work, scales = _unit_diagonal(gram[0], target, 2)
    whole = work.shape[1] // 2
    if not _factor(work, whole):
        return gram, gram, figures
    inverse, vectors = matrices(2, target + 1, target + 1), matrices(2, 4, target + 1)
    trace, noise = 0.0, vectors[0, 3]
    for k in range(target):
        for j in range(k, target):
            trace += work[1, whole + k, j] ** 2
            inverse[0, k, j] = work[1, whole + k, j] * scales[k]
            noise[j] += abs(inverse[0, k, j]) * figures[NOISE, k]
    for j in range(target):
        if trace > _GREATEST_TRACE or noise[j] >= 1.0 or scales[j] == 0.0:
            return gram, gram, figures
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
    return inverse, finish(inverse, figures, problem, form), figures
