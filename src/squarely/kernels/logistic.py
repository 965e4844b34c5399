"""One pass of logistic regression: the log-likelihood, its gradient and its curvature.

Class 0 is the baseline, whose score is 0. Each other class has a row of coefficients.
"""

import math

import numpy as np

from squarely.kernels.across import Halves, greatest, matrices, padded, total
from squarely.kernels.blocks import add_tile, list_pieces
from squarely.kernels.inputs import Inputs, read
from squarely.kernels.jit import Kernel, helper, maker
from squarely.kernels.lanes import (
    WIDTH,
    Floats,
    Lanes,
    greater,
    lesser,
    load,
    root,
    split_exponent,
    spread,
    store,
)

_TILE = 256  # rows
_LOG_2, _ROOT_2 = math.log(2.0), math.sqrt(2.0)


@helper
def _decay(a: Lanes) -> Lanes:
    """exp(-a) for a ≥ 0: a short series for exp(a / 4096) - 1, and twelve doublings."""
    x = lesser(a, 700.0) * (1 / 4096)
    t = spread(1.0)
    for k in range(7, 1, -1):
        t = t * (x * (1 / k)) + 1.0
    t = t * x
    for _ in range(12):
        t = t * (t + 2.0)
    return 1.0 / (t + 1.0)


@helper
def _log(x: Lanes) -> Lanes:
    """From the series for atanh, about the middle of the mantissa's range."""
    mantissa, exponent = split_exponent(x * _ROOT_2)
    middle = mantissa * _ROOT_2
    z = (middle - 1.0) / (middle + 1.0)
    square, series = z * z, spread(0.0)
    for k in range(19, 0, -2):
        series = series * square + 1 / k
    return (exponent - 1.0) * _LOG_2 + 2.0 * z * series


@helper
def _scores(tile: Halves, count: int, form: Floats, coef: Floats, chances: Floats) -> None:
    """Shift and scale the columns, and put each class's score in `chances`."""
    x, size = tile[0], coef.shape[1]
    for at in range(0, count, WIDTH):
        score = spread(0.0)
        for j in range(size):
            column = load(x, j, at) * form[1, j] - form[0, j]
            column = column + load(tile[1], j, at) * form[1, j]  # the rest of a long integer
            store(x, j, at, column)
            score = score + column * coef[0, j]
        store(chances, 0, at, spread(0.0))
        store(chances, 1, at, score)
        for k in range(1, len(coef)):
            score = spread(0.0)
            for j in range(size):
                score = score + load(x, j, at) * coef[k, j]
            store(chances, k + 1, at, score)


@helper
def _add_slopes(x: Floats, count: int, size: int, chances: Floats, sums: Floats) -> None:
    """Turn scores into probabilities, and add to the gradient, the loss and the worst loss.

    After the `size` columns, `x` has each row's class and then its weight.
    """
    classes, last = len(chances), len(sums) - 1
    for at in range(0, count, WIDTH):
        actual, weight = load(x, size, at), load(x, size + 1, at)
        top = own = whole = spread(0.0)
        for k in range(1, classes):
            score = load(chances, k, at)
            top, own = greater(top, score), own + score * greater(1.0 - abs(actual - 1.0 * k), 0.0)
        for k in range(classes):
            share = _decay(top - load(chances, k, at))
            store(chances, k, at, share)
            whole = whole + share
        loss, inverse = top - own + _log(whole), 1.0 / whole
        store(sums, last - 1, 0, load(sums, last - 1, 0) + loss * weight)
        store(sums, last, 0, greater(load(sums, last, 0), loss * lesser(weight * 1e300, 1.0)))
        for k in range(classes):
            store(chances, k, at, load(chances, k, at) * inverse)
        for k in range(1, classes):
            is_actual = greater(1.0 - abs(actual - 1.0 * k), 0.0)
            miss = is_actual * _rest(chances, k, at) - (1.0 - is_actual) * load(chances, k, at)
            miss, row = miss * weight, (k - 1) * size
            for j in range(size):
                store(sums, row + j, 0, load(sums, row + j, 0) + load(x, j, at) * miss)


