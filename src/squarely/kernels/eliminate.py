"""Solve least squares from cross-products in double-double, one column at a time.

The last column is the target. Eliminating gives an upper triangular `inverse`, whose column j
combines the columns up to j into one that is orthogonal to those before it. For an aliased column
that combination is nothing, and for the target it is the residual.
"""

import math
from typing import NamedTuple

import numpy as np

from squarely.kernels.across import (
    Halves,
    add_row,
    dot,
    get,
    load_pair,
    matrices,
    put,
    store_pair,
    total,
)
from squarely.kernels.double import divide, subtract
from squarely.kernels.jit import Kernel, helper, maker
from squarely.kernels.lanes import WIDTH, Floats, Indices, load, spread
from squarely.kernels.tiles import ROUNDING, SCALE, SHIFT

# The rows of the figures that come with a solution. PIVOT, the squared length of an orthogonalised
# column, is followed by its low half. EFFECT is the target's component along that column, and
# SPREAD the standard error at a sigma of 1. NOISE is the length that a column's rounding may have,
# and TARGET_NOISE the stricter one that tells a perfect fit. SHARE is 1 over the root of the pivot,
# or 0 if aliased. LENGTH is the column's own, about the shift.
PIVOT, EFFECT, COEF, SPREAD, NOISE, TARGET_NOISE, SHARE, LENGTH = 0, *range(2, 9)
FIGURES = 9

ARITHMETIC = 2.0**-46  # our own rounding of a column's length, and float64's, with room to spare


class Problem(NamedTuple):
    picks: Indices  # the columns of the cross-products to use, in order
    steps: Indices  # (variable, higher column, lower column): how they follow a change of shift
    # A lower column past the last is one of these: a sum of indicator columns, each times 1 or -1.
    composites: Indices = np.zeros((0, 0), np.int64)


@maker
def gather(sums: Halves, problem: Problem, form: Floats, gram: Halves) -> Floats:
    """Put the problem's lower triangle in `gram`, and return figures with each column's noise."""
    picks, steps, size = problem.picks, problem.steps, len(problem.picks)
    figures: Floats = matrices(1, FIGURES, size)[0]
    for i in range(size):
        for j in range(i + 1):
            put(gram, i, j, get(sums, max(picks[i], picks[j]), min(picks[i], picks[j])))
    for k in range(len(steps)):
        # A power k takes k steps, so these add up to the length of k·x·(x − c)ᵏ⁻¹.
        v, high, low = steps[k, 0], steps[k, 1], steps[k, 2]
        shift = abs(form[SHIFT, v]) * form[SCALE, v]
        lower = gram[0, low, low] if low < size else 0.0
        for j in range(size if low >= size else 0):  # the squares of indicators add as they do
            lower += problem.composites[low - size, j] * gram[0, j, j]
        length = math.sqrt(abs(gram[0, high, high])) + shift * math.sqrt(abs(lower))
        figures[NOISE, high] += form[ROUNDING, v] * length
        figures[TARGET_NOISE, high] += min(form[ROUNDING, v], ARITHMETIC) * length
    for j in range(size):
        figures[LENGTH, j] = math.sqrt(abs(gram[0, j, j]))
        least = ARITHMETIC * figures[LENGTH, j]
        figures[NOISE, j] = max(figures[NOISE, j], least)
        figures[TARGET_NOISE, j] = max(figures[TARGET_NOISE, j], least) / 16
    return figures


@helper
def is_noise(inverse: Halves, figures: Floats, j: int) -> bool:
    """Whether what remains of column j could be the rounding of the columns that make it up."""
    row, noise = TARGET_NOISE if j == inverse.shape[1] - 1 else NOISE, 0.0
    for k in range(j + 1):
        noise += abs(inverse[0, k, j]) * figures[row, k]
    return bool(figures[PIVOT, j] <= noise * noise)


