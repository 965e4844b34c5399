"""The passes of k-means over some rows: each row's nearest centre, and the sums that move them."""

import numpy as np

from squarely.kernels.across import Halves, matrices, total
from squarely.kernels.distances import squares
from squarely.kernels.inputs import Inputs, read
from squarely.kernels.jit import Kernel, helper
from squarely.kernels.lanes import WIDTH, Floats, Indices, if_nan, lesser, load, spread, store

# After a sum of gaps from the centre for each feature, a cluster's tally has these columns.
ROWS, WEIGHT, INERTIA, FARTHEST, FARTHEST_ROW = range(-5, 0)
EXTRA = 5

_TILE = 64  # rows: few, so that reading the next overlaps with the arithmetic on these


@helper
def _nearest(tile: Halves, count: int, centres: Floats, scale: Floats, found: Floats) -> None:
    """Write each row's squared distance to its nearest centre, and the first centre that near."""
    for at in range(0, count, WIDTH):
        best, label = squares(tile[0], 0, at, centres, 0, scale), spread(0.0)
        for c in range(1, len(centres)):
            least = lesser(best, squares(tile[0], 0, at, centres, c, scale))
            label, best = if_nan((least - best) * np.inf, label, float(c)), least  # 0 × ∞ is NaN
        store(found, 0, at, best)
        store(found, 1, at, label)


@Kernel
def tally(
    inputs: Inputs,
    x: Floats,
    weights: Floats,
    start: int,
    stop: int,
    centres: Floats,
    scale: Floats,
    labels: Indices,
) -> Floats:
    """A row of sums for each cluster. `inputs` are `x`'s; `weights` and `labels` may be empty."""
    features = len(scale)
    tile, found = matrices(2, features, _TILE), matrices(1, 2, _TILE)[0]
    sums = np.zeros((len(centres), features + EXTRA))
    for top in range(start, stop, _TILE):
        count = min(_TILE, stop - top)
        read(inputs, top, 1, count, tile, 0)
        _nearest(tile, count, centres, scale, found)
        for i in range(count):
            row, square, c = top + i, found[0, i], int(found[1, i])
            weight = weights[row] if len(weights) else 1.0
            for j in range(features):
                sums[c, j] += (x[row, j] - centres[c, j]) * weight
            sums[c, ROWS] += 1.0
            sums[c, WEIGHT] += weight
            sums[c, INERTIA] += square * weight
            if square > sums[c, FARTHEST]:
                sums[c, FARTHEST], sums[c, FARTHEST_ROW] = square, row
            if len(labels):
                labels[row] = c
    return sums


@Kernel
def audition(
    inputs: Inputs,
    weights: Floats,
    start: int,
    stop: int,
    candidates: Floats,
    scale: Floats,
    costs: Floats,
    out: Floats,
) -> Floats:
    """What each row would cost if each candidate became a centre, in `out`; and the totals.

    A row's cost is its weight times its squared distance to the nearest centre. `weights` and
    `costs` are one row each, and like `out` are padded to whole lanes with zeros.
    """
    tile, sums = matrices(2, len(scale), _TILE), np.zeros(len(candidates))
    for top in range(start, stop, _TILE):
        count = min(_TILE, stop - top)
        read(inputs, top, 1, count, tile, 0)
        for at in range(0, count, WIDTH):
            weight, before = load(weights, 0, top + at), load(costs, 0, top + at)
            for c in range(len(candidates)):
                cost = lesser(before, squares(tile[0], 0, at, candidates, c, scale) * weight)
                store(out, c, top + at, cost)
                sums[c] += total(cost)
    return sums