@helper
def _rest(chances: Floats, k: int, at: int) -> Lanes:
    """1 less class k's probability, which subtracting would round to 0."""
    rest = spread(0.0)
    for other in range(len(chances)):
        if other != k:
            rest = rest + load(chances, other, at)
    return rest


@helper
def _weigh(x: Floats, count: int, size: int, chances: Floats, k: int, m: int, out: Floats) -> None:
    """The columns, times the root of each row's weight in the curvature of classes k and m."""
    for at in range(0, count, WIDTH):
        other = _rest(chances, k, at) if k == m else load(chances, m, at)
        factor = root(load(chances, k, at) * other * load(x, size + 1, at) + 1e-200)
        factor = factor * lesser(load(x, size + 1, at) * 1e300, 1.0)
        for j in range(size):
            store(out, j, at, load(x, j, at) * factor)


@helper
def _add_products(run: Floats, tile: Floats, size: int, count: int) -> None:
    """As `add_tile`, but with no fused multiply, so that both forms round alike."""
    for i in range(size):
        for j in range(i + 1):
            products = spread(0.0)
            for at in range(0, count, WIDTH):
                products = products + load(tile, i, at) * load(tile, j, at)
            run[i, j] += total(products)


@maker
def _gathered(runs: Floats, sums: Floats, others: int, size: int) -> Floats:
    width, pair = others * size, 0
    out = np.empty((width + 1, width + 2))
    out[:, width:] = 0.0
    for k in range(others):
        for m in range(k + 1):
            sign = 1.0 if k == m else -1.0
            for i in range(size):
                for j in range(size):
                    value = sign * runs[pair, max(i, j), min(i, j)]
                    out[k * size + i, m * size + j] = out[m * size + j, k * size + i] = value
            pair += 1
    for j in range(width + 1):
        out[width, j] = total(load(sums, j, 0))
    out[width, width + 1] = greatest(load(sums, width + 1, 0))
    return out


@Kernel
def newton_sums(
    inputs: Inputs, start: int, stop: int, form: Floats, coef: Floats, ones: bool, quick: bool
) -> Floats:
    """The curvature, and under it a row of the gradient, the loss, and the worst row's loss.

    `inputs` are complete rows: the columns, the classes, and any weights. Column j enters as
    `x * form[1, j] - form[0, j]`. With `ones`, a column of them comes first.
    Only the compiled form can be `quick`.
    """
    (others, size), rows = coef.shape, min(_TILE, stop - start)
    blocks = (size + 3) // 4 * 4
    tile, work = matrices(2, size + 2, rows), matrices(1, blocks, rows)[0]
    chances, sums = matrices(1, others + 1, rows)[0], matrices(1, others * size + 2, WIDTH)[0]
    runs, pieces = matrices(others * (others + 1) // 2, blocks, blocks), np.zeros(blocks, np.int64)
    x = tile[0]
    x[0, :] = x[size + 1, :] = 1.0
    for at in range(start, stop, _TILE):
        count = min(_TILE, stop - at)
        read(inputs, at, 1, count, tile, int(ones))
        x[size + 1, count : padded(count)] = 0.0
        _scores(tile, count, form, coef, chances)
        _add_slopes(x, count, size, chances, sums)
        waiting, pair = list_pieces(inputs, at + 2 * _TILE, _TILE, pieces) if quick else 0, 0
        for k in range(1, others + 1):
            for m in range(1, k + 1):
                _weigh(x, count, size, chances, k, m, work)
                if quick:
                    add_tile(runs[pair], work, size, count, pieces, 0 if pair else waiting)
                else:
                    _add_products(runs[pair], work, size, count)
                pair += 1
    return _gathered(runs, sums, others, size)