@maker
def _eliminate(gram: Halves, inverse: Halves, figures: Floats, rank: int) -> None:
    """Overwrite `gram` with L, where gram = L·D·Lᵀ, and put the inverse of Lᵀ in `inverse`."""
    size = gram.shape[1]
    scaled = matrices(2, 1, size)  # a row of L·D
    end = 0  # past the last column that was kept
    for i in range(size):
        for j in range(end):
            put(scaled, 0, j, (0.0, 0.0))
        for j in range(i):
            if figures[PIVOT, j] == 0.0:
                put(gram, i, j, (0.0, 0.0))
                continue
            left = subtract(get(gram, i, j), dot(scaled, 0, gram, j, 0, j))
            put(scaled, 0, j, left)
            put(gram, i, j, divide(left, (figures[PIVOT, j], figures[PIVOT + 1, j])))
        pivot = subtract(get(gram, i, i), dot(scaled, 0, gram, i, 0, end))
        figures[PIVOT, i], figures[PIVOT + 1, i] = pivot
        put(gram, i, i, (0.0, 0.0))
        for k in range(end):
            high, low = dot(gram, i, inverse, k, k, end)
            put(inverse, k, i, (-high, -low))
        inverse[0, i, i] = 1.0
        if i == size - 1:
            break
        if rank == 0 or is_noise(inverse, figures, i):
            figures[PIVOT, i] = figures[PIVOT + 1, i] = 0.0
        else:
            rank, end = rank - 1, i + 1
    for j in range(end):
        figures[EFFECT, j] = gram[0, size - 1, j] * math.sqrt(figures[PIVOT, j])


@helper
def finish(inverse: Halves, raw: Halves, figures: Floats, problem: Problem, form: Floats) -> None:
    """Fill in the figures, and make `raw` the inverse in terms of the columns with no shift."""
    size, steps = inverse.shape[1], problem.steps
    target = size - 1
    for k in range(size):
        for at in range(0, size, WIDTH):
            store_pair(raw, k, at, load_pair(inverse, k, at))
    for k in range(len(steps) - 1, -1, -1):
        shift = form[SHIFT, steps[k, 0]] * form[SCALE, steps[k, 0]]
        high, low = steps[k, 1], steps[k, 2]
        if shift and low < size:
            add_row(raw, low, (-shift, 0.0), raw, high, size)
        elif shift:
            signs = problem.composites[low - size]
            for j in range(size):
                if signs[j]:
                    add_row(raw, j, (-shift * signs[j], 0.0), raw, high, size)
    explained = 0.0
    for j in range(target - 1, -1, -1):
        explained += figures[EFFECT, j] * figures[EFFECT, j]
        if figures[PIVOT, j]:
            figures[SHARE, j] = 1.0 / math.sqrt(figures[PIVOT, j])
        else:
            _hand_down(inverse, raw, j)
    # A loss that we can find to ten digits is reported as it is, whatever its cause.
    if figures[PIVOT, target] <= 1e-20 * explained and is_noise(inverse, figures, target):
        figures[PIVOT, target] = 0.0
    figures[PIVOT, target] = max(figures[PIVOT, target], 0.0)
    dust = 2.0**-80 * math.sqrt(explained + figures[PIVOT, target])
    for k in range(target):
        squares = spread(0.0)
        for at in range(k - k % WIDTH, target, WIDTH):
            x = load(raw[0], k, at) * load(figures, SHARE, at)
            squares = squares + x * x
        error = math.sqrt(total(squares)) if figures[PIVOT, k] else np.nan
        figures[SPREAD, k] = error
        figures[COEF, k] = -raw[0, k, target] + 0.0 * error
        if abs(figures[COEF, k]) <= dust * error:  # all that our arithmetic left of a zero
            figures[COEF, k] = 0.0


@helper
def _hand_down(inverse: Halves, raw: Halves, j: int) -> None:
    """Pass what later columns owe to aliased column j on to the columns that it is made of.

    `inverse` follows, so that predictions are those of the raw coefficients on any new row.
    """
    size, owed = raw.shape[1], False
    for later in range(j + 1, size):
        owed |= raw[0, j, later] != 0.0
    raw[0, j, j] = 0.0
    if owed:
        for k in range(j + 1):
            high, low = get(inverse, k, j)
            add_row(inverse, k, (-high, -low), raw, j, size)
            high, low = get(raw, k, j)
            add_row(raw, k, (-high, -low), raw, j, size)
        for later in range(j + 1, size):
            put(raw, j, later, (0.0, 0.0))


@maker
def solve_into(
    sums: Halves, problem: Problem, form: Floats, rows: int, inverse: Halves, raw: Halves
) -> Floats:
    """Fill in both inverses, and return the figures. `rows` caps the rank."""
    figures = gather(sums, problem, form, raw)
    _eliminate(raw, inverse, figures, rows)
    finish(inverse, raw, figures, problem, form)
    return figures


_solve = Kernel(solve_into)


def solve_precisely(
    seconds: float, sums: Halves, problem: Problem, form: Floats, rows: int
) -> tuple[Halves, Halves, Floats]:
    """The inverse, the same for raw columns, and the figures."""
    room = matrices(4, len(problem.picks), len(problem.picks))
    inverse, raw = room[:2], room[2:]
    return inverse, raw, _solve(seconds, sums, problem, form, rows, inverse, raw)
