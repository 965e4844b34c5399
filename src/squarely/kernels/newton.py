"""One step of Newton's method, by a Cholesky factor. No choice of units changes its accuracy."""

import math

import numpy as np

from squarely.kernels.across import matrices, total
from squarely.kernels.jit import Kernel, helper
from squarely.kernels.lanes import WIDTH, Floats, load, spread


@helper
def _dot(a: Floats, i: int, j: int, stop: int) -> float:
    """Of two rows, one of which is zeros from `stop` on."""
    products = spread(0.0)
    for at in range(0, stop, WIDTH):
        products = products + load(a, i, at) * load(a, j, at)
    return total(products)  # type: ignore[no-any-return]


@Kernel
def newton_step(
    sums: Floats, coef: Floats, penalty: Floats, gram: Floats
) -> tuple[Floats, float, float, float]:
    """The step, the loss with its penalty, twice the step's gain, and its reach under `gram`.

    `sums` are `logistic.newton_sums`; `penalty` may be empty. The step, its gain and its reach are
    NaN if the curvature is singular.
    """
    (others, size), width = coef.shape, coef.size
    flat, factor = coef.ravel(), matrices(1, width + 1, width)[0]
    value, gain, reach = sums[width, width], 0.0, 0.0
    for i in range(len(penalty)):
        pull = 0.0
        for j in range(width):
            pull += penalty[i, j] * flat[j]
        factor[width, i], value = -pull, value + pull * flat[i] / 2
    gradient = sums[width, :width] + factor[width, :width]
    factor[width] = 0.0
    for j in range(width):  # by columns, so that the rows' sums can run side by side
        pivot = sums[j, j] + (penalty[j, j] if len(penalty) else 0.0) - _dot(factor, j, j, j)
        root = math.sqrt(pivot) if pivot > 1e-15 * sums[j, j] else np.nan
        for i in range(j + 1, width):
            entry = sums[j, i] + (penalty[j, i] if len(penalty) else 0.0)
            factor[i, j] = (entry - _dot(factor, i, j, j)) / root
        factor[width, j] = (gradient[j] - _dot(factor, width, j, j)) / root
        factor[j, j] = root
    step = factor[width, :width].copy()
    for i in range(width - 1, -1, -1):
        step[i] = own = step[i] / factor[i, i]
        gain += own * gradient[i]
        for j in range(i):
            step[j] -= factor[i, j] * own
    for k in range(0, width, size):
        for i in range(size):
            for j in range(size):
                reach += step[k + i] * gram[i, j] * step[k + j]
    return step.reshape((others, size)), value, gain, math.sqrt(abs(reach))
