"""Solve normal equations in double-double, at any width."""

import numpy as np

from squarely.kernels.algebra import doubled, inner
from squarely.kernels.double import add, subtract
from squarely.kernels.eliminate import Problem, solve_precisely
from squarely.kernels.lanes import Floats

_WIDE = 256  # columns, from which eliminating in double-double takes noticeable time


def solve_equations(cross: Floats) -> Floats:
    """`cross` is symmetric but for its last row, which is the right-hand side."""
    size = cross.shape[1] - 1
    if size > _WIDE and (found := _refined(cross[:, :-1, :-1], cross[:, -1, :-1])) is not None:
        return found
    problem = Problem(np.arange(size + 1), np.zeros((0, 3), np.int64))
    seconds, sums = 1e-4 * (size + 1) ** 2, np.ascontiguousarray(cross)
    return -solve_precisely(seconds, sums, problem, np.zeros((4, 1)), size)[0][:, :size, size]


def _refined(matrix: Floats, right: Floats) -> Floats | None:
    """LAPACK's answer, corrected by precise residuals; or None if that does not converge."""
    from scipy.linalg import cho_factor, cho_solve

    try:
        factor = cho_factor(matrix[0], check_finite=False)
    except np.linalg.LinAlgError:
        return None
    lengths, found, left = np.sqrt(matrix[0].diagonal()), doubled(np.zeros_like(right[0])), right[0]
    for _ in range(8):
        change = cho_solve(factor, left, check_finite=False)
        found = np.array(add(found, (change, 0.0)))
        if abs(change * lengths).max() <= 1e-17 * abs(found[0] * lengths).max():
            return found
        left = subtract(right, inner(found[:, None], matrix)[:, 0])[0]
    return None
